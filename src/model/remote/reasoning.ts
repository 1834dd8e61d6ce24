import { createHash } from "node:crypto";
import type { Message, ModelRequest } from "../model.js";

// A reasoning model must be shown its reasoning again beside its tool calls, in whatever form its server gave it.

/** `Reply.raw`. Only the model that it is from may be shown it. */
interface Kept {
  from: string;
  /** A digest of the request that it answered. */
  prefix: string;
  reasoning: unknown;
}

/** An assistant message's `raw`, as a wire format gets it. */
export interface Replay<T> {
  reasoning: T;
  /** Something before the message has changed since. Claude refuses its signed thinking then; others still need theirs. */
  stale: boolean;
}

/** The request with each `raw` as a `Replay`, and the way to make the `raw` of its reply. */
export function withReplays(
  request: ModelRequest,
  from: string,
): { request: ModelRequest; keep(reasoning: unknown): Kept | undefined } {
  const hash = createHash("sha256").update(JSON.stringify([request.system, request.addendum, request.tools]));
  const digest = (): string => hash.copy().digest("base64");
  const messages = request.messages.map((message): Message => {
    if (message.role !== "assistant") {
      hash.update(JSON.stringify(message));
      return message;
    }
    const kept = message.raw as Kept | undefined;
    const raw = kept?.from === from ? { reasoning: kept.reasoning, stale: kept.prefix !== digest() } : undefined;
    hash.update(JSON.stringify([message.text, message.calls, raw?.stale]));
    return { ...message, raw };
  });
  const keep = (reasoning: unknown) => (reasoning === undefined ? undefined : { from, prefix: digest(), reasoning });
  return { request: { ...request, messages }, keep };
}
