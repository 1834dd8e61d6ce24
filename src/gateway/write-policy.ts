import { SqlSafetyError } from "../errors.js";
import { onlyPlanned } from "../sql/explain.js";
import { parse, type Statement } from "../sql/parse.js";
import { typeOf, walk } from "../sql/tree.js";
import { type ColumnsOf, picksRows } from "../sql/where.js";
import { targetName, writesIn } from "../sql/writes.js";
import type { Admitted, Gateway } from "./gateway.js";
import { type Policy, READ } from "./policy.js";

const WRITE: Policy = {
  kinds: new Set(["SelectStmt", "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt"]),
  allows: "an edit may only INSERT, UPDATE, DELETE and MERGE",
  locksRows: true,
};

export function isWrite({ tree }: Statement): boolean {
  return !onlyPlanned(tree) && [...walk(tree)].some(([field]) => /^(Insert|Update|Delete|Merge)Stmt$/.test(field));
}

/** Whether a model in an edit meant this as a read. All else is the write policy's to admit or refuse. */
export function isRead(sql: string): Promise<boolean> {
  return parse(sql).then(
    (statement) => READ.kinds.has(typeOf(statement.tree)) && !isWrite(statement),
    () => !/\b(insert|update|delete|merge)\b/i.test(sql),
  );
}

/** Layer 1 for a write: the read policy's rules on functions, no DDL, and a real WHERE at every depth. */
export async function admitWrite(gateway: Gateway, sql: string, columnsOf: ColumnsOf): Promise<Admitted> {
  const statement = await gateway.admit(sql, WRITE);
  const writes = writesIn(statement.tree);
  if (writes.length === 0) {
    throw new SqlSafetyError(
      "statement_refused",
      "An edit needs an INSERT, an UPDATE, a DELETE or a MERGE; this has none.",
    );
  }
  for (const write of writes) {
    const { operation, target, node } = write;
    const what = `${operation.toUpperCase()} on ${targetName(write)} is refused`;
    const system = target.schemaname
      ? /^(pg_|information_schema$)/.test(target.schemaname)
      : target.relname?.startsWith("pg_") && !columnsOf(target);
    if (system) throw new SqlSafetyError("statement_refused", `${what}: that is one of the server's own tables.`);
    if (operation === "insert" || picksRows(write, columnsOf)) continue;
    const clause = node.whereClause ? "WHERE" : node.joinCondition && "ON";
    const why = clause ? `its ${clause} does not pick among that table's rows` : "it has no WHERE";
    throw new SqlSafetyError("unscoped_write", `${what}: ${why}. Add a condition on its columns that says which rows.`);
  }
  return statement;
}
