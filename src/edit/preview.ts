/** What an edit does to one table, in one way. */
export interface Change {
  table: string;
  operation: "insert" | "update" | "delete";
  /** The statement itself, a foreign key's action, or anything else: mostly a trigger, but also a function. */
  cause: "statement" | "cascade" | "trigger";
  count: number;
  /** The columns that identify a row; empty if there are none. */
  key: string[];
  /**
   * Each row before and after, with every value as the server prints it. An inserted row has no `before`, and a deleted
   * one no `after`. It holds the first 1,000 rows, and is empty where they could only be counted, as through a `QueryFn`.
   * In an edit of over 8 MB, an update's long values are left out unless they change.
   */
  rows: { before: Record<string, string | null> | null; after: Record<string, string | null> | null }[];
}

/** @internal */
export interface TableName {
  schema: string;
  name: string;
}

/** @internal A change as it is stored. One that was only counted has no `relation`. */
export interface StoredChange extends Change {
  relation?: TableName | undefined;
}

/** What a trial did, in a transaction that was rolled back. */
export interface Preview {
  statements: string[];
  /** Empty with a `QueryFn`, which allows no trial. */
  changes: Change[];
  /** What undo will not restore, and whatever else one should know before agreeing. */
  warnings: string[];
  undoable: boolean;
}

/** Asked before anything is applied, while no transaction is open. Only `true` applies. */
export type Confirm = (preview: Preview) => boolean | Promise<boolean>;

const DONE = { insert: "inserted", update: "updated", delete: "deleted" };
const CAUSES = { statement: "", cascade: " by cascade", trigger: " by a trigger or a function" };

/** @internal */
export function rowCount(count: number): string {
  return `${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"}`;
}

/** @internal "2 rows deleted from orders by cascade". It holds no value of any row. */
export function describeChange(
  { table, operation, cause, count }: Omit<Change, "key" | "rows">,
  { done = true } = {},
): string {
  const place = { insert: "into", update: "in", delete: "from" }[operation];
  return `${rowCount(count)} ${done ? `${DONE[operation]} ` : ""}${place} ${table}${CAUSES[cause]}`;
}

/** @internal */
export function describeChanges(changes: Change[]): string {
  return changes.map((change) => describeChange(change)).join("; ");
}
