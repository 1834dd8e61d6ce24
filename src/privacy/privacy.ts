import { createHash } from "node:crypto";
import type { Node, RangeVar } from "libpg-query";
import { type PgtalkError, SqlExecutionError, SqlSafetyError } from "../errors.js";
import { candidates, type FunctionEntry, needsLookup } from "../gateway/functions.js";
import type { Gateway } from "../gateway/gateway.js";
import { isWrite } from "../gateway/write-policy.js";
import type { Column, Snapshot, Table } from "../schema/snapshot.js";
import { callsIn } from "../sql/calls.js";
import { anyMarked, type Traced, trace, unknownColumns } from "../sql/lineage.js";
import { parse, type Statement } from "../sql/parse.js";
import { as, nodesOf } from "../sql/tree.js";
import { type PrivacyOptions, PrivateColumns } from "./columns.js";
import { type Relation, rangeName, readRelations } from "./relations.js";

/** The places where the server keeps copies of stored values, or of statements that may quote them. */
const COPIES: [relation: RegExp, column: RegExp][] = [
  [/^pg_stats/, /vals$|elems$|histogram|bounds$/],
  [/^pg_statistic/, /^stavalues|^stxd(mcv|expr)/],
  [/^pg_stat_(activity|statements)$/, /^query$/],
  [/^pg_(largeobject|toast_\d+)$/, /data$/],
  [/^pg_(user_mappings?|subscription)$|^_?(pg_)?user_mapping/, /options$|option_value|conninfo/],
];
/** Built-in functions that read whole tables, or other sessions' statements. */
const READS_ANYTHING = /^(table|schema|database)_to_xml|^pg_stat_get_(backend_)?activity$|^pg_stat_statements$/;

/** What of one statement a model may be shown. */
interface Exposure {
  columns: Traced[];
  /** Whether it reads anything private at all, if only to filter. */
  touches: boolean;
}

/** Stands between stored values and a model. What it cannot prove clean, it withholds. */
export class Privacy {
  readonly noRows: boolean;
  /** Tells whether an earlier turn was asked under the same settings. */
  readonly digest: string;
  readonly #columns: PrivateColumns;

  constructor(
    private readonly gateway: Gateway,
    snapshot: Snapshot | undefined,
    options: PrivacyOptions,
  ) {
    this.noRows = options.noRows ?? false;
    this.#columns = new PrivateColumns(snapshot, options);
    const settings = [options.private?.toSorted() ?? [], options.public?.toSorted() ?? [], this.noRows];
    this.digest = createHash("sha256").update(JSON.stringify(settings)).digest("hex").slice(0, 12);
  }

  isPrivate = (table: Table, column: Column): boolean => this.#columns.covers(table, column);

  /** Whether a base table's column may be sampled. */
  isVisible = (table: Table, column: Column): boolean => !this.noRows && !this.isPrivate(table, column);

  /** For each column of a statement's result, whether it is withheld. */
  async withheld(statement: Statement, columns: string[]): Promise<boolean[]> {
    // A plan holds estimates, and no stored value.
    const isPlan = as(statement.tree, "ExplainStmt");
    if (this.noRows && !isPlan) return columns.map(() => true);
    const traced = (await this.#exposure(statement.tree)).columns;
    const aligned = traced.length === columns.length && !traced.some((column) => column.several);
    return columns.map(
      (name, index) =>
        (aligned ? traced[index]?.marked !== false : anyMarked(traced)) ||
        (!this.#tracing && this.#columns.isSuspect(name)),
    );
  }

  /** Whether an error's text may quote a stored value that the model must not see. */
  async hidesError(sql: string, error: PgtalkError): Promise<boolean> {
    if (error instanceof SqlSafetyError && error.code !== "read_only") return false;
    // An error with a position arose while the statement was being read, before any row was.
    if (error instanceof SqlExecutionError && (error.position || error.code === "statement_timeout")) return false;
    if (this.noRows) return true;
    const statement = await parse(sql);
    // A write's error may come from a trigger or a constraint on any table.
    return (this.#tracing && isWrite(statement)) || (await this.#exposure(statement.tree)).touches;
  }

  /** Where nothing is private there is nothing to trace, and names alone are judged. */
  get #tracing(): boolean {
    return this.#columns.any || this.noRows;
  }

  async #exposure(tree: Node): Promise<Exposure> {
    if (!this.#tracing) {
      const touches = nodesOf(tree, "String").some(({ sval = "" }) => this.#columns.isSuspect(sval));
      return { columns: unknownColumns(touches), touches };
    }
    try {
      const relations = await readRelations(this.gateway, tree);
      const views = [...relations.values()].flatMap((relation) => relation.query ?? []);
      const functions = await this.gateway.lookUp([tree, ...views].flatMap(callsIn).filter(needsLookup));
      const opaque = new Set<Node>();
      for (const query of [tree, ...views]) if (await callsUnknownCode(query, functions)) opaque.add(query);

      const traceQuery = (query: Node): Traced[] => {
        if (opaque.has(query)) return unknownColumns(true);
        return as(query, "SelectStmt") ? trace(query, columnsOf) : unknownColumns(false);
      };
      const columnsOf = (range: RangeVar): Traced[] => {
        const relation = relations.get(rangeName(range));
        return relation ? this.#mark(relation, relation.query && traceQuery(relation.query)) : unknownColumns(true);
      };
      const touches = opaque.size > 0 || [...relations.values()].some((relation) => anyMarked(this.#mark(relation)));
      // Planning may run a function, and print what it returns.
      const columns = as(tree, "ExplainStmt") ? unknownColumns(opaque.size > 0) : traceQuery(tree);
      return { columns, touches };
    } catch (error) {
      // The catalogue could not be read, or the statement is nested too deeply to follow.
      if (!(error instanceof SqlExecutionError || error instanceof RangeError)) throw error;
      return { columns: unknownColumns(true), touches: true };
    }
  }

  #mark({ name: relation, line, columns }: Relation, underlying: Traced[] = []): Traced[] {
    const aligned = underlying.length === columns.length && !underlying.some((column) => column.several);
    const isPrivate = (name: string): boolean =>
      columns.some((c) => c.name === name && this.#columns.has(line, name, c.type));
    return columns.map(({ name, from }, index) => ({
      name,
      marked:
        [name, ...from].some(isPrivate) ||
        COPIES.some(([where, what]) => where.test(relation) && what.test(name)) ||
        (aligned ? underlying[index]?.marked !== false : anyMarked(underlying)),
    }));
  }
}

/** A function of the user's may read any table, unless it is plain SQL that visibly reads none. */
async function callsUnknownCode(query: Node, functions: FunctionEntry[] | undefined): Promise<boolean> {
  if (!functions) return true;
  for (const entry of callsIn(query).flatMap((call) => candidates(call, functions))) {
    if (entry.shipped ? READS_ANYTHING.test(entry.name) : !(await readsNothing(entry))) return true;
  }
  return false;
}

async function readsNothing({ source }: FunctionEntry): Promise<boolean> {
  const tree = (await parse(source ?? "").catch(() => undefined))?.tree;
  return (
    !!as(tree, "SelectStmt") && !!tree && nodesOf(tree, "RangeVar").length === 0 && !callsIn(tree).some(needsLookup)
  );
}
