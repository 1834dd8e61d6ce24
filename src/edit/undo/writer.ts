import { SqlExecutionError } from "../../errors.js";
import type { Transaction } from "../../gateway/driver.js";
import { groupBy } from "../../group-by.js";
import { parse } from "../../sql/parse.js";
import type { Catalogue, Relation } from "../capture/catalogue.js";
import { Ledger, type NetChange } from "../capture/ledger.js";
import { currentVersions } from "../capture/lookup.js";
import { Recorder, type RecorderOptions, type Unseen } from "../capture/recorder.js";
import type { Cells, Version } from "../capture/rows.js";
import { ChangeList } from "../changes.js";
import type { Change } from "../preview.js";
import { isRace, rolledBack } from "../transaction.js";
import { failure } from "./conflicts.js";
import type { Row } from "./rows.js";
import type { Script } from "./script.js";
import { type Goal, MISSED, reversal } from "./statements.js";

export interface WriterOptions extends Pick<RecorderOptions, "watched" | "scanLimit"> {
  /** Is given each statement that runs. */
  script?: Script | undefined;
}

/** Triggers were at work in tables that were not watched. The undo starts again with them. */
export class Unwatched extends Error {
  constructor(readonly oids: Set<string>) {
    super("Triggers wrote to tables that were not watched.");
  }
}

/** Runs an undo's statements, and sees all that each of them changes. */
export class Writer {
  readonly unseen: Unseen[] = [];
  readonly #list = new ChangeList();
  readonly #ledger = new Ledger((change) => this.#list.add(change));

  constructor(
    private readonly tx: Transaction,
    private readonly catalogue: Catalogue,
    private readonly options: WriterOptions,
  ) {}

  /** Gives the net changes, and the rows that were to be put back, in order. */
  async write(goals: Goal[]): Promise<{ changes: NetChange[]; inserted: Row[] }> {
    const { sql, values, inserted } = reversal(goals);
    this.options.script?.add(goals);
    const statement = { ...(await parse(sql)), values };
    const changes = await this.#record(false, (recorder) => drain(recorder.run(statement, false))).catch((error) => {
      const [, table] = error instanceof SqlExecutionError ? error.message.split(MISSED) : [];
      throw table
        ? failure(`a trigger or a policy keeps a row in ${table.replace(/: it found .*/s, "")} from being put back`)
        : error;
    });
    return { changes, inserted };
  }

  /** Runs the triggers and checks that wait for the commit. */
  async settle(): Promise<NetChange[]> {
    const changes = await this.#record(true, async () => {});
    await this.tx.run({ sql: "SET CONSTRAINTS ALL DEFERRED" });
    if (changes.length > 0) this.options.script?.settle();
    return changes;
  }

  /**
   * What each row would hold after these updates, which a trigger may overrule; undefined where one forbids them. It is
   * all taken back, so that no log records the attempt.
   */
  async probe(goals: Goal[]): Promise<Map<Goal, Cells | undefined>> {
    const results = new Map<Goal, Cells | undefined>();
    for (const group of groupBy(goals, ({ row }) => row.table).values()) {
      const isAsked = (_: Relation, at: number): boolean => group.some(({ cells }) => cells?.[at] !== undefined);
      const versions = await rolledBack(this.tx, async () => {
        await this.tx.run(reversal(group, { lenient: true }));
        return currentVersions(
          this.tx,
          this.catalogue,
          group.map(({ row }) => row.now as Version),
          isAsked,
        );
      }).catch((error) =>
        error instanceof SqlExecutionError && !isRace(error) && !/^5/.test(error.sqlstate ?? "")
          ? []
          : Promise.reject(error),
      );
      for (const [at, goal] of group.entries()) results.set(goal, versions[at]?.cells);
    }
    return results;
  }

  /** The net effect of all that was written. */
  finish(): Change[] {
    this.#ledger.close();
    return this.#list.with(this.unseen);
  }

  async #record(settle: boolean, work: (recorder: Recorder) => Promise<void>): Promise<NetChange[]> {
    const changes: NetChange[] = [];
    const recorder = await Recorder.open(this.tx, this.catalogue, {
      ...this.options,
      onChange: (change) => changes.push(change),
    });
    await work(recorder);
    await drain(recorder.finish({ settle }));
    if (recorder.unwatched.size > 0) throw new Unwatched(recorder.unwatched);
    if (recorder.misread.length > 0) throw failure(`the rows of ${recorder.misread.join(", ")} could not be followed`);
    this.options.script?.count(recorder.overwrites);
    for (const more of recorder.unseen) {
      const known = this.unseen.find(({ oid, operation }) => oid === more.oid && operation === more.operation);
      if (known) known.count += more.count;
      else this.unseen.push(more);
    }
    changes.sort((a, b) => a.row - b.row);
    for (const change of changes) this.#ledger.add(change, true);
    this.#ledger.endStep();
    return changes;
  }
}

async function drain(batches: AsyncIterable<unknown>): Promise<void> {
  for await (const _ of batches);
}
