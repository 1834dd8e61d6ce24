import type { ColumnRef, JoinExpr, Node, RangeVar, SelectStmt } from "libpg-query";
import type { Column, Table } from "../schema/snapshot.js";
import { conjuncts } from "../sql/expressions.js";
import { as, type NodeOf, type NodeType, nameParts, nodesOf } from "../sql/tree.js";

/** An item of a FROM clause. */
export interface FromItem {
  alias: string;
  /** The table or view that it names. */
  table: Table | undefined;
  range: RangeVar | undefined;
  /** The query of a subquery, a CTE or a view. */
  query: Block | undefined;
  attributes: Attribute[];
  /** The join that brings it in. */
  join: JoinExpr | undefined;
  /** The outer join that fills it with NULLs where nothing matches. */
  outerJoin?: JoinExpr;
}

/** A column of a FROM item or of a query's result, and where its values come from. */
export interface Attribute {
  /** Undefined where only the server knows it. */
  name: string | undefined;
  /** It stands for any number of columns, as those of a function or of an unknown table do. */
  several?: boolean;
  /** The FROM item that it is a column of. */
  source?: FromItem;
  /** The column of that item's table or view. */
  column?: Column;
  /** Those whose values it passes on: an output of its item's query, the sides of a UNION or of a USING. */
  inputs: Attribute[];
  /** What computes it: an item of a select list, or a function in FROM. */
  computed?: { block: Block; expression: Node };
}

/** A column of a table or a view, as one FROM item offers it. */
export interface BoundColumn {
  source: FromItem;
  table: Table;
  column: Column;
}

/** One SELECT of a statement, with its names bound. */
export class Block {
  readonly sources: FromItem[] = [];
  /** Joins that have an alias of their own. */
  readonly namedJoins: Pick<FromItem, "alias" | "attributes">[] = [];
  /** What `*` gives. */
  readonly star: Attribute[] = [];
  outputs: Attribute[] = [];
  /** Those in its expressions. */
  readonly subqueries = new Map<SelectStmt, Block>();

  constructor(
    readonly select: SelectStmt,
    readonly outer: Block | undefined,
  ) {}

  /** The nodes of a type in this block, or in a part of it, without those of its subqueries. */
  own<Type extends NodeType>(type: Type, part: unknown = this.select): NodeOf<Type>[] {
    return nodesOf(part, type, (field) => field === "SelectStmt" || field === "withClause");
  }

  /** What a name means here. Undefined for a whole row, a star, and a name that is not there. */
  lookUp(reference: ColumnRef): Attribute | undefined {
    const [name = "", alias] = nameParts(reference.fields).reverse();
    const named = [...this.sources, ...this.namedJoins].filter((item) => item.alias === alias);
    const offered = alias === undefined ? this.star : named.flatMap((item) => item.attributes);
    const found = offered.find((each) => each.name === name) ?? offered.find((each) => each.several);
    return found ?? (named.length > 0 ? undefined : this.outer?.lookUp(reference));
  }

  /**
   * All that a name could mean, at any level, a whole row included. Unlike `lookUp` it leaves out nothing that the server
   * might choose. Undefined for an alias that is not there.
   */
  readings({ fields }: ColumnRef): Attribute[] | undefined {
    const items = [...this.sources, ...this.namedJoins];
    for (let inner: Block = this; inner.outer; inner = inner.outer) {
      const { sources, namedJoins, subqueries } = inner.outer;
      // A CTE sees none of the FROM items beside it, and a subquery in FROM at most those before it.
      const own = sources.findIndex(({ query }) => query === inner);
      if (subqueries.has(inner.select)) items.push(...sources.slice(0, own < 0 ? undefined : own), ...namedJoins);
    }
    const [name, alias] = nameParts(fields).reverse();
    // An item or a column whose name only the server knows may have any.
    const itemsCalled = (wanted?: string): typeof items => items.filter((item) => (item.alias || wanted) === wanted);
    const columnsIn = ({ attributes }: (typeof items)[number]): Attribute[] =>
      attributes.filter((each) => (each.name ?? name) === name);
    if (alias === undefined) {
      const found = [...items.flatMap(columnsIn), ...itemsCalled(name).flatMap((item) => item.attributes)];
      return found.length > 0 ? found : items.flatMap((item) => item.attributes);
    }
    // What is no column is `alias.*`, or a function of the whole row.
    const isColumnOf = ({ attributes }: (typeof items)[number]): boolean =>
      !as(fields?.at(-1), "A_Star") && attributes.some((each) => each.name === name);
    const named = itemsCalled(alias);
    return named.length > 0
      ? named.flatMap((item) => (isColumnOf(item) ? columnsIn(item) : item.attributes))
      : undefined;
  }

  /** The column of a table or a view that a name means. */
  resolve(reference: ColumnRef | undefined): BoundColumn | undefined {
    let attribute = reference && this.lookUp(reference);
    while (attribute && !attribute.source) attribute = attribute.inputs[0];
    return attribute && boundColumn(attribute);
  }

  /** The column that an expression is, if it is nothing more. */
  column(expression: Node | undefined): BoundColumn | undefined {
    return this.resolve(as(expression, "ColumnRef"));
  }

  /** The same, followed through subqueries, CTEs and views to the table that stores it. */
  storedColumn(expression: Node | undefined): BoundColumn | undefined {
    const origin = this.origin(expression);
    return (origin && boundColumn(origin)) ?? this.column(expression);
  }

  /** Follows a name for as long as its value is only passed on: to a stored column, or to what computes it. */
  origin(expression: Node | undefined): Attribute | undefined {
    const reference = as(expression, "ColumnRef");
    return originOf(reference && this.lookUp(reference));
  }

  /** The FROM items that have a stored column of this name. */
  holders(name: string): BoundColumn[] {
    return this.sources
      .flatMap(({ attributes }) => attributes.filter((each) => each.name === name))
      .flatMap((attribute) => boundColumn(attribute) ?? []);
  }

  /** The expression that a key of GROUP BY or ORDER BY stands for, which may be an output's name or position. */
  keyExpression(key: Node, clause: "group" | "order"): Node {
    const position = as(key, "A_Const")?.ival?.ival;
    const reference = as(key, "ColumnRef");
    // In GROUP BY a column of the input goes before an output of the same name.
    const isInput = !reference || (clause === "group" && this.lookUp(reference)?.name !== undefined);
    const name = isInput ? undefined : String(nameParts(reference.fields));
    const output = position ? this.outputs[position - 1] : this.outputs.find((each) => name && each.name === name);
    return output?.computed?.block === this ? output.computed.expression : key;
  }

  subquery(node: Node | undefined): Block | undefined {
    const select = as(node, "SelectStmt");
    return select && this.subqueries.get(select);
  }

  get groupKeys(): Node[] {
    return (this.select.groupClause ?? []).map((key) => this.keyExpression(key, "group"));
  }

  /** All that AND joins in its WHERE and its ONs. */
  get conditions(): Node[] {
    const joins = this.own("JoinExpr", this.select.fromClause ?? []);
    return [this.select.whereClause, ...joins.map(({ quals }) => quals)].flatMap(conjuncts);
  }

  /** Where its first output starts, which is how `SqlText.clauses` finds it. */
  get start(): number {
    return as(this.select.targetList?.[0], "ResTarget")?.location ?? 0;
  }
}

export function originOf(start: Attribute | undefined): Attribute | undefined {
  return trailOf(start).at(-1);
}

/** An attribute, and each one whose value it only passes on. */
export function trailOf(start: Attribute | undefined): Attribute[] {
  const trail = new Set<Attribute>();
  for (let attribute = start; attribute && !trail.has(attribute); ) {
    trail.add(attribute);
    const reference = as(attribute.computed?.expression, "ColumnRef");
    const [only, other]: (Attribute | undefined)[] = reference
      ? [attribute.computed?.block.lookUp(reference)]
      : attribute.inputs;
    attribute = other ? undefined : only;
  }
  return [...trail];
}

/** The columns that USING or NATURAL makes one. */
export function sidesOf(shared: Attribute): Attribute[] {
  return shared.source ? [shared] : shared.inputs.flatMap(sidesOf);
}

export function boundColumn({ source, column }: Attribute): BoundColumn | undefined {
  return source?.table && column && { source, table: source.table, column };
}
