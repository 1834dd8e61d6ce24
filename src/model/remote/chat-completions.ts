import { ModelError } from "../../errors.js";
import { type Message, type Model, type ModelContext, type ModelRequest, systemText, type ToolSpec } from "../model.js";
import type { NamedOptions } from "../open.js";
import { brokenOff, diagnose, Refusal, type Server } from "./faults.js";
import { call, type Endpoint, readJson, readStream } from "./http.js";
import {
  type Attempt,
  DEFAULT_REPLY_TOKENS,
  declined,
  inputText,
  type Outcome,
  remoteModel,
  toolCall,
} from "./remote.js";
import { withoutThinking } from "./thinking.js";

interface Delta {
  content?: string | { text?: string }[] | null;
  tool_calls?: { index?: number; id?: string; function?: { name?: string; arguments?: unknown } }[] | null;
}

interface Chunk {
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null }[];
  usage?: { prompt_tokens?: number; completion_tokens?: number } | null;
}

/** Fields that some servers refuse by name, and that a request can do without. */
const OPTIONAL = ["max_tokens", "stream_options"];

/** What each server has taught of itself, so that it is asked wrongly only once in a process. */
const lessons = new Map<string, { model?: string; refused: Set<string> }>();

/** Any server that speaks Chat Completions. With no model named, `usual` is tried, and then the server's only one. */
export function openCompatible(endpoint: Endpoint, usual: string, options: NamedOptions, context: ModelContext): Model {
  const { origin, href } = endpoint.base;
  const server: Server = {
    label: `The server at ${origin}`,
    key: endpoint.key,
    advice: {
      model_auth: options.baseUrl
        ? "Give this server's key as the apiKey option or PGTALK_API_KEY: OPENAI_API_KEY is not sent to a base URL."
        : "Check OPENAI_API_KEY and OPENAI_BASE_URL.",
      model_not_found: "Check the model's name, and the base URL, which usually ends in /v1.",
    },
  };
  const lesson = lessons.get(`${href} ${options.model}`) ?? { refused: new Set<string>() };
  lessons.set(`${href} ${options.model}`, lesson);

  async function send(request: ModelRequest, attempt: Attempt): Promise<Outcome> {
    const named = options.model ?? lesson.model;
    const body = requestBody(request, named ?? usual, lesson.refused);
    const response = await call(endpoint, "chat/completions", attempt.signal, body).catch(async (error) => {
      if (!(error instanceof Refusal)) throw error;
      const field = OPTIONAL.find((name) => body[name] !== undefined && error.responseBody.includes(name));
      const { code } = diagnose(error, server).error;
      if (code === "model_failed" && field) lesson.refused.add(field);
      else if (code === "model_not_found" && !named) lesson.model = await onlyModel(endpoint, server, error, attempt);
      else throw error;
    });
    if (!response) return send(request, attempt);
    const whole = response.headers["content-type"]?.includes("application/json");
    return readReply(whole ? [await readJson<Chunk>(response)] : readStream(response, attempt.alive), attempt, server);
  }

  const name = `openai ${options.model ?? lesson.model ?? "compatible server"} at ${origin}`;
  return remoteModel({ name, contextTokens: options.contextTokens ?? 32_768, callsTools: true, server, send }, context);
}

async function onlyModel(endpoint: Endpoint, server: Server, refusal: Refusal, { signal }: Attempt): Promise<string> {
  const ids = await call(endpoint, "models", signal)
    .then(readJson<{ data: { id: string }[] }>)
    .then(({ data }) => data.map(({ id }) => id).filter((id) => !/embed/i.test(id)))
    .catch(() => []);
  if (ids[0] === undefined) throw refusal;
  if (ids.length === 1) return ids[0];
  const some = ids.slice(0, 10).join(", ");
  throw new ModelError("model_not_found", `${server.label} has several models. Name one, such as: ${some}.`);
}

function requestBody(request: ModelRequest, model: string, refused: Set<string>): Record<string, unknown> {
  const { examples = [], messages, tools, maxTokens = DEFAULT_REPLY_TOKENS } = request;
  const body = {
    model,
    messages: [{ role: "system", content: systemText(request) }, ...[...examples, ...messages].map(toMessage)],
    tools: functionTools(tools),
    [refused.has("max_tokens") ? "max_completion_tokens" : "max_tokens"]: maxTokens,
    stream: true,
    stream_options: { include_usage: true },
  };
  return Object.fromEntries(Object.entries(body).filter(([field]) => !refused.has(field)));
}

export function functionTools(tools: ToolSpec[] | undefined): object[] | undefined {
  return tools?.length ? tools.map((tool) => ({ type: "function", function: tool })) : undefined;
}

function toMessage(message: Message): object {
  const { role, text: content } = message;
  if (message.role === "tool") return { role, tool_call_id: message.call.id, content };
  if (message.role === "user" || !message.calls?.length) return { role, content };
  const tool_calls = message.calls.map((call) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: inputText(call) },
  }));
  return { role, content, tool_calls };
}

async function readReply(
  chunks: AsyncIterable<Chunk | "[DONE]"> | Chunk[],
  attempt: Attempt,
  server: Server,
): Promise<Outcome> {
  const write = withoutThinking(attempt.write);
  const calls: { index: number | undefined; id: string | undefined; name: string; input: string }[] = [];
  let finish = Array.isArray(chunks) && chunks[0]?.choices ? "stop" : undefined;
  let usage: Chunk["usage"];
  for await (const chunk of chunks) {
    if (chunk === "[DONE]") {
      finish ??= "stop";
      continue;
    }
    const choice = chunk.choices?.[0];
    const { content, tool_calls } = choice?.delta ?? choice?.message ?? {};
    if (content) write(typeof content === "string" ? content : content.map(({ text }) => text ?? "").join(""));
    for (const { index, id, function: part } of tool_calls ?? []) {
      // Some servers give no index, or the same one to every call: then a name with a new id, or none, starts a call.
      let current = calls.findLast((other) => other.index === index);
      if (!current || (part?.name && (id ? id !== current.id : index === undefined))) {
        current = { index, id, name: "", input: "" };
        calls.push(current);
      }
      const input = part?.arguments ?? "";
      current.name ||= part?.name ?? "";
      current.input += typeof input === "string" ? input : JSON.stringify(input);
    }
    finish = choice?.finish_reason || finish;
    usage = chunk.usage ?? usage;
  }
  if (!finish || finish === "error") throw brokenOff();
  if (finish === "content_filter") throw declined(server);
  return {
    calls: calls.map(({ id, name, input }) => toolCall(id, name, input)),
    cutOff: finish === "length",
    inputTokens: usage?.prompt_tokens,
    outputTokens: usage?.completion_tokens,
  };
}
