import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3Content,
  LanguageModelV3Message,
  LanguageModelV3StreamPart,
} from "@ai-sdk/provider";
import type { Message, Model, ModelContext, ModelRequest, ToolCall } from "../model.js";
import type { AiSdkModel, ModelOptions } from "../open.js";
import { brokenOff, refusalOf, type Server } from "./faults.js";
import {
  type Attempt,
  DEFAULT_REPLY_TOKENS,
  declined,
  inputObject,
  type Outcome,
  remoteModel,
  toolCall,
} from "./remote.js";
import { contextOf } from "./sizes.js";

type Said = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];
type Block = Extract<Said[number], { text: string }>;
type Part = LanguageModelV3StreamPart | LanguageModelV3Content;
type Finish = Extract<Part, { type: "finish" }>;

/** `Reply.raw`: the reply with its signatures and encrypted reasoning, which only the same model may be shown. */
interface Raw {
  from: string;
  content: Said;
}

const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

const nameOf = ({ provider = "custom", modelId = "model" }: AiSdkModel) => `${provider} ${modelId}`;

export function openAiSdkModel(model: AiSdkModel, options: ModelOptions, context: ModelContext): Model {
  const name = nameOf(model);
  const server = { label: name };
  const contextTokens = options.contextTokens ?? contextOf(name.slice(name.indexOf(" ") + 1));
  // Versions 2 and 3 differ, as far as pgtalk uses them, only in the shapes that `outcomeOf` reads.
  const send = (request: ModelRequest, attempt: Attempt) =>
    sendThrough(model as LanguageModelV3, request, attempt, server);
  return remoteModel({ name, contextTokens, callsTools: true, server, send }, context);
}

/** Calls a provider's model object itself: the `ai` package is slow to load, and prints warnings. */
export async function sendThrough(
  model: LanguageModelV3,
  request: ModelRequest,
  attempt: Attempt,
  server: Server,
  openai: Record<string, string> = {},
): Promise<Outcome> {
  const { system, addendum, examples = [], messages, tools = [] } = request;
  const from = nameOf(model);
  const cachedToEnd = (list: Message[]) =>
    list.map((message, at) => ({
      ...toMessage(message, from),
      ...(at === list.length - 1 && { providerOptions: CACHED }),
    }));
  // OpenAI's strict mode, its default, would make every optional argument of a tool required.
  const lax = from.startsWith("openai.responses") && { strict: false };
  const options: LanguageModelV3CallOptions = {
    prompt: [
      { role: "system", content: system, providerOptions: CACHED },
      ...(addendum ? [{ role: "system" as const, content: addendum }] : []),
      ...cachedToEnd(examples),
      ...cachedToEnd(messages),
    ].filter(({ content }) => content.length > 0) as LanguageModelV3Message[],
    ...(tools.length > 0 && {
      tools: tools.map(({ parameters, ...tool }) => ({ type: "function", ...tool, inputSchema: parameters, ...lax })),
      toolChoice: { type: "auto" },
    }),
    maxOutputTokens: request.maxTokens ?? DEFAULT_REPLY_TOKENS,
    abortSignal: attempt.signal,
    providerOptions: { openai: { store: false, ...openai } },
  };

  const content: Said = [];
  const open = new Map<unknown, Block>();
  const calls: ToolCall[] = [];
  let finish: Finish | undefined;
  for await (const part of partsOf(model, options)) {
    attempt.signal.throwIfAborted();
    attempt.alive();
    const providerOptions = "providerMetadata" in part ? part.providerMetadata : undefined;
    const [type] = part.type.split("-");
    if (type === "text" || type === "reasoning") {
      const key = "id" in part ? `${type} ${part.id}` : part;
      const block: Block = open.get(key) ?? { type, text: "" };
      if (!open.has(key)) content.push(block);
      open.set(key, block);
      const piece = "delta" in part ? part.delta : "text" in part ? part.text : "";
      block.text += piece;
      if (providerOptions) block.providerOptions = providerOptions;
      if (type === "text") attempt.write(piece);
    } else if (part.type === "tool-call" && !part.providerExecuted) {
      const call = toolCall(part.toolCallId, part.toolName, part.input);
      calls.push(call);
      content.push({ ...toCallPart(call), providerOptions });
    } else if (part.type === "error") {
      throw part.error instanceof Error ? part.error : refusalOf(part.error);
    } else if (part.type === "finish") finish = part;
  }
  const said = content.filter((part) => part.type !== "text" || part.text !== "");
  const raw: Raw | undefined = said.some((part) => part.providerOptions) ? { from, content: said } : undefined;
  return { calls, raw, ...outcomeOf(finish, server) };
}

/** Streams where the model can. A mock often has one method only, or a stand-in that throws for the other. */
async function* partsOf(model: LanguageModelV3, options: LanguageModelV3CallOptions): AsyncGenerator<Part> {
  let stream: ReadableStream<Part> | undefined;
  try {
    stream = (await model.doStream?.(options))?.stream;
  } catch (error) {
    const { name, message, statusCode } = Object(error);
    const lacking = name !== "AI_APICallError" && !statusCode && /implemented|supported|stream|not used/i.test(message);
    if (!lacking || !model.doGenerate) throw error;
  }
  if (stream) return yield* stream;
  const { content, finishReason, usage } = await model.doGenerate(options);
  yield* content;
  yield { type: "finish", finishReason, usage };
}

function outcomeOf(finish: Finish | undefined, server: Server): Omit<Outcome, "calls"> {
  if (!finish) throw brokenOff();
  const count = (tokens: number | { total: number | undefined } | undefined) =>
    typeof tokens === "number" ? tokens : tokens?.total;
  const reason = finish.finishReason?.unified ?? finish.finishReason;
  const outputTokens = count(finish.usage?.outputTokens);
  // A provider also makes up a finish, with no reason and no usage, for a stream that merely closed.
  if (reason === "error" || (reason === "other" && !finish.finishReason.raw && !outputTokens)) throw brokenOff();
  if (reason === "content-filter") throw declined(server);
  return { cutOff: reason === "length", inputTokens: count(finish.usage?.inputTokens), outputTokens };
}

function toMessage(message: Message, from: string): LanguageModelV3Message {
  const text = message.text ? [{ type: "text" as const, text: message.text }] : [];
  if (message.role === "user") return { role: "user", content: text };
  if (message.role === "tool") {
    const { id: toolCallId, name: toolName } = message.call;
    const output = { type: message.failed ? ("error-text" as const) : ("text" as const), value: message.text };
    return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] };
  }
  const { calls = [] } = message;
  const raw = message.raw as Raw | undefined;
  // Calls that the caller dropped or added, as after a reply that was cut off, must match the results that follow.
  const ids = raw?.from === from && raw.content.flatMap((part) => (part.type === "tool-call" ? part.toolCallId : []));
  if (raw && ids && ids.join() === calls.map(({ id }) => id).join()) return { role: "assistant", content: raw.content };
  return { role: "assistant", content: [...text, ...calls.map(toCallPart)] };
}

function toCallPart(call: ToolCall) {
  return { type: "tool-call" as const, toolCallId: call.id, toolName: call.name, input: inputObject(call) };
}
