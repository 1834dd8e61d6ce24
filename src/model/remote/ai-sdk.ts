import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3Content,
  LanguageModelV3Message,
  LanguageModelV3StreamPart,
} from "@ai-sdk/provider";
import type { Message, Model, ModelContext, ModelRequest, ToolCall } from "../model.js";
import type { AiSdkModel, ModelOptions } from "../options.js";
import { brokenOff, refusalOf, type Server } from "./faults.js";
import type { Replay } from "./reasoning.js";
import { type Attempt, declined, inputObject, type Outcome, outputLimit, remoteModel, toolCall } from "./remote.js";
import { contextOf } from "./sizes.js";

type Said = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];
type Block = Extract<Said[number], { text: string }>;
type Part = LanguageModelV3StreamPart | LanguageModelV3Content;
type Finish = Extract<Part, { type: "finish" }>;

interface SdkModel {
  model: AiSdkModel;
  name: string;
  server: Server;
  /** Whether to leave room in the output limit for reasoning. */
  reasons?: boolean;
  /** Sends the requests that share a system prompt to the same cache at OpenAI. */
  cacheKey?(system: string): string;
}

const ANTHROPIC_BREAKPOINT = { anthropic: { cacheControl: { type: "ephemeral" } } };
const OPENAI_BREAKPOINT = { openai: { promptCacheBreakpoint: { mode: "explicit" } } };
/** These cache only up to the last message or a breakpoint. Older models find any prefix, and refuse the field. */
const TAKES_BREAKPOINT = /^gpt-(5\.([6-9]|\d\d)|[6-9])/;

export function openAiSdkModel(model: AiSdkModel, options: ModelOptions, context: ModelContext): Model {
  const name = `${model.provider ?? "custom"} ${model.modelId ?? "model"}`;
  return openThroughSdk({ model, name, server: { label: name } }, options, context);
}

/** Calls a provider's model object itself: the `ai` package is slow to load, and prints warnings. */
export function openThroughSdk(sdk: SdkModel, options: ModelOptions, context: ModelContext): Model {
  const { name, server, reasons } = sdk;
  // Versions 2, 3 and 4 differ, as far as pgtalk uses them, only in the shapes that `outcomeOf` reads.
  const model = sdk.model as LanguageModelV3;
  const contextTokens = options.contextTokens ?? contextOf(model.modelId ?? "");
  const send = (request: ModelRequest, attempt: Attempt): Promise<Outcome> => {
    const maxOutputTokens = attempt.unlimited ? undefined : outputLimit(request, contextTokens, reasons);
    const parts = partsOf(model, { ...callOptions(sdk, request), maxOutputTokens, abortSignal: attempt.signal });
    return readReply(parts, attempt, server);
  };
  return remoteModel({ name, contextTokens, callsTools: true, server, send }, context);
}

function callOptions({ model, cacheKey }: SdkModel, request: ModelRequest): LanguageModelV3CallOptions {
  const { system, addendum, examples = [], messages, tools = [] } = request;
  const cachedToEnd = (list: Message[]) =>
    list.map((message, at) => ({
      ...toMessage(message),
      ...(at === list.length - 1 && { providerOptions: ANTHROPIC_BREAKPOINT }),
    }));
  const afterSchema = { ...ANTHROPIC_BREAKPOINT, ...(TAKES_BREAKPOINT.test(model.modelId) && OPENAI_BREAKPOINT) };
  // OpenAI's strict mode, its default, would make every optional argument of a tool required.
  const lax = /^(openai|azure)\.responses/.test(model.provider) && { strict: false };
  return {
    prompt: [
      { role: "system", content: system, providerOptions: afterSchema },
      ...(addendum ? [{ role: "system" as const, content: addendum }] : []),
      ...cachedToEnd(examples),
      ...cachedToEnd(messages),
    ].filter(({ content }) => content.length > 0) as LanguageModelV3Message[],
    ...(tools.length > 0 && {
      tools: tools.map(({ parameters, ...tool }) => ({ type: "function", ...tool, inputSchema: parameters, ...lax })),
      toolChoice: { type: "auto" },
    }),
    providerOptions: { openai: { store: false, ...(cacheKey && { promptCacheKey: cacheKey(system) }) } },
  };
}

async function readReply(parts: AsyncIterable<Part>, attempt: Attempt, server: Server): Promise<Outcome> {
  const content: Said = [];
  const open = new Map<unknown, Block>();
  const calls: ToolCall[] = [];
  let finish: Finish | undefined;
  for await (const part of parts) {
    attempt.signal.throwIfAborted();
    attempt.alive();
    const providerOptions = "providerMetadata" in part ? part.providerMetadata : undefined;
    const type = part.type.replace(/-(start|delta|end)$/, "");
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
    } else if (type === "custom" || type === "reasoning-file") {
      // Version 4 has these for what a provider wants back.
      content.push({ ...part, providerOptions } as Said[number]);
    } else if (part.type === "error") {
      throw part.error instanceof Error ? part.error : refusalOf(part.error);
    } else if (part.type === "finish") finish = part;
  }
  const said = content.filter((part) => part.type !== "text" || part.text !== "");
  const raw = said.some((part) => part.providerOptions || part.type === "reasoning") ? said : undefined;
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

function toMessage(message: Message): LanguageModelV3Message {
  const text = message.text ? [{ type: "text" as const, text: message.text }] : [];
  if (message.role === "user") return { role: "user", content: text };
  if (message.role === "tool") {
    const { id: toolCallId, name: toolName } = message.call;
    const output = { type: message.failed ? ("error-text" as const) : ("text" as const), value: message.text };
    return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] };
  }
  const { calls = [] } = message;
  const { reasoning: said, stale } = (message.raw ?? {}) as Partial<Replay<Said>>;
  // Calls that the caller dropped or added, as after a reply that was cut off, must match the results that follow.
  const ids = said?.flatMap((part) => (part.type === "tool-call" ? part.toolCallId : []));
  if (said && ids?.join() === calls.map(({ id }) => id).join()) {
    return { role: "assistant", content: stale ? said.filter((part) => !isClaudeThinking(part)) : said };
  }
  return { role: "assistant", content: [...text, ...calls.map(toCallPart)] };
}

function isClaudeThinking({ type, providerOptions = {} }: Said[number]): boolean {
  return type === "reasoning" && Object.keys(providerOptions).some((provider) => /anthropic|bedrock/i.test(provider));
}

function toCallPart(call: ToolCall) {
  return { type: "tool-call" as const, toolCallId: call.id, toolName: call.name, input: inputObject(call) };
}
