import { EditError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import { qualifiedName } from "../sql/quote.js";
import type { Catalogue, Relation } from "./catalogue.js";
import type { Drift, Stamp, Trail } from "./journal.js";
import type { Move, Tracker } from "./tracker.js";

/** An image means the same again only under these. The gateway fixes the date style and the digits of floats. */
const SETTINGS = ["TimeZone", "IntervalStyle", "bytea_output", "lc_monetary", "search_path"];

/** Otherwise an array's NULL would be read as a word, and a fragment of XML not at all. */
const READING = { array_nulls: "on", xmloption: "content" };

/** A crash resets the statistics, even if the postmaster lives on. */
export const EPOCH = `concat(extract(epoch FROM pg_postmaster_start_time()), ' ',
  (SELECT extract(epoch FROM stats_reset) FROM pg_catalog.pg_stat_bgwriter))`;

export async function stampOf(tx: Transaction): Promise<Stamp> {
  const [outcome] = await tx.run({ sql: `SELECT pg_current_xact_id(), ${EPOCH}` });
  const [xid, epoch] = (outcome?.cells[0] ?? []) as [string, string];
  return { xid, epoch };
}

export async function trailOf(tracker: Tracker, steps: Move[][]): Promise<Trail> {
  const rows = [...tracker.rows];
  const numbers = new Map(rows.map((row, index) => [row, index]));
  const tables = [...new Set(rows.map((row) => row.table))];
  const [values] = await tracker.tx.run({ sql: `SELECT ${SETTINGS.map((name) => `current_setting('${name}')`)}` });
  return {
    edit: await stampOf(tracker.tx),
    settings: Object.fromEntries(SETTINGS.map((name, index) => [name, values?.cells[0]?.[index] ?? ""])),
    tables: tables.map((table) => ({ schema: table.schema, name: table.name, columns: layoutOf(table) })),
    rows: rows.map((row) => ({ table: tables.indexOf(row.table), after: row.now ?? null })),
    steps: steps.map((moves) =>
      moves.map(({ row, before, cause }) => ({ row: numbers.get(row) ?? 0, before: before?.image ?? null, cause })),
    ),
    unseen: tracker.unseen.map(({ table, operation, count }) => ({ table, operation, count })),
  };
}

export async function adoptSettings(tx: Transaction, { settings }: Trail): Promise<void> {
  const kept = [...Object.entries(settings).filter(([name]) => SETTINGS.includes(name)), ...Object.entries(READING)];
  await tx.run(...kept.map((values) => ({ sql: "SELECT pg_catalog.set_config($1, $2, true)", values })));
}

/** The trail's tables as they are now. An image fits only the columns that it was taken from. */
export function tablesOf({ tables }: Trail, catalogue: Catalogue): Relation[] {
  return tables.map((stored) => {
    const table = catalogue.named(qualifiedName(stored));
    if (table && !table.readable) {
      throw new EditError("undo_failed", `This role cannot read ${table.label}, so nothing was undone.`);
    }
    if (table && catalogue.home(table.oid) === table && String(layoutOf(table)) === String(stored.columns))
      return table;
    const message = `The table ${qualifiedName(stored)} has been altered or dropped since the edit, so nothing was undone.`;
    throw new EditError("undo_conflict", message);
  });
}

/** Each row's image before the edit. */
export function originals({ steps }: Trail): Map<number, string | null> {
  return new Map(steps.toReversed().flatMap((step) => step.map(({ row, before }) => [row, before] as const)));
}

/** The trail, with each row as it was left by the undos of later edits, in which a trigger set a column anew. */
export function drifted<T extends Trail>(trail: T, drift: Drift): T {
  const next = new Map(drift.map(({ table, from, to }) => [table + from, to]));
  const names = trail.tables.map(qualifiedName);
  const rows = trail.rows.map(({ table, after }) => {
    if (!after) return { table, after };
    const images = new Set([after.image]);
    for (const image of images) images.add(next.get(names[table] + image) ?? image);
    return { table, after: { ...after, image: [...images].at(-1) as string } };
  });
  return { ...trail, rows };
}

function layoutOf({ columns }: Relation): string[] {
  return columns.map(({ name, type }) => `${name} ${type}`);
}
