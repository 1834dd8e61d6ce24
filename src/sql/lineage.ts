import type { Alias, CommonTableExpr, JoinExpr, Node, RangeVar, SelectStmt } from "libpg-query";
import { as, nameParts, nodesOf, walk } from "./tree.js";

/** A column of a relation or a result, and whether a marked value can reach it. */
export interface Traced {
  /** Undefined where only the server knows it. */
  name: string | undefined;
  marked: boolean;
  /** Stands for any number of columns. */
  several?: boolean;
}

interface Source {
  alias: string | undefined;
  columns: Traced[];
}

interface Scope {
  /** What a qualified name can reach. */
  sources: Source[];
  /** What `*` gives. */
  star: Traced[];
  ctes: Map<string, Traced[]>;
  outer: Scope | undefined;
}

/** Where marks come from. */
export interface Origins {
  relation(range: RangeVar): Traced[];
  /** Whether an expression calls something that may give a marked value, whatever its arguments are. */
  reveals(expression: unknown): boolean;
}

export function unknownColumns(marked: boolean): Traced[] {
  return [{ name: undefined, marked, several: true }];
}

export function anyMarked(columns: Traced[]): boolean {
  return columns.some((column) => column.marked);
}

/**
 * Follows marked columns to a query's output. It errs one way only: whatever it does not understand is marked.
 * Filters, joins and ordering decide which rows appear, and pass on no mark.
 */
export function trace(query: Node | undefined, origins: Origins): Traced[] {
  return new Tracer(origins).select(as(query, "SelectStmt"), undefined);
}

class Tracer {
  constructor(private readonly origins: Origins) {}

  select(select: SelectStmt | undefined, outer: Scope | undefined): Traced[] {
    if (!select) return unknownColumns(true);
    const scope: Scope = { sources: [], star: [], ctes: new Map(), outer };
    const ctes = (select.withClause?.ctes ?? []).flatMap((cte) => as(cte, "CommonTableExpr") ?? []);
    if (select.withClause?.recursive) this.#recursive(ctes, scope);
    else for (const cte of ctes) scope.ctes.set(cte.ctename ?? "", this.#cte(cte, scope));

    if (select.larg) return merged(this.select(select.larg, scope), this.select(select.rarg, scope));
    if (select.valuesLists) {
      const rows = select.valuesLists.map((row) =>
        (as(row, "List")?.items ?? []).flatMap((v) => this.#output(v, scope)),
      );
      return rows.reduce(merged).map((column) => ({ ...column, name: undefined }));
    }
    for (const item of select.fromClause ?? []) scope.star.push(...this.#from(item, scope));
    return (select.targetList ?? []).flatMap((node) => {
      const target = as(node, "ResTarget");
      return this.#output(target?.val, scope, target?.name);
    });
  }

  #cte(cte: CommonTableExpr, scope: Scope): Traced[] {
    const columns = renamed(this.select(as(cte.ctequery, "SelectStmt"), scope), cte.aliascolnames);
    // SEARCH and CYCLE add columns that hold the values of others.
    return cte.search_clause || cte.cycle_clause ? [...columns, ...unknownColumns(anyMarked(columns))] : columns;
  }

  /** A mark can move one column further with each round of recursion, so trace until nothing changes. */
  #recursive(ctes: CommonTableExpr[], scope: Scope): void {
    for (const cte of ctes) scope.ctes.set(cte.ctename ?? "", []);
    for (let round = 0; round < 20; round++) {
      const before = JSON.stringify([...scope.ctes]);
      for (const cte of ctes) {
        const name = cte.ctename ?? "";
        // Its shape is that of the part before the UNION, which cannot refer to it.
        const first = as(cte.ctequery, "SelectStmt")?.larg;
        const seed = round === 0 && first ? { ...cte, ctequery: { SelectStmt: first } } : cte;
        scope.ctes.set(name, this.#cte(seed, scope));
      }
      if (round > 0 && JSON.stringify([...scope.ctes]) === before) return;
    }
    for (const cte of ctes) scope.ctes.set(cte.ctename ?? "", unknownColumns(true));
  }

  /** Adds a FROM item to the scope, where later LATERAL items see it, and gives its columns. */
  #from(item: Node | undefined, scope: Scope): Traced[] {
    const add = (columns: Traced[], alias: Alias | undefined, name?: string): Traced[] => {
      const source = { alias: alias?.aliasname ?? name, columns: renamed(columns, alias?.colnames) };
      scope.sources.push(source);
      return source.columns;
    };
    const range = as(item, "RangeVar");
    if (range) return add(cteNamed(range, scope) ?? this.origins.relation(range), range.alias, range.relname);
    const sample = as(item, "RangeTableSample");
    if (sample) return this.#from(sample.relation, scope);
    const subquery = as(item, "RangeSubselect");
    if (subquery) return add(this.select(as(subquery.subquery, "SelectStmt"), scope), subquery.alias);
    const join = as(item, "JoinExpr");
    if (join) {
      const columns = joined(join, this.#from(join.larg, scope), this.#from(join.rarg, scope));
      if (join.join_using_alias) add(columns, join.join_using_alias);
      return join.alias ? add(columns, join.alias) : columns;
    }
    // A function, XMLTABLE or JSON_TABLE: any of its arguments may reach any of its columns.
    const { alias } = Object.values(item ?? {})[0] as { alias?: Alias };
    return add(unknownColumns(this.#marked(item, scope)), alias);
  }

  #output(value: Node | undefined, scope: Scope, name?: string): Traced[] {
    const fields = as(value, "ColumnRef")?.fields;
    const parts = nameParts(fields);
    if (as(fields?.at(-1), "A_Star")) {
      if (parts.length === 1) return scope.star;
      const [source, ...others] = sourcesNamed(parts.at(-2), scope);
      return source && others.length === 0 ? source.columns : unknownColumns(this.#marked(value, scope));
    }
    const marked = this.#marked(value, scope);
    if (as(as(value, "A_Indirection")?.indirection?.at(-1), "A_Star")) return unknownColumns(marked);
    return [{ name: name ?? parts.at(-1), marked }];
  }

  #marked(expression: unknown, scope: Scope): boolean {
    if (this.origins.reveals(expression)) return true;
    const tests = [
      ...nodesOf(expression, "FuncCall").filter(isCount),
      ...nodesOf(expression, "SubLink").filter((link) => link.subLinkType === "EXISTS_SUBLINK"),
    ];
    const tested = new Set([...walk(tests)].map(([, node]) => node));
    // Not every subquery is a SubLink: JSON_ARRAY(SELECT …) is not.
    for (const [field, node] of walk(expression, (field) => field === "SelectStmt")) {
      if (tested.has(node)) continue;
      if (field === "ColumnRef" && referenceMarked((node as { fields: Node[] }).fields, scope)) return true;
      if (field === "SelectStmt" && anyMarked(this.select(node, scope))) return true;
    }
    return false;
  }
}

/** A count tells no more than a filter does. */
function isCount(call: { funcname?: Node[] }): boolean {
  return String(nameParts(call.funcname)) === "count";
}

function* outwards(scope: Scope | undefined): Generator<Scope> {
  for (let level = scope; level; level = level.outer) yield level;
}

function cteNamed({ schemaname, relname = "" }: RangeVar, scope: Scope): Traced[] | undefined {
  return schemaname ? undefined : [...outwards(scope)].find((level) => level.ctes.has(relname))?.ctes.get(relname);
}

/** At every level, since which of them the server picks depends on rules of visibility that are not modelled here. */
function sourcesNamed(alias: string | undefined, scope: Scope): Source[] {
  return [...outwards(scope)].flatMap((level) => level.sources.filter(({ alias: own }) => (own ?? alias) === alias));
}

function referenceMarked(fields: Node[], scope: Scope): boolean {
  const parts = nameParts(fields);
  const name = parts.at(-1);
  const matching = (source: Source): Traced[] => source.columns.filter((column) => (column.name ?? name) === name);
  const has = (source: Source): boolean => source.columns.some((column) => column.name === name);
  if (parts.length > 1) {
    const sources = sourcesNamed(parts.at(-2), scope);
    const isColumn = (source: Source): boolean => !as(fields.at(-1), "A_Star") && has(source);
    // What is no column is `alias.*`, or a function of the whole row.
    return (
      sources.length === 0 || sources.some((source) => anyMarked(isColumn(source) ? matching(source) : source.columns))
    );
  }
  const sources = [...outwards(scope)].flatMap((level) => level.sources);
  // A bare name is a column or a whole row.
  const readings = [...sources.flatMap(matching), ...sourcesNamed(name, scope).flatMap((source) => source.columns)];
  return readings.length === 0 ? sources.some((source) => anyMarked(source.columns)) : anyMarked(readings);
}

function renamed(columns: Traced[], names: Node[] | undefined): Traced[] {
  if (!names) return columns;
  if (columns.some((column) => column.several)) return unknownColumns(anyMarked(columns));
  const given = nameParts(names);
  return columns.map((column, index) => ({ ...column, name: given[index] ?? column.name }));
}

function merged(left: Traced[], right: Traced[]): Traced[] {
  const all = [...left, ...right];
  if (left.length !== right.length || all.some((column) => column.several)) return unknownColumns(anyMarked(all));
  return left.map((column, index) => ({ ...column, marked: column.marked || right[index]?.marked !== false }));
}

/** USING and NATURAL move the shared columns to the front, as one. */
function joined(join: JoinExpr, left: Traced[], right: Traced[]): Traced[] {
  const all = [...left, ...right];
  if (!join.isNatural && !join.usingClause) return all;
  if (all.some((column) => column.name === undefined)) return unknownColumns(anyMarked(all));
  const shared: (string | undefined)[] = join.isNatural
    ? left.map((column) => column.name).filter((name) => right.some((column) => column.name === name))
    : nameParts(join.usingClause);
  return [
    ...shared.map((name) => ({ name, marked: anyMarked(all.filter((column) => column.name === name)) })),
    ...all.filter((column) => !shared.includes(column.name)),
  ];
}
