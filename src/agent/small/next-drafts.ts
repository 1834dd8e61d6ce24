import type { ModelRequest, Reply } from "../../model/model.js";

/** A way to get another draft. */
export interface NextDraft {
  /** The least that the draft's distance will be. */
  distance: number;
  request: ModelRequest;
}

/** A second draft that was asked for with a complaint is taken to be this far from the first. */
const COMPLAINT = 0.7;

/** The drafts that may follow one: from its forks where the model tells them, and else by a complaint. */
export function nextDrafts(last: NextDraft, reply: Reply, complaint: string, culprits: string[]): NextDraft[] {
  if (reply.forks) return forksOf(last, reply, culprits);
  return [{ distance: last.distance + COMPLAINT, request: withComplaint(last.request, reply, complaint) }];
}

export function withComplaint(request: ModelRequest, reply: Reply, complaint: string): ModelRequest {
  const messages: ModelRequest["messages"] = [
    ...request.messages,
    { role: "assistant", text: reply.text || "…" },
    { role: "user", text: `${complaint}\nWrite it again, corrected.` },
  ];
  return { ...request, messages };
}

/**
 * Each token that the model passed over starts another draft, since a small model that is told of its mistake mostly
 * repeats it. A draft that would keep one of the `culprits` is left out.
 */
export function forksOf({ distance, request }: NextDraft, reply: Reply, culprits: string[]): NextDraft[] {
  const queue = new Map<string, NextDraft>();
  for (const { text, odds } of (reply.forks ?? []).toSorted((a, b) => b.odds - a.odds)) {
    const key = withoutSpaces(text);
    const isNew = !withoutSpaces(reply.text).startsWith(key) && !queue.has(key) && !NAMES_AN_ALIAS.test(text);
    if (!isNew || culprits.some((culprit) => key.includes(withoutSpaces(culprit)))) continue;
    queue.set(key, { distance: distance - Math.log(odds), request: { ...request, begin: text } });
  }
  return [...queue.values()];
}

const NAMES_AN_ALIAS = /\bas( \w*)?$|\b(from|join) \w+ (\w\d?|inner)$/i;

function withoutSpaces(text: string): string {
  return text.toLowerCase().replace(/\s+/g, "");
}
