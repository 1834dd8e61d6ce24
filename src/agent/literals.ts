import type { Node } from "libpg-query";
import { planWithoutLiterals } from "../sql/plan-literals.js";
import { as, nameParts, nodesOf } from "../sql/tree.js";
import type { Success } from "./attempt.js";
import type { QueryContext } from "./context.js";

/** A result as a model may read it, where that is a plan or holds other sessions' statements. */
export async function withoutOthersLiterals(context: QueryContext, success: Success): Promise<Success> {
  const { rows, statement } = success;
  if (!as(statement.tree, "ExplainStmt")) return withStatements(context, success);
  // Views and policies bring their own literals into a plan.
  const plan = planWithoutLiterals(rows.cells.join("\n"));
  const lines = rows.cells.length > 1 ? plan.split("\n") : [plan];
  return { ...success, rows: { ...rows, cells: lines.map((line) => [line]) } };
}

/**
 * Other sessions' statements are withheld from a model, since they quote values. Where a result has them as they are,
 * it gets them without their literals. From `substr(query, 30)` there is no telling which those are.
 */
async function withStatements({ gateway, privacy }: QueryContext, success: Success): Promise<Success> {
  const { rows, withheld, statement } = success;
  const plain = privacy.noRows || !withheld.includes(true) ? [] : statementColumns(statement.tree, rows.columns);
  if (!plain.includes(true) || (await import("../advice/tenant.js")).isTenant(gateway)) return success;
  const { shownStatement } = await import("../advice/statement-text.js");
  const cells = await Promise.all(
    rows.cells.map((row) =>
      Promise.all(
        row.map(async (cell, at) => (plain[at] && cell ? ((await shownStatement(gateway, cell)) ?? "…") : cell)),
      ),
    ),
  );
  return { ...success, rows: { ...rows, cells }, withheld: withheld.map((hidden, at) => hidden && !plain[at]) };
}

/** Only in a SELECT from the server's own views, where nothing else can go by the name `query`. */
function statementColumns(tree: Node, columns: string[]): boolean[] {
  const { targetList = [], fromClause, withClause } = as(tree, "SelectStmt") ?? {};
  const ranges = nodesOf(fromClause, "RangeVar");
  const isPlain =
    !withClause &&
    ranges.some(({ relname = "" }) => /^pg_stat_(activity|statements)$/.test(relname)) &&
    ranges.every(({ relname = "" }) => /^pg_(stat_\w+|locks|class|database|roles|namespace)$/.test(relname)) &&
    !/"(Range(?!Var)\w+|colnames)":/.test(JSON.stringify(fromClause)) &&
    !/"aliasname":"query"/.test(JSON.stringify(fromClause));
  const names = targetList.map((target) => nameParts(as(as(target, "ResTarget")?.val, "ColumnRef")?.fields).at(-1));
  if (!isPlain) return [];
  if (names.every((name) => name === "*")) return columns.map((name) => name === "query");
  return names.length === columns.length && !names.includes("*") ? names.map((name) => name === "query") : [];
}
