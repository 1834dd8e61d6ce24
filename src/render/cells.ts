import type { Cell, Rows } from "../gateway/rows.js";

/** One result, in one part or more. */
export type Batches = Iterable<Rows> | AsyncIterable<Rows>;

/** A cell for a reader who may see no colour: NULL is the bare word, so text that looks like it gains quotes. */
export function cellText(cell: Cell): string {
  if (cell === null) return "NULL";
  return /^'*NULL'*$/.test(cell) ? `'${cell}'` : cell;
}

/** The line under a table: how many rows it has, or that they are not all. */
export function rowCount({ cells, truncated }: Rows): string {
  const count = `${cells.length} ${cells.length === 1 ? "row" : "rows"}`;
  return truncated ? `Cut short after ${count}: the result has more.` : count;
}
