import { SqlExecutionError, SqlSafetyError } from "../errors.js";
import type { Outcome, Transaction } from "../gateway/driver.js";
import { captureSql, type Effect, type Source, TRIPWIRE, type Writes } from "./capture.js";
import { Catalogue, type Relation } from "./catalogue.js";
import { addCount, type Counts, checkUnaltered, countsIn, READ_ALTERED, READ_COUNTS, remainder } from "./counts.js";
import { versionsAt, writtenRows } from "./find.js";
import { cellsOf, groupBy, type Place, placeKey, type Version } from "./images.js";
import { type Change, rowCount } from "./preview.js";

/** One row, followed through a transaction whatever becomes of its key. */
export interface Row {
  table: Relation;
  /** Its image when the transaction began; null if it is new. */
  first: string | null;
  /** The transaction that wrote `first`. */
  writer?: string | undefined;
  now: Version | undefined;
  /** What first changed it. */
  cause?: Change["cause"];
}

/** What one statement did to one row. */
export interface Move {
  row: Row;
  before: Version | undefined;
  cause: Change["cause"];
  /** Where the statement itself left the row. A cascade or a trigger may have written it again. */
  left?: Place | undefined;
  mayBeDeleted?: boolean;
  /** How many updates the statement and its foreign keys account for. */
  updates: number;
}

/** `inserts` names the rows that a source puts back, in the order in which it does. */
export interface TrackedWrites extends Writes {
  sources: (Source & { inserts?: Row[] })[];
}

/** A statement is let run this far past the cap, so that its refusal can usually give the exact count. */
const LEEWAY = 10_000;

/** Runs writes in a transaction, and keeps what each row was and is. The server's own tally checks it. */
export class Tracker {
  readonly rows = new Set<Row>();
  readonly #accounted: Counts = new Map();
  #counts: Counts;

  static async open(tx: Transaction, tables: string[], cap = Number.MAX_SAFE_INTEGER - LEEWAY): Promise<Tracker> {
    const catalogue = await Catalogue.read(tx, tables);
    const [counts, relations, setting] = await tx.run(READ_COUNTS, READ_ALTERED, { sql: "SHOW track_counts" });
    return new Tracker(tx, catalogue, setting?.cells[0]?.[0] === "on", cap, countsIn(counts), relations);
  }

  private constructor(
    readonly tx: Transaction,
    readonly catalogue: Catalogue,
    readonly isCounted: boolean,
    private readonly cap: number,
    private readonly baseline: Counts,
    private readonly relations: Outcome | undefined,
  ) {
    this.#counts = baseline;
  }

  /** Gives the rows that changed, in the order in which they were written. */
  async run(writes: TrackedWrites): Promise<Move[]> {
    const { sql, effects } = captureSql(writes, this.catalogue, this.cap + LEEWAY);
    const [captured, counts, altered] = await this.tx
      .run({ sql, values: writes.values ?? [] }, READ_COUNTS, READ_ALTERED)
      .catch((error) => {
        const tripped = error instanceof SqlExecutionError && error.message.includes(TRIPWIRE);
        throw tripped ? this.#overCap(`more than ${rowCount(this.cap + LEEWAY)}`) : error;
      });
    checkUnaltered(this.relations, altered);
    this.#counts = countsIn(counts);
    return this.#follow(this.#sight((captured?.cells ?? []) as string[][], effects, writes));
  }

  /** Runs the checks and triggers that were deferred to the commit. */
  async settle(): Promise<Move[]> {
    const [, counts, altered] = await this.tx.run({ sql: "SET CONSTRAINTS ALL IMMEDIATE" }, READ_COUNTS, READ_ALTERED);
    checkUnaltered(this.relations, altered);
    const before = this.#counts;
    this.#counts = countsIn(counts);
    return remainder(this.#counts, before).length === 0 ? [] : this.#follow(new Map());
  }

  /** Writes that the server counted, to rows that were not followed. */
  get unseen(): Change[] {
    return remainder(this.#counts, this.baseline, this.#accounted)
      .filter(({ count }) => count > 0)
      .map((rest) => ({ ...rest, cause: "trigger", key: [], rows: [] }));
  }

  /** Tables where a row was taken for inserted or deleted, and the server says that it was not. */
  get misread(): string[] {
    const rest = remainder(this.#counts, this.baseline, this.#accounted);
    return rest.filter(({ operation, count }) => count < 0 && operation !== "update").map(({ table }) => table);
  }

  #sight(captured: string[][], effects: Effect[], { sources }: TrackedWrites): Map<Row, Move> {
    const known = new Map([...this.rows].flatMap((row) => (row.now ? [[placeKey(row.now), row] as const] : [])));
    const queues = sources.map((source) => source.inserts?.values());
    const moves = new Map<Row, Move>();
    for (const [number, rel, tid, newRel, newTid, image, writer] of captured) {
      const index = Number(number);
      const table = this.catalogue.home(rel ?? newRel ?? "");
      const old = rel && tid && image ? { rel, tid, image } : undefined;
      if (!table || (rel && !old)) continue;
      const found: Row | undefined = old ? known.get(placeKey(old)) : queues[index]?.next().value;
      const row = found ?? { table, first: old?.image ?? null, writer, now: old };
      if (old) known.set(placeKey(old), row);
      const cause = index < sources.length ? "statement" : "cascade";
      const move = moves.get(row) ?? { row, before: row.now, cause, updates: 0 };
      if (newRel && newTid) move.left = { rel: newRel, tid: newTid };
      if (effects[index]?.deletes) move.mayBeDeleted = true;
      else if (old) move.updates++;
      moves.set(row, move);
    }
    return moves;
  }

  async #follow(sighted: Map<Row, Move>): Promise<Move[]> {
    // A trigger may have changed any row that is being followed.
    const others = [...this.rows].filter((row) => row.now && !sighted.has(row));
    const moves = [
      ...sighted.values(),
      ...others.map((row): Move => ({ row, before: row.now, cause: "trigger", updates: 1 })),
    ];
    for (const [table, all] of groupBy(moves, (move) => move.row.table)) {
      for (const move of all) move.row.now = undefined;
      const alive = all.filter((move) => move.left || move.cause !== "statement" || !move.mayBeDeleted);
      const places = alive.map((move) => (move.left ?? move.before) as Place);
      const versions = await versionsAt(this.tx, table, places, this.catalogue);
      for (const [at, move] of alive.entries()) move.row.now = versions[at];
      if (table.kind === "p") await this.#findMoved(table, all);
    }
    // An upsert's row may have been seen twice: as the one that was overwritten, and as the one that was returned.
    const updated = new Set(moves.flatMap(({ row, before }) => (before && row.now ? placeKey(row.now) : [])));
    const changed = moves.filter(({ row: { now }, before }) =>
      before ? !now || placeKey(now) !== placeKey(before) : now && !updated.has(placeKey(now)),
    );
    for (const move of changed) this.#record(move);
    const total = this.unseen.reduce((sum, { count }) => sum + count, this.rows.size);
    if (total > this.cap) throw this.#overCap(rowCount(total));
    return changed;
  }

  /** The chain of updates breaks where a cascade moves a row to another partition. It is known by its other columns. */
  async #findMoved(table: Relation, moves: Move[]): Promise<void> {
    const lost = moves.filter((move) => move.before && !move.row.now && !move.mayBeDeleted);
    if (lost.length === 0) return;
    const taken = new Set(moves.flatMap(({ row }) => (row.now ? placeKey(row.now) : [])));
    const strays = new Set((await writtenRows(this.tx, table)).filter((version) => !taken.has(placeKey(version))));
    const keys = this.catalogue.foreignKeys.filter((key) => this.catalogue.home(key.child) === table);
    const kept = table.columns.filter(
      ({ name, generated }) => !generated && !keys.some((k) => k.columns.includes(name)),
    );
    for (const telling of [kept, kept.filter(({ name }) => table.keys[0]?.includes(name))]) {
      const positions = telling.map((column) => table.columns.indexOf(column));
      const mark = ({ image }: Version): string =>
        JSON.stringify(cellsOf(image).filter((_, at) => positions.includes(at)));
      const alike = groupBy([...strays].reverse(), mark);
      for (const { row, before } of lost) {
        row.now ??= alike.get(mark(before as Version))?.pop();
        if (row.now) strays.delete(row.now);
      }
    }
  }

  #record({ row, before, cause, updates, left, mayBeDeleted }: Move): void {
    row.cause ??= cause;
    this.rows.add(row);
    const table = this.catalogue.root(row.table).label;
    // To the server, a move between partitions is a delete and an insert.
    const moved = before && row.now && (before.rel !== row.now.rel || (left && mayBeDeleted && cause === "statement"));
    if (moved || !before) addCount(this.#accounted, table, "insert");
    if (moved || !row.now) addCount(this.#accounted, table, "delete");
    addCount(this.#accounted, table, "update", moved ? Math.max(0, updates - 1) : updates);
  }

  #overCap(rows: string): SqlSafetyError {
    return new SqlSafetyError(
      "too_many_changes",
      `The edit would change ${rows}, over the cap of ${this.cap.toLocaleString("en")}. Narrow it, or raise the cap with --max-changes (maxChanges in the library).`,
    );
  }
}
