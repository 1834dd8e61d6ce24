import { EditError } from "../../errors.js";
import type { Transaction } from "../../gateway/driver.js";
import { groupBy } from "../../group-by.js";
import { arrayOf, qualifiedName, quoteName } from "../../sql/quote.js";
import { Catalogue, type Relation, rowsOf } from "../capture/catalogue.js";
import { batchesOf } from "../capture/cursor.js";
import { versionColumns, versionIn, versionsAt } from "../capture/lookup.js";
import { type Cells, differences, type Place, placeKey, type Version } from "../capture/rows.js";
import { layoutOf, type Recorded, type StoredTable } from "../entry.js";
import { foldLine, type Line } from "../entry-line.js";
import type { Change } from "../preview.js";
import { adoptSettings, pickSettings, type Settings } from "../transaction.js";

/** A row that an undo deals with: one that the edit changed, or one that the undo itself disturbs. */
export interface Row {
  table: Relation;
  /** What first changed it. */
  cause: Change["cause"];
  /** As the edit found it and as it left it, in the columns that it changed. Null where the row did not exist. */
  before: Cells | null;
  after: Cells | null;
  place?: Place | undefined;
  /** The columns that a statement or a foreign key set. */
  assigned: number[];
  /** The values that it is to end with; null if it is to go. */
  goal: Cells | null;
  now: Version | null;
  /** The values that someone has changed since the edit, as the undo found them. Those columns are left alone. */
  later: Cells;
  /** Whether anyone has written to it since the edit. */
  isWrittenSince: boolean;
  /** Whether the whole row is left as it is, as a log's is. */
  stays: boolean;
  /** Whether a trigger made it during the undo, so that in another run it would have another key. */
  isStray: boolean;
  /** The columns that a trigger has stamped during the undo, which in another run would hold other values. */
  stamped: number[];
}

/** What one statement of the edit did to a row. */
export interface Move extends Pick<Line, "cause" | "before" | "after" | "assigned"> {
  row: Row;
}

/** An edit's rows, with the tables as they are now. */
export interface Edited {
  catalogue: Catalogue;
  tables: Map<Relation, StoredTable>;
  rows: Row[];
  steps: Move[][];
}

/** Otherwise an array's NULL would be read as a word, and a fragment of XML not at all. */
export function settingsToRead({ settings }: Recorded): Settings {
  return { ...pickSettings(settings), array_nulls: "on", xmloption: "content" };
}

export function newRow(table: Relation, cause: Change["cause"], before: Cells | null): Row {
  return {
    table,
    cause,
    before,
    after: before,
    place: undefined,
    assigned: [],
    goal: null,
    now: null,
    later: [],
    isWrittenSince: false,
    stays: false,
    isStray: false,
    stamped: [],
  };
}

/** Folds an entry's lines into one net change for each row. `watched` are more tables for the catalogue to hold. */
export async function openEdited(tx: Transaction, recorded: Recorded, watched: Iterable<string> = []): Promise<Edited> {
  await adoptSettings(tx, settingsToRead(recorded));
  const catalogue = await Catalogue.read(tx, recorded.tables.map(qualifiedName), watched);
  const byTable = groupBy(recorded.lines, (line) => line.table);
  const relations = recorded.tables.map((stored, number) => tableOf(stored, byTable.get(number) ?? [], catalogue));
  const rows = new Map<number, Row>();
  const steps = new Map<number, Move[]>();
  for (const line of recorded.lines) {
    const { step, cause, before, after, assigned } = line;
    const table = relations[line.table];
    if (!table) continue;
    const row = rows.get(line.row) ?? newRow(table, cause, before);
    rows.set(line.row, row);
    foldLine(row, line);
    row.place = line.place;
    row.assigned = row.assigned.length > 0 ? [...new Set([...row.assigned, ...assigned])] : assigned;
    if (step === undefined || cause === "trigger") continue;
    const move = { row, cause, before, after, assigned };
    if (!steps.get(step)?.push(move)) steps.set(step, [move]);
  }
  const tables = new Map(
    relations.flatMap((table, at) => (table ? [[table, recorded.tables[at] as StoredTable] as const] : [])),
  );
  return { catalogue, tables, rows: [...rows.values()], steps: [...steps.values()] };
}

/** A log that can no longer be read is passed over, since its rows would stay anyway. */
function tableOf(stored: StoredTable, lines: Line[], catalogue: Catalogue): Relation | undefined {
  const table = catalogue.named(qualifiedName(stored));
  const hasKey = (cells: Cells | null): boolean =>
    !cells ||
    (table?.key.length ? table.key : stored.columns.map((_, at) => at)).every((at) => cells[at] !== undefined);
  const isSame = table && catalogue.home(table.oid) === table && String(layoutOf(table)) === String(stored.columns);
  if (isSame && lines.every(({ after }) => hasKey(after))) return table;
  if (lines.every(({ cause, before }) => cause === "trigger" && !before)) return undefined;
  if (table && !table.readable)
    throw new EditError("undo_failed", `This role cannot read ${table.label}, so nothing was undone.`);
  const message = `The table ${qualifiedName(stored)} has been altered or dropped since the edit, so nothing was undone.`;
  throw new EditError("undo_conflict", message);
}

/** Finds each row by its key, and reads only the columns that `wanted` have. With no key, finds one just like it. */
export async function findRows(
  tx: Transaction,
  catalogue: Catalogue,
  table: Relation,
  wanted: { cells: Cells; place?: Place | undefined }[],
  since?: string,
): Promise<(Version | undefined)[]> {
  if (wanted.length === 0) return [];
  if (table.key.length === 0) return findAlike(tx, catalogue, table, wanted, since);
  const isRead = table.columns.map((_, at) => wanted.some(({ cells }) => cells[at] !== undefined));
  const matches = table.key.map(
    (at) => `t.${quoteName(table.columns[at]?.name ?? "")} = v.c${at}::${table.columns[at]?.type}`,
  );
  const sql = `
    SELECT v.number, t.* FROM unnest(${table.key.map((_, at) => `$${at + 1}::text[]`)})
      WITH ORDINALITY v (${table.key.map((at) => `c${at}`)}, number),
    LATERAL (SELECT ${versionColumns(table, (_, at) => !!isRead[at])} FROM ${rowsOf(table)} t WHERE ${matches.join(" AND ")} OFFSET 0) t`;
  const values = table.key.map((at) => arrayOf(wanted.map(({ cells }) => cells[at])));
  const found = new Array<Version | undefined>(wanted.length).fill(undefined);
  for await (const { rows } of batchesOf(tx, "pgtalk_found", { sql, values })) {
    for (const row of rows) {
      const version = versionIn(row, 1);
      version.cells = version.cells.map((cell, at) => (isRead[at] ? cell : undefined));
      found[Number(row[0]) - 1] = version;
    }
  }
  return found;
}

/** Where it was left, or else by a search, in which a twin that is older than the transaction `since` is not taken for it. */
async function findAlike(
  ...[tx, catalogue, table, wanted, since]: Parameters<typeof findRows>
): ReturnType<typeof findRows> {
  const atPlaces = await versionsAt(
    tx,
    catalogue,
    wanted.flatMap(({ place }) => (place && catalogue.home(place.rel) === table ? place : [])),
  );
  const found = wanted.map(({ cells, place }) => {
    const version = place && atPlaces.get(placeKey(place));
    return version && differences(version.cells, cells).length === 0 ? version : undefined;
  });
  if (!found.includes(undefined)) return found;
  const missing = wanted.filter((_, at) => !found[at]).map(({ cells }) => recordLiteral(cells));
  const recent = since ? `AND age(t.xmin) <= age('${BigInt(since)}'::xid8::xid)` : "";
  const sql = `SELECT ${versionColumns(table)} FROM ${rowsOf(table)} t
    WHERE ROW(t.*)::text IN (SELECT literal::${qualifiedName(table)}::text FROM unnest($1::text[]) literal) IS TRUE ${recent}`;
  const [outcome] = await tx.run({ sql, values: [arrayOf(missing)] });
  const taken = new Set(found.flatMap((version) => (version ? placeKey(version) : [])));
  const others = (outcome?.cells ?? []).map((row) => versionIn(row)).filter((version) => !taken.has(placeKey(version)));
  const alike = groupBy(others.reverse(), ({ cells }) => JSON.stringify(cells));
  return wanted.map(({ cells }, at) => found[at] ?? alike.get(JSON.stringify(cells))?.pop());
}

function recordLiteral(cells: Cells): string {
  return `(${cells.map((cell) => (typeof cell === "string" ? `"${cell.replace(/["\\]/g, "\\$&")}"` : ""))})`;
}

/** Whether the rows are as the edit left them, or as it found them. Undefined if that is both, or neither. */
export async function looksEdited(tx: Transaction, recorded: Recorded): Promise<boolean | undefined> {
  const { catalogue, rows } = await openEdited(tx, recorded);
  const fits = { before: true, after: true };
  const isChanged = ({ before, after, assigned }: Row): boolean =>
    before && after ? differences(before, after).some((at) => assigned.includes(at)) : before !== after;
  const telling = rows.filter((row) => row.cause !== "trigger" && isChanged(row));
  for (const [table, group] of groupBy(telling, (row) => row.table)) {
    for (const [side, other] of [
      ["before", "after"],
      ["after", "before"],
    ] as const) {
      const sided = group.filter((row) => row[side]);
      const found = await findRows(
        tx,
        catalogue,
        table,
        sided.map((row) => ({ cells: row[side] ?? [] })),
      );
      const holds = sided.every((row, index) => {
        const differing = found[index] && differences(found[index].cells, row[side] ?? []);
        return differing?.every((at) => !!row[other] && !row.assigned.includes(at));
      });
      if (!holds) fits[side] = false;
      // Without a key, a row that is found may be a twin.
      else if (sided.length > 0 && table.key.length > 0) fits[other] = false;
    }
  }
  return fits.before === fits.after ? undefined : fits.after;
}
