import type { AgentEvent } from "../../agent/events.js";
import type { Asked, ChatRecords } from "./records.js";

/** `queued`: the question waits for the model, which is busy with another. */
export type AnswerEvent = AgentEvent | { type: "queued" };

/**
 * An answer in progress, as other processes see it. Its own process keeps renewing it, so if that dies it expires, by
 * the store's clock.
 */
export interface Lease {
  /** The question's. */
  id: string;
  events: AnswerEvent[];
  /** Another process asks for it to be stopped. */
  stop?: boolean;
}

export const LEASE = { ttlMs: 15_000, renewMs: 3000, pollMs: 300 };

export function readLease(records: ChatRecords, name: string): Promise<Lease | undefined> {
  return records.documents.get(records.key("chat-answer", name));
}

export function updateLease(
  records: ChatRecords,
  name: string,
  change: (old: Lease | undefined) => Lease | undefined,
): Promise<Lease | undefined> {
  return records.documents.update(records.key("chat-answer", name), change, LEASE);
}

/** Why a question that has no lease has no answer. */
export function failureOfAsked(asked: Asked | undefined): NonNullable<Asked["error"]> {
  const message = "The server stopped before it had the answer. Ask again.";
  return asked?.error ?? { name: "PgtalkError", code: "answer_lost", message };
}
