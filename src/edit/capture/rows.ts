import type { Cell } from "../../gateway/rows.js";
import type { Operation } from "../../sql/writes.js";
import type { Change } from "../preview.js";
import type { Relation } from "./catalogue.js";

/** A row's values as the server prints them, by the position of their column. One that was not kept is undefined. */
export type Cells = (Cell | undefined)[];

/** Where one version of a row lies: the oid of its table or partition, and its ctid. */
export interface Place {
  rel: string;
  tid: string;
}

export interface Version extends Place {
  xmin: string;
  cells: Cells;
  /** Of the whole row, where `cells` may lack some of it. */
  digest?: string;
}

/** What became of one row. An inserted row has no `before`, and a deleted one no `after`. */
export interface RowChange {
  table: Relation;
  cause: Change["cause"];
  before: Version | null;
  after: Version | null;
  /** The positions of the columns that a statement or a foreign key set, as against a trigger or a default. */
  assigned: number[];
}

export function operationOf({ before, after }: { before: unknown; after: unknown }): Operation {
  return before ? (after ? "update" : "delete") : "insert";
}

export function placeKey({ rel, tid }: Place): string {
  return rel + tid;
}

export function keyOf(table: Relation, cells: Cells): string {
  return JSON.stringify(table.key.map((at) => cells[at]));
}

/** What a version of a row is known by: its key or, in a table with none, its place. */
export function identityOf(table: Relation, version: Version): string {
  return `${table.oid} ${table.key.length > 0 ? keyOf(table, version.cells) : placeKey(version)}`;
}

/** The positions at which both have a value, and those differ. */
export function differences(one: Cells, other: Cells): number[] {
  const positions: number[] = [];
  for (let at = 0; at < one.length; at++) {
    if (one[at] !== other[at] && one[at] !== undefined && other[at] !== undefined) positions.push(at);
  }
  return positions;
}

/** The positions at which there is a value. */
export function positionsIn(cells: Cells): number[] {
  return [...cells.keys()].filter((at) => cells[at] !== undefined);
}

/** `cells`, with its gaps filled from `fallback`. */
export function filled(cells: Cells, fallback: Cells): Cells {
  const all = [...cells];
  for (let at = 0; at < fallback.length; at++) if (all[at] === undefined) all[at] = fallback[at];
  return all;
}

export function sizeOf(cells: Cells | undefined = []): number {
  return cells.reduce((sum, cell) => sum + (cell?.length ?? 0), 0);
}

/** Takes apart a row as the server prints it: `(1,"a b",)`. */
export function parseRecord(text: string): Cell[] {
  const cells: Cell[] = [];
  for (let start = 1; start < text.length; ) {
    let end = start;
    if (text[start] === '"') {
      do end = text.indexOf('"', end + 1) + 1;
      while (text[end] === '"');
      cells.push(text.slice(start + 1, end - 1).replace(/(["\\])\1/g, "$1"));
    } else {
      end = text.indexOf(",", start);
      if (end < 0) end = text.length - 1;
      cells.push(end === start ? null : text.slice(start, end));
    }
    start = end + 1;
  }
  return cells;
}
