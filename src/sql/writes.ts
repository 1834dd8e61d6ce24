import type { DeleteStmt, InsertStmt, MergeStmt, MergeWhenClause, Node, RangeVar, UpdateStmt } from "libpg-query";
import { quoteName } from "./quote.js";
import { as, nameParts, nodesOf, walk } from "./tree.js";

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

/** What an INSERT, or a MERGE's inserts, give to each column. `columns` stand in where the statement lists none. */
export function insertedValues(write: Write, columns: string[]): { column: string; value: Node | undefined }[] {
  const pairs = (
    list: Node[] | undefined,
    row: (Node | undefined)[] | undefined,
  ): ReturnType<typeof insertedValues> => {
    const names = list?.map((column) => as(column, "ResTarget")?.name ?? "") ?? columns.slice(0, row?.length);
    return names.map((column, at) => ({ column, value: row?.[at] }));
  };
  const select = as(write.node.selectStmt, "SelectStmt");
  if (!select) {
    const inserts = mergeClauses(write).filter(({ commandType }) => commandType === "CMD_INSERT");
    return inserts.flatMap(({ targetList, values = [] }) => pairs(targetList, values));
  }
  if (select.valuesLists) return select.valuesLists.flatMap((row) => pairs(write.node.cols, as(row, "List")?.items));
  const outputs = select.targetList?.map((output) => as(output, "ResTarget")?.val);
  // After a star, or in a UNION, it is not plain which expression fills which column.
  const hasStar = outputs?.some((value) =>
    nameParts(as(value, "ColumnRef")?.fields ?? as(value, "A_Indirection")?.indirection).includes("*"),
  );
  return pairs(write.node.cols, hasStar ? undefined : outputs);
}

/** Equal for two trees that differ only in spacing, letter case or comments. */
export function shapeOf(tree: unknown): string {
  return JSON.stringify(tree, (key, value) => (/location$|list_(start|end)$/.test(key) ? undefined : value));
}
