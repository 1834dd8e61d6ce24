import { type Node, parseSync } from "libpg-query";
import { labelOf } from "../schema/naming.js";
import type { Table } from "../schema/snapshot.js";
import { castType, conjuncts, equality, isAggregate, withoutCasts } from "../sql/expressions.js";
import { quoteName, quoteText } from "../sql/quote.js";
import { as, nameParts } from "../sql/tree.js";
import { shapeOf } from "../sql/writes.js";
import { type Attribute, type Block, type FromItem, sidesOf } from "./block.js";

/** A table, or a subquery that has rows of its own, at one place in the joins. */
export interface Relation {
  source: FromItem;
  /** The CTE, subquery or view that it lies inside, if any. */
  inside: FromItem | undefined;
  fields: Map<Attribute, Field>;
  /** Simple conditions on it alone, as SQL. */
  filters: string[];
}

export interface Field {
  relation: Relation;
  attribute: Attribute;
}

/** A block at one place: a CTE that is named twice is joined twice. */
interface Scope {
  block: Block;
  parent: Scope | undefined;
  items: Map<FromItem, Relation | Scope>;
}

const DEEPEST = 6;

/** The tables that a SELECT joins, with those inside its plain subqueries, CTEs and views, and what ties them. */
export class JoinGraph {
  readonly relations: Relation[] = [];
  /** Each field that a condition fixes, once the fields beside it are. */
  readonly #equal: [Field, Field[]][] = [];
  /** Those that are joined in a way that is not understood. They get the benefit of the doubt. */
  readonly #opaque = new Set<Relation>();
  readonly #top: Scope;

  /** `conditions` hold beside the block's own, and `groups` are the keys within which rows are taken together. */
  constructor(
    block: Block,
    conditions: (Node | undefined)[],
    private readonly groups: Node[],
  ) {
    this.#top = this.#enter(block, undefined, undefined, 0);
    for (const condition of conditions.flatMap(conjuncts)) this.#note(condition, this.#top);
  }

  /** The fields that an expression of the SELECT reads. */
  reads(expression: unknown, scope = this.#top): Field[] {
    return scope.block
      .own("ColumnRef", expression ?? [])
      .flatMap((name) => this.#fields(scope.block.lookUp(name), scope));
  }

  /** The field that an expression is, if it is nothing more. */
  field(expression: Node | undefined, scope = this.#top): Field | undefined {
    const bare = castType(expression) === "date" ? expression : withoutCasts(expression);
    const reference = as(bare, "ColumnRef");
    const [only, other] = reference ? this.reads(bare, scope) : [];
    const origin = reference && scope.block.origin(bare);
    const isComputed = origin?.computed && only?.attribute.column;
    return other || isComputed ? undefined : only;
  }

  /**
   * Given one row of each of these relations, in one group of the result: the relations that may still give several rows,
   * each with those of its columns that are fixed.
   */
  unfixed(given: Relation[]): { relation: Relation; table: Table; columns: string[] }[] {
    return this.#loose([...given, ...this.#opaque]).flatMap(({ relation, columns }) =>
      relation.source.table ? { relation, table: relation.source.table, columns } : [],
    );
  }

  /** The relations whose joins are not understood, and which no key shows to give one row. */
  unproven(given: Relation[]): Relation[] {
    return this.#loose(given).flatMap(({ relation }) => (this.#opaque.has(relation) ? relation : []));
  }

  #loose(given: Relation[]): { relation: Relation; columns: string[] }[] {
    const grouped = this.groups.flatMap((key) => this.field(key) ?? []);
    const known = new Set(grouped);
    // To group by a name is to take it for a key.
    const named = grouped.filter(
      ({ attribute: { source, column } }) => source?.table && column === labelOf(source.table),
    );
    const fixed = new Set([...given, ...named.map(({ relation }) => relation)]);
    const columnsOf = ({ fields }: Relation): string[] =>
      [...fields.values()].flatMap(
        (field) => (known.has(field) && (field.attribute.column ?? field.attribute).name) || [],
      );
    const isKnown = (field: Field): boolean => known.has(field) || fixed.has(field.relation);

    for (let size = -1; size < known.size + fixed.size; ) {
      size = known.size + fixed.size;
      for (const [field, from] of this.#equal) if (from.every(isKnown)) known.add(field);
      for (const relation of this.relations) {
        const columns = columnsOf(relation);
        if (keysOf(relation).some((key) => key.every((name) => columns.includes(name)))) fixed.add(relation);
      }
    }
    return this.relations.flatMap((relation) =>
      fixed.has(relation) ? [] : { relation, columns: columnsOf(relation) },
    );
  }

  #enter(block: Block, parent: Scope | undefined, inside: FromItem | undefined, depth: number): Scope {
    const scope: Scope = { block, parent, items: new Map() };
    for (const source of block.sources) {
      if (source.query && isPlain(source.query) && depth < DEEPEST) {
        scope.items.set(source, this.#enter(source.query, scope, inside ?? source, depth + 1));
        continue;
      }
      const relation: Relation = { source, inside, fields: new Map(), filters: [] };
      for (const attribute of source.attributes) relation.fields.set(attribute, { relation, attribute });
      scope.items.set(source, relation);
      this.relations.push(relation);
      if (source.table?.kind !== "table") this.#opaque.add(relation);
    }
    for (const condition of block.conditions) this.#note(condition, scope);
    for (const shared of block.star.filter(({ source }) => !source)) {
      const sides = sidesOf(shared).flatMap((side) => this.#fields(side, scope));
      for (const side of sides) for (const other of sides) this.#equal.push([side, [other]]);
    }
    return scope;
  }

  #note(condition: Node, scope: Scope): void {
    const sides = equality(condition);
    const relations = new Set(this.reads(condition, scope).map(({ relation }) => relation));
    for (const [own, other] of sides ? [sides, sides.toReversed()] : []) {
      const field = this.field(own, scope);
      if (field) this.#equal.push([field, this.reads(other, scope)]);
      else if (relations.size > 1) for (const { relation } of this.reads(own, scope)) this.#opaque.add(relation);
    }
    if (!sides && relations.size > 1) for (const relation of relations) this.#opaque.add(relation);
    const filter = simpleFilter(condition, (node) => this.field(node, scope)?.attribute.column?.name);
    if (filter && relations.size === 1) [...relations][0]?.filters.push(filter);
  }

  #fields(attribute: Attribute | undefined, scope: Scope | undefined): Field[] {
    // A name of an outer query is a constant here.
    if (!attribute || !scope) return [];
    if (!attribute.source) {
      return attribute.computed
        ? this.reads(attribute.computed.expression, scope)
        : this.#fields(attribute.inputs[0], scope);
    }
    const item = scope.items.get(attribute.source);
    if (!item) return this.#fields(attribute, scope.parent);
    if ("fields" in item) return [item.fields.get(attribute) ?? []].flat();
    return attribute.inputs.flatMap((input) => this.#fields(input, item));
  }
}

/** Whether each of its rows is one row of its joins. */
export function isPlain(block: Block): boolean {
  const { larg, groupClause, distinctClause, limitCount, havingClause } = block.select;
  // A window's rank is mostly there to keep one row of several.
  const condenses = block.own("FuncCall", block.select.targetList ?? []).some((call) => call.over || isAggregate(call));
  return (
    block.sources.length > 0 && !(larg || groupClause || distinctClause || limitCount || havingClause || condenses)
  );
}

/** The columns that pick one row of a subquery that is grouped, or none if it has but one. */
function groupKeysOf({ query, attributes }: FromItem): string[][] {
  if (!query || query.select.larg) return [];
  const { groupClause, limitCount, targetList = [] } = query.select;
  if (as(limitCount, "A_Const")?.ival?.ival === 1) return [[]];
  if (!groupClause) return query.own("FuncCall", targetList).some(isAggregate) ? [[]] : [];
  const shapes = query.outputs.map(({ computed }) => shapeOf(computed?.expression));
  return [query.groupKeys.map((key) => attributes[shapes.indexOf(shapeOf(key))]?.name ?? "")];
}

/** The sets of columns that pick one row, among those that pass the relation's filters. */
function keysOf({ source, filters }: Relation): string[][] {
  const { table } = source;
  if (!table || source.query) return groupKeysOf(source);
  const partial = table.partialUniques.filter(({ predicate }) => {
    const where = as(parseSync(`SELECT WHERE ${predicate}`).stmts?.[0]?.stmt, "SelectStmt")?.whereClause;
    const nameOf = (node: Node | undefined) => nameParts(as(withoutCasts(node), "ColumnRef")?.fields)[0];
    return conjuncts(where).every((part) => filters.includes(simpleFilter(part, nameOf) ?? ""));
  });
  const referred = table.links.filter((link) => link.to === table && link.unique).map((link) => link.targets);
  return [...table.uniques, ...partial.map(({ columns }) => columns), ...referred];
}

/** A test of one column against a constant, always spelt the same way: `a.is_default IS TRUE` gives `is_default`. */
function simpleFilter(condition: Node, columnOf: (node: Node | undefined) => string | undefined): string | undefined {
  const filter = (node: Node | undefined, before: string, after = ""): string | undefined => {
    const name = columnOf(node);
    return name === undefined ? undefined : before + quoteName(name) + after;
  };
  const [not, nullTest, test] = [as(condition, "BoolExpr"), as(condition, "NullTest"), as(condition, "BooleanTest")];
  if (not) return not.boolop === "NOT_EXPR" ? filter(not.args?.[0], "NOT ") : undefined;
  if (nullTest) return filter(nullTest.arg, "", nullTest.nulltesttype === "IS_NULL" ? " IS NULL" : " IS NOT NULL");
  if (test)
    return /^IS_(TRUE|FALSE)$/.test(`${test.booltesttype}`)
      ? filter(test.arg, test.booltesttype === "IS_TRUE" ? "" : "NOT ")
      : undefined;
  const sides = equality(condition);
  if (!sides) return filter(condition, "");
  const [subject, other] = as(withoutCasts(sides[0]), "A_Const") ? sides.toReversed() : sides;
  const { boolval, ival, sval } = as(withoutCasts(other), "A_Const") ?? {};
  if (boolval) return filter(subject, boolval.boolval ? "" : "NOT ");
  return ival || sval ? filter(subject, "", ` = ${quoteText(sval?.sval ?? String(ival?.ival ?? 0))}`) : undefined;
}
