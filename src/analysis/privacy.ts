import { createHash } from "node:crypto";
import type { Node } from "libpg-query";
import { type PgtalkError, SqlExecutionError, SqlSafetyError } from "../errors.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Cell } from "../gateway/rows.js";
import { isWrite } from "../gateway/write-policy.js";
import { type PrivacyOptions, PrivateColumns } from "../privacy/columns.js";
import type { Sample, Samples } from "../schema/samples.js";
import type { Column, Snapshot, Table } from "../schema/snapshot.js";
import { parse, type Statement } from "../sql/parse.js";
import { qualifiedName, quoteName, quoteText } from "../sql/quote.js";
import { as, nodesOf } from "../sql/tree.js";
import { Exposure } from "./exposure.js";
import { LiveCatalogue, type LiveColumn } from "./live-catalogue.js";
import { readRelatedColumns } from "./related-columns.js";

/** For each `digest`, the ids of the columns that have been private in a conversation. They stay so under any name. */
export type PrivacyMemory = Map<string, Set<string>>;

/** A JSON column is searched for private keys in its first rows, and in as many from all over the table. */
const SEARCH = { rows: 5000, timeoutMs: 2000 };

/** The pattern of private keys that a sample was last found free of. A sample never changes, and serves many questions. */
const passed = new WeakMap<Sample, string>();

/** Stands between stored values and a model. What it cannot prove clean, it withholds. */
export class Privacy {
  readonly noRows: boolean;

  static async open(
    gateway: Gateway,
    snapshot: Snapshot | undefined,
    options: PrivacyOptions,
    memory: PrivacyMemory,
  ): Promise<Privacy> {
    const columns = new PrivateColumns(snapshot, options);
    const settings = [options.private?.toSorted() ?? [], options.public?.toSorted() ?? [], Boolean(options.noRows)];
    const digest = createHash("sha256").update(JSON.stringify(settings)).digest("hex").slice(0, 12);
    for (const id of memory.get(digest) ?? []) columns.ids.add(id);
    memory.set(digest, columns.ids);
    columns.extend(options.private?.length ? await readRelatedColumns(gateway, columns) : undefined);
    return new Privacy(gateway, columns, digest, !!snapshot, options);
  }

  private constructor(
    private readonly gateway: Gateway,
    private readonly columns: PrivateColumns,
    /** Tells whether an earlier turn was asked under the same settings. */
    readonly digest: string,
    private readonly knowsSchema: boolean,
    private readonly options: PrivacyOptions,
  ) {
    this.noRows = Boolean(options.noRows);
  }

  isPrivate = (table: Table, column: Column): boolean => this.columns.covers(table, column);

  /** Whether a base table's column may be sampled. */
  isVisible = (table: Table, column: Column): boolean => !this.noRows && !this.isPrivate(table, column);

  /** Whether a stored text is JSON with a private column's name as a key. */
  holdsPrivateKey(text: string): boolean {
    return this.columns.holdsPrivateKey(text);
  }

  /** Without the columns whose samples turn out to be JSON with a private key. */
  screen(samples: Samples): Samples {
    const { keyPattern } = this.columns;
    const clean = [...samples].filter(([, sample]) => {
      if (keyPattern === undefined || passed.get(sample) === keyPattern) return true;
      const { keys, values } = sample;
      const texts = [...values, ...[...keys].flatMap(([key, inner]) => [`${JSON.stringify(key)}:`, ...inner])];
      if (texts.some(this.columns.holdsPrivateKey)) return false;
      passed.set(sample, keyPattern);
      return true;
    });
    return new Map(clean);
  }

  /** For each column of a statement's result, whether it is withheld. */
  async withheld({ tree }: Statement, columns: string[], cells: Cell[][] = []): Promise<boolean[]> {
    if (this.noRows && !as(tree, "ExplainStmt")) return columns.map(() => true);
    const traced = await this.#judge([tree], (exposure) => exposure.columns(tree, columns.length));
    return columns.map(
      (name, index) =>
        (traced?.[index] ?? (this.#mayTouch(tree) || this.columns.isSuspect(name))) ||
        cells.some((row) => this.columns.holdsPrivateKey(row[index] ?? "")),
    );
  }

  /** Whether an error's text may quote a stored value that the model must not see. */
  async hidesError(sql: string, error: PgtalkError): Promise<boolean> {
    if (error instanceof SqlSafetyError && error.code !== "read_only") return false;
    if (error instanceof SqlExecutionError && (precedesRows(error) || isOwnTimeout(error))) return false;
    if (this.noRows || this.columns.holdsPrivateKey(error.message)) return true;
    const statement = await parse(sql);
    const { tree } = statement;
    // A write's error may come from a trigger or a constraint on any table.
    if (this.#hidesAny && isWrite(statement)) return true;
    return (await this.#judge([tree], (exposure) => exposure.touches(tree))) ?? this.#mayTouch(tree);
  }

  /** Those of the texts that a user typed as SQL which can be seen to spell out no private value. */
  async harmless(typed: string[]): Promise<Set<string>> {
    if (!this.#hidesAny || this.noRows) return new Set(this.noRows ? [] : typed);
    const names = [...this.columns.names].map((name) => name.toLowerCase());
    const reads: Statement[] = [];
    for (const sql of typed.filter((text) => !names.some((name) => text.toLowerCase().includes(name)))) {
      // A script does not parse as one statement, and a write can put a value in a column without naming it.
      const statement = await parse(sql).catch(() => undefined);
      if (statement && !isWrite(statement)) reads.push(statement);
    }
    const clean = await this.#judge(
      reads.map(({ tree }) => tree),
      (exposure) => reads.filter(({ tree }) => !exposure.touches(tree) && !exposure.namesUnknownTable(tree)),
    );
    return new Set(clean?.map(({ text }) => text));
  }

  get #hidesAny(): boolean {
    return this.noRows || this.columns.names.size > 0;
  }

  /** Undefined if the catalogue could not be read, or a statement is nested too deeply to follow. */
  async #judge<T>(trees: Node[], verdict: (exposure: Exposure) => T): Promise<T | undefined> {
    const documents = new Set<LiveColumn>();
    const copies = new Set<LiveColumn>();
    const secrets = {
      isPrivate: (column: LiveColumn): boolean => {
        if (this.noRows || copies.has(column) || this.columns.has(column)) return true;
        if (column.family === "json" && column.table.kind === "table" && !this.columns.isPublic(column))
          documents.add(column);
        return false;
      },
      isPrivateKey: this.columns.isPrivateKey,
      exist: this.#hidesAny || !this.knowsSchema,
      settingsLast: this.gateway.label === undefined,
    };
    try {
      const catalogue = await LiveCatalogue.read(this.gateway, trees);
      // The first verdict shows which JSON columns matter, and only those are searched.
      const first = verdict(new Exposure(catalogue, secrets));
      for (const column of documents) if (await this.#holdsCopies(column)) copies.add(column);
      return copies.size > 0 ? verdict(new Exposure(catalogue, secrets)) : first;
    } catch (error) {
      if (error instanceof SqlExecutionError || error instanceof RangeError) return undefined;
      throw error;
    }
  }

  /** Whether a JSON column has a private column's name as a key, as a log of whole rows does. */
  async #holdsCopies({ table, name, ids }: LiveColumn): Promise<boolean> {
    const { keyPattern } = this.columns;
    if (!keyPattern) return false;
    const share = table.rows > 0 ? Math.min(100, (100 * SEARCH.rows) / table.rows) : 5;
    const searches = ["", `TABLESAMPLE SYSTEM (${share})`].map(
      (
        sample,
      ) => `EXISTS (SELECT FROM (SELECT ${quoteName(name)} AS doc FROM ${qualifiedName(table)} ${sample} LIMIT ${SEARCH.rows}) s
        WHERE doc::text ~* ${quoteText(keyPattern)})`,
    );
    const sql = `SELECT json_build_object('found', ${searches.join(" OR ")})::text`;
    const found = await this.gateway.hint<boolean>(sql, "found", SEARCH.timeoutMs);
    if (found && ids[0]) this.columns.ids.add(ids[0]);
    // Where the search fails, columns that merely look secret are not reason enough to withhold every document.
    return found ?? !!this.options.private?.length;
  }

  /** With nothing to trace by: yes if anything is known to be private, and else by the look of its names. */
  #mayTouch(tree: Node): boolean {
    return this.#hidesAny || nodesOf(tree, "String").some(({ sval = "" }) => this.columns.isSuspect(sval));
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
