import type { Cell, Kind, Rows } from "../../src/gateway/rows.js";
import { sortedIndexes } from "./sort.js";

export interface Sort {
  /** By position, since two columns may share a name. */
  column: number;
  descending: boolean;
}

/** A cell as people read it: PostgreSQL's own text, except that its `t` and `f` are spelled out. */
export function readable(cell: Cell | undefined, kind: Kind | undefined): Cell {
  if (cell === null || cell === undefined) return null;
  return kind === "boolean" && (cell === "t" || cell === "f") ? String(cell === "t") : cell;
}

export function sortRows({ cells, kinds }: Rows, sort: Sort | undefined): Cell[][] {
  if (!sort) return cells;
  const column = cells.map((row) => row[sort.column] ?? null);
  return sortedIndexes(column, kinds[sort.column] ?? "text", sort.descending).map((index) => cells[index] as Cell[]);
}

/** Ascending, descending, and then as the query gave them. */
export function nextSort(sort: Sort | undefined, column: number): Sort | undefined {
  if (sort?.column !== column) return { column, descending: false };
  return sort.descending ? undefined : { column, descending: true };
}

/** Tests whether a cell holds the text, in any case. */
export function finder(text: string): (cell: Cell) => boolean {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const findsNull = text.toUpperCase() === "NULL";
  return (cell) => (cell === null ? findsNull : pattern.test(cell));
}

export function filterRows(rows: Cell[][], kinds: Kind[], text: string): Cell[][] {
  if (text === "") return rows;
  const matches = finder(text);
  return rows.filter((row) => row.some((cell, column) => matches(readable(cell, kinds[column]))));
}
