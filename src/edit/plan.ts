import { randomBytes } from "node:crypto";
import { EditError, PgtalkError, SqlExecutionError, SqlSafetyError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Admitted, Gateway } from "../gateway/gateway.js";
import { wholeNumber } from "../gateway/limits.js";
import type { JournalStore } from "../store/journal.js";
import { commitJournalled, stampOf } from "./commit.js";
import { type Entry, VERSION } from "./entry.js";
import type { Digests, Fingerprint } from "./fingerprint.js";
import { identify, tenantIn } from "./identity.js";
import { type Change, describeChanges, type Preview, type TableName } from "./preview.js";
import { obstacleTo, type Rehearsal, rehearseUndo } from "./rehearsal.js";
import { Run, type RunOptions } from "./run.js";
import { SheetMatches } from "./sheet-matches.js";
import {
  adoptSettings,
  editing,
  isRace,
  pickSettings,
  raced,
  rolledBack,
  type Settings,
  trying,
  VALUE_SETTINGS,
} from "./transaction.js";
import { metOtherRows, picksByChance, usesRandomness, Volatility } from "./volatility.js";

export interface PlanOptions {
  maxChanges?: number | undefined;
  /** The size in bytes of the largest table that is looked through for the work of triggers. */
  scanLimit?: number | undefined;
}

/** What one statement did in its trial. Rows that triggers wrote are only counted. */
export interface Step {
  /** How many rows it wrote itself. */
  affected: number;
  changes: Change[];
}

export interface ApplyOptions {
  journal: JournalStore;
  instruction: string;
  person?: Entry["person"];
  proposal?: Entry["proposal"];
  /** Runs first in the transaction that applies. If it throws, nothing is applied. */
  guard?: ((tx: Transaction, editId: string) => Promise<void>) | undefined;
}

const DEFAULT_CAP = 1000;
/** Where other writers keep changing the rows, no two trials agree. The last is shown, and the apply will tell. */
const MOST_TRIALS = 5;
const EXPLAIN = "EXPLAIN ";

/** Writes that apply together or not at all. Each method has transactions of its own, and only `apply` commits. */
export class Plan {
  readonly statements: Admitted[] = [];
  /** For each statement, how many rows it wrote itself. */
  affected: number[] = [];
  /** The statement that made the last trial fail, if one did. */
  failedAt: number | undefined;
  /** What the last preview promised. */
  fingerprint: Fingerprint = { settings: {}, changes: [] };
  /** The tables whose rows the last preview showed, by what its changes call them. */
  tables = new Map<string, TableName>();
  readonly #limits: Pick<RunOptions, "scanLimit"> & { cap: number };
  /** The oids of the tables in which trials have found triggers at work. */
  readonly #watched = new Set<string>();
  /** No fewer rows than the statements so far change. */
  #mostRows = 0;
  #settings: Settings = {};
  #rehearsal: Rehearsal | undefined;

  constructor(
    private readonly gateway: Gateway,
    { maxChanges, scanLimit }: PlanOptions = {},
  ) {
    this.#limits = { cap: wholeNumber("maxChanges", maxChanges ?? DEFAULT_CAP, 2e9), scanLimit };
  }

  /** The attached tables that its statements read. */
  get attachments(): Admitted["attachments"] {
    return [...new Set(this.statements.flatMap((statement) => statement.attachments))];
  }

  /** Tries a statement after the earlier ones. It is kept unless it fails, or changes nothing, which gives undefined. */
  async add(statement: Admitted): Promise<Step | undefined> {
    const trial = (): Promise<Run> =>
      this.#trying([statement], async (tx) => {
        // The earlier statements are only replayed: in one round trip, and with nothing captured.
        if (this.statements.length > 0) await tx.run(...this.statements.map(({ body }) => ({ sql: body })));
        const before = (): Promise<void> => new SheetMatches().check(tx, statement);
        return this.#trial(tx, [statement], { watched: new Set(), settle: false, before });
      });
    const { changes, affected, digests } = await trial();
    if (changes.length === 0) return undefined;
    if (usesRandomness(statement) && metOtherRows(digests, (await trial()).digests).length > 0) throw picksByChance();
    let mostRows = this.#mostRows + rowsIn(changes);
    if (mostRows > this.#limits.cap) {
      // A row may have been counted more than once, so only a trial of the whole can tell.
      const all = [...this.statements, statement];
      mostRows = rowsIn((await this.#trying(all, (tx) => this.#trial(tx, all, { settle: false }))).changes);
    }
    this.#mostRows = mostRows;
    this.statements.push(statement);
    this.affected.push(affected[0] ?? 0);
    return { affected: affected[0] ?? 0, changes };
  }

  /** Adds a script, which `preview` is the first to try. */
  addAll(statements: Admitted[]): void {
    for (const statement of statements) this.statements.push(statement);
  }

  /**
   * Tries the plan until it is known which tables it reaches and which of its values are made anew each time, and then
   * tries its undo. With `expected`, it must also keep what an earlier preview promised.
   */
  async preview({ expected }: { expected?: Fingerprint | undefined } = {}): Promise<Preview> {
    const { statements } = this;
    this.#settings = pickSettings(expected?.settings ?? {}, VALUE_SETTINGS);
    let volatility: Volatility | undefined;
    let previous: Digests | undefined;
    const matches = new SheetMatches();
    for (let trials = 1; ; trials++) {
      const preview = await this.#trying(statements, async (tx): Promise<Preview | undefined> => {
        const twin = trials > 2 ? await rolledBack(tx, () => this.#trial(tx, statements)) : undefined;
        const before = async (statement: Admitted): Promise<void> =>
          trials === 1 ? matches.check(tx, statement) : undefined;
        const run = await this.#trial(tx, statements, { before });
        volatility ??= await Volatility.of(statements, run.catalogue);
        if (twin) volatility.compareTwins(twin.digests, run.digests);
        const isSettled = previous ? volatility.compare(previous, run.digests) : !volatility.mayVary(run.digests);
        const isRepeated = twin && previous && metOtherRows(previous, run.digests).length === 0;
        previous = run.digests;
        if (!isSettled && !isRepeated && trials < MOST_TRIALS) return undefined;
        const breach = expected && run.digests.breach(expected, { isAnothers: true });
        if (breach) throw conflict(breach);
        return this.#conclude(tx, run, volatility, matches.warnings());
      }).catch((error) => (expected ? asConflict(error) : Promise.reject(error)));
      if (preview) return preview;
    }
  }

  /** Commits only if the plan keeps what its preview promised, and once the journal has been written. */
  async apply({
    journal,
    instruction,
    person,
    proposal,
    guard,
  }: ApplyOptions): Promise<{ id: string; changes: Change[] }> {
    const database = await identify(this.gateway);
    const key = { id: randomBytes(4).toString("hex"), at: new Date().toISOString() };
    const { changes } = await commitJournalled(this.gateway, journal, async (tx) => {
      await guard?.(tx, key.id);
      await adoptSettings(tx, this.#settings);
      const run = await Run.open(tx, this.statements, { ...this.#limits, watched: this.#watched, settle: true });
      await journal.writeBody(key, run.lines()).catch(asConflict);
      const breach = run.digests.breach(this.fingerprint);
      if (breach) throw conflict(breach);
      const remembered = this.#rehearsal?.tables ?? [];
      const entry: Entry = {
        version: VERSION,
        ...key,
        state: "applying",
        database,
        role: run.actor.role,
        login: run.actor.login,
        person,
        settings: run.actor.settings,
        tenant: tenantIn(this.gateway),
        proposal,
        instruction,
        statements: this.statements.map(({ text }) => text),
        sheets: this.attachments.map(({ name }) => name),
        summary: describeChanges(run.changes),
        edit: await stampOf(tx),
        obstacle: obstacleTo(run),
        tables: run.tables.map((table) => ({
          ...remembered.find(({ schema, name }) => schema === table.schema && name === table.name),
          ...table,
        })),
        disturbed: this.#rehearsal?.disturbed,
        unseen: run.recorder.unseen.map(({ table, operation, count }) => ({ table, operation, count })),
        lines: run.lineCount,
      };
      return { entry, changes: run.changes };
    }).catch(async (error) => {
      if (error?.code !== "outcome_unknown") await journal.deleteBody(key).catch(() => {});
      throw isRace(error) ? raced("edit_conflict", error) : error;
    });
    return { id: key.id, changes };
  }

  async #conclude(tx: Transaction, run: Run, volatility: Volatility, warnings: string[]): Promise<Preview> {
    volatility.read(run.digests);
    this.affected = run.affected;
    const shown = [...run.digests.groups.values()].flatMap(({ table }) => table ?? []);
    this.tables = new Map(shown.map(({ label, schema, name }) => [label, { schema, name }]));
    this.fingerprint = run.digests.fingerprint(volatility.volatile);
    const statements = this.statements.map(({ text }) => text);
    if (run.changes.length === 0) return { statements, changes: [], warnings, undoable: false };
    const volatile = [...volatility.columnsIn(run.digests)];
    const tables = run.tables.map((table) => ({
      ...table,
      volatile: volatile.find(([{ schema, name }]) => schema === table.schema && name === table.name)?.[1],
    }));
    this.#rehearsal = await rehearseUndo(tx, run, tables);
    const all = [...warnings, ...volatility.warnings(run.digests), ...this.#rehearsal.warnings];
    return { statements, changes: run.changes, warnings: all, undoable: !this.#rehearsal.obstacle };
  }

  /** Unless it is told what to watch, it throws `Unwatched` on finding triggers at work in a table that is not. */
  async #trial(tx: Transaction, statements: Admitted[], options: Partial<RunOptions> = {}): Promise<Run> {
    const run = await Run.open(tx, statements, {
      ...this.#limits,
      watched: new Set(this.#watched),
      settle: true,
      ...options,
    });
    await run.trial().finally(() => {
      this.failedAt = run.current;
    });
    for (const oid of run.recorder.unwatched) this.#watched.add(oid);
    if (run.recorder.unwatched.size > 0 && !options.watched) throw new Unwatched();
    return run;
  }

  async #trying<T>(statements: Admitted[], work: (tx: Transaction) => Promise<T>): Promise<T> {
    for (;;) {
      try {
        this.failedAt = undefined;
        return await trying(this.gateway, "edit_conflict", async (tx) => {
          await adoptSettings(tx, this.#settings);
          return work(tx);
        });
      } catch (error) {
        if (!(error instanceof Unwatched)) throw await this.#asWritten(error, statements[this.failedAt ?? -1]);
      }
    }
  }

  /** What ran has text added to it. The server is asked about the statement as it was written, for an error that points into that. */
  async #asWritten(error: unknown, statement: Admitted | undefined): Promise<unknown> {
    if (error instanceof SqlSafetyError && error.code === "read_only") {
      const message = "This connection cannot write: the server is a standby, or default_transaction_read_only is on.";
      return new SqlSafetyError("read_only", message, { cause: error });
    }
    if (!(error instanceof SqlExecutionError && statement && (error.position || error.sqlstate?.startsWith("42"))))
      return error;
    const plain = await editing(this.gateway, (tx) => tx.run({ sql: EXPLAIN + statement.body })).catch((own) => own);
    const told = plain instanceof SqlExecutionError ? plain : error;
    const position = told === plain && told.position ? told.position - EXPLAIN.length : undefined;
    return new SqlExecutionError(told.code, told.message, { ...told, position, cause: told.cause });
  }
}

class Unwatched extends Error {}

function rowsIn(changes: Change[]): number {
  return changes.reduce((sum, { count }) => sum + count, 0);
}

function conflict(what: string, cause?: unknown): EditError {
  const message = `The data changed after the preview, so nothing was applied. ${what}. Run the edit again to see it anew.`;
  return new EditError("edit_conflict", message, { cause });
}

/** The plan has passed a trial, so what stops it now is someone else's change. */
function asConflict(error: unknown): never {
  if (error instanceof SqlExecutionError && /^2[123]/.test(error.sqlstate ?? "")) {
    throw conflict(`The server says: ${error.message}`, error);
  }
  if (error instanceof PgtalkError && error.code === "too_many_changes") throw conflict("It meets more rows", error);
  throw error;
}
