import type { Message, ToolSpec } from "../model.js";
import { brokenOff, type Server } from "./faults.js";
import { parseJson } from "./http.js";
import type { Replay } from "./reasoning.js";
import { type Attempt, declined, inputText, type Outcome, toolCall } from "./remote.js";
import { withoutThinking } from "./thinking.js";

// The messages of Chat Completions, in both directions.

/** One of OpenRouter's blocks of reasoning. */
interface Detail {
  type?: string;
  index?: number;
  format?: string;
  text?: string;
  summary?: string;
  signature?: string | null;
}

/** What DeepSeek, OpenRouter and Gemini add to a message, in that order, and must be sent again. */
interface Extras {
  reasoning_content?: string | null;
  reasoning_details?: Detail[] | null;
  extra_content?: unknown;
}

interface Reasoning {
  message: Extras;
  /** Gemini's `extra_content`, by the id of its call. */
  calls: Map<string, unknown>;
}

interface CallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: unknown };
  extra_content?: unknown;
}

interface Delta extends Extras {
  content?: string | { text?: string }[] | null;
  tool_calls?: CallDelta[] | null;
}

export interface Chunk {
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null }[];
  usage?: { prompt_tokens?: number; completion_tokens?: number } | null;
}

type PartialCall = Omit<CallDelta, "function"> & { name: string; input: string };

/** What a server may insist on, and the words in which it refuses a request without it. */
export const DEMANDS = {
  /** DeepSeek: on every assistant message, even one that its model did not write. */
  reasoning_content: /missing\W+reasoning_content|reasoning_content.*must be passed back/i,
  /** Gemini: on the first call of each message. */
  thought_signature: /missing a\W+thought_signature/,
  /** Gemini: a tool with no arguments has no `parameters`, which other servers require. */
  no_empty_parameters: /should be non-empty for OBJECT type/,
};

export type Demand = keyof typeof DEMANDS;

/** Gemini's documented stand-in for a call that has no signature. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

export function functionTools(tools: ToolSpec[] | undefined, demands?: Set<Demand>): object[] | undefined {
  if (!tools?.length) return undefined;
  return tools.map(({ parameters, ...tool }) => {
    const bare = demands?.has("no_empty_parameters") && Object.keys(parameters.properties ?? {}).length === 0;
    return { type: "function", function: bare ? tool : { ...tool, parameters } };
  });
}

export function toMessage(message: Message, demands: Set<Demand>): Record<string, unknown> {
  const { role, text: content } = message;
  if (message.role === "user") return { role, content };
  if (message.role === "tool") return { role, tool_call_id: message.call.id, content };

  const { reasoning, stale } = (message.raw ?? {}) as Partial<Replay<Reasoning>>;
  const extras: Extras = { ...reasoning?.message };
  if (demands.has("reasoning_content")) extras.reasoning_content ??= "";
  if (stale && extras.reasoning_details?.some(({ format }) => format?.startsWith("anthropic"))) {
    delete extras.reasoning_details;
  }
  const tool_calls = message.calls?.map((call, at) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: inputText(call) },
    extra_content:
      reasoning?.calls.get(call.id) ?? (at === 0 && demands.has("thought_signature") ? UNSIGNED : undefined),
  }));
  return { role, content, ...extras, ...(tool_calls?.length && { tool_calls }) };
}

export async function readReply(
  chunks: AsyncIterable<Chunk | "[DONE]"> | Chunk[],
  attempt: Attempt,
  server: Server,
): Promise<Outcome & { raw?: Reasoning | undefined }> {
  const write = withoutThinking(attempt.write);
  const partials: PartialCall[] = [];
  const extras: Extras = {};
  let finish = Array.isArray(chunks) && chunks[0]?.choices ? "stop" : undefined;
  let usage: Chunk["usage"];
  for await (const chunk of chunks) {
    if (chunk === "[DONE]") {
      finish ??= "stop";
      break;
    }
    const choice = chunk.choices?.[0];
    const delta = choice?.delta ?? choice?.message ?? {};
    const { content } = delta;
    if (content) write(typeof content === "string" ? content : content.map(({ text }) => text ?? "").join(""));
    for (const piece of delta.tool_calls ?? []) addToCalls(partials, piece);
    addToExtras(extras, delta);
    finish = choice?.finish_reason || finish;
    usage = chunk.usage ?? usage;
  }
  // DeepSeek ends so when it is short of machines, and Gemini when its model wrote a call that does not parse.
  if (!finish || /^error$|insufficient_system_resource|malformed_function_call/i.test(finish)) throw brokenOff();
  if (finish.startsWith("content_filter")) throw declined(server);

  const signatures = new Map<string, unknown>();
  const calls = partials.map(({ id, name, input, extra_content }) => {
    const call = toolCall(id, name, input);
    if (extra_content) signatures.set(call.id, extra_content);
    return call;
  });
  return {
    calls,
    cutOff: finish === "length",
    raw: signatures.size + Object.keys(extras).length > 0 ? { message: extras, calls: signatures } : undefined,
    inputTokens: usage?.prompt_tokens,
    outputTokens: usage?.completion_tokens,
  };
}

function addToCalls(calls: PartialCall[], { index, id, function: part, extra_content }: CallDelta): void {
  const input =
    typeof part?.arguments === "string" ? part.arguments : part?.arguments ? JSON.stringify(part.arguments) : "";
  let call = calls.findLast((other) => other.index === index);
  // Some servers give no index, or the same one to every call. A name then starts a call, if it comes with a new id,
  // or with arguments when the last call's are whole.
  const isNew = (last: PartialCall): boolean =>
    id ? id !== last.id : index === undefined || (input !== "" && parseJson(last.input) !== undefined);
  if (!call || (part?.name && isNew(call))) {
    call = { index, id, name: "", input: "" };
    calls.push(call);
  }
  call.name ||= part?.name ?? "";
  call.input += input;
  call.extra_content ??= extra_content;
}

function addToExtras(extras: Extras, { reasoning_content, reasoning_details, extra_content }: Delta): void {
  if (typeof reasoning_content === "string")
    extras.reasoning_content = (extras.reasoning_content ?? "") + reasoning_content;
  if (extra_content) extras.extra_content = extra_content;
  for (const piece of reasoning_details ?? []) {
    extras.reasoning_details ??= [];
    // A block streams in pieces, with its signature in the last, and the signature holds only for the whole.
    const last = extras.reasoning_details.at(-1);
    const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined;
    if (field && last && last.type === piece.type && last.index === piece.index && !last.signature) {
      const given = Object.entries(piece).filter(([, value]) => value);
      Object.assign(last, Object.fromEntries(given), { [field]: (last[field] ?? "") + (piece[field] ?? "") });
    } else extras.reasoning_details.push({ ...piece });
  }
}
