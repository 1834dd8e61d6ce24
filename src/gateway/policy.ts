import { SqlSafetyError } from "../errors.js";
import { onlyPlanned } from "../sql/explain.js";
import type { Statement } from "../sql/parse.js";
import { as, nodesOf, walk } from "../sql/tree.js";

/** The kinds of statement that may appear, at any depth, and what to say of the rest. */
export interface Policy {
  kinds: ReadonlySet<string>;
  allows: string;
  locksRows?: boolean;
  savepoints?: boolean;
}

export const READ: Policy = {
  kinds: new Set(["SelectStmt", "ExplainStmt", "VariableShowStmt"]),
  allows: "only SELECT, EXPLAIN and SHOW may run here",
};

/** What may be planned, and never run. */
export const PLAN: Policy = {
  kinds: new Set(["SelectStmt", "InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt"]),
  allows: "only SELECT, INSERT, UPDATE, DELETE and MERGE have a plan",
  locksRows: true,
};

/** What pgtalk itself sends inside a transaction: edits, undo, stored chats. */
export const OWN: Policy = {
  kinds: new Set([
    ...READ.kinds,
    ...["InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt", "ConstraintsSetStmt"],
    ...["DeclareCursorStmt", "FetchStmt", "ClosePortalStmt", "CreateSchemaStmt", "CreateStmt", "IndexStmt"],
  ]),
  allows: "pgtalk never needs it",
  savepoints: true,
  locksRows: true,
};

const SERVER_FILE_VIEWS = new Set(["pg_hba_file_rules", "pg_ident_file_mappings", "pg_file_settings"]);

/** Layer 1, the part that needs no catalogue. */
export function checkKinds(statement: Statement, policy: Policy): void {
  if (policy.savepoints && as(statement.tree, "TransactionStmt")?.savepoint_name) return;
  if (policy === OWN && onlyEnablesRowSecurity(statement)) return;
  const planned = policy === READ && onlyPlanned(statement.tree);
  if (planned) {
    checkKinds({ ...statement, tree: planned }, PLAN);
    return;
  }
  for (const [field] of walk(statement.tree)) {
    if (/^[A-Z]\w*Stmt$/.test(field) && !policy.kinds.has(field)) {
      throw new SqlSafetyError("statement_refused", `${wordsFor(field)} is refused: ${policy.allows}.`);
    }
    if (field === "intoClause") {
      throw new SqlSafetyError("statement_refused", "SELECT INTO is refused: it would create a table.");
    }
    if (field === "lockingClause" && !policy.locksRows) {
      throw new SqlSafetyError("statement_refused", "FOR UPDATE and FOR SHARE are refused: they would lock rows.");
    }
  }
  for (const { schemaname = "pg_catalog", relname = "" } of nodesOf(statement.tree, "RangeVar")) {
    if (schemaname === "pg_catalog" && SERVER_FILE_VIEWS.has(relname)) {
      throw new SqlSafetyError("function_refused", `${relname} is refused: it reads the server's files.`);
    }
  }
}

/** The one ALTER that pgtalk sends, for a table of its store. */
function onlyEnablesRowSecurity({ tree }: Statement): boolean {
  const changes = as(tree, "AlterTableStmt")?.cmds ?? [];
  return changes.length === 1 && as(changes[0], "AlterTableCmd")?.subtype === "AT_EnableRowSecurity";
}

const WORDS: Record<string, string> = {
  CreateStmt: "CREATE TABLE",
  IndexStmt: "CREATE INDEX",
  ViewStmt: "CREATE VIEW",
  RenameStmt: "ALTER … RENAME",
  RefreshMatViewStmt: "REFRESH MATERIALIZED VIEW",
  TransactionStmt: "Transaction control",
  VacuumStmt: "VACUUM or ANALYZE",
  VariableSetStmt: "SET",
  VariableShowStmt: "SHOW",
};

function wordsFor(kind: string): string {
  const words = kind.slice(0, -"Stmt".length).replace(/(?<=[a-z])(?=[A-Z])/g, " ");
  return WORDS[kind] ?? words.toUpperCase();
}
