import { type Alias, type CommonTableExpr, type JoinExpr, type Node, parseSync, type SelectStmt } from "libpg-query";
import type { Snapshot, Table } from "../schema/snapshot.js";
import { as, nameParts, nodesOf } from "../sql/tree.js";
import { type Attribute, Block, type FromItem } from "./block.js";

/** Where the binder looks up the names of tables. */
export type Catalogue = Pick<Snapshot, "find">;

/** The CTEs that a name can reach, each with what its own query can reach. */
type Ctes = ReadonlyMap<string, { cte: CommonTableExpr; outer: Block; ctes: Ctes }>;

/**
 * Resolves each name of a statement, through aliases, CTEs, subqueries and views. `root` is the statement itself, if it
 * is a query. `blocks` is every SELECT that is written in it, the outermost first, without the UNIONs that join them.
 */
export function bind(tree: Node, catalogue: Catalogue): { root: Block | undefined; blocks: Block[] } {
  const binder = new Binder(catalogue, new Map());
  try {
    const [first] = selectsIn(tree).map((select) => binder.select(select, undefined, new Map()));
    return { root: as(tree, "SelectStmt") && first, blocks: binder.blocks };
  } catch (error) {
    // It is nested too deeply to follow.
    if (error instanceof RangeError) return { root: undefined, blocks: [] };
    throw error;
  }
}

class Binder {
  readonly blocks: Block[] = [];
  readonly #bound = new Map<SelectStmt, Block>();

  constructor(
    private readonly catalogue: Catalogue,
    private readonly views: Map<Table, Block | undefined>,
  ) {}

  select(select: SelectStmt, outer: Block | undefined, inherited: Ctes): Block {
    const known = this.#bound.get(select);
    if (known) return known;
    const block = new Block(select, outer);
    this.#bound.set(select, block);
    const ctes = withCtes(block, inherited);

    if (select.larg && select.rarg) this.#setOperation(block, select.larg, select.rarg, ctes);
    else {
      this.blocks.push(block);
      for (const item of select.fromClause ?? []) block.star.push(...this.#from(item, block, ctes, undefined));
      block.outputs = outputsOf(block);
    }
    const { withClause, larg, rarg, ...clauses } = select;
    for (const inner of selectsIn(clauses)) block.subqueries.set(inner, this.select(inner, block, ctes));
    for (const node of withClause?.ctes ?? []) this.#cte(ctes.get(as(node, "CommonTableExpr")?.ctename ?? ""));
    return block;
  }

  /** Its shape is that of the left side, which is known before a recursive right side refers to it. */
  #setOperation(block: Block, left: SelectStmt, right: SelectStmt, ctes: Ctes): void {
    const first = this.select(left, block, ctes).outputs;
    block.outputs = first.map((each) => ({ name: each.name, several: each.several, inputs: [each] }));
    const second = this.select(right, block, ctes).outputs;
    const aligned = first.length === second.length && ![...first, ...second].some((each) => each.several);
    for (const [at, { inputs }] of block.outputs.entries())
      inputs.push(...(aligned ? second.slice(at, at + 1) : second));
  }

  /** Adds a FROM item to the block, and gives its columns. */
  #from(node: Node | undefined, block: Block, ctes: Ctes, join: JoinExpr | undefined): Attribute[] {
    const sample = as(node, "RangeTableSample");
    if (sample) return this.#from(sample.relation, block, ctes, join);
    const nested = as(node, "JoinExpr");
    if (nested) return this.#join(nested, block, ctes, join);

    const range = as(node, "RangeVar");
    const { alias } = Object.values(node ?? {})[0] as { alias?: Alias };
    const cte = range && !range.schemaname ? ctes.get(range.relname ?? "") : undefined;
    const table = range && !cte ? this.catalogue.find(range.schemaname, range.relname ?? "") : undefined;
    const subquery = as(as(node, "RangeSubselect")?.subquery, "SelectStmt");
    const query = subquery ? this.select(subquery, block, ctes) : table ? this.#view(table) : this.#cte(cte);

    let columns: Attribute[];
    if (table) columns = table.columns.map((column) => ({ name: column.name, column, inputs: behind(query, column) }));
    else if (query) columns = query.outputs.map((each) => ({ name: each.name, several: each.several, inputs: [each] }));
    else columns = [{ ...unknown([]), computed: node && !range ? { block, expression: node } : undefined }];
    columns = renamed(renamed(columns, cte?.cte.aliascolnames), alias?.colnames);
    // SEARCH and CYCLE add columns that hold the values of others.
    if (cte?.cte.search_clause || cte?.cte.cycle_clause) columns.push(unknown([...columns]));

    const name = alias?.aliasname ?? range?.relname ?? "";
    const source: FromItem = { alias: name, table, range, query, attributes: columns, join };
    for (const column of columns) column.source = source;
    block.sources.push(source);
    return columns;
  }

  #join(join: JoinExpr, block: Block, ctes: Ctes, outerJoin: JoinExpr | undefined): Attribute[] {
    const side = (node: Node | undefined, by: JoinExpr | undefined, nullable: RegExp): Attribute[] => {
      const first = block.sources.length;
      const columns = this.#from(node, block, ctes, by);
      if (nullable.test(join.jointype ?? "")) for (const item of block.sources.slice(first)) item.outerJoin ??= join;
      return columns;
    };
    const all = joined(join, side(join.larg, outerJoin, /RIGHT|FULL/), side(join.rarg, join, /LEFT|FULL/));
    const columns = renamed(all, join.alias?.colnames);
    for (const { aliasname = "" } of [join.join_using_alias, join.alias].flatMap((alias) => alias ?? [])) {
      block.namedJoins.push({ alias: aliasname, attributes: columns });
    }
    return columns;
  }

  #cte(entry: ReturnType<Ctes["get"]>): Block | undefined {
    const select = as(entry?.cte.ctequery, "SelectStmt");
    return entry && select && this.select(select, entry.outer, entry.ctes);
  }

  #view(view: Table): Block | undefined {
    if (!view.definition || this.views.has(view)) return this.views.get(view);
    this.views.set(view, undefined);
    const select = as(definitionOf(view), "SelectStmt");
    this.views.set(view, select && new Binder(this.catalogue, this.views).select(select, undefined, new Map()));
    return this.views.get(view);
  }
}

const definitions = new WeakMap<Table, Node | undefined>();

function definitionOf(view: Table): Node | undefined {
  try {
    if (!definitions.has(view)) definitions.set(view, parseSync(view.definition ?? "").stmts?.[0]?.stmt);
  } catch {
    // The server is newer than the parser.
  }
  return definitions.get(view);
}

function behind(view: Block | undefined, { name }: { name: string }): Attribute[] {
  const output = view?.outputs.find((each) => each.name === name);
  return output ? [output] : (view?.outputs ?? []);
}

function selectsIn(part: unknown): SelectStmt[] {
  return nodesOf(part, "SelectStmt", (field) => field === "SelectStmt");
}

function withCtes(outer: Block, inherited: Ctes): Ctes {
  const { ctes: nodes = [], recursive } = outer.select.withClause ?? {};
  const all = new Map(inherited);
  for (const cte of nodes.flatMap((node) => as(node, "CommonTableExpr") ?? [])) {
    all.set(cte.ctename ?? "", { cte, outer, ctes: recursive ? all : new Map(all) });
  }
  return all;
}

function outputsOf(block: Block): Attribute[] {
  const { targetList = [], valuesLists } = block.select;
  const output = (expression: Node | undefined, name?: string): Attribute[] => {
    if (!expression) return [];
    const [fields, computed] = [as(expression, "ColumnRef")?.fields, { block, expression }];
    const parts = nameParts(fields ?? as(expression, "FuncCall")?.funcname);
    if (!as((fields ?? as(expression, "A_Indirection")?.indirection)?.at(-1), "A_Star")) {
      return [{ name: name ?? parts.at(-1), inputs: [], computed }];
    }
    const [first, other] = [...block.sources, ...block.namedJoins].filter(({ alias }) => alias === parts.at(-2));
    // Tables of two schemas may share a name, and a join's alias hides those inside it.
    const item = other || (block.outer && block.namedJoins.length > 0) ? undefined : first;
    return parts.length === 1 ? block.star : (item?.attributes ?? [{ ...unknown([]), computed }]);
  };
  if (!valuesLists)
    return targetList.flatMap((node) => output(as(node, "ResTarget")?.val, as(node, "ResTarget")?.name));
  const rows = valuesLists.map((row) => (as(row, "List")?.items ?? []).flatMap((value) => output(value)));
  if (rows.some((row) => row.some((each) => each.several))) return [unknown(rows.flat())];
  return (rows[0] ?? []).map((_, at) => ({ name: `column${at + 1}`, inputs: rows.flatMap((row) => row[at] ?? []) }));
}

function unknown(inputs: Attribute[]): Attribute {
  return { name: undefined, several: true, inputs };
}

function renamed(columns: Attribute[], names: Node[] | undefined): Attribute[] {
  if (!names) return columns;
  if (columns.some((column) => column.several)) return [unknown(columns)];
  const given = nameParts(names);
  return columns.map((column, at) => ({ ...column, name: given[at] ?? column.name }));
}

/** USING and NATURAL move the shared columns to the front, as one. */
function joined(join: JoinExpr, left: Attribute[], right: Attribute[]): Attribute[] {
  const all = [...left, ...right];
  if (!join.isNatural && !join.usingClause) return all;
  if (all.some((column) => column.name === undefined)) return [unknown(all)];
  const shared: (string | undefined)[] = join.isNatural
    ? left.map((column) => column.name).filter((name) => right.some((column) => column.name === name))
    : nameParts(join.usingClause);
  return [
    ...shared.map((name) => ({ name, inputs: all.filter((column) => column.name === name) })),
    ...all.filter((column) => !shared.includes(column.name)),
  ];
}
