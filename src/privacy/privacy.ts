import { createHash } from "node:crypto";
import type { Node } from "libpg-query";
import { type PgtalkError, SqlExecutionError, SqlSafetyError } from "../errors.js";
import type { Gateway } from "../gateway/gateway.js";
import { isWrite } from "../gateway/write-policy.js";
import type { Column, Snapshot, Table } from "../schema/snapshot.js";
import { anyMarked } from "../sql/lineage.js";
import { parse, type Statement } from "../sql/parse.js";
import { as, nodesOf } from "../sql/tree.js";
import { type PrivacyOptions, PrivateColumns } from "./columns.js";
import { Exposure, type Secrets } from "./exposure.js";
import { inheritedColumns, madeOf } from "./kin.js";
import { readSources } from "./sources.js";

/** Stands between stored values and a model. What it cannot prove clean, it withholds. */
export class Privacy {
  readonly noRows: boolean;
  /** Tells whether an earlier turn was asked under the same settings. */
  readonly digest: string;
  readonly #columns: PrivateColumns;
  readonly #secrets: Secrets;

  static async open(gateway: Gateway, snapshot: Snapshot | undefined, options: PrivacyOptions): Promise<Privacy> {
    const named = new PrivateColumns(snapshot, options);
    const beneath = await Promise.all(named.inViews.map(({ view, name }) => madeOf(gateway, view, name)));
    const inherits = options.private?.length && snapshot?.tables.some((table) => table.parent || table.partitions[0]);
    const kin = { beneath: beneath.flat(), inherited: inherits ? await inheritedColumns(gateway) : [] };
    const columns = kin.beneath.length + kin.inherited.length > 0 ? new PrivateColumns(snapshot, options, kin) : named;
    return new Privacy(gateway, columns, snapshot, options);
  }

  private constructor(
    private readonly gateway: Gateway,
    columns: PrivateColumns,
    snapshot: Snapshot | undefined,
    options: PrivacyOptions,
  ) {
    this.noRows = Boolean(options.noRows);
    this.#columns = columns;
    this.#secrets = {
      isPrivate: ({ line }, { name, type }) => this.noRows || this.#columns.has(line, name, type),
      exist: this.#hidesAny || !snapshot,
    };
    const settings = [options.private?.toSorted() ?? [], options.public?.toSorted() ?? [], this.noRows];
    this.digest = createHash("sha256").update(JSON.stringify(settings)).digest("hex").slice(0, 12);
  }

  isPrivate = (table: Table, column: Column): boolean => this.#columns.covers(table, column);

  /** Whether a base table's column may be sampled. */
  isVisible = (table: Table, column: Column): boolean => !this.noRows && !this.isPrivate(table, column);

  /** For each column of a statement's result, whether it is withheld. */
  async withheld({ tree }: Statement, columns: string[]): Promise<boolean[]> {
    if (this.noRows && !as(tree, "ExplainStmt")) return columns.map(() => true);
    const traced = await this.#judge(tree, (exposure) => exposure.columns(tree));
    if (!traced) return columns.map((name) => this.#mayTouch(tree) || this.#columns.isSuspect(name));
    const aligned = traced.length === columns.length && !traced.some((column) => column.several);
    return columns.map((_, index) => (aligned ? traced[index]?.marked !== false : anyMarked(traced)));
  }

  /** Whether an error's text may quote a stored value that the model must not see. */
  async hidesError(sql: string, error: PgtalkError): Promise<boolean> {
    if (error instanceof SqlSafetyError && error.code !== "read_only") return false;
    if (error instanceof SqlExecutionError && (precedesRows(error) || isOwnTimeout(error))) return false;
    if (this.noRows) return true;
    const statement = await parse(sql);
    const { tree } = statement;
    // A write's error may come from a trigger or a constraint on any table.
    if (this.#hidesAny && isWrite(statement)) return true;
    return (await this.#judge(tree, (exposure) => exposure.touches(tree))) ?? this.#mayTouch(tree);
  }

  /** Whether SQL that the user typed may spell out a private value. */
  mayQuote(sql: string): boolean {
    const text = sql.toLowerCase();
    const names = [...this.#columns.names].map((name) => name.toLowerCase());
    return this.noRows || (this.#hidesAny && ["insert", ...names].some((word) => text.includes(word)));
  }

  get #hidesAny(): boolean {
    return this.noRows || this.#columns.names.size > 0;
  }

  /** Undefined if the catalogue could not be read, or the statement is nested too deeply to follow. */
  async #judge<T>(tree: Node, verdict: (exposure: Exposure) => T): Promise<T | undefined> {
    try {
      return verdict(new Exposure(await readSources(this.gateway, tree), this.#secrets));
    } catch (error) {
      if (error instanceof SqlExecutionError || error instanceof RangeError) return undefined;
      throw error;
    }
  }

  /** With nothing to trace by: yes if anything is known to be private, and else by the look of its names. */
  #mayTouch(tree: Node): boolean {
    return this.#hidesAny || nodesOf(tree, "String").some(({ sval = "" }) => this.#columns.isSuspect(sval));
  }
}

/**
 * An error with a position arose while the statement was being read, before any row was. But not one with a context:
 * a cast to regtype parses the stored value, and reports a position in that.
 */
function precedesRows(error: SqlExecutionError): boolean {
  return error.position !== undefined && !Object(error.cause).where;
}

/** A function can raise the same SQLSTATE, with any message. */
function isOwnTimeout(error: SqlExecutionError): boolean {
  return error.code === "statement_timeout" && !error.cause;
}
