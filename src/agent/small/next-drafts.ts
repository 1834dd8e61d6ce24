import type { ModelRequest, Reply } from "../../model/model.js";

/** A way to get another draft. */
export interface NextDraft {
  /** The least that the draft's distance will be. */
  distance: number;
  request: ModelRequest;
}

/** A second draft that was asked for with a complaint is taken to be this far from the first. */
const COMPLAINT = 0.7;

/**
 * Where the model tells which tokens it passed over, each starts another draft: a small model that is told of its mistake mostly
 * repeats it. Any other model is told. A draft that would keep one of the `culprits` is left out.
 */
export function nextDrafts(
  { distance, request }: NextDraft,
  reply: Reply,
  complaint: string,
  culprits: string[],
): NextDraft[] {
  if (!reply.forks) {
    const messages: ModelRequest["messages"] = [
      ...request.messages,
      { role: "assistant", text: reply.text || "…" },
      { role: "user", text: `${complaint}\nWrite it again, corrected.` },
    ];
    return [{ distance: distance + COMPLAINT, request: { ...request, messages } }];
  }
  const queue = new Map<string, NextDraft>();
  for (const { text, odds } of reply.forks.toSorted((a, b) => b.odds - a.odds)) {
    const key = squash(text);
    const isNew = !squash(reply.text).startsWith(key) && !queue.has(key) && !NAMES_AN_ALIAS.test(text);
    if (!isNew || culprits.some((culprit) => key.includes(squash(culprit)))) continue;
    queue.set(key, { distance: distance - Math.log(odds), request: { ...request, begin: text } });
  }
  return [...queue.values()];
}

const NAMES_AN_ALIAS = /\bas( \w*)?$|\b(from|join) \w+ (\w\d?|inner)$/i;

function squash(text: string): string {
  return text.toLowerCase().replace(/\s+/g, "");
}
