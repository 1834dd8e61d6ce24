import type { Node, RangeVar } from "libpg-query";
import { candidates, type FunctionEntry, mayDoHarm } from "../gateway/functions.js";
import { callsIn, operatorsIn } from "../sql/calls.js";
import { anyMarked, type Origins, type Traced, trace, unknownColumns } from "../sql/lineage.js";
import { as, nameParts, nodesOf, walk } from "../sql/tree.js";
import { namesIn, type Relation, rangeName, type Sources } from "./sources.js";

/** Where the server keeps copies of stored values, or of statements that may quote them. */
const COPIES: [relation: RegExp, column: RegExp][] = [
  [/^pg_stats/, /vals$|elems$|histogram|bounds$/],
  [/^pg_statistic/, /^stavalues|^stxd(mcv|expr)/],
  [/^pg_stat_(activity|statements)$/, /^query$/],
  [/^pg_(largeobject|toast_\d+)$/, /data$/],
];
/** Where it keeps other servers' passwords. */
const LOGINS: (typeof COPIES)[number] = [/^_?(pg_)?(user_mapping|subscription$)/, /options$|option_value|conninfo/];
/** Functions that the policy lets through, and that read whole tables or other sessions' statements. */
const READS_ANYTHING = /^(table|schema|database)_to_xml|^pg_stat_get_(backend_)?activity$|^pg_stat_statements$/;
/** SQL that is made at run time, or a name written so that `namesIn` would miss it. */
const UNREADABLE = /\bexecute\b|u&"|""/i;

export interface Secrets {
  isPrivate(relation: Relation, column: Relation["columns"][number]): boolean;
  /** False if the database is known to have none: then copies, and code that cannot be followed, are harmless. */
  exist: boolean;
}

/** Works out what a statement's result, and its errors, could give away. */
export class Exposure implements Origins {
  readonly #traced = new Map<Relation, Traced[]>();
  readonly #revealing = new Map<FunctionEntry, boolean>();

  constructor(
    private readonly sources: Sources,
    private readonly secrets: Secrets,
  ) {}

  columns(tree: Node): Traced[] {
    if (as(tree, "SelectStmt")) return trace(tree, this);
    if (as(tree, "VariableShowStmt")) return unknownColumns(false);
    if (!as(tree, "ExplainStmt")) return unknownColumns(this.secrets.exist);
    // A plan holds no stored value, unless planning ran a function and prints what it returned.
    const views = [...this.sources.named.values()].flatMap((relation) => relation.query ?? []);
    return unknownColumns([tree, ...views].some((query) => this.reveals(query)));
  }

  /** Whether it reads anything private at all, if only to filter. */
  touches(tree: Node): boolean {
    const relations = nodesOf(tree, "RangeVar").flatMap((range) => this.sources.named.get(rangeName(range)) ?? []);
    const marked = relations.flatMap((relation) => this.#columnsOf(relation).filter((column) => column.marked));
    const words = new Set(nodesOf(tree, "String").map((word) => word.sval));
    return (
      this.reveals(tree) ||
      marked.some(({ name }) => words.has(name)) ||
      (marked.length > 0 && this.#takesUnnamedColumns(tree)) ||
      relations.some(({ query }) => query && query !== tree && this.touches(query))
    );
  }

  relation(range: RangeVar): Traced[] {
    const relation = this.sources.named.get(rangeName(range));
    return relation ? this.#columnsOf(relation) : unknownColumns(true);
  }

  reveals(expression: unknown): boolean {
    // Out of its statement, there is no telling whether `alias.name` is called on a row.
    const called = callsIn(expression).flatMap((call) => candidates({ ...call, form: "call" }, this.sources.functions));
    return [...called, ...this.#routines(operatorsIn(expression))].some((entry) => this.#mayReveal(entry));
  }

  #columnsOf(relation: Relation): Traced[] {
    const known = this.#traced.get(relation);
    if (known) return known;
    const { columns, query } = relation;
    // Until it is traced: a view that comes back to itself through a function proves nothing.
    this.#traced.set(relation, unknownColumns(true));
    const underlying = query ? trace(query, this) : [];
    const aligned = underlying.length === columns.length && !underlying.some((column) => column.several);
    const own = new Set(columns.flatMap((column) => (this.secrets.isPrivate(relation, column) ? column.name : [])));
    const copies = [LOGINS, ...(this.secrets.exist ? COPIES : [])].filter(([where]) => where.test(relation.name));
    const traced = columns.map(({ name, from }, index) => ({
      name,
      marked:
        [name, ...from].some((input) => own.has(input)) ||
        copies.some(([, what]) => what.test(name)) ||
        (aligned ? underlying[index]?.marked !== false : anyMarked(underlying)),
    }));
    this.#traced.set(relation, traced);
    return traced;
  }

  #routines(names: string[]): FunctionEntry[] {
    const { functions, operators } = this.sources;
    const behind = operators.flatMap(([operator, calls]) => (names.includes(operator) ? calls : []));
    return functions.filter(({ name }) => names.includes(name) || behind.includes(name));
  }

  /** A function is clean only if all that it mentions is, and all that those mention. */
  #mayReveal(first: FunctionEntry): boolean {
    const known = this.#revealing.get(first);
    if (known !== undefined) return known;
    const reached = new Set([first]);
    let reveals = false;
    for (const entry of reached) {
      const { name, shipped, source } = entry;
      const names = namesIn(source ?? "");
      const opaque = shipped ? mayDoHarm(entry) || READS_ANYTHING.test(name) : !source || UNREADABLE.test(source);
      const mentioned = this.sources.mentioned.filter(({ asked }) => names.includes(asked));
      reveals ||= (opaque && this.secrets.exist) || mentioned.some((relation) => anyMarked(this.#columnsOf(relation)));
      for (const next of this.#routines(names)) reached.add(next);
    }
    this.#revealing.set(first, reveals);
    return reveals;
  }

  /** Through `*`, a whole row, a function of one, a NATURAL join or a list of new names. */
  #takesUnnamedColumns(tree: Node): boolean {
    const nodes = [...walk(tree)].map(([, node]) => node as Record<string, unknown>);
    const rows = new Set(nodes.flatMap(({ aliasname, relname }) => [aliasname, relname]));
    const ofRows = new Set(this.sources.functions.flatMap(({ name, takesRow }) => (takesRow ? name : [])));
    const isWhole = (parts: string[], last = parts.at(-1) ?? ""): boolean =>
      last === "*" || rows.has(last) || (parts.length > 1 && ofRows.has(last));
    return (
      nodes.some(({ isNatural, colnames }) => isNatural || colnames) ||
      nodesOf(tree, "ColumnRef").some(({ fields }) => isWhole(nameParts(fields)))
    );
  }
}
