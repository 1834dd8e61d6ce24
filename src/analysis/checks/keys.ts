import type { Node } from "libpg-query";
import { joinCondition } from "../../schema/describe.js";
import { isKey, referredBy } from "../../schema/naming.js";
import { type Column, columnOf, type Link, otherEnd } from "../../schema/snapshot.js";
import { equality, withoutCasts } from "../../sql/expressions.js";
import { quoteName } from "../../sql/quote.js";
import { as } from "../../sql/tree.js";
import { type Block, type BoundColumn, boundColumn, type FromItem, sidesOf } from "../block.js";
import { type Doubt, GRAVE, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";
import { rejoin, unjoin } from "../repair/joins.js";
import { spanOf } from "../repair/site.js";

export type Pair = [BoundColumn, BoundColumn];

/** Columns that no key connects may still be meant, as when two tables are matched by city. */
const UNCONNECTED = (GRAVE + LIKELY) / 2;

/** A join on columns that no key connects. It is grave if the keys say that they mean different things. */
export function offKeyJoins(query: Query): Doubt[] {
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((source, at): Doubt[] => {
      const { join, table } = source;
      const condition = join ? join.quals : at > 0 ? block.select.whereClause : undefined;
      const pairs = condition ? joinedColumns(block, source, condition) : keyedOtherwise(block, source);
      const tied = new Set(block.own("ColumnRef", condition ?? []).map((each) => block.lookUp(each)?.source));
      const isTied = tied.size === 0 || (tied.has(source) && tied.size > 1);
      if (!pairs || pairs.some(belongTogether) || (pairs.length === 0 && (isTied || !join || !table))) return [];
      const link = pairs[0] && linkBetween(pairs[0]);
      const right = link ? ` The keys join on ${joinCondition(link)}.` : " Join along the keys.";
      const suggestions = [
        join && rejoin(query.text, block, join),
        ...block.sources.map((each) => unjoin(query, block, each)),
      ];
      const text = `${table?.ref ?? source.alias} is joined on columns that no key connects.${right}`;
      return [{ weight: pairs.some(conflict) ? GRAVE : UNCONNECTED, text, suggestions }];
    }),
  );
}

/** For an item with no join condition: what USING equates, or keys of different things that tie it to an outer query. */
function keyedOtherwise(block: Block, source: FromItem): Pair[] | undefined {
  const { whereClause } = block.select;
  const tied = (!source.join && whereClause && joinedColumns(block, source, whereClause)) || [];
  const outer = tied.filter((pair) => pair.some((side) => !block.sources.includes(side.source)));
  return block.sources.length === 1 && outer.some(conflict) ? outer : sharedColumns(block, source);
}

/** The columns that USING or NATURAL equates between this item and those before it. */
export function sharedColumns(block: Block, source: FromItem): Pair[] {
  return block.star.flatMap((shared): Pair[] => {
    const [first, ...others] = shared.several ? [] : sidesOf(shared).map(boundColumn);
    const own = others.find((side) => side?.source === source);
    return first && own ? [[first, own]] : [];
  });
}

/** The columns that a condition equates between this item and another. Undefined if one of them is computed. */
function joinedColumns(block: Block, source: FromItem, condition: Node): Pair[] | undefined {
  const pairs = block.own("A_Expr", condition).flatMap((test) => {
    const sides = equality({ A_Expr: test })?.map(withoutCasts) ?? [];
    const [a, b] = sides.map((side) => block.own("ColumnRef", side).map((each) => block.lookUp(each)?.source)[0]);
    return a && b && a !== b && [a, b].includes(source) ? [sides.map((side) => block.storedColumn(side))] : [];
  });
  return pairs.every((pair): pair is Pair => !pair.includes(undefined)) ? pairs : undefined;
}

/** `a IN (SELECT b …)`, where no key connects the two. */
export function offKeyLists(query: Query): Doubt[] {
  return query.blocks.flatMap((block) =>
    block.own("SubLink").flatMap(({ testexpr, subselect }): Doubt[] => {
      const inner = block.subquery(subselect);
      const target = inner?.outputs[0]?.computed?.expression;
      const [a, b] = [block.column(testexpr), inner?.column(target)];
      const [left, right] = [as(testexpr, "ColumnRef"), as(target, "ColumnRef")];
      if (!inner || !a || !b || !left || !right) return [];
      // A name that the subquery's tables lack is taken from the outer query, and then every row matches itself.
      const isOuter = !inner.sources.includes(b.source);
      if (!isOuter && belongTogether([a, b])) return [];
      const suggestions = a.table.links.flatMap((link) => {
        const other = otherEnd(link, a.table);
        const [ours, theirs] = link.from === a.table ? [link.columns, link.targets] : [link.targets, link.columns];
        const [near, far] = [columnOf(a.table, String(ours)), columnOf(other, String(theirs))];
        const isAtHand = inner.sources.some(
          ({ table }) => table === other || table?.links.some(({ from }) => from === other),
        );
        if (!near || !far || !isAtHand) return [];
        const splices = [
          { ...spanOf(query.text, left), text: query.nameFor(a.table, near, block) },
          { ...spanOf(query.text, right), text: query.nameFor(other, far, inner) },
        ];
        return { splices, why: `The keys connect ${a.table.ref}.${near.name} with ${other.ref}.${far.name}.` };
      });
      const text = `${a.column.name} is looked for among values that no key connects it with. ${suggestions[0]?.why ?? "Compare columns that the keys connect."}`;
      return [{ weight: isOuter || conflict([a, b]) ? GRAVE : UNCONNECTED, text, suggestions }];
    }),
  );
}

/** The keys that a column stands for: its own, and those that it refers to. */
function meanings({ table, column }: Pick<BoundColumn, "table" | "column">, depth = 0): Column[] {
  const referred = table.links.flatMap(({ from, columns, to, targets }) => {
    const target = from === table && depth < 3 ? columnOf(to, targets[columns.indexOf(column.name)] ?? "") : undefined;
    return target ? meanings({ table: to, column: target }, depth + 1) : [];
  });
  return [column, ...referred];
}

export function belongTogether([a, b]: Pair): boolean {
  const sameName = a.column.name === b.column.name && /.(id|code|key|no|number)$/i.test(a.column.name);
  // Of tables with no known links, any join may be right.
  const unknown = a.table.links.length === 0 || b.table.links.length === 0;
  return sameName || unknown || meanings(a).some((key) => meanings(b).includes(key));
}

/** Two keys of different things; or a key and a plain figure, between tables that have a key to join on. */
function conflict(pair: Pair): boolean {
  const keys = pair.filter(({ table, column }) => isKey(table, column));
  if (keys.length === 2)
    return (
      pair.some(referredBy) ||
      !!linkBetween(pair) ||
      pair.every(isReferredTo) ||
      (pair.some(isReferredTo) && pair[0].column.name !== pair[1].column.name && pair.every(isPrimaryKey))
    );
  const mayRefer = ({ column }: BoundColumn): boolean =>
    column.family === "text" || /(id|code|key|no|by)$/i.test(column.name);
  return (
    keys.length === 1 && !!linkBetween(pair)?.declared && !pair.some((each) => !keys.includes(each) && mayRefer(each))
  );
}

function isPrimaryKey({ table, column }: BoundColumn): boolean {
  return String(table.primaryKey) === column.name;
}

function isReferredTo({ table, column }: BoundColumn): boolean {
  return table.links.some((link) => link.to === table && link.targets.includes(column.name));
}

function linkBetween([a, b]: Pair): Link | undefined {
  return a.table.links.find((link) => otherEnd(link, a.table) === b.table);
}

function isCorrelated(query: Query, subquery: Block): boolean {
  const isInside = (block: Block | undefined): boolean => !!block && (block === subquery || isInside(block.outer));
  const blocks = query.blocks.filter(isInside);
  const own = new Set(blocks.flatMap(({ star, sources }) => [...star, ...sources.flatMap((each) => each.attributes)]));
  const named = blocks.flatMap((block) => block.own("ColumnRef").flatMap((each) => block.lookUp(each) ?? []));
  return named.some((attribute) => !own.has(attribute));
}

/** A count or a sum that is meant for each row of the outer query, and is the same for all. */
export function uncorrelatedSubqueries(query: Query): Doubt[] {
  return query.blocks.flatMap((block) =>
    block.own("A_Expr", block.select.whereClause ?? []).flatMap(({ lexpr, rexpr }): Doubt[] => {
      const inner = block.subquery(as(lexpr, "SubLink")?.subselect);
      if (!inner || !as(rexpr, "A_Const") || block.sources.length === 0 || isCorrelated(query, inner)) return [];
      const text =
        "A subquery gives the same figure for every row, since nothing ties it to the row. Add the condition that does.";
      const suggestions = block.sources.flatMap((outer) =>
        (outer.table?.links ?? []).flatMap((link) => {
          const child = inner.sources.find(({ table }) => table === link.from && link.to === outer.table);
          const tie = child && joinCondition(link, quoteName(child.alias), quoteName(outer.alias));
          return tie ? [{ splices: [query.withCondition(tie, inner)], why: text }] : [];
        }),
      );
      return [{ weight: GRAVE, text, suggestions }];
    }),
  );
}
