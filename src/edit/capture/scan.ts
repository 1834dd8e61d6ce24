import type { Transaction } from "../../gateway/driver.js";
import { groupBy } from "../../group-by.js";
import { type Catalogue, type Relation, rowsOf } from "./catalogue.js";
import type { Tally } from "./counts.js";
import { batchesOf } from "./cursor.js";
import { currentVersions, versionColumns, versionIn } from "./lookup.js";
import { keyOf, placeKey, type RowChange, type Version } from "./rows.js";

// What changed in a table, whoever changed it, with no DDL. A cursor that is declared before the writes keeps the
// snapshot from before them, yet it sees the xmax that they leave. New versions are known by their xmin.

/** A larger table is not looked through. It takes about a second and a half to read this much twice. */
export const SCAN_LIMIT_BYTES = 2 ** 30;

/** Set by this transaction or a later one. A subtransaction has an id of its own, which is always later. */
export const isRecent = (xid: string): string => `age(${xid}) BETWEEN -100000000 AND 0`;

let opened = 0;

/** Declares a cursor for each table. That reads nothing: only `Scan.changes` does. Those over `limit` are left out. */
export async function openScans(
  tx: Transaction,
  catalogue: Catalogue,
  tables: Relation[],
  limit: number,
): Promise<Map<Relation, Scan>> {
  if (tables.length === 0) return new Map();
  // age() counts from this transaction's id only if it has one by the first call.
  const [start, ...sizes] = await tx.run(
    { sql: "SELECT pg_current_xact_id(), mxid_age('1')::int8 + 1" },
    ...tables.map((table) => ({
      sql: "SELECT sum(pg_relation_size(oid)) FROM unnest($1::oid[]) oid",
      values: [`{${catalogue.family(table).map(({ oid }) => oid)}}`],
    })),
  );
  const scans = tables
    .filter((_, at) => Number(sizes[at]?.cells[0]?.[0]) <= limit)
    .map((table) => new Scan(tx, catalogue, table, `pgtalk_old_${++opened}`));
  // When a row is also locked, as by a foreign key, its xmax is the id of a multixact, and those are counted apart.
  const nextMultixact = Number(start?.cells[0]?.[1]);
  const isNewMultixact = `mxid_age(t.xmax) > 0 AND (t.xmax::text::int8 - ${nextMultixact}) & 2147483648 = 0`;
  const declarations = scans.map(({ table, cursor }) => ({
    sql: `DECLARE ${cursor} NO SCROLL CURSOR FOR SELECT ${versionColumns(table)} FROM ${rowsOf(table)} t
      WHERE ${isRecent("t.xmin")} OR t.xmax <> '0' AND (${isRecent("t.xmax")} OR ${isNewMultixact})`,
  }));
  if (declarations.length > 0) await tx.run(...declarations);
  return new Map(scans.map((scan) => [scan.table, scan]));
}

export async function closeScans(tx: Transaction, scans: Map<Relation, Scan>): Promise<void> {
  const unread = [...scans.values()].filter((scan) => !scan.isRead);
  if (unread.length > 0) await tx.run(...unread.map(({ cursor }) => ({ sql: `CLOSE ${cursor}` })));
}

export class Scan {
  isRead = false;

  constructor(
    private readonly tx: Transaction,
    private readonly catalogue: Catalogue,
    readonly table: Relation,
    readonly cursor: string,
  ) {}

  /** The net change to each row since the scan was opened, as a trigger's. `counts` are the server's for that time. */
  async *changes(counts: Tally): AsyncGenerator<RowChange[]> {
    const { tx, catalogue, table } = this;
    this.isRead = true;
    // The chain of a row's updates breaks between partitions, so there a row that seems gone may turn up as new.
    const mayMove = table.kind === "p" && counts.insert + counts.update > 0;
    const lost = new Set<Version>();
    // A frozen row keeps its xmin, which after a wraparound may look recent. The old snapshot tells those from new ones.
    const known = new Set<string>();
    for await (const { rows, weigh } of batchesOf(tx, this.cursor)) {
      const olds = rows.map((row) => versionIn(row));
      const versions = await currentVersions(tx, catalogue, olds);
      yield olds.flatMap((before, at) => {
        const after = versions[at] ?? null;
        weigh(after?.cells);
        if (after && (mayMove || counts.insert > 0)) known.add(placeKey(after));
        if (!after && mayMove) lost.add(before);
        return after?.tid === before.tid || lost.has(before) ? [] : this.#change(before, after);
      });
    }
    if (!mayMove && counts.insert === 0) return;
    const formerOf = this.#matcher(lost);
    const sql = `SELECT ${versionColumns(table)} FROM ${rowsOf(table)} t WHERE ${isRecent("t.xmin")}`;
    for await (const { rows } of batchesOf(tx, "pgtalk_new", { sql })) {
      const news = rows.map((row) => versionIn(row)).filter((version) => !known.has(placeKey(version)));
      yield news.map((after) => this.#change(formerOf(after), after));
    }
    yield [...lost].map((before) => this.#change(before, null));
  }

  #change(before: Version | null, after: Version | null): RowChange {
    return { table: this.table, cause: "trigger", before, after, assigned: [] };
  }

  /** Takes from `lost` the row that a new version once was: by its key, or by the columns that a move leaves alone. */
  #matcher(lost: Set<Version>): (version: Version) => Version | null {
    const { table, catalogue } = this;
    const linking = catalogue.foreignKeys.flatMap((key) => (catalogue.home(key.child) === table ? key.columns : []));
    const kept = table.columns.map(
      ({ name, generated, partitions }) => !generated && !partitions && !linking.includes(name),
    );
    const byRest = ({ cells }: Version): string => JSON.stringify(cells.filter((_, at) => kept[at]));
    const marks = table.key.length > 0 ? [({ cells }: Version) => keyOf(table, cells), byRest] : [byRest];
    const indexes = marks.map((mark) => ({ mark, alike: groupBy([...lost].reverse(), mark) }));
    return (version) => {
      for (const { mark, alike } of lost.size > 0 ? indexes : []) {
        const candidates = alike.get(mark(version)) ?? [];
        for (let former = candidates.pop(); former; former = candidates.pop()) if (lost.delete(former)) return former;
      }
      return null;
    };
  }
}
