import type { RangeVar, WithClause } from "libpg-query";
import { as } from "./tree.js";

/** The tables and views that a statement names, at any depth. A name that means a WITH query where it stands is none. */
export function relationsIn(tree: unknown): { schema: string | undefined; name: string }[] {
  return rangesIn(tree).map(({ schemaname, relname = "" }) => ({ schema: schemaname, name: relname }));
}

/** The same as the parser gives them, each with its place and its alias. */
export function rangesIn(tree: unknown): RangeVar[] {
  const found: RangeVar[] = [];
  const pending: [field: string, value: unknown, queries: string[]][] = [["", tree, []]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [field, value, outer] = next;
    if (typeof value !== "object" || value === null || field === "lockingClause") continue;
    const { withClause, ...rest } = value as RangeVar & { withClause?: WithClause };
    // What is written to is always a table, whatever WITH queries there are.
    const isQuery = field === "RangeVar" && !rest.schemaname && outer.includes(rest.relname ?? "");
    if (rest.relname !== undefined && !isQuery) found.push(rest);

    const queries = (withClause?.ctes ?? []).flatMap((cte) => as(cte, "CommonTableExpr") ?? []);
    const names = queries.map((query) => query.ctename ?? "");
    for (const [index, query] of queries.entries()) {
      pending.push(["", query, [...outer, ...(withClause?.recursive ? names : names.slice(0, index))]]);
    }
    const inner = names.length > 0 ? [...outer, ...names] : outer;
    for (const [key, child] of Object.entries(rest).reverse()) pending.push([key, child, inner]);
  }
  return found;
}
