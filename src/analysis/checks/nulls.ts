import type { Statement } from "../../sql/parse.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import { insertion, SqlText } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import { type Block, type Bound, blockFor } from "../binder.js";
import type { CheckContext } from "../context.js";
import { applied, type Repair } from "../repair/repair.js";
import { spanOf } from "../repair/site.js";

const PROBE = { rows: 20_000, timeoutMs: 2000 };

/** Two traps of NULL that give a wrong answer with no error: it sorts above every value, and it empties a NOT IN. */
export async function mendNulls(
  context: CheckContext,
  statement: Statement,
  blocks: Block[],
  empty: boolean,
): Promise<Repair | undefined> {
  for (const block of blocks) {
    const sort = as(block.select.sortClause?.[0], "SortBy");
    const reference = as(sort?.node, "ColumnRef");
    const isTop =
      block.select.limitCount && sort?.sortby_dir === "SORTBY_DESC" && sort.sortby_nulls === "SORTBY_NULLS_DEFAULT";
    const sorted = isTop ? block.resolve(reference) : undefined;
    if (reference && sorted && (await holdsNull(context, block, sorted))) {
      const text = new SqlText(statement.text);
      const splices = [insertion(text.span(spanOf(text, reference).end).end, " NULLS LAST")];
      return applied(text, {
        splices,
        why: `Rows with no ${sorted.column.name} would come first, so they were put last.`,
      });
    }

    const negated = block
      .own("BoolExpr")
      .flatMap(({ boolop, args }) => (boolop === "NOT_EXPR" && as(args?.[0], "SubLink")) || []);
    for (const { subLinkType, subselect } of empty ? negated : []) {
      const inner = blockFor(blocks, subselect);
      const listed = inner?.column(as(inner.select.targetList?.[0], "ResTarget")?.val);
      if (subLinkType !== "ANY_SUBLINK" || !inner || !listed || !(await holdsNull(context, inner, listed))) continue;
      const text = new SqlText(statement.text);
      const { select, from = select, where } = text.clauses(inner.start);
      const guard = `${quoteName(listed.source.alias)}.${quoteName(listed.column.name)} IS NOT NULL`;
      const splices = where
        ? [insertion(text.span(where.start).end, ` ${guard} AND (`), insertion(where.end, ")")]
        : [insertion(from.end, ` WHERE ${guard}`)];
      return applied(text, {
        splices,
        why: `One NULL in ${listed.column.name} makes NOT IN find nothing, so NULL was left out.`,
      });
    }
  }
  return undefined;
}

/** Looks at a bounded part of the table, and not at all where the query has a test for NULL of its own. */
async function holdsNull({ gateway, privacy }: CheckContext, block: Block, { table, column }: Bound): Promise<boolean> {
  const isTested = block.own("NullTest").some(({ arg }) => block.column(arg)?.column === column);
  if (column.notNull || isTested || table.kind !== "table" || column.generated || !privacy.isVisible(table, column))
    return false;
  const sql = `SELECT json_build_object('held', EXISTS (
    SELECT FROM (SELECT ${quoteName(column.name)} AS value FROM ${qualifiedName(table)} LIMIT ${PROBE.rows}) s WHERE value IS NULL))::text`;
  return (await gateway.hint<boolean>(sql, "held", PROBE.timeoutMs)) ?? false;
}
