import type { DeleteStmt, InsertStmt, Node, RangeVar, UpdateStmt } from "libpg-query";
import { quoteName } from "./quote.js";
import { as, nodesOf, walk } from "./tree.js";

export type Operation = "insert" | "update" | "delete";

/** One INSERT, UPDATE or DELETE. */
export interface Write {
  operation: Operation;
  target: RangeVar;
  node: InsertStmt & UpdateStmt & DeleteStmt;
}

const OPERATIONS: Record<string, Operation> = { InsertStmt: "insert", UpdateStmt: "update", DeleteStmt: "delete" };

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

/** The `column = value` pairs of an UPDATE, or of an INSERT's ON CONFLICT DO UPDATE. */
export function assignments({ node }: Write): { column: string; value: Node | undefined }[] {
  const list = node.targetList ?? node.onConflictClause?.targetList;
  return nodesOf(list, "ResTarget", (field) => field === "ResTarget").map(({ name = "", val }) => ({
    column: name,
    value: val,
  }));
}

/** Equal for two trees that differ only in spacing, letter case or comments. */
export function shapeOf(tree: unknown): string {
  return JSON.stringify(tree, (key, value) => (/location$|list_(start|end)$/.test(key) ? undefined : value));
}
