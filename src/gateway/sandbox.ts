import { randomBytes } from "node:crypto";
import { isSqlError, SqlExecutionError, SqlSafetyError } from "../errors.js";
import { parse, type Statement } from "../sql/parse.js";
import { quoteName } from "../sql/quote.js";
import { parameterCount } from "../sql/tree.js";
import { shifted } from "./bind.js";
import type { Command, Outcome, Transaction } from "./driver.js";
import { timedOut } from "./failure.js";
import { checkKinds, PLAN } from "./policy.js";
import type { Cell } from "./rows.js";
import { checkTemporary, QUERY } from "./sandbox-policy.js";

type Settings = Record<string, string | number>;

export interface ExplainOptions {
  /** EXPLAIN's own, such as `VERBOSE`, but for ANALYZE. */
  options: string[];
  /** Runs it too. Only a query with no parameters can be. */
  analyze?: boolean | undefined;
  /** Of `$1` and on. The server infers those that are left out. */
  types?: (string | undefined)[] | undefined;
  settings?: Settings | undefined;
  /** Temporary indexes that the planner is not to see. */
  without?: string[] | undefined;
  timeoutMs?: number | undefined;
}

const MOST_PARAMETERS = 65_535;
const SAVEPOINT: Command = { sql: "SAVEPOINT trial" };
const RELEASE: Command = { sql: "RELEASE trial" };
const UNDO: Command[] = [{ sql: "ROLLBACK TO trial" }, RELEASE];

/**
 * A transaction for asking the planner "what if", which is never committed. Each step has a savepoint, so one that
 * fails spoils nothing. Whatever a user wrote runs read-only, and only temporary tables can be changed.
 */
export class Sandbox {
  /** What a rollback does not take away. If any is left at the end, the connection is closed. */
  readonly #leftovers = new Set<string>();

  constructor(
    private readonly tx: Transaction,
    private readonly timeoutMs: number,
    /** The text to send for a statement, with its attached tables. */
    private readonly textOf: (statement: Statement) => string,
  ) {}

  get isClean(): boolean {
    return this.#leftovers.size === 0;
  }

  /** EXPLAIN's result for a statement that `Gateway.admit` has passed, and the types of its parameters. */
  async explain(sql: string, given: ExplainOptions): Promise<{ outcome: Outcome; types: string[] }> {
    const statement = await parse(sql);
    // HypoPG takes even `ANALYZE false` for a real run, and hides its indexes.
    const options = given.options.filter((option) => !/analy[sz]e/i.test(option));
    const explain = `EXPLAIN (${[...options, given.analyze ? "ANALYZE" : "SUMMARY false"].join(", ")}) `;
    checkKinds(statement, given.analyze ? QUERY : PLAN);
    const [text, count] = [this.textOf(statement), parameterCount(statement.tree)];
    if (count === 0) {
      return { outcome: await this.#undone(explain + text, given).catch(shifted(0, explain.length)), types: [] };
    }
    if (given.analyze) throw new SqlSafetyError("statement_refused", "It cannot be run: $1 has no value.");
    if (count > MOST_PARAMETERS) {
      throw new SqlSafetyError("statement_refused", `$${count} is past the limit of ${MOST_PARAMETERS} parameters.`);
    }

    // EXPLAIN (GENERIC_PLAN) of the text itself works only over the simple protocol, so every version prepares it.
    const name = `pgtalk_${randomBytes(8).toString("hex")}`;
    const declared = Array.from({ length: count }, (_, at) => given.types?.[at] ?? "unknown");
    const prepare = `PREPARE ${name} (${declared.join(", ")}) AS `;
    if (!/^[\w\s,."[\]]*$/.test(declared.join())) throw new TypeError("A parameter's type is not a name.");
    await this.#undone(prepare + text).catch(shifted(0, prepare.length));
    this.#leftovers.add(name);
    try {
      const execute = `${explain}EXECUTE ${name} (${declared.map(() => "NULL").join(", ")})`;
      const plan = (settings: Settings): Promise<Outcome> =>
        this.#undone(execute, { ...given, settings: { ...given.settings, ...settings } });
      let outcome = await plan({ plan_cache_mode: "force_generic_plan" });
      // No partition holds a key that equals NULL, so all were pruned from the plan.
      if (outcome.cells.some(([line]) => /Subplans Removed\W+[1-9]/.test(line ?? ""))) {
        await this.#undone(`DEALLOCATE ${name}`);
        await this.#undone(prepare + text);
        outcome = await plan({ plan_cache_mode: "force_generic_plan", enable_partition_pruning: "off" });
      }
      const { cells } = await this.#undone(`SELECT pg_catalog.unnest(parameter_types)::text
        FROM pg_catalog.pg_prepared_statements WHERE name = '${name}'`);
      return { outcome, types: cells.map(([type]) => type ?? "") };
    } finally {
      await this.#undone(`DEALLOCATE ${name}`).then(
        () => this.#leftovers.delete(name),
        () => {},
      );
    }
  }

  /** The rows of a query that pgtalk wrote. */
  async read(sql: string, timeoutMs?: number): Promise<Cell[][]> {
    checkKinds(await parse(sql), QUERY);
    return (await this.#undone(sql, { timeoutMs })).cells;
  }

  /** Makes, fills, indexes or analyses temporary tables. */
  async build(...statements: string[]): Promise<void> {
    for (const sql of statements) checkTemporary(await parse(sql));
    // The session keeps its temporary schema and buffers.
    this.#leftovers.add("temporary tables");
    await this.#step([...statements.map((sql) => ({ sql })), RELEASE]);
  }

  /** Until the sandbox ends. Gives false if the server will not have it. */
  set(settings: Settings): Promise<boolean> {
    return this.#step([setting(settings), RELEASE]).then(
      () => true,
      (error) => (error instanceof SqlExecutionError ? false : Promise.reject(error)),
    );
  }

  /** Makes these the only hypothetical indexes of HypoPG, which is in `schema`, and gives their names. */
  async hypothesize(schema: string, definitions: string[]): Promise<string[]> {
    const create = `SELECT indexname FROM ${quoteName(schema)}.hypopg_create_index($1)`;
    this.#leftovers.add("hypothetical indexes");
    const [, ...made] = await this.#step([
      { sql: `SELECT ${quoteName(schema)}.hypopg_reset()` },
      ...definitions.map((definition) => ({ sql: create, values: [definition] })),
      RELEASE,
    ]);
    if (definitions.length === 0) this.#leftovers.delete("hypothetical indexes");
    return definitions.map((_, at) => made[at]?.cells[0]?.[0] ?? "");
  }

  /** Runs one statement read-only, and takes back all that it did and set. */
  async #undone(sql: string, { settings, without = [], timeoutMs }: Partial<ExplainOptions> = {}): Promise<Outcome> {
    const limit = Math.ceil(Math.min(timeoutMs ?? Infinity, this.timeoutMs));
    const hidden = without.map((name) => `pg_temp.${quoteName(name)}`);
    const started = performance.now();
    const outcomes = await this.#step([
      ...(hidden.length > 0 ? [{ sql: `DROP INDEX ${hidden.join(", ")}` }] : []),
      setting({ ...settings, statement_timeout: limit, transaction_read_only: "on" }),
      { sql },
      ...UNDO,
    ]).catch((error) => {
      if (!(error instanceof SqlExecutionError && error.sqlstate === "57014")) throw error;
      throw performance.now() - started >= limit ? timedOut(limit) : error;
    });
    return outcomes.at(-1 - UNDO.length) as Outcome;
  }

  async #step(commands: Command[]): Promise<Outcome[]> {
    try {
      return (await this.tx.run(SAVEPOINT, ...commands)).slice(1);
    } catch (error) {
      if (isSqlError(error)) await this.tx.run(...UNDO);
      throw error;
    }
  }
}

function setting(settings: Settings): Command {
  const calls = Object.keys(settings).map((_, at) => `pg_catalog.set_config($${2 * at + 1}, $${2 * at + 2}, true)`);
  return { sql: `SELECT ${calls.join(", ")}`, values: Object.entries(settings).flat().map(String) };
}
