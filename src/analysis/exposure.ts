import type { Node } from "libpg-query";
import { candidates, type FunctionEntry, mayDoHarm } from "../gateway/functions.js";
import type { Table } from "../schema/snapshot.js";
import { callsIn, operatorsIn } from "../sql/calls.js";
import { as, nameParts, nodesOf, walk } from "../sql/tree.js";
import { bind } from "./binder.js";
import type { Attribute } from "./block.js";
import { lineageOf } from "./lineage.js";
import { type LiveCatalogue, type LiveColumn, namesIn } from "./live-catalogue.js";

type Place = [relation: RegExp, column: RegExp];

/** Other sessions' statements, which may quote a password or another tenant's values even where no column is private. */
const STATEMENTS: Place = [/^pg_stat_(activity|statements)$/, /^query$/];
const READS_STATEMENTS = /^pg_stat_get_(backend_)?activity$/;
/** Where the server keeps copies of stored values. */
const COPIES: Place[] = [
  [/^pg_stats/, /vals$|elems$|histogram|bounds$/],
  [/^pg_statistic/, /^stavalues|^stxd(mcv|expr)/],
  [/^pg_(largeobject|toast_\d+)$/, /data$/],
];
/** Where it keeps other servers' passwords. */
const LOGINS: Place = [/^_?(pg_)?(user_mapping|subscription$)/, /options$|option_value|conninfo/];
/** Where a value shows that a function has passed to `set_config`. */
const SETTINGS: Place = [/^pg_(settings|stat_activity)$/, /^(setting|application_name)$/];
const READS_SETTINGS = /^(current_setting|current_schemas?|pg_show_all_settings)$/;
/** Functions that the policy lets through, and that read whole tables, or statements, which may hold an attached file. */
const READS_ANYTHING = /^(table|schema|database)_to_xml|^(pg_stat_statements|current_query)$/;
/** SQL that is made at run time, or a name written so that `namesIn` would miss it. */
const UNREADABLE = /\bexecute\b|u&"|""/i;

export interface Secrets {
  isPrivate(column: LiveColumn): boolean;
  /** Whether a JSON key or path names a private column. */
  isPrivateKey(path: string): boolean;
  /** False if the database is known to have none: then copies, and code that cannot be followed, are harmless. */
  exist: boolean;
  /** Whether a setting may last from an earlier statement, as through a `QueryFn`. */
  settingsLast: boolean;
}

/** Works out what a statement's result, and its errors, could give away. */
export class Exposure {
  readonly #privateNames = new Map<Table, string[]>();
  readonly #settingsHoldSecrets: boolean;

  constructor(
    private readonly catalogue: LiveCatalogue,
    private readonly secrets: Secrets,
  ) {
    this.#settingsHoldSecrets = secrets.exist && (secrets.settingsLast || catalogue.functions.some(isOpaque));
  }

  /** For each of a result's `count` columns, whether a private value can reach it. */
  columns(tree: Node, count: number): boolean[] {
    const all = (withheld: boolean): boolean[] => Array(count).fill(withheld);
    if (as(tree, "VariableShowStmt")) return all(this.#settingsHoldSecrets);
    if (as(tree, "ExplainStmt")) {
      // A plan holds no stored value, unless planning ran a function. It can print the arrays of an attached file.
      const attached = this.#tablesIn(tree).some((table) => !table.schema && this.#privateIn(table).length > 0);
      return all(
        attached ||
          this.#hooksReveal("cast") ||
          [tree, ...this.catalogue.views.values()].some((query) => this.#reveals(query)),
      );
    }
    const outputs = bind(tree, this.catalogue).root?.outputs;
    if (!outputs?.length) return all(this.secrets.exist);
    const aligned = outputs.length === count && !outputs.some((output) => output.several);
    return aligned ? outputs.map((output) => this.#isPrivate([output])) : all(this.#isPrivate(outputs));
  }

  /** Whether it reads anything private at all, if only to filter. */
  touches(tree: Node): boolean {
    const tables = this.#tablesIn(tree);
    const names = tables.flatMap((table) => this.#privateIn(table));
    const words = new Set(nodesOf(tree, "String").map((word) => word.sval));
    const views = tables.flatMap((table) => this.catalogue.views.get(table) ?? []);
    return (
      this.#reveals(tree) ||
      this.#hooksReveal("cast", "check") ||
      names.some((name) => words.has(name)) ||
      (names.length > 0 && this.#takesUnnamedColumns(tree)) ||
      views.some((query) => query !== tree && this.touches(query))
    );
  }

  /** Whether it names a table that is not there, of which nothing can be told. */
  namesUnknownTable(tree: Node): boolean {
    const sources = bind(tree, this.catalogue).blocks.flatMap((block) => block.sources);
    return sources.some(({ range, table, query }) => range && !table && !query);
  }

  #isPrivate(attributes: Attribute[]): boolean {
    const { columns, expressions, mayCast, unknown } = lineageOf(attributes);
    return (
      unknown ||
      (columns as LiveColumn[]).some((column) => this.#holdsSecrets(column)) ||
      expressions.some((expression) => this.#reveals(expression)) ||
      (mayCast && this.#hooksReveal("cast"))
    );
  }

  #holdsSecrets(column: LiveColumn): boolean {
    const { table, name, from } = column;
    const places = [
      LOGINS,
      STATEMENTS,
      ...(this.secrets.exist ? COPIES : []),
      ...(this.#settingsHoldSecrets ? [SETTINGS] : []),
    ];
    const inputs = from.length > 0 ? (table.columns as LiveColumn[]).filter((each) => from.includes(each.name)) : [];
    return (
      places.some(([where, what]) => where.test(table.name) && what.test(name)) ||
      [column, ...inputs].some((each) => this.secrets.isPrivate(each))
    );
  }

  #tablesIn(tree: Node): Table[] {
    return nodesOf(tree, "RangeVar").flatMap(
      (range) => this.catalogue.find(range.schemaname, range.relname ?? "") ?? [],
    );
  }

  /** The names of the columns of a table or a view that a private value can reach. */
  #privateIn(table: Table): string[] {
    if (!this.#privateNames.has(table)) {
      // Until it is known: a view that comes back to itself through a function proves nothing.
      this.#privateNames.set(table, ["*"]);
      const names = attributesOf(table, this.catalogue).flatMap((each) =>
        this.#isPrivate([each]) ? (each.name ?? "*") : [],
      );
      this.#privateNames.set(table, names);
    }
    return this.#privateNames.get(table) ?? [];
  }

  /** Whether an expression may give a private value, whatever the columns in it hold. */
  #reveals(expression: unknown): boolean {
    // Out of its statement, there is no telling whether `alias.name` is called on a row.
    const called = callsIn(expression).flatMap((call) =>
      candidates({ ...call, form: "call" }, this.catalogue.functions),
    );
    return (
      jsonPathsIn(expression).some(this.secrets.isPrivateKey) ||
      this.#mayReveal([...called, ...this.#routines(operatorsIn(expression))])
    );
  }

  #hooksReveal(...kinds: string[]): boolean {
    const names = this.catalogue.hooks.flatMap(({ kind, calls }) => (kinds.includes(kind) ? calls : []));
    return this.#mayReveal(this.#routines(names));
  }

  #routines(names: string[]): FunctionEntry[] {
    const behind = this.catalogue.hooks.flatMap(({ name, calls }) => (names.includes(name) ? calls : []));
    return this.catalogue.functions.filter(({ name }) => names.includes(name) || behind.includes(name));
  }

  /** A function is clean only if all that it mentions is, and all that those mention. */
  #mayReveal(functions: FunctionEntry[]): boolean {
    const reached = new Set(functions);
    const casts = this.catalogue.hooks.flatMap(({ kind, calls }) => (kind === "cast" ? calls : []));
    for (const entry of reached) {
      if (READS_STATEMENTS.test(entry.name) || (this.secrets.exist && isOpaque(entry))) return true;
      if (this.#settingsHoldSecrets && READS_SETTINGS.test(entry.name)) return true;
      const names = entry.source ? [...namesIn(entry.source), ...casts] : [];
      if (this.catalogue.mentioned.some((table) => names.includes(table.name) && this.#privateIn(table).length > 0))
        return true;
      for (const next of this.#routines(names)) reached.add(next);
    }
    return false;
  }

  /** Through `*`, a whole row, a function of one, a NATURAL join or a list of new names. */
  #takesUnnamedColumns(tree: Node): boolean {
    const nodes = [...walk(tree)].map(([, node]) => node as Record<string, unknown>);
    const rows = new Set(nodes.flatMap(({ aliasname, relname }) => [aliasname, relname]));
    const ofRows = new Set(this.catalogue.functions.flatMap(({ name, takesRow }) => (takesRow ? name : [])));
    const isWhole = (parts: string[], last = parts.at(-1) ?? ""): boolean =>
      last === "*" || rows.has(last) || (parts.length > 1 && ofRows.has(last));
    return (
      nodes.some(({ isNatural, colnames }) => isNatural || colnames) ||
      nodesOf(tree, "ColumnRef").some(({ fields }) => isWhole(nameParts(fields)))
    );
  }
}

/** The columns of a table or a view, as `SELECT *` gives them. */
export function attributesOf({ schema, name }: Table, catalogue: LiveCatalogue): Attribute[] {
  const select = { fromClause: [{ RangeVar: { schemaname: schema || undefined, relname: name } }] };
  return bind({ SelectStmt: select }, catalogue).root?.star ?? [{ name: undefined, several: true, inputs: [] }];
}

/** Whether there is no telling what it reads, or where it puts that. `set_config` is such a function. */
function isOpaque(entry: FunctionEntry): boolean {
  const { name, shipped, source } = entry;
  return shipped ? mayDoHarm(entry) || READS_ANYTHING.test(name) : !source || UNREADABLE.test(source);
}

/** The keys and paths by which an expression reaches into JSON: `data ->> 'email'`, `data['email']`, `'$.email'`. */
function jsonPathsIn(expression: unknown): string[] {
  const paths = [
    ...nodesOf(expression, "A_Expr").flatMap(({ name, rexpr }) =>
      /^[-#]>>?$/.test(String(nameParts(name))) ? rexpr : [],
    ),
    ...nodesOf(expression, "FuncCall").flatMap(({ funcname, args }) =>
      /json.*_path/.test(String(nameParts(funcname))) ? args : [],
    ),
    ...nodesOf(expression, "A_Indices"),
  ];
  return nodesOf(paths, "A_Const").flatMap(({ sval }) => sval?.sval ?? []);
}
