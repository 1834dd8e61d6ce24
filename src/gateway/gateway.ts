import { setMaxListeners } from "node:events";
import type { AttachedTable } from "../attachments/attachment.js";
import { SqlExecutionError, SqlSafetyError, UsageError } from "../errors.js";
import { type Call, callsIn } from "../sql/calls.js";
import { explainOptions, explanationOf } from "../sql/explain.js";
import { parse, type Statement } from "../sql/parse.js";
import { as, parameterCount } from "../sql/tree.js";
import { attachmentsIn, type Bound, bind, checkAttachments, shifted } from "./bind.js";
import type { Driver, Isolation, Outcome, Transaction } from "./driver.js";
import { tooLarge } from "./failure.js";
import { checkCalls, checkWriters, type FunctionEntry, lookupSql, needsLookup, rowFunctionsSql } from "./functions.js";
import { type Bounds, CEILINGS, type Limits, resolveLimits } from "./limits.js";
import { ownStatements } from "./own-statements.js";
import { checkKinds, OWN, type Policy, READ } from "./policy.js";
import type { Cell, Rows } from "./rows.js";
import type { Sandbox } from "./sandbox.js";
import { resolveScope, type Scope, type ScopeOptions, tenantOf } from "./scope.js";

/** A statement that a policy has passed. Only `Gateway.admit` makes one. */
export interface Admitted extends Statement {
  policy: Policy;
  /** What its less common calls may resolve to; undefined if the catalogue could not be read. */
  functions: FunctionEntry[] | undefined;
  /** The attached tables that it reads. */
  attachments: AttachedTable[];
  /** What is bound to its `$1`, `$2` and so on, if it was given any. */
  values?: Cell[] | undefined;
}

export interface GatewayOptions extends Partial<Limits>, ScopeOptions {
  signal?: AbortSignal | undefined;
}

const [ownRead, ownCommand] = [ownStatements(READ), ownStatements(OWN)];

const CAP_OPENING = "SELECT * FROM (\n";

/** The only way to run SQL: a policy first, then the driver's transaction, within limits. */
export class Gateway {
  readonly #driver: Driver;
  readonly bounds: Bounds;
  #attached: readonly AttachedTable[] = [];

  constructor(driver: Driver, options: GatewayOptions = {}, base?: Scope) {
    const scope = resolveScope(options, base);
    if (driver.kind === "host" && (scope.role !== undefined || Object.keys(scope.settings).length > 0)) {
      const message = "role and settings need a Database from connect(). With a QueryFn, set them in your function.";
      throw new UsageError("invalid_option", message);
    }
    this.#driver = driver;
    this.bounds = { ...resolveLimits(options), signal: options.signal, scope };
    // Many questions may share a signal, and Node would print a warning at the eleventh listener.
    if (options.signal) setMaxListeners(0, options.signal);
  }

  /** The same database under other limits, further settings, or another signal. */
  with(options: GatewayOptions): Gateway {
    const merged = { signal: this.bounds.signal, ...options, ...resolveLimits(options, this.bounds) };
    const gateway = new Gateway(this.#driver, merged, this.bounds.scope);
    gateway.#attached = this.#attached;
    return gateway;
  }

  /** The same database, where any statement may read these tables too, in a transaction as well. */
  attach(tables: readonly AttachedTable[]): Gateway {
    const gateway = this.with({});
    gateway.#attached = tables;
    return gateway;
  }

  get attached(): readonly AttachedTable[] {
    return this.#attached;
  }

  /** `user@host:port/database`. Undefined for a host's function, which has no transactions either. */
  get label(): string | undefined {
    return this.#driver.kind === "owned" ? this.#driver.label : undefined;
  }

  /** A digest of the role and settings, which decide what rows there are to see. Empty if none is set. */
  get tenant(): string {
    return tenantOf(this.bounds.scope);
  }

  /** Refuses a statement that is too long, before any work is spent on it. */
  checkLength(sql: string): void {
    if (typeof sql !== "string") throw new UsageError("invalid_option", "The statement must be a string.");
    const size = Buffer.byteLength(sql);
    if (size > this.bounds.maxStatementBytes) {
      const message = `The statement has ${size} bytes, over the limit of ${this.bounds.maxStatementBytes}.`;
      throw new SqlSafetyError("statement_too_long", message);
    }
  }

  /** Layer 1, for SQL from a model or a user. `values` are for every one of its parameters. */
  async admit(sql: string, policy: Policy = READ, values?: Cell[]): Promise<Admitted> {
    this.checkLength(sql);
    const statement = await parse(sql);
    checkKinds(statement, policy);
    checkAttachments(statement.tree, this.#attached, values?.length);
    const attached = this.#attached.map(({ name }) => name);
    await this.bounds.scope.tables?.check(statement.tree, attached, (sql, key) => this.catalogue(sql, key));
    const calls = callsIn(statement.tree).filter(needsLookup);
    const functions = await this.lookUp(calls, policy);
    checkCalls(calls, functions);
    if (this.#driver.kind === "host" && policy === READ) checkWriters(calls, functions);
    return { ...statement, policy, functions, values, attachments: attachmentsIn(statement.tree, this.#attached) };
  }

  /** Asked anew each time, since an extension may be installed at any moment. */
  async lookUp(calls: Call[], policy?: Policy): Promise<FunctionEntry[] | undefined> {
    if (calls.length === 0) return [];
    const names = calls.map((call) => call.name);
    // `alias.name` is nearly always a column, and showing that takes a third of the time of a lookup.
    const areFields =
      policy === READ && this.#driver.kind === "owned" && calls.every(({ form }) => form === "row field");
    try {
      if (areFields && !(await this.catalogue<boolean>(rowFunctionsSql(names), "takesRow"))) return [];
      return await this.catalogue<FunctionEntry[]>(lookupSql(names), "functions");
    } catch (error) {
      if (error instanceof SqlExecutionError) return undefined;
      throw error;
    }
  }

  /** Runs a model's or a user's read through all three layers. */
  async read(sql: string | Admitted): Promise<Rows> {
    const statement = typeof sql !== "object" || sql.policy !== READ ? await this.admit(textOf(sql)) : sql;
    const rows = (await this.#genericPlan(statement)) ?? (await this.#runCapped(statement, ""));
    if (this.#driver.kind === "owned" || new Set(rows.columns).size === rows.columns.length) return this.#cut(rows);
    // A host's rows are keyed by name, so two columns of one name have merged. Ask again under distinct names.
    const apart = await this.#runCapped(statement, "", rows.columns.length);
    return this.#cut({ ...apart, columns: rows.columns });
  }

  /** The ids of the types that the server infers for a read's parameters. Nothing is planned or executed. */
  async parameterTypes(statement: Admitted): Promise<number[]> {
    if (this.#driver.kind !== "owned") throw needsDatabase();
    const { sql, rethrow } = this.#bind(statement);
    const described: Partial<Outcome> = await this.#driver.read({ sql, describe: true }, this.bounds).catch(rethrow);
    return described.parameterTypes?.slice(0, statement.values?.length) ?? [];
  }

  /** The planner's tree for what `read` would run, if that is any query. Nothing is executed. */
  async plan(statement: Admitted): Promise<unknown> {
    const explained = explanationOf(statement);
    if (statement.policy !== READ || !(explained?.runs ?? as(statement.tree, "SelectStmt"))) return undefined;
    // EXPLAIN ANALYZE runs its query to the end, with no cap on rows.
    const planned = explained ? await parse(explained.query) : statement;
    const roomy = this.with({ maxBytes: CEILINGS.maxBytes, ...(explained && { maxRows: CEILINGS.maxRows }) });
    return jsonIn(await roomy.#runCapped(planned, "EXPLAIN (FORMAT JSON) "))?.[0]?.Plan;
  }

  /**
   * Runs a read that pgtalk wrote, whose one value is the text of a JSON object, and gives that object's `key`.
   * As text it comes through a host's function unchanged, and the key tells it from any other reply.
   */
  async catalogue<T>(sql: string, key: string): Promise<T> {
    const statement = await ownRead(sql);
    const rows = await this.#driver.read(this.#bind(statement), { ...this.bounds, maxBytes: CEILINGS.maxBytes });
    const value: T | undefined = jsonIn(rows)?.[key];
    if (value === undefined) throw new SqlExecutionError("sql_error", "A catalogue query gave an unexpected result.");
    return value;
  }

  /** A catalogue read that is only a hint: it gets little time, and gives undefined if the server stops or refuses it. */
  hint<T>(sql: string, key: string, timeoutMs: number): Promise<T | undefined> {
    return this.with({ timeoutMs: Math.min(timeoutMs, this.bounds.timeoutMs) })
      .catalogue<T>(sql, key)
      .catch((error) => (error instanceof SqlExecutionError ? undefined : Promise.reject(error)));
  }

  /** A read-write transaction, for pgtalk's own statements and for those that `admit` has passed as writes. */
  async transaction<T>(work: (tx: Transaction) => Promise<T>, isolation: Isolation = "READ COMMITTED"): Promise<T> {
    if (this.#driver.kind !== "owned") throw needsDatabase();
    const checked = (tx: Transaction): Transaction => ({
      commit: tx.commit,
      run: async (...commands) => {
        const parsed = new Map<string, Statement>();
        for (const { sql } of commands) if (!parsed.has(sql)) parsed.set(sql, await ownCommand(sql));
        const bound = commands.map(({ sql, values, portal }) => ({
          ...bind(parsed.get(sql) as Statement, this.#attached, { values }),
          portal,
        }));
        // Where a position matters, the statement in question is the last that is sent.
        return tx.run(...bound).catch(bound.at(-1)?.rethrow);
      },
    });
    return this.#driver.transaction((tx) => work(checked(tx)), this.bounds, isolation);
  }

  /** A transaction for trying plans. With `buildMs` it may make temporary tables, and take that long over each. */
  async sandbox<T>(work: (sandbox: Sandbox) => Promise<T>, buildMs?: number): Promise<T> {
    if (this.#driver.kind !== "owned") throw needsDatabase();
    const { Sandbox } = await import("./sandbox.js");
    const { timeoutMs } = this.bounds;
    const textOf = (statement: Statement): string => bind(statement, this.#attached, { inline: true }).sql;
    let sandbox: Sandbox | undefined;
    return this.#driver.transaction(
      (tx) => {
        sandbox = new Sandbox(tx, timeoutMs, textOf);
        return work(sandbox);
      },
      { ...this.bounds, timeoutMs: Math.max(timeoutMs, buildMs ?? 0), maxBytes: CEILINGS.maxBytes },
      buildMs ? "READ COMMITTED READ WRITE" : "READ COMMITTED READ ONLY",
      () => sandbox?.isClean ?? true,
    );
  }

  /** Hands an admitted write to a host's function. */
  async writeThroughHost(statement: Admitted): Promise<Rows> {
    if (this.#driver.kind !== "host") throw new TypeError("A Database writes only in a transaction.");
    const { sql, rethrow } = this.#bind(statement);
    return this.#driver.write(statement.attachments.length > 0 ? sql : statement.text, this.bounds).catch(rethrow);
  }

  /** For an EXPLAIN of a statement whose parameters have no values. */
  async #genericPlan(statement: Admitted): Promise<Rows | undefined> {
    const explained = explanationOf(statement);
    if (explained?.runs !== false || statement.values || this.#driver.kind !== "owned") return undefined;
    if (parameterCount(statement.tree) === 0) return undefined;
    const options = explainOptions(statement.tree);
    return (await this.sandbox((sandbox) => sandbox.explain(explained.query, { options }))).outcome;
  }

  #bind(statement: Statement & Pick<Admitted, "values">): Bound {
    return bind(statement, this.#attached, { values: statement.values, inline: this.#driver.kind === "host" });
  }

  /** An outer LIMIT stops the server early and, unlike a cursor, keeps parallel plans. */
  async #runCapped(statement: Statement, prefix: string, renamed = 0): Promise<Rows> {
    const select = as(statement.tree, "SelectStmt");
    const ownLimit = select?.limitOption === "LIMIT_OPTION_COUNT" && as(select.limitCount, "A_Const")?.ival;
    const wrap = select && (renamed > 0 || !ownLimit || (ownLimit.ival ?? 0) > this.bounds.maxRows);
    const names = renamed > 0 ? ` (${Array.from({ length: renamed }, (_, index) => `c${index}`).join(", ")})` : "";
    const opening = prefix + (wrap ? CAP_OPENING : "");
    const closing = wrap ? `\n) AS result${names} LIMIT ${this.bounds.maxRows + 1}` : "";
    const { sql, values, rethrow } = this.#bind(statement);
    const command = { sql: opening + sql + closing, values };
    return this.#driver.read(command, this.bounds).catch(shifted(0, opening.length)).catch(rethrow);
  }

  /** Layer 3. */
  #cut({ columns, kinds, cells, truncated }: Rows): Rows {
    const { maxRows, maxBytes } = this.bounds;
    let kept = 0;
    let bytes = 0;
    for (const row of cells) {
      for (const cell of row) bytes += cell ? Buffer.byteLength(cell) : 0;
      if (kept === maxRows || bytes > maxBytes) break;
      kept++;
    }
    if (kept === 0 && cells.length > 0) throw tooLarge(maxBytes);
    return { columns, kinds, cells: cells.slice(0, kept), truncated: truncated || kept < cells.length };
  }
}

/** A host's function may answer with anything. */
function jsonIn({ cells }: Rows): ReturnType<typeof JSON.parse> {
  try {
    return JSON.parse(cells[0]?.[0] ?? "");
  } catch {
    return undefined;
  }
}

function needsDatabase(): UsageError {
  return new UsageError("needs_database", "This needs a Database from connect(), not a QueryFn.");
}

function textOf(sql: string | Statement): string {
  return typeof sql === "object" ? sql.text : sql;
}
