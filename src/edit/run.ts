import type { Transaction } from "../gateway/driver.js";
import type { Admitted } from "../gateway/gateway.js";
import { targetName, writesIn } from "../sql/writes.js";
import { Catalogue, type Relation } from "./capture/catalogue.js";
import type { Logged } from "./capture/ledger.js";
import { Recorder, type RecorderOptions } from "./capture/recorder.js";
import { ChangeList } from "./changes.js";
import { layoutOf, type StoredTable } from "./entry.js";
import { formatLine } from "./entry-line.js";
import { Digests } from "./fingerprint.js";
import type { Change } from "./preview.js";
import { type Actor, actorOf } from "./transaction.js";

export interface RunOptions extends Omit<RecorderOptions, "onChange"> {
  /** Whether to end with the triggers and checks that wait for the commit. */
  settle: boolean;
  /** Called just before each statement runs. */
  before?(statement: Admitted): Promise<void>;
}

/** The undo is tried on this many rows of each table, which is all of them under the default cap. */
export const REHEARSED_ROWS = 1000;

/** One run of a plan's statements in a transaction, and all that it changed. */
export class Run {
  /** For each statement, how many rows it wrote itself. */
  readonly affected: number[] = [];
  /** The statement that is running, or that failed. */
  current: number | undefined;
  changes: Change[] = [];
  lineCount = 0;
  /** The journal's lines for the first rows of each table. */
  readonly sample: string[] = [];
  readonly #tables = new Map<Relation, { number: number; sampled: Set<number> }>();

  static async open(tx: Transaction, statements: Admitted[], options: RunOptions): Promise<Run> {
    const names = statements.flatMap(({ tree }) => writesIn(tree).map(targetName));
    const catalogue = await Catalogue.read(tx, names, options.watched);
    const actor = await actorOf(tx);
    const [list, digests] = [new ChangeList(), new Digests(actor)];
    const recorder = await Recorder.open(tx, catalogue, {
      ...options,
      onChange(change) {
        list.add(change);
        digests.add(change);
      },
    });
    return new Run(statements, options, list, catalogue, actor, digests, recorder);
  }

  private constructor(
    private readonly statements: Admitted[],
    private readonly options: RunOptions,
    private readonly list: ChangeList,
    readonly catalogue: Catalogue,
    readonly actor: Actor,
    readonly digests: Digests,
    readonly recorder: Recorder,
  ) {}

  /** Runs the statements for the journal, at the pace at which that takes their lines. */
  async *lines(): AsyncGenerator<string> {
    for await (const changes of this.#record()) {
      for (const change of changes) yield formatLine(change, this.#entryOf(change.table).number);
    }
  }

  /** Runs the statements as a trial. */
  async trial(): Promise<this> {
    for await (const changes of this.#record()) {
      for (const change of changes) {
        const { number, sampled } = this.#entryOf(change.table);
        if (sampled.size < REHEARSED_ROWS) sampled.add(change.row);
        if (sampled.has(change.row)) this.sample.push(formatLine(change, number));
      }
    }
    return this;
  }

  /** The tables that its lines refer to. */
  get tables(): StoredTable[] {
    return [...this.#tables.keys()].map((table) => ({
      schema: table.schema,
      name: table.name,
      columns: layoutOf(table),
      scanned: this.recorder.scanned.has(table),
    }));
  }

  async *#record(): AsyncGenerator<Logged[]> {
    for await (const changes of this.#steps()) {
      this.lineCount += changes.length;
      yield changes;
    }
    this.digests.addUnseen(this.recorder.unseen);
    this.changes = this.list.with(this.recorder.unseen);
  }

  async *#steps(): AsyncGenerator<Logged[]> {
    for (const [index, statement] of this.statements.entries()) {
      this.current = index;
      await this.options.before?.(statement);
      let own = 0;
      for await (const changes of this.recorder.run(statement, index === this.statements.length - 1)) {
        own += changes.filter(({ cause }) => cause === "statement").length;
        yield changes;
      }
      this.affected.push(own);
    }
    this.current = undefined;
    yield* this.recorder.finish(this.options);
  }

  #entryOf(table: Relation): { number: number; sampled: Set<number> } {
    const entry = this.#tables.get(table) ?? { number: this.#tables.size, sampled: new Set<number>() };
    this.#tables.set(table, entry);
    return entry;
  }
}
