import { EditError } from "../../errors.js";
import { quoteName } from "../../sql/quote.js";
import type { Cells } from "../capture/rows.js";
import type { Row } from "./rows.js";

const MOST = { conflicts: 5, characters: 60 };

export function conflict(what: string, cause?: unknown): EditError {
  return new EditError("undo_conflict", `${what}, so nothing was undone.`, { cause });
}

export function failure(why: string, cause?: unknown): EditError {
  return new EditError("undo_failed", `Nothing was undone: ${why}.`, { cause });
}

/** Refuses the undo, if there are any. */
export function refuse(conflicts: string[]): void {
  if (conflicts.length === 0) return;
  const more = conflicts.length - MOST.conflicts;
  const lines = [...conflicts.slice(0, MOST.conflicts), ...(more > 0 ? [`And ${more.toLocaleString("en")} more`] : [])];
  throw new EditError(
    "undo_conflict",
    `The data has changed since the edit, so nothing was undone. ${lines.join(". ")}.`,
  );
}

/** "In customers (id = 2), country was 'Chile' before the edit and 'Peru' after it, and is now 'Italy'". */
export function cellConflict(row: Row, at: number): string {
  const column = quoteName(row.table.columns[at]?.name ?? "");
  const values = [row.before?.[at], row.after?.[at], row.later[at]];
  const [before, after, now] = values.map((value) => shown(value, partingOf(values)));
  const history = row.before ? `was ${before} before the edit and ${after} after it` : `was inserted as ${after}`;
  return `In ${nameOf(row)}, ${column} ${history}, and is now ${now}`;
}

export function goneConflict(row: Row): string {
  const hidden = row.table.rowSecurity ? ", or else row security hides it from this role and its settings" : "";
  return `The row of ${nameOf(row)} has been ${row.table.key.length > 0 ? "deleted, or given another key" : "changed or deleted"}${hidden}`;
}

/** A row by its key or, with none, by its first few values. */
export function nameOf({ table, before, after, now }: Row): string {
  const cells = after ?? now?.cells ?? before ?? [];
  const positions = table.key.length > 0 ? table.key : [...table.columns.keys()].slice(0, 4);
  const pairs = positions.map((at) => `${quoteName(table.columns[at]?.name ?? "")} = ${shown(cells[at])}`);
  return `${table.label} (${pairs.join(", ")})`;
}

/** Where long values start to differ. */
function partingOf([, after, now]: Cells): number {
  let same = 0;
  while (after && now && same < after.length && after[same] === now[same]) same++;
  return same < MOST.characters ? 0 : same - MOST.characters / 3;
}

function shown(cell: Cells[0], start = 0): string {
  if (typeof cell !== "string") return "NULL";
  if (/^-?\d{1,30}(\.\d{1,30})?$/.test(cell)) return cell;
  const [from, to] = cell.length > MOST.characters ? [start, start + MOST.characters] : [0, cell.length];
  const part = `${from > 0 ? "…" : ""}${cell.slice(from, to).toWellFormed()}${to < cell.length ? "…" : ""}`;
  return `'${part.replaceAll("'", "''")}'`;
}
