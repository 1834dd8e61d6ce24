import type { SqlExecutionError } from "../../errors.js";
import type { Snapshot } from "../../schema/snapshot.js";
import type { Statement } from "../../sql/parse.js";
import { Site } from "./site.js";

/** Whether the server lacks a table or a column that the snapshot has. */
export function isStale(statement: Statement, error: SqlExecutionError, snapshot: Snapshot): boolean {
  if (error.code !== "unknown_table" && error.code !== "unknown_column") return false;
  const site = new Site(statement, error, snapshot);
  const range = site.find("RangeVar")?.node;
  if (range) return snapshot.find(range.schemaname, range.relname ?? "") !== undefined;
  const reference = site.find("ColumnRef");
  // A hint means that the column is there, but out of reach from this part of the query.
  const outOfReach = /cannot be referenced/.test(`${error.hint} ${error.detail}`);
  const inJoin = reference?.block
    .own("JoinExpr")
    .some((join) => reference.block.own("ColumnRef", join.quals).includes(reference.node));
  const bare = reference?.node.fields?.length === 1;
  return (
    error.code === "unknown_column" && !outOfReach && !(inJoin && bare) && !!reference?.block.resolve(reference.node)
  );
}
