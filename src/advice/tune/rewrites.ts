import type { Node } from "libpg-query";
import { nameOf } from "../../sql/expressions.js";
import { as, nodesOf } from "../../sql/tree.js";
import { comparisonIn, referencesIn } from "../plan/expression.js";
import { sum } from "../plan/nodes.js";
import type { Access } from "./accesses.js";
import type { Server, Table } from "./catalogue.js";
import { type Condition, columnsNamed, withArms } from "./conditions.js";
import type { Statistics } from "./statistics.js";

// Nothing here quotes a literal, since a model may read it.

const DEEP_OFFSET = 1000;
const DAY = /^(\(.*\)::date|date\(.*\)|date_trunc\(.*|to_char\(.*|(EXTRACT\(year|date_part\('year').*)$/i;

/** How a condition on an expression could be put on its bare column. */
function plainForm({ key, kind }: Condition): string | undefined {
  const [column, other] = key?.columns ?? [];
  if (!key || key.column || !column || other || !/^(equal|list|range)$/.test(kind)) return undefined;
  const { name, category, type } = column;
  if (category === "D" && DAY.test(key.text))
    return `Rewrite it as a range: ${name} >= the start AND ${name} < the end.`;
  if (/^\(\S+\)::[\w ]+$/.test(key.text) && (category === "N" || type === "uuid")) {
    return `Rewrite it so that the value is cast to ${type}, and not the column.`;
  }
  if (/^[-+*/]$/.test(comparisonIn(key.text)?.operator ?? "") && /[ND]/.test(category)) {
    return "Rewrite it with the arithmetic on the other side.";
  }
  return /^COALESCE\(/.test(key.text)
    ? `Rewrite it as a test of ${name}, with OR ${name} IS NULL if that should pass.`
    : undefined;
}

function indexOn(table: Table, { key }: Condition): string | undefined {
  return table.indexes.find(
    ({ keys, where }) => !where && key?.columns.some(({ name }) => keys[0]?.text.replaceAll('"', "") === name),
  )?.name;
}

/** Whether a rewrite would let an existing index serve it, so that a new one would be a waste. */
export function hasPlainForm(table: Table, condition: Condition): boolean {
  return plainForm(condition) !== undefined && indexOn(table, condition) !== undefined;
}

/** What would be better written otherwise. `accesses` are those that take a good part of the time. */
export function rewritesFor(server: Server, statistics: Statistics, tree: Node, accesses: Access[]): string[] {
  if (accesses.length === 0) return [];
  const found = accesses.flatMap(({ table, alias, conditions }) =>
    withArms(conditions).flatMap((condition) => rewriteOf(server, statistics, table, alias, condition) ?? []),
  );
  const negated = nodesOf(tree, "BoolExpr").flatMap(({ boolop, args }) => (boolop === "NOT_EXPR" && args) || []);
  if (negated.some((node) => as(node, "SubLink")?.subLinkType === "ANY_SUBLINK")) {
    found.push(
      "NOT IN (SELECT …) cannot be planned as a join, and past work_mem it reads the subquery again for each row. Rewrite it as NOT EXISTS, which differs only where there are NULLs.",
    );
  }
  const selects = nodesOf(tree, "SelectStmt");
  if (selects.some(({ limitOffset }) => (as(limitOffset, "A_Const")?.ival?.ival ?? 0) >= DEEP_OFFSET)) {
    found.push(
      "A deep OFFSET reads and throws away every row before it. Rewrite it with keyset pagination: ask for the rows that sort after the last one of the previous page.",
    );
  }
  if (
    nodesOf(
      selects.map(({ sortClause }) => sortClause),
      "FuncCall",
    ).some((call) => nameOf(call) === "random")
  ) {
    found.push("ORDER BY random() reads and sorts every row. Rewrite it with TABLESAMPLE.");
  }
  return [...new Set(found)];
}

function rewriteOf(
  server: Server,
  statistics: Statistics,
  table: Table,
  alias: string,
  condition: Condition,
): string | undefined {
  const { key, kind, bounds, text } = condition;
  const name = `${table.name}.${key?.columns[0]?.name}`;
  if (key && statistics.isVolatile(condition)) {
    return `${name} is compared with a volatile function, which is called anew for each row, so no index can be used. Rewrite it with the call in a subquery: (SELECT …).`;
  }
  const form = plainForm(condition);
  if (form && !table.indexes.some(({ keys }) => keys.some((one) => one.text === key?.text))) {
    const index = indexOn(table, condition);
    const loss = index ? `the index ${index} cannot be used` : "a plain index on it could not be used";
    return `A function or a cast wraps ${name}, so ${loss}. ${form}`;
  }
  if (kind === "pattern" && /^~~/.test(bounds[0]?.operator ?? "") && !server.extensions.pg_trgm) {
    const fault = /^'[%_]/.test(bounds[0]?.value ?? "") ? "A pattern with a leading wildcard" : "ILIKE";
    return `${fault} on ${name} cannot use a B-tree index. Rewrite it as a LIKE with a fixed start, or run CREATE EXTENSION pg_trgm and tune again for a trigram index.`;
  }
  const { any, operator, right = "" } = comparisonIn(text) ?? {};
  const isOwn = condition.constant || referencesIn(right).some((to) => to.alias === alias);
  const array =
    any && operator === "=" && !key && isOwn && columnsNamed(table, [right]).find(({ category }) => category === "A");
  if (!array) return undefined;
  return `No index serves = ANY (${array.name}). Rewrite it as ${array.name} @> ARRAY[…], which a GIN index does.`;
}

/** Why a table needs ANALYZE. */
export function whyAnalyze(table: Table, statistics: Statistics): string | undefined {
  const large = table.parts.filter(({ pages }) => pages >= 10);
  if (large.some(({ isAnalyzed }) => !isAnalyzed))
    return `${table.name} has no statistics, so the planner is guessing.`;
  if (sum(large.map(({ pages }) => pages)) > 2 * sum(large.map(({ countedPages }) => countedPages))) {
    return `${table.name} has more than doubled since its statistics were gathered.`;
  }
  return statistics.misjudged.has(table)
    ? `The statistics of ${table.name} are stale: a sample of its rows disagrees with them.`
    : undefined;
}
