import type { Node } from "libpg-query";
import { labelOf } from "../../schema/naming.js";
import type { Table } from "../../schema/snapshot.js";
import { as, nameParts } from "../../sql/tree.js";
import { type Block, conjuncts, equality, type Source } from "../binder.js";

/**
 * Points out a sum, an average or a count of keys that a join inflates. A row is counted once only if, together with
 * the group that it falls in, it fixes one row of every other table through that table's key.
 */
export function repeatedRows(block: Block): string[] {
  if (block.sources.length < 2) return [];
  const doubts = new Set<string>();
  for (const call of block.own("FuncCall")) {
    const name = nameParts(call.funcname).at(-1) ?? "";
    if (call.agg_distinct || call.over || !["sum", "avg", "count"].includes(name)) continue;
    const read = block.own("ColumnRef", call.args).map((reference) => block.resolve(reference));
    const [first] = read;
    if (!first || read.includes(undefined)) continue;
    // A count of anything but a key, or of the key that is grouped by, is meant to count the joined rows.
    const countsKey = String(first.table.primaryKey) === first.column.name;
    if (name === "count" && (!countsKey || groupedBy(block).some((group) => group.source === first.source))) continue;

    const repeater = firstUnfixed(block, new Set(read.flatMap((bound) => bound?.source ?? [])));
    if (!repeater) continue;
    const remedy = name === "count" ? "Count DISTINCT values." : "Aggregate before joining, or leave that join out.";
    doubts.add(
      `The join with ${repeater.ref} repeats each row of ${first.table.ref}, so ${name}(${first.column.name}) may count it more than once. ${remedy}`,
    );
  }
  return [...doubts];
}

function groupedBy(block: Block): NonNullable<ReturnType<Block["column"]>>[] {
  const targets = (block.select.targetList ?? []).map((target) => as(target, "ResTarget"));
  return (block.select.groupClause ?? []).flatMap((group) => {
    const position = as(group, "A_Const")?.ival?.ival;
    const name = String(nameParts(as(group, "ColumnRef")?.fields));
    const output = position ? targets[position - 1] : targets.find((target) => target?.name === name);
    return block.column(group) ?? block.column(output?.val) ?? [];
  });
}

/** A table of which one row of the `given` sources can meet several rows in one group. */
function firstUnfixed(block: Block, given: Set<Source>): Table | undefined {
  const joins = block.own("JoinExpr");
  const pairs = [block.select.whereClause, ...joins.map((join) => join.quals)].flatMap(conjuncts).map(equality);
  const id = (source: Source, column: string): string => `${source.alias}\0${column}`;
  const known = new Set(groupedBy(block).map(({ source, column }) => id(source, column.name)));
  // Nothing is known of a subquery's keys, so it gets the benefit of the doubt.
  const fixed = new Set([...given, ...block.sources.filter((source) => !source.table)]);
  // To group by a name is to take it for a key.
  for (const { source, table, column } of groupedBy(block)) if (column === labelOf(table)) fixed.add(source);
  const isKnown = (expression: Node): boolean =>
    block.own("ColumnRef", expression).every((reference) => {
      const bound = block.resolve(reference);
      if (!bound || !block.sources.includes(bound.source)) return true;
      return fixed.has(bound.source) || known.has(id(bound.source, bound.column.name));
    });

  for (let size = -1; size < known.size + fixed.size; ) {
    size = known.size + fixed.size;
    for (const [a, b] of pairs.flatMap((pair) => (pair ? [pair, pair.toReversed()] : []))) {
      const bound = block.column(a);
      if (bound && b && isKnown(b)) known.add(id(bound.source, bound.column.name));
    }
    for (const name of joins.flatMap((join) => nameParts(join.usingClause))) {
      const sides = block.holders(name).map(({ source }) => source);
      if (sides.some((side) => fixed.has(side) || known.has(id(side, name)))) {
        for (const side of sides) known.add(id(side, name));
      }
    }
    for (const source of block.sources) {
      if (source.table && keysOf(source.table).some((key) => key.every((column) => known.has(id(source, column))))) {
        fixed.add(source);
      }
    }
  }
  if (joins.some((join) => join.isNatural)) return undefined;
  return block.sources.find((source) => !fixed.has(source) && source.table && mayRepeat(source.table))?.table;
}

/** The columns that others refer to count as a key, as do those of a table that does nothing but pair two others. */
function keysOf(table: Table): string[][] {
  const referring = table.links.flatMap((link) => (link.from === table ? link.columns : []));
  const pairing = referring.length === 2 && table.columns.length === 2 ? [referring] : [];
  return [
    ...table.uniques,
    ...pairing,
    ...table.links.filter((link) => link.to === table && link.unique).map((link) => link.targets),
  ];
}

/** Of a table with no keys and no links, such as a view, too little is known to raise a doubt. */
function mayRepeat(table: Table): boolean {
  return table.uniques.length + table.links.length > 0;
}
