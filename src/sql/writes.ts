import type { DeleteStmt, InsertStmt, MergeStmt, MergeWhenClause, Node, RangeVar, UpdateStmt } from "libpg-query";
import { quoteName } from "./quote.js";
import { as, nodesOf, walk } from "./tree.js";

export type Operation = "insert" | "update" | "delete";

/** One INSERT, UPDATE, DELETE or MERGE. */
export interface Write {
  operation: Operation | "merge";
  target: RangeVar;
  node: InsertStmt & UpdateStmt & DeleteStmt & MergeStmt;
}

const OPERATIONS: Record<string, Write["operation"]> = {
  InsertStmt: "insert",
  UpdateStmt: "update",
  DeleteStmt: "delete",
  MergeStmt: "merge",
};

/** Every write in a statement, at any depth, the outermost first. */
export function writesIn(tree: Node): Write[] {
  return [...walk(tree)].flatMap(([field, value]) => {
    const [operation, node] = [OPERATIONS[field], value as Write["node"]];
    return operation && node.relation ? [{ operation, target: node.relation, node }] : [];
  });
}

/** The write that a statement is, leaving aside those in its WITH. */
export function writeAt(tree: Node | undefined): Write | undefined {
  return tree && !as(tree, "SelectStmt") ? writesIn(tree)[0] : undefined;
}

/** The table's name as it was written, quoted for SQL. */
export function targetName({ target }: Write): string {
  return [target.schemaname, target.relname].flatMap((part) => (part ? quoteName(part) : [])).join(".");
}

export function mergeClauses({ node }: Write): MergeWhenClause[] {
  return (node.mergeWhenClauses ?? []).flatMap((clause) => as(clause, "MergeWhenClause") ?? []);
}

/** The `column = value` pairs of an UPDATE, of an INSERT's ON CONFLICT DO UPDATE, or of a MERGE's updates. */
export function assignments(write: Write): { column: string; value: Node | undefined }[] {
  const merged = mergeClauses(write).flatMap(({ commandType, targetList }) =>
    commandType === "CMD_UPDATE" ? targetList : [],
  );
  const list = write.node.targetList ?? write.node.onConflictClause?.targetList ?? merged;
  return nodesOf(list, "ResTarget", (field) => field === "ResTarget").map(({ name = "", val }) => ({
    column: name,
    value: val,
  }));
}

/** Equal for two trees that differ only in spacing, letter case or comments. */
export function shapeOf(tree: unknown): string {
  return JSON.stringify(tree, (key, value) => (/location$|list_(start|end)$/.test(key) ? undefined : value));
}
