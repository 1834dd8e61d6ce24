import type { ColumnRef, FuncCall, Node } from "libpg-query";
import { conjuncts, nameOf } from "../../sql/expressions.js";
import { quoteName } from "../../sql/quote.js";
import { isWithin, type Splice } from "../../sql/text.js";
import { as, nameParts, walk } from "../../sql/tree.js";
import { type Block, type FromItem, originOf, trailOf } from "../block.js";
import { type Doubt, doubt, GRAVE, LIKELY } from "../doubt.js";
import { isPlain } from "../join-graph.js";
import { asConjunct, type Query } from "../query.js";
import { joinSpan, withJoinCondition } from "../repair/joins.js";

/** What can give a value, or true, for a NULL. */
const TAKES_NULL = /^(NullTest|BooleanTest|CoalesceExpr|CaseExpr|MinMaxExpr)$/;

const nameFor = ({ table, alias }: FromItem): string => table?.ref ?? alias;

function referencesTo(block: Block, source: FromItem, part: unknown): ColumnRef[] {
  return block
    .own("ColumnRef", part ?? [])
    .filter((reference) => trailOf(block.lookUp(reference)).some((each) => each.source === source));
}

/** The names of the item's columns that its outer join tests. */
function joinedOn(block: Block, source: FromItem): string[] {
  const { quals, usingClause } = source.outerJoin ?? {};
  const tested = referencesTo(block, source, quals).flatMap((reference) => block.lookUp(reference)?.name ?? []);
  return [...tested, ...nameParts(usingClause)];
}

/** The items that an outer join may find no row of. */
function outerSides(query: Query): { block: Block; source: FromItem }[] {
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((source) => (source.outerJoin && !alwaysMatches(block, source) ? { block, source } : [])),
  );
}

/** A join on nothing but a foreign key that is never NULL. */
function alwaysMatches(block: Block, source: FromItem): boolean {
  const { quals, jointype } = source.outerJoin ?? {};
  const others = block.own("ColumnRef", quals ?? []).flatMap((reference) => block.resolve(reference) ?? []);
  const held = others.filter((each) => each.source !== source && each.column.notNull && !each.source.outerJoin);
  return (source.table?.links ?? []).some(
    ({ from, to, columns, declared }) =>
      declared &&
      to === source.table &&
      jointype !== "JOIN_FULL" &&
      conjuncts(quals).length === columns.length &&
      columns.every((name) => held.some(({ table, column }) => table === from && column.name === name)),
  );
}

/** A condition in WHERE that no NULL passes drops the rows that an outer join kept. */
export function filteredOuterJoins(query: Query): Doubt[] {
  return outerSides(query).flatMap(({ block, source }) => {
    const strict = conjuncts(block.select.whereClause).filter((condition) => rejectsNull(block, source, condition));
    const offsets = referencesTo(block, source, strict).map(({ location }) => location);
    if (offsets.length === 0) return [];
    const all = query.conditions(block);
    const moved = all
      .filter((span) => offsets.some((offset) => isWithin(span, offset)))
      .map((span) => query.text.slice(span));
    const kept = all.map((span) => query.text.slice(span)).filter((each) => !moved.includes(each));
    const join = source.outerJoin?.jointype === "JOIN_FULL" ? undefined : source.outerJoin;
    const on = withJoinCondition(query.text, join, moved.map(asConjunct).join(" AND "));
    const text = `The WHERE on ${nameFor(source)} drops the rows that the outer join found no match for, as an inner join would. To keep them, move that condition into the join's ON.`;
    return doubt(LIKELY, text, on ? [...on, query.where(kept, block)] : []);
  });
}

/** So does an inner join that goes on from the outer side. */
export function innerAfterOuterJoins(query: Query): Doubt[] {
  return outerSides(query).flatMap(({ block, source }) =>
    block.sources.flatMap((next) => {
      const { jointype, larg, quals } = next.join ?? {};
      const isAfter =
        jointype === "JOIN_INNER" && block.own("JoinExpr", larg).some((each) => each === source.outerJoin);
      if (!isAfter || !quals || !rejectsNull(block, source, quals)) return [];
      const text = `The inner join with ${nameFor(next)} drops the rows that the outer join found no ${nameFor(source)} for. To keep them, make it a LEFT JOIN.`;
      return doubt(LIKELY, text, asLeftJoin(query, next));
    }),
  );
}

function asLeftJoin({ text }: Query, source: FromItem): Splice[] {
  const span = source.join?.jointype === "JOIN_INNER" && joinSpan(text, source);
  return span ? [{ start: span.start, end: source.range?.location ?? 0, text: "LEFT JOIN " }] : [];
}

function rejectsNull(block: Block, source: FromItem, condition: Node): boolean {
  const { boolop, args = [] } = as(condition, "BoolExpr") ?? {};
  if (boolop === "OR_EXPR") return args.every((arg) => rejectsNull(block, source, arg));
  if (boolop === "AND_EXPR") return args.some((arg) => rejectsNull(block, source, arg));
  const test = as(condition, "BooleanTest");
  if (test?.arg && /^IS_(TRUE|FALSE)$/.test(`${test.booltesttype}`)) return rejectsNull(block, source, test.arg);
  const { arg, nulltesttype } = as(condition, "NullTest") ?? {};
  const tested = nulltesttype === "IS_NOT_NULL" ? block.column(arg) : undefined;
  // Such a test of a key asks in so many words for the rows that have a match.
  if (tested?.source === source) return !tested.column.notNull && !joinedOn(block, source).includes(tested.column.name);
  const takesNull = [...walk(condition, (field) => field === "SelectStmt")].some(
    ([field, node]) => TAKES_NULL.test(field) || (field === "A_Expr" && /DISTINCT/.test(String(Object(node).kind))),
  );
  return !takesNull && referencesTo(block, source, condition).length > 0;
}

/** Where an outer join finds no match it still gives a row, which `count(*)` counts. */
export function countedOuterJoins(query: Query): Doubt[] {
  return query.blocks.flatMap((block) => {
    const counts = block.own("FuncCall").filter((call) => nameOf(call) === "count");
    const ofRows = counts.filter((call) => (!call.over || call.over.partitionClause) && countsRows(block, call));
    const groups = [...block.groupKeys, ...ofRows.flatMap(({ over }) => over?.partitionClause ?? [])];
    const levels = groups.length > 0 ? withPlainSubqueries(block) : [block];
    const joining = levels.at(-1) ?? block;
    const source = joining.sources.findLast((each) => each.outerJoin && !isLookUp(joining, each));
    if (ofRows.length === 0 || !source) return [];
    const key = keyToCount(block, joining, source);
    // `o.id IS NULL OR …` keeps the rows without a match beside the others.
    const keepsBoth = (condition: Node): boolean =>
      groups.length > 0 && as(condition, "BoolExpr")?.boolop === "OR_EXPR" && !rejectsNull(joining, source, condition);
    const isFiltered = levels.some((level) =>
      conjuncts(level.select.whereClause).some((each) => referencesTo(level, source, each)[0] && !keepsBoth(each)),
    );
    const counted = counts.map(({ args, agg_filter }) => [args, agg_filter]);
    if (!key || isFiltered || referencesTo(block, source, [groups, counted])[0]) return [];
    const text = `count(*) gives 1 where the outer join finds no row of ${nameFor(source)}. Use count(${key}), which gives 0.`;
    const splices = ofRows.map(({ location = 0 }) => ({ ...query.text.call(location), text: `count(${key})` }));
    return doubt(GRAVE, text, splices);
  });
}

/** A block, and the subqueries, CTEs and views under it whose rows are its own. */
function withPlainSubqueries(block: Block): Block[] {
  const [only, other] = block.sources;
  return [block, ...(only?.query && !other && isPlain(only.query) ? withPlainSubqueries(only.query) : [])];
}

/** A column that is NULL only where the outer join found nothing, as `block` must write it. */
function keyToCount(block: Block, joining: Block, source: FromItem): string | undefined {
  const [item, name] =
    block === joining
      ? [source, joinedOn(block, source)[0]]
      : [
          block.sources[0],
          block.star.find((each) => originOf(each)?.column?.notNull && trailOf(each).some((on) => on.source === source))
            ?.name,
        ];
  return item && name && `${quoteName(item.alias)}.${quoteName(name)}`;
}

/** `count(*)`, `count(1)`, or a count of the key that is grouped by. */
function countsRows(block: Block, { agg_star, agg_filter, agg_distinct, args = [] }: FuncCall): boolean {
  const counted = block.column(args[0]);
  const isGrouped =
    counted && !counted.source.outerJoin && block.groupKeys.some((key) => block.column(key)?.source === counted.source);
  return !agg_filter && !agg_distinct && !!(agg_star || as(args[0], "A_Const") || isGrouped);
}

/** A join to the one row that a key refers to, or to a figure for each row, adds columns and no rows. */
function isLookUp(block: Block, source: FromItem): boolean {
  const { table, query } = source;
  const { groupClause, distinctClause, limitCount } = query?.select ?? {};
  const tested = joinedOn(block, source);
  const isMinded = (predicate: string, key: string[]): boolean =>
    tested.some((name) => !key.includes(name) && predicate.includes(name));
  const keys = [
    ...(table?.uniques ?? []),
    ...(table?.partialUniques ?? []).flatMap(({ columns, predicate }) =>
      isMinded(predicate, columns) ? [columns] : [],
    ),
    ...(table?.links ?? []).flatMap((link) => (link.to === table ? [link.targets] : [])),
  ];
  return (
    !!(groupClause || distinctClause || limitCount) || keys.some((key) => key.every((name) => tested.includes(name)))
  );
}

/** Only an outer join leaves a row in which a key is NULL. */
export function innerForOuterJoins(query: Query): Doubt[] {
  return query.blocks.flatMap((block) =>
    block.own("NullTest").flatMap(({ arg, nulltesttype }): Doubt[] => {
      const { source, table, column } = block.column(arg) ?? {};
      const isJoinedOn = block
        .own("ColumnRef", source?.join?.quals ?? [])
        .some((each) => block.resolve(each)?.column === column);
      // A table that only leads to it drops them too.
      const splices = block.sources.flatMap((each) =>
        each === source || query.isOnlyJoined(block, each) ? asLeftJoin(query, each) : [],
      );
      if (
        nulltesttype !== "IS_NULL" ||
        source?.outerJoin ||
        !source?.join ||
        splices.length === 0 ||
        !(column?.notNull || isJoinedOn)
      )
        return [];
      const text = `Rows without a match in ${table?.ref} are looked for, but the join drops them. Use a LEFT JOIN.`;
      return [doubt(GRAVE, text, splices)];
    }),
  );
}
