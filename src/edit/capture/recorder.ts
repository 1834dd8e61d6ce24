import { SqlExecutionError, SqlSafetyError } from "../../errors.js";
import type { Outcome, Transaction } from "../../gateway/driver.js";
import type { Operation } from "../../sql/writes.js";
import { type Change, rowCount } from "../preview.js";
import { capture, type Runnable } from "./capture.js";
import { TRIPWIRE } from "./cascades.js";
import type { Catalogue, Relation } from "./catalogue.js";
import {
  checkUnaltered,
  countsBetween,
  emptyTally,
  OPERATIONS,
  READ_ALTERED,
  READ_COUNTS,
  type TableCount,
  type Tally,
} from "./counts.js";
import { Ledger, type Logged, type NetChange } from "./ledger.js";
import { operationOf, type RowChange } from "./rows.js";
import { closeScans, openScans, SCAN_LIMIT_BYTES, type Scan } from "./scan.js";

export interface RecorderOptions {
  /** The oids of the tables to look through, should the server count more writes there than the statements explain. */
  watched: ReadonlySet<string>;
  /** Given each row's net change. */
  onChange(change: NetChange): void;
  cap?: number;
  scanLimit?: number | undefined;
}

/** Writes that the server counted, to rows that could not be seen. */
export interface Unseen {
  oid: string;
  table: string;
  operation: Operation;
  cause: Change["cause"];
  count: number;
  why: "unwatched" | "size" | "privileges" | "row security";
}

/** A statement is let run this far past the cap, so that its refusal can usually give the exact count. */
const LEEWAY = 10_000;

/**
 * Runs statements in a transaction, and finds every row that changes. RETURNING gives their own rows and cascades. The
 * server's count of writes then shows where something else was at work, and those tables are scanned.
 */
export class Recorder {
  readonly unseen: Unseen[] = [];
  /** Tables where a row was taken for inserted or deleted, and the server says that it was not. */
  readonly misread: string[] = [];
  /** Tables that were written to in ways that the statements do not explain. To see how, run again with them watched. */
  readonly unwatched = new Set<string>();
  /** The tables that were scanned. */
  readonly scanned = new Set<Relation>();
  /** How many updates and deletes the server counted. */
  overwrites = 0;
  readonly #ledger: Ledger;
  readonly #cap: number;
  /** The writes that are accounted for, and those that may be, by the oid of the root table. */
  readonly #explained = new Map<string, Tally & { repeats: number }>();
  #final = 0;

  static async open(tx: Transaction, catalogue: Catalogue, options: RecorderOptions): Promise<Recorder> {
    const watched = [...options.watched].flatMap((oid) => catalogue.home(oid) ?? []);
    const scans = await openScans(tx, catalogue, watched, options.scanLimit ?? SCAN_LIMIT_BYTES);
    const [counts, relations, setting] = await tx.run(READ_COUNTS, READ_ALTERED, { sql: "SHOW track_counts" });
    return new Recorder(tx, catalogue, options, scans, { counts, relations }, setting?.cells[0]?.[0] === "on");
  }

  private constructor(
    private readonly tx: Transaction,
    private readonly catalogue: Catalogue,
    readonly options: RecorderOptions,
    private readonly scans: Map<Relation, Scan>,
    private readonly baseline: Record<"counts" | "relations", Outcome | undefined>,
    /** False if the server's `track_counts` is off, which hides what triggers do. */
    readonly isCounted: boolean,
  ) {
    this.#cap = options.cap ?? Number.MAX_SAFE_INTEGER - LEEWAY;
    this.#ledger = new Ledger((change) => {
      this.#final++;
      options.onChange(change);
    });
  }

  /** Rows are held in memory only if a later statement or a scan may meet them again. */
  async *run(statement: Runnable, isLast: boolean): AsyncGenerator<Logged[]> {
    const batches = capture(this.tx, this.catalogue, statement, {
      most: this.#cap + LEEWAY,
      scanLimit: this.options.scanLimit ?? SCAN_LIMIT_BYTES,
      onRepeat: (table) => this.#tallyOf(table).repeats++,
    });
    try {
      for await (const changes of batches) {
        for (const change of changes) count(this.#tallyOf(change.table), change);
        yield changes.map((change) => this.#ledger.add(change, !isLast || this.scans.has(change.table)));
        this.#checkGrowth();
      }
    } catch (error) {
      const tripped = error instanceof SqlExecutionError && error.message.includes(TRIPWIRE);
      throw tripped ? this.#overCap(`more than ${rowCount(this.#cap + LEEWAY)}`) : error;
    }
    this.#ledger.endStep();
  }

  /** Looks for what triggers did. With `settle`, the triggers and checks that wait for the commit are run first. */
  async *finish({ settle }: { settle: boolean }): AsyncGenerator<Logged[]> {
    const immediate = settle ? [{ sql: "SET CONSTRAINTS ALL IMMEDIATE" }] : [];
    const [counts, relations] = (await this.tx.run(...immediate, READ_COUNTS, READ_ALTERED)).slice(-2);
    checkUnaltered(this.baseline.relations, relations);
    // Logs come last, as they matter least to whoever reads the preview.
    const isLog = (counted: TableCount): number => Number(counted.update + counted.delete === 0);
    for (const counted of countsBetween(this.baseline.counts, counts).sort((a, b) => isLog(a) - isLog(b))) {
      this.overwrites += counted.update + counted.delete;
      const explained = this.#explained.get(counted.oid) ?? { ...emptyTally(), repeats: 0 };
      if (OPERATIONS.every((operation) => counted[operation] === explained[operation])) continue;
      const table = this.catalogue.home(counted.oid);
      const scan = table && this.scans.get(table);
      if (scan) yield* this.#scan(scan, counted);
      else {
        const why = !this.options.watched.has(counted.oid) ? "unwatched" : table ? "size" : "privileges";
        this.#compare(counted, { ...explained, update: explained.update + explained.repeats }, why);
      }
    }
    await closeScans(this.tx, this.scans);
    this.#ledger.close();
    // An unwatched table's count may be of attempts that failed, or of one row many times. It is known once watched.
    const total = this.unseen.reduce((sum, { count, why }) => sum + (why === "unwatched" ? 0 : count), this.#final);
    if (total > this.#cap) throw this.#overCap(rowCount(total));
  }

  async *#scan(scan: Scan, counted: TableCount): AsyncGenerator<Logged[]> {
    const seen = emptyTally();
    this.scanned.add(scan.table);
    for await (const changes of this.#ledger.replace(scan.table, scan.changes(counted))) {
      for (const change of changes) if (change.before || change.after) count(seen, change);
      yield changes;
      this.#checkGrowth();
    }
    if (!scan.table.rowSecurity) return;
    // The scan shows net changes, so a count that is higher proves no hidden row. Only a foreign key or a definer's
    // trigger can update or delete a row that the role does not see; a policy may let any trigger insert one.
    const mayHide = this.catalogue.triggers.some(({ securityDefiner }) => securityDefiner);
    const transient = Math.max(0, Math.min(counted.insert - seen.insert, counted.delete - seen.delete));
    const isOpen = !mayHide && !this.catalogue.hidesCascades(counted.oid);
    const deleted = isOpen ? Math.max(seen.delete, counted.delete) : seen.delete + transient;
    const updated = isOpen || (!mayHide && seen.update > 0) ? counted.update : seen.update;
    this.#compare(counted, { insert: seen.insert + transient, update: updated, delete: deleted }, "row security");
  }

  #compare(counted: TableCount, explained: Tally, why: Unseen["why"]): void {
    const { oid, label } = counted;
    const surplus = (operation: Operation): number => counted[operation] - explained[operation];
    if (surplus("insert") < 0 || surplus("delete") < 0) this.misread.push(label);
    for (const operation of OPERATIONS.filter((each) => surplus(each) > 0)) {
      const isCascade = operation !== "insert" && why !== "size" && this.catalogue.hidesCascades(oid);
      this.unseen.push({
        oid,
        table: label,
        operation,
        cause: isCascade ? "cascade" : "trigger",
        count: surplus(operation),
        why,
      });
    }
    if (why === "unwatched") this.unwatched.add(oid);
  }

  #tallyOf(table: Relation): Tally & { repeats: number } {
    const { oid } = this.catalogue.root(table);
    const tally = this.#explained.get(oid) ?? { ...emptyTally(), repeats: 0 };
    this.#explained.set(oid, tally);
    return tally;
  }

  #checkGrowth(): void {
    if (this.#ledger.size > this.#cap + LEEWAY) throw this.#overCap(`more than ${rowCount(this.#cap + LEEWAY)}`);
  }

  #overCap(rows: string): SqlSafetyError {
    return new SqlSafetyError(
      "too_many_changes",
      `The edit would change ${rows}, over the cap of ${this.#cap.toLocaleString("en")}. Narrow it, or raise the cap with --max-changes (maxChanges in the library).`,
    );
  }
}

/** To the server, a move between partitions is a delete and an insert. */
function count(tally: Tally, change: RowChange): void {
  const hasMoved = change.before && change.after && change.before.rel !== change.after.rel;
  for (const operation of hasMoved ? (["delete", "insert"] as const) : [operationOf(change)]) tally[operation]++;
}
