import type { Node, RangeVar } from "libpg-query";
import { SqlSafetyError } from "../errors.js";
import type { Statement } from "../sql/parse.js";
import { as, nodesOf } from "../sql/tree.js";
import { checkKinds, type Policy } from "./policy.js";

/** What a sandbox may run. */
export const QUERY: Policy = { kinds: new Set(["SelectStmt"]), allows: "only a query may be timed" };

/** Passes only what makes, fills, indexes or analyses a temporary table. No such statement can name another. */
export function checkTemporary(statement: Statement): void {
  const targets = targetsOf(statement.tree);
  if (targets.length === 0 || targets.some((target) => target?.schemaname !== "pg_temp")) {
    throw new SqlSafetyError("statement_refused", "A measurement may change only its own temporary tables.");
  }
  const { selectStmt, withClause } = as(statement.tree, "InsertStmt") ?? {};
  for (const tree of [selectStmt, ...(withClause?.ctes ?? [])]) if (tree) checkKinds({ ...statement, tree }, QUERY);
}

function targetsOf(tree: Node): (RangeVar | undefined)[] {
  const create = as(tree, "CreateStmt");
  if (create) return [create.relation, ...nodesOf(create.inhRelations, "RangeVar")];
  const vacuum = as(tree, "VacuumStmt");
  if (vacuum) return vacuum.is_vacuumcmd ? [] : nodesOf(vacuum.rels, "VacuumRelation").map((one) => one.relation);
  const alter = as(tree, "AlterTableStmt");
  const addsKey = (change: Node): boolean =>
    as(as(change, "AlterTableCmd")?.def, "Constraint")?.contype === "CONSTR_PRIMARY";
  if (alter) return alter.cmds?.every(addsKey) ? [alter.relation] : [];
  return [(as(tree, "IndexStmt") ?? as(tree, "InsertStmt"))?.relation];
}
