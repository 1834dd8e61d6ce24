import type { ColumnRef, FuncCall, Node } from "libpg-query";
import { conjuncts, nameOf } from "../../sql/expressions.js";
import { insertion, isWithin } from "../../sql/text.js";
import { as, walk } from "../../sql/tree.js";
import type { Block, FromItem } from "../block.js";
import { type Doubt, doubt, GRAVE, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";
import { joinSpan } from "../repair/joins.js";
import { spanOf } from "../repair/site.js";

/** What can give a value, or true, for a NULL. */
const TAKES_NULL = /^(NullTest|BooleanTest|CoalesceExpr|CaseExpr|MinMaxExpr)$/;

const nameFor = ({ table, alias }: FromItem): string => table?.ref ?? alias;

function referencesTo(block: Block, source: FromItem, part: unknown): ColumnRef[] {
  return block.own("ColumnRef", part ?? []).filter((reference) => block.lookUp(reference)?.source === source);
}

function outerSides(query: Query): { block: Block; source: FromItem }[] {
  return query.blocks.flatMap((block) =>
    block.sources.flatMap((source) => (source.outerJoin ? { block, source } : [])),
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
    const on = source.join === source.outerJoin && source.join?.quals && joinSpan(query.text, source);
    const added = moved.map((each) => ` AND ${/\bor\b/i.test(each) ? `(${each})` : each}`).join("");
    const text = `The WHERE on ${nameFor(source)} drops the rows that the outer join found no match for, as an inner join would. To keep them, move that condition into the join's ON.`;
    return doubt(LIKELY, text, on ? [insertion(on.end, added), query.where(kept, block)] : []);
  });
}

function rejectsNull(block: Block, source: FromItem, condition: Node): boolean {
  const { boolop, args = [] } = as(condition, "BoolExpr") ?? {};
  if (boolop === "OR_EXPR") return args.every((arg) => rejectsNull(block, source, arg));
  if (boolop === "AND_EXPR") return args.some((arg) => rejectsNull(block, source, arg));
  const test = as(condition, "BooleanTest");
  if (test?.arg && /^IS_(TRUE|FALSE)$/.test(`${test.booltesttype}`)) return rejectsNull(block, source, test.arg);
  const takesNull = [...walk(condition, (field) => field === "SelectStmt")].some(
    ([field, node]) => TAKES_NULL.test(field) || (field === "A_Expr" && /DISTINCT/.test(String(Object(node).kind))),
  );
  return !takesNull && referencesTo(block, source, condition).length > 0;
}

/** Where an outer join finds no match it still gives a row, which `count(*)` counts. */
export function countedOuterJoins(query: Query): Doubt[] {
  return outerSides(query).flatMap(({ block, source }) => {
    const counts = block.own("FuncCall").filter((call) => nameOf(call) === "count" && !call.over);
    const ofRows = counts.filter((call) => countsRows(block, call));
    const [key] = referencesTo(block, source, source.outerJoin?.quals);
    const isUsed = referencesTo(block, source, [block.groupKeys, block.select.whereClause, counts]).length > 0;
    const isLast = block.sources.findLast((each) => each.outerJoin && !isLookUp(block, each)) === source;
    if (ofRows.length === 0 || !key || isUsed || !isLast) return [];
    const count = `count(${query.text.slice(spanOf(query.text, key))})`;
    const text = `count(*) gives 1 where the outer join finds no row of ${nameFor(source)}. Use ${count}, which gives 0.`;
    return doubt(
      GRAVE,
      text,
      ofRows.map((call) => ({ ...query.text.call(call.location ?? 0), text: count })),
    );
  });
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
  const joinedOn = referencesTo(block, source, source.outerJoin?.quals).map(
    (reference) => block.lookUp(reference)?.name,
  );
  const { table, query } = source;
  const keys = [
    ...(table?.uniques ?? []),
    ...(table?.links ?? []).flatMap((link) => (link.to === table ? [link.targets] : [])),
  ];
  return !!query?.select.groupClause || keys.some((key) => key.every((name) => joinedOn.includes(name)));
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
      const splices = block.sources.flatMap((each) => {
        const span =
          each.join?.jointype === "JOIN_INNER" &&
          (each === source || query.isOnlyJoined(block, each)) &&
          joinSpan(query.text, each);
        return span ? [{ start: span.start, end: each.range?.location ?? 0, text: "LEFT JOIN " }] : [];
      });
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
