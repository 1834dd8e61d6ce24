import type { Node } from "libpg-query";
import type { Rows } from "../../gateway/rows.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import { insertion } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import { shapeOf } from "../../sql/writes.js";
import type { Block } from "../block.js";
import { type CheckContext, PROBE } from "../context.js";
import { type Doubt, doubt, GRAVE, LIKELY } from "../doubt.js";
import type { Query } from "../query.js";

/** NULL sorts above every value, so it takes the first places of `ORDER BY x DESC LIMIT n`. */
export async function nullsFirst(context: CheckContext, query: Query, rows: Rows): Promise<Doubt[]> {
  const doubts: Doubt[] = [];
  for (const block of query.blocks) {
    const { node, sortby_dir, sortby_nulls } = as(block.select.sortClause?.[0], "SortBy") ?? {};
    if (!node || !block.select.limitCount || sortby_dir !== "SORTBY_DESC" || sortby_nulls !== "SORTBY_NULLS_DEFAULT")
      continue;
    const key = block.keyExpression(node, "order");
    const shown =
      block === query.root
        ? block.outputs.findIndex(({ computed }) => shapeOf(computed?.expression) === shapeOf(key))
        : -1;
    const { order } = query.clauses(block);
    if (!order || !(shown < 0 ? await mayBeNull(context, block, key) : rows.cells[0]?.[shown] === null)) continue;
    const span = query.text.until(query.text.span(order.start, 2).end, (word) => word === "desc");
    const name = query.text.slice(span).trim();
    const text = `Rows where ${name} is NULL come first, as NULL sorts above every value. To rank by value, add NULLS LAST.`;
    doubts.push(doubt(LIKELY, text, [insertion(query.text.span(span.end).end, " NULLS LAST")]));
  }
  return doubts;
}

/** One NULL in its list makes NOT IN find nothing. */
export async function nullInNotIn(context: CheckContext, query: Query): Promise<Doubt[]> {
  const doubts: Doubt[] = [];
  for (const block of query.blocks) {
    for (const { boolop, args } of block.own("BoolExpr")) {
      const { subLinkType, subselect } = (boolop === "NOT_EXPR" && as(args?.[0], "SubLink")) || {};
      const inner = subLinkType === "ANY_SUBLINK" ? block.subquery(subselect) : undefined;
      const listed = inner?.outputs[0]?.computed?.expression;
      const bound = inner?.column(listed);
      if (!inner || !listed || !bound || !(await mayBeNull(context, inner, listed))) continue;
      const guard = `${quoteName(bound.source.alias)}.${quoteName(bound.column.name)} IS NOT NULL`;
      const text = `One NULL in ${bound.column.name} makes NOT IN find nothing. Add ${guard} to the subquery, or use NOT EXISTS.`;
      doubts.push(doubt(GRAVE, text, [query.withCondition(guard, inner)]));
    }
  }
  return doubts;
}

/** Looks at a bounded part of the table, and not at all where the query has a test for NULL of its own. */
async function mayBeNull({ gateway, privacy }: CheckContext, block: Block, expression: Node): Promise<boolean> {
  const { table, column } = block.storedColumn(expression) ?? {};
  if (!table || !column || block.own("NullTest").some(({ arg }) => block.storedColumn(arg)?.column === column))
    return false;
  if (block.column(expression)?.source.outerJoin) return true;
  if (column.notNull || table.kind !== "table" || column.generated || !privacy.isVisible(table, column)) return false;
  const sql = `SELECT json_build_object('held', EXISTS (
    SELECT FROM (SELECT ${quoteName(column.name)} AS value FROM ${qualifiedName(table)} LIMIT ${PROBE.rows}) s WHERE value IS NULL))::text`;
  return (await gateway.hint<boolean>(sql, "held", PROBE.timeoutMs)) ?? false;
}
