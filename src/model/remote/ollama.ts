import { ModelError } from "../../errors.js";
import { type Message, type Model, type ModelContext, type ModelRequest, systemText, type ToolCall } from "../model.js";
import type { NamedOptions } from "../options.js";
import { functionTools } from "./chat-messages.js";
import { brokenOff, diagnose } from "./faults.js";
import { call } from "./http.js";
import { findOllamaModel, type OllamaModel, ollamaEndpoint, ollamaServer } from "./ollama-models.js";
import type { Replay } from "./reasoning.js";
import { type Attempt, inputObject, type Outcome, promptTokens, remoteModel, toolCall } from "./remote.js";
import { readLines } from "./streams.js";
import { withoutThinking } from "./thinking.js";

/** Many models claim 128,000 tokens or more, which few machines have the memory or the patience for. */
const USUAL_CONTEXT = 32_768;
const REPLY_TOKENS = 2048;
const STALL_MS = 900_000;

interface Chunk {
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: unknown } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

/** Ollama by its own API, as only that can set the size of the context. */
export async function openOllama(options: NamedOptions, context: ModelContext): Promise<Model> {
  const endpoint = ollamaEndpoint(options);
  const model = await findOllamaModel(options, context);
  const server = ollamaServer(endpoint, model.name);
  const contextTokens = Math.min(model.limit, options.contextTokens ?? USUAL_CONTEXT);
  const tooLong = () =>
    new ModelError(
      "model_context_exceeded",
      `The request does not fit the ${contextTokens} tokens of ${model.name}. ${server.advice?.model_context_exceeded}`,
    );

  async function send(request: ModelRequest, attempt: Attempt): Promise<Outcome> {
    const prompt = promptTokens(request);
    if (prompt >= contextTokens) throw tooLong();
    while (model.contextSize < Math.min(contextTokens, prompt + (request.maxTokens ?? REPLY_TOKENS))) {
      model.contextSize *= 2;
    }
    const size = Math.min(model.contextSize, contextTokens);
    try {
      const response = await call(endpoint, "api/chat", attempt.signal, requestBody(request, model, size));
      const outcome = await readReply(readLines(response.body, attempt.alive), attempt);
      // An Ollama too old to know `truncate` cuts the prompt down to the context, which this gives away.
      if ((outcome.inputTokens ?? 0) >= size - 1) throw tooLong();
      return outcome;
    } catch (error) {
      // The estimate can fall short, as it does for long runs of digits.
      const grows = !(error instanceof ModelError) && size < contextTokens;
      if (!grows || diagnose(error, server).error.code !== "model_context_exceeded") throw error;
      model.contextSize = Math.max(model.contextSize, size * 2);
      return send(request, attempt);
    }
  }

  const name = `ollama ${model.name}`;
  const { continues } = model;
  const callsTools = model.capabilities.includes("tools");
  return remoteModel({ name, contextTokens, callsTools, server, send, continues, stallMs: STALL_MS }, context);
}

function requestBody(request: ModelRequest, model: OllamaModel, size: number): object {
  const { examples = [], messages, begin, stop, maxTokens } = request;
  const thinks = model.capabilities.includes("thinking");
  return {
    model: model.name,
    messages: [
      { role: "system", content: systemText(request) },
      ...[...examples, ...messages].map(toMessage),
      ...(begin ? [{ role: "assistant", content: begin }] : []),
    ],
    tools: functionTools(request.tools),
    // Thinking cannot follow a begun reply, and would use up a short one.
    think: thinks ? !begin && (maxTokens ?? REPLY_TOKENS) >= REPLY_TOKENS : undefined,
    stream: true,
    truncate: false,
    shift: false,
    options: {
      num_ctx: size,
      num_predict: maxTokens ?? REPLY_TOKENS * (thinks ? 4 : 1),
      temperature: 0,
      // A stop string would end the thinking too, so for such a model it is only looked for in the text.
      stop: stop && !thinks ? [...model.stops, ...stop] : undefined,
    },
  };
}

function toMessage(message: Message): object {
  const { role, text: content } = message;
  if (message.role === "tool") return { role, content, tool_name: message.call.name, tool_call_id: message.call.id };
  if (message.role === "user" || !message.calls?.length) return { role, content };
  const tool_calls = message.calls.map((call) => ({
    id: call.id,
    function: { name: call.name, arguments: inputObject(call) },
  }));
  return { role, content, thinking: (message.raw as Replay<string> | undefined)?.reasoning, tool_calls };
}

async function readReply(chunks: AsyncIterable<Chunk>, attempt: Attempt): Promise<Outcome> {
  const write = withoutThinking(attempt.write);
  const calls: ToolCall[] = [];
  let thinking = "";
  for await (const chunk of chunks) {
    thinking += chunk.message?.thinking ?? "";
    write(chunk.message?.content ?? "");
    for (const { id, function: part } of chunk.message?.tool_calls ?? []) {
      calls.push(toolCall(id, part.name, part.arguments));
    }
    if (!chunk.done) continue;
    const { done_reason, prompt_eval_count: inputTokens, eval_count: outputTokens } = chunk;
    return { calls, cutOff: done_reason === "length", raw: thinking || undefined, inputTokens, outputTokens };
  }
  throw brokenOff();
}
