import { randomBytes } from "node:crypto";
import { ConnectionError, EditError, PgtalkError, SqlExecutionError, SqlSafetyError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Admitted, Gateway } from "../gateway/gateway.js";
import { wholeNumber } from "../gateway/limits.js";
import { quoteName } from "../sql/quote.js";
import { targetName, writesIn } from "../sql/writes.js";
import type { JournalStore } from "../store/journal.js";
import { changesOf } from "./changes.js";
import { type Fingerprint, fingerprintOf } from "./fingerprint.js";
import { identify } from "./identity.js";
import { instrument } from "./instrument.js";
import type { Entry } from "./journal.js";
import { commitJournalled, editing } from "./outcome.js";
import { type Change, describeChanges, type Preview } from "./preview.js";
import { restore } from "./restore.js";
import { determinedColumns, drawsLots, metOtherRows, movingColumns, wroteOtherValues } from "./sameness.js";
import { type Move, Tracker } from "./tracker.js";
import { trailOf } from "./trail.js";

const DEFAULT_CAP = 1000;
const EXPLAIN = "EXPLAIN ";
/** Bits of `pg_trigger.tgtype`. */
const EVENTS = { insert: 4, delete: 8, update: 16 };

interface Run {
  tracker: Tracker;
  steps: Move[][];
  /** For each statement, how many rows it wrote itself. */
  affected: number[];
  /** Whether the last statement changed anything at all. */
  acted: boolean;
}

/** What one statement did in its trial. */
export interface Step {
  /** How many rows it wrote itself. */
  affected: number;
  changes: Change[];
}

export interface ApplyOptions {
  journal: JournalStore;
  instruction: string;
  proposal?: Entry["proposal"];
  /** Runs first in the transaction that applies. If it throws, nothing is applied. */
  guard?: ((tx: Transaction, editId: string) => Promise<void>) | undefined;
}

/** Writes that apply together or not at all. Each method is a transaction of its own, and only `apply` commits. */
export class Plan {
  readonly statements: Admitted[] = [];
  /** For each statement, how many rows it wrote itself. */
  affected: number[] = [];
  /** What the whole plan did in its last trial. */
  changes: Change[] = [];
  /** The statement that made the last trial fail, if one did. */
  failedAt: number | undefined;
  fingerprint: Fingerprint = {};
  readonly #cap: number;
  /** The columns whose new values must be as they were previewed. */
  #promised = new Set<string>();

  constructor(
    private readonly gateway: Gateway,
    { maxChanges }: { maxChanges?: number | undefined } = {},
  ) {
    this.#cap = wholeNumber("maxChanges", maxChanges ?? DEFAULT_CAP, 2e9);
  }

  /** Tries a statement after the earlier ones. It is kept unless it fails, or changes nothing, which gives undefined. */
  async add(statement: Admitted): Promise<Step | undefined> {
    const trial = (): Promise<Run> =>
      editing(this.gateway, async (tx) => {
        await validate(tx, statement);
        return this.#run(tx, [...this.statements, statement]);
      }).catch(asReadOnly);
    const run = await trial();
    if (!run.acted) return undefined;
    if (drawsLots(statement) && metOtherRows(changesOf(run.tracker), changesOf((await trial()).tracker))) {
      const message =
        "The statement meets other rows each time, so no preview would hold. Select them first, and name them.";
      throw new SqlSafetyError("no_preview", message);
    }
    this.statements.push(statement);
    this.affected = run.affected;
    this.changes = changesOf(run.tracker);
    return { affected: run.affected.at(-1) ?? 0, changes: this.changes };
  }

  /** Adds a script, which `preview` is the first to try. */
  addAll(statements: Admitted[]): void {
    this.statements.push(...statements);
  }

  /** Runs the plan and then its undo, so that what is said of both has been seen to happen. */
  async preview({ expected }: { expected?: Fingerprint } = {}): Promise<Preview> {
    if (this.affected.length < this.statements.length) {
      this.changes = changesOf((await editing(this.gateway, (tx) => this.#run(tx, this.statements))).tracker);
    }
    return editing(this.gateway, async (tx) => {
      const { tracker, steps, affected } = await this.#complete(tx);
      const changes = changesOf(tracker);
      const moving = movingColumns(this.changes, changes);
      this.#promised = determinedColumns(this.statements, tracker.catalogue);
      for (const column of moving) this.#promised.delete(column);
      this.changes = changes;
      this.affected = affected;
      this.fingerprint = fingerprintOf(changes, (table, column) => this.#promised.has(`${table}.${quoteName(column)}`));
      if (expected && JSON.stringify(expected) !== JSON.stringify(this.fingerprint)) {
        throw conflict("It no longer meets the same rows and values");
      }

      const warnings = triggerWarnings(tracker, changes);
      if (moving.length > 0) warnings.push(`Made anew when applied, and so not as shown: ${moving.join(", ")}.`);
      let obstacle = obstacleTo(tracker);
      try {
        if (!obstacle) warnings.push(...(await restore(tx, await trailOf(tracker, steps))).warnings);
      } catch (error) {
        if (!(error instanceof PgtalkError) || error instanceof ConnectionError) throw error;
        obstacle = `its undo was tried, and failed (${error.message.replace(/^Nothing was undone: |(, so nothing was undone)?\.$/g, "")})`;
      }
      if (obstacle) warnings.push(`This edit cannot be undone: ${obstacle}.`);
      return { statements: this.statements.map(({ text }) => text), changes, warnings, undoable: !obstacle };
    });
  }

  /** Commits only if the plan meets the rows of its preview, and the journal has been written. */
  async apply({ journal, instruction, proposal, guard }: ApplyOptions): Promise<{ id: string; changes: Change[] }> {
    const database = await identify(this.gateway);
    const { entry, changes } = await commitJournalled(this.gateway, journal, async (tx) => {
      const id = randomBytes(4).toString("hex");
      await guard?.(tx, id);
      const { tracker, steps } = await this.#complete(tx).catch(asConflict);
      const changes = changesOf(tracker);
      const table = metOtherRows(this.changes, changes);
      if (table) throw conflict(`The rows of ${table} that it meets are no longer those of the preview`);
      const column = wroteOtherValues(this.changes, changes).find((name) => this.#promised.has(name));
      if (column) throw conflict(`It would write other values to ${column} than in the preview`);
      const entry: Entry = {
        version: 1,
        id,
        proposal,
        at: new Date().toISOString(),
        state: "applying",
        database,
        instruction,
        statements: this.statements.map(({ text }) => text),
        summary: describeChanges(changes),
        obstacle: obstacleTo(tracker),
        ...(await trailOf(tracker, steps)),
      };
      return { entry, changes };
    });
    return { id: entry.id, changes };
  }

  async #run(tx: Transaction, statements: Admitted[]): Promise<Run> {
    const targets = statements.flatMap(({ tree }) => writesIn(tree).map(targetName));
    const run: Run = { tracker: await Tracker.open(tx, targets, this.#cap), steps: [], affected: [], acted: false };
    for (const [at, statement] of statements.entries()) {
      this.failedAt = at;
      const unseen = describeChanges(run.tracker.unseen);
      const moves = await run.tracker.run(await instrument(tx, statement, run.tracker.catalogue));
      run.steps.push(moves);
      run.affected.push(moves.filter(({ cause }) => cause === "statement").length);
      run.acted = moves.length > 0 || unseen !== describeChanges(run.tracker.unseen);
    }
    this.failedAt = undefined;
    return run;
  }

  /** Deferred constraints wait until now, since a later statement may be the one that satisfies them. */
  async #complete(tx: Transaction): Promise<Run> {
    const run = await this.#run(tx, this.statements);
    const late = await run.tracker.settle();
    if (late.length > 0) run.steps.push(late);
    return run;
  }
}

/** Has the server read the statement as it was written, so that an error points into that text. */
async function validate(tx: Transaction, { body }: Admitted): Promise<void> {
  await tx.run({ sql: EXPLAIN + body }).catch((error) => {
    if (!(error instanceof SqlExecutionError) || !error.position) throw error;
    const position = error.position - EXPLAIN.length;
    throw new SqlExecutionError(error.code, error.message, { ...error, position, cause: error.cause });
  });
}

function asReadOnly(cause: unknown): never {
  if (!(cause instanceof SqlSafetyError && cause.code === "read_only")) throw cause;
  const message = "This connection cannot write: the server is a standby, or default_transaction_read_only is on.";
  throw new SqlSafetyError("read_only", message, { cause });
}

function obstacleTo({ rows, misread, isCounted }: Tracker): string | undefined {
  if (!isCounted) return "the server's track_counts is off, so what triggers do cannot be seen";
  if (misread.length > 0) return `the rows of ${misread.join(", ")} could not be followed`;
  return rows.size === 0 ? "all of it is the work of a trigger or a function" : undefined;
}

function triggerWarnings({ rows, catalogue }: Tracker, changes: Change[]): string[] {
  return [...new Set([...rows].map((row) => row.table))].flatMap((table) => {
    const fired = changes.filter((change) => change.table === table.label).map(({ operation }) => EVENTS[operation]);
    // Undo answers an insert with a delete, and a delete with an insert.
    const events = fired.reduce(
      (all, event) => all | (event === EVENTS.update ? event : EVENTS.insert | EVENTS.delete),
      0,
    );
    const triggers = catalogue.family(table).flatMap((relation) => relation.triggers);
    const names = [...new Set(triggers.filter((trigger) => trigger.events & events).map(({ name }) => name))];
    if (names.length === 0) return [];
    const which = `${names.length === 1 ? "The trigger" : "The triggers"} ${names.join(", ")} on ${table.label}`;
    return `${which} may run, in the edit and in its undo. Undo cannot take back what a trigger does.`;
  });
}

function conflict(what: string, cause?: unknown): EditError {
  const message = `The data changed after the preview, so nothing was applied. ${what}. Run the edit again to see it anew.`;
  return new EditError("edit_conflict", message, { cause });
}

/** The plan has just passed its trial, so what stops it now is someone else's change. */
function asConflict(error: unknown): never {
  const raced = error instanceof SqlExecutionError && /^(2[23]|40)/.test(error.sqlstate ?? "");
  if (raced) throw conflict(`The server says: ${error.message}`, error);
  if (error instanceof PgtalkError && error.code === "too_many_changes") throw conflict("It meets more rows", error);
  throw error;
}
