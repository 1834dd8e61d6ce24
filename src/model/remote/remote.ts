import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { abortable } from "../../abort.js";
import { ModelError, messageOf } from "../../errors.js";
import {
  estimateTokens,
  type Model,
  type ModelContext,
  type ModelRequest,
  type Reply,
  systemText,
  type ToolCall,
} from "../model.js";
import { Transcript } from "../transcript.js";
import { diagnose, type Server } from "./faults.js";
import { withReplays } from "./reasoning.js";

const REPLY_TOKENS = 4096;
/** A server's output limit counts reasoning too, which the caller's limit is not meant to. */
const REASONING_TOKENS = 12_000;
/** Asked for even if the prompt seems to fill the context, since its size is only an estimate. */
const LEAST_REPLY_TOKENS = 256;
/** A refusal for length that blames the output limit too. */
const COUNTS_OUTPUT = /max_(completion_|output_)?tokens|completion|output|requested/i;
const TRIES = 4;
const LONGEST_WAIT_MS = 60_000;
/** Long enough for a model that reasons in silence, or reads a long prompt on a CPU. */
const STALL_MS = 300_000;

/** One try at a reply, as a wire format sees it. */
export interface Attempt {
  signal: AbortSignal;
  /** The server found the prompt and the output limit too long together, so it is left to choose the limit. */
  unlimited: boolean;
  /** Takes a piece of the reply's text. */
  write(piece: string): void;
  /** Says that the server sent something. */
  alive(): void;
}

export interface Outcome extends Pick<Reply, "calls" | "cutOff" | "raw"> {
  inputTokens?: number | undefined;
  outputTokens?: number | undefined;
}

export interface Remote extends Omit<Model, "reply" | "contextTokens"> {
  /** A function where the server may show, in a refusal, that it holds less than was assumed. */
  contextTokens: number | (() => number);
  server: Server;
  /** Whether the server can go on from `begin`. */
  continues?: boolean;
  stallMs?: number;
  /** Each assistant message's `raw` is a `Replay` of what this gave as `raw` for it. */
  send(request: ModelRequest, attempt: Attempt): Promise<Outcome>;
}

/** Adds to a wire format what every server needs: stop strings, a stall timeout, bounded retries and plain errors. */
export function remoteModel(remote: Remote, { onEvent }: ModelContext): Model {
  const { name, contextTokens, callsTools, server } = remote;

  async function reply(given: ModelRequest): Promise<Reply> {
    // The strings that end a begun reply, such as a closing fence, would end a free one at its start.
    const request = given.begin && !remote.continues ? { ...given, begin: undefined, stop: undefined } : given;
    const { signal } = request;
    const listener = new Listener(request.onText);
    let unlimited = false;
    for (let tries = 1; ; tries++) {
      signal?.throwIfAborted();
      try {
        return await attempt(remote, { ...request, onText: listener.listen() }, unlimited);
      } catch (thrown) {
        signal?.throwIfAborted();
        if (listener.threw) throw thrown;
        const { error, passing, retryAfterMs } = diagnose(thrown, server);
        if (error.code === "model_context_exceeded" && !unlimited && COUNTS_OUTPUT.test(messageOf(thrown))) {
          unlimited = true;
          continue;
        }
        const wait = retryAfterMs ?? 250 * 2 ** tries * (1 + Math.random() / 4);
        if (!passing || tries >= TRIES || wait > LONGEST_WAIT_MS) throw error;
        onEvent?.({ type: "notice", text: `${passing}. Trying again in ${Math.ceil(wait / 1000)} s.` });
        await sleep(wait, undefined, { signal }).catch(() => {});
      }
    }
  }

  return {
    name,
    callsTools,
    reply,
    get contextTokens() {
      return typeof contextTokens === "number" ? contextTokens : contextTokens();
    },
  };
}

/** The output limit to ask for. Some servers refuse one that does not fit in the context beside the prompt. */
export function outputLimit(request: ModelRequest, contextTokens: number, reasons = false): number {
  const wanted = (request.maxTokens ?? REPLY_TOKENS) + (reasons ? REASONING_TOKENS : 0);
  return Math.min(wanted, Math.max(contextTokens - promptTokens(request), LEAST_REPLY_TOKENS));
}

async function attempt(remote: Remote, given: ModelRequest, unlimited: boolean): Promise<Reply> {
  const { name, send, server, stallMs = STALL_MS } = remote;
  const { request, keep } = withReplays(given, name);
  const transcript = new Transcript(request, request.begin);
  const ending = new AbortController();
  const signal = request.signal ? AbortSignal.any([request.signal, ending.signal]) : ending.signal;
  const timer = setTimeout(() => {
    const silence = `${server.label} sent nothing for ${stallMs / 1000} s. Try again, or use a faster model.`;
    ending.abort(new ModelError("model_timeout", silence));
  }, stallMs);
  const write = (piece: string) => {
    if (signal.aborted) return;
    transcript.add(piece);
    if (transcript.stopped) ending.abort();
  };

  let outcome: Outcome = { calls: [], cutOff: false };
  try {
    outcome = await abortable(send(request, { signal, unlimited, write, alive: () => timer.refresh() }), signal);
  } catch (error) {
    if (!transcript.stopped) throw error;
  } finally {
    clearTimeout(timer);
  }
  const text = transcript.end();
  return {
    ...outcome,
    raw: keep(outcome.raw),
    text,
    inputTokens: outcome.inputTokens ?? promptTokens(request),
    outputTokens: outcome.outputTokens ?? estimateTokens(text + outcome.calls.map(inputText).join("")),
  };
}

/** Passes text on once. After a retry it passes on only what continues the text that was heard. */
class Listener {
  threw = false;
  #heard = "";

  constructor(private readonly onText: ModelRequest["onText"]) {}

  listen(): (piece: string) => void {
    let toRepeat: string | undefined = this.#heard;
    return (piece) => {
      if (toRepeat === undefined) return;
      const repeated = piece.slice(0, toRepeat.length);
      toRepeat = toRepeat.startsWith(repeated) ? toRepeat.slice(repeated.length) : undefined;
      const fresh = piece.slice(repeated.length);
      if (toRepeat === undefined || fresh === "") return;
      this.threw = true;
      this.onText?.(fresh);
      this.threw = false;
      this.#heard += fresh;
    };
  }
}

export function promptTokens(request: ModelRequest): number {
  const { examples = [], messages, tools, begin = "" } = request;
  const turns = [...examples, ...messages].map(
    (message) => `${message.role}: ${message.text} ${JSON.stringify("calls" in message ? message.calls : "")}`,
  );
  return estimateTokens([systemText(request), JSON.stringify(tools), ...turns, begin].join("\n"));
}

export function toolCall(id: string | null | undefined, name: string, input: unknown): ToolCall {
  const call = { id: id || `call_${randomUUID().slice(0, 8)}`, name, input: input || {} };
  try {
    return typeof call.input === "string" ? { ...call, input: JSON.parse(call.input) } : call;
  } catch {
    return call;
  }
}

/** Servers refuse a history whose tool input is not an object, as that of a call that did not parse is not. */
export function inputObject({ input }: ToolCall): object {
  return typeof input === "object" && input !== null && !Array.isArray(input) ? input : { input };
}

export function inputText(call: ToolCall): string {
  return JSON.stringify(inputObject(call));
}

export function declined(server: Server): ModelError {
  return new ModelError("model_refused", `${server.label} declined to answer. Put the question another way.`);
}
