import { diffArrays } from "diff";

export interface Excerpt {
  text: string;
  start: number;
  end: number;
}

/** Past this many changed words, the search costs more than it tells, and all between the first and the last is one hunk. */
const MOST_EDITS = 400;

/** The places where two texts differ, each with `context` characters on either side. Places that near are one hunk. */
export function hunksOf(old: string, value: string, context: number): [Excerpt, Excerpt][] {
  let head = 0;
  while (head < old.length && old[head] === value[head]) head++;
  let tail = 0;
  while (tail < Math.min(old.length, value.length) - head && old.at(-1 - tail) === value.at(-1 - tail)) tail++;
  const [before = "", after = ""] = [old, value].map((text) => text.slice(head, text.length - tail));

  const hunks: [Excerpt, Excerpt][] = [];
  let [inOld, inNew] = [head, head];
  for (const { added, removed, length } of partsOf(before, after)) {
    const last = hunks.at(-1);
    const starts = [inOld, inNew].map((at) => Math.max(0, at - context)) as [number, number];
    if (!added) inOld += length;
    if (!removed) inNew += length;
    if (!added && !removed) continue;
    const isNear = last && starts[0] <= last[0].end;
    if (isNear) hunks.pop();
    hunks.push([
      { text: old, start: isNear ? last[0].start : starts[0], end: Math.min(old.length, inOld + context) },
      { text: value, start: isNear ? last[1].start : starts[1], end: Math.min(value.length, inNew + context) },
    ]);
  }
  return hunks;
}

/** By characters, which suits any script and text with no spaces; failing that, by words. */
function partsOf(old: string, value: string): { added: boolean; removed: boolean; length: number }[] {
  for (const pieces of [/./gsu, /[\p{L}\p{N}]+|./gsu]) {
    const parts = diffArrays(old.match(pieces) ?? [], value.match(pieces) ?? [], { maxEditLength: MOST_EDITS });
    if (parts) return parts.map(({ added, removed, value }) => ({ added, removed, length: value.join("").length }));
  }
  return [
    { added: false, removed: true, length: old.length },
    { added: true, removed: false, length: value.length },
  ];
}
