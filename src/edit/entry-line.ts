import { z } from "zod";
import type { Logged } from "./capture/ledger.js";
import { type Cells, differences, filled, type Place, positionsIn, type Version } from "./capture/rows.js";
import type { Change } from "./preview.js";

/** What one statement did to a row or, with no `step`, the net change that a scan found. */
export interface Line {
  row: number;
  step?: number | undefined;
  /** An index into the header's `tables`. */
  table: number;
  cause: Change["cause"];
  assigned: number[];
  before: Cells | null;
  after: Cells | null;
  /** Where the edit left a row that has no key. */
  place?: Place | undefined;
}

const digits = z.string().regex(/^\d+$/);
/** A whole row as an array, or some of its values by their position. */
const CELLS = z.union([z.array(z.string().nullable()), z.record(digits, z.string().nullable())]).nullable();

const LINE = z.object({
  row: z.int(),
  step: z.int().optional(),
  table: z.int(),
  cause: z.enum(["statement", "cascade", "trigger"]),
  assigned: z.array(z.int()).default([]),
  before: CELLS,
  after: CELLS,
  place: z.object({ rel: digits, tid: z.string() }).optional(),
});

/** Of an updated row it keeps the key and what changed, unless undo may have to find or insert it whole. */
export function formatLine({ row, step, table, cause, assigned, before, after }: Logged, number: number): string {
  const changed = before && after && differences(before.cells, after.cells);
  const isWhole = !changed || table.key.length === 0 || changed.some((at) => table.columns[at]?.alwaysIdentity);
  const positions = isWhole ? undefined : [...table.key, ...changed.filter((at) => !table.key.includes(at))];
  const kept = (version: Version | null): string => {
    if (!version || !(positions || version.cells.includes(undefined))) return JSON.stringify(version?.cells ?? null);
    const known = positions ?? positionsIn(version.cells);
    return `{${known.map((at) => `"${at}":${JSON.stringify(version.cells[at])}`)}}`;
  };
  const place = after && table.key.length === 0 ? { rel: after.rel, tid: after.tid } : undefined;
  const set = changed && assigned.length > 0 ? assigned : undefined;
  const head = JSON.stringify({ row, step, table: number, cause, assigned: set, place });
  return `${head.slice(0, -1)},"before":${kept(before)},"after":${kept(after)}}`;
}

/** Adds a line to the net change of its row. */
export function foldLine(row: Pick<Line, "before" | "after">, { step, before, after }: Line): void {
  const told = (step === undefined ? row.before : row.after) ?? [];
  if (step === undefined) row.before = before && filled(before, told);
  else row.before &&= filled(row.before, before ?? []);
  row.after = after && filled(after, told);
}

export function parseLine(text: string): Line {
  const line = LINE.parse(JSON.parse(text));
  const cells = (stored: z.infer<typeof CELLS>): Cells | null => stored && Object.assign([], stored);
  return Object.assign(line, { before: cells(line.before), after: cells(line.after) });
}
