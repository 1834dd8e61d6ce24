import { SqlExecutionError } from "../../errors.js";
import type { Command } from "../../gateway/driver.js";
import type { Gateway } from "../../gateway/gateway.js";
import { qualifiedName, quoteName, quoteText } from "../../sql/quote.js";
import type { Change } from "../preview.js";
import type { Access } from "./access.js";

// A stored row may be in no table: it was deleted, or is yet to be inserted. So the server is given the row's values
// and its table's policies, and evaluates those itself, under the caller's role and settings.

export type Verdict = "yes" | "no" | "unsure";

/** The stored rows of a change, with their table as it is now. */
export interface Judged extends Pick<Change, "operation" | "rows"> {
  table: Access;
}

type Values = NonNullable<Change["rows"][0]["before"]>;

/** The policy names something that a stored row lacks, such as a newer column or `tableoid`. */
const UNFIT = /^(42703|42P01|42846|42883|22P02)$/;
const TOO_SLOW = /^(57014|55P03)$/;

/** For each change, whether row security passes every version of its rows. `liveVersion` says which version is in the table. */
export async function judgeRows(
  gateway: Gateway,
  changes: Judged[],
  liveVersion: "before" | "after",
): Promise<Verdict[]> {
  const secured = changes.filter(({ table }) => table.policy !== null);
  const commands = secured.map((change) => updateCheck(change, liveVersion) ?? valuesCheck(change, changes));
  const verdicts = new Map<Judged, Verdict>();
  try {
    const outcomes =
      commands.length > 0 ? await gateway.transaction((tx) => tx.run(...commands), "READ COMMITTED READ ONLY") : [];
    for (const [at, change] of secured.entries())
      verdicts.set(change, outcomes[at]?.cells[0]?.[0] === "t" ? "yes" : "no");
  } catch (error) {
    if (!(error instanceof SqlExecutionError) || TOO_SLOW.test(error.sqlstate ?? "")) throw error;
    // A policy that fails for this caller, as for want of a setting, gives them no row.
    for (const change of secured) verdicts.set(change, UNFIT.test(error.sqlstate ?? "") ? "unsure" : "no");
  }
  return changes.map((change) => {
    const verdict = verdicts.get(change) ?? "yes";
    return verdict === "no" && changes.some((other) => mayConsult(change.table, other)) ? "unsure" : verdict;
  });
}

/** Whether a policy may look for rows that come or go in the same edit, and so fail only because those are not there. */
function mayConsult(table: Access, other: Judged): boolean {
  if (!table.isPolicyIndirect || other.table === table || other.operation === "update") return false;
  return table.parents.includes(other.table.oid) || !!table.policy?.includes(other.table.name);
}

/** An updated row must be in sight now. It lends its other columns to the old and the new values, which must pass too. */
function updateCheck({ table, operation, rows }: Judged, liveVersion: "before" | "after"): Command | undefined {
  const key = table.keys.find((columns) =>
    columns.every((name) => rows.every((row) => row[liveVersion]?.[name] !== undefined)),
  );
  if (operation !== "update" || !key) return undefined;
  const [keyColumns, columns] = [table.columns.filter(({ name }) => key.includes(name)), columnsIn(table, table)];
  const versions = rows.flatMap((row) =>
    [row.before, row.after].map((values) => [only(values, columns), only(row[liveVersion], keyColumns)]),
  );
  const overlaid = columns.map((column) => {
    const name = quoteName(column.name);
    return `CASE WHEN (stored -> 0) ? ${quoteText(column.name)} THEN ${cast("stored -> 0", column)} ELSE t.${name} END AS ${name}`;
  });
  const matches = keyColumns.map((column) => `t.${quoteName(column.name)} = ${cast("stored -> 1", column)}`);
  const sql = `
    SELECT bool_and(EXISTS (
      SELECT FROM (SELECT ${overlaid} FROM ${qualifiedName(table)} t WHERE ${matches.join(" AND ")} OFFSET 0) ${quoteName(table.name)}
      WHERE ${table.policy}))
    FROM pg_catalog.jsonb_array_elements($1::jsonb) pgtalk_versions (stored)`;
  return { sql, values: [distinct(versions)] };
}

/** Other rows are stored whole. A policy that looks for a row's parent finds those that came or went with it. */
function valuesCheck(change: Judged, all: Judged[]): Command {
  const { table } = change;
  const values: string[] = [];
  const rowsOf = (of: Access, changes: Judged[]): { names: string[]; sql: string } => {
    const versions = changes.flatMap(({ rows }) =>
      rows.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()),
    );
    const columns = columnsIn(of, table).filter(({ name }) => versions.every((version) => name in version));
    const list = columns.map((column) => `${cast("stored", column)} AS ${quoteName(column.name)}`);
    const number = values.push(distinct(versions.map((version) => only(version, columns))));
    const sql = `SELECT ${list} FROM pg_catalog.jsonb_array_elements($${number}::jsonb) pgtalk_versions (stored)`;
    return { names: columns.map(({ name }) => quoteName(name)), sql };
  };
  const parents = parentsOf(change, all);
  const shadows = [...new Set(parents.map((parent) => parent.table))]
    .filter(({ visible }) => visible)
    .map((parent) => {
      const { names, sql } = rowsOf(
        parent,
        parents.filter((each) => each.table === parent),
      );
      return `${quoteName(parent.name)} AS NOT MATERIALIZED (SELECT ${names} FROM ${qualifiedName(parent)} UNION ALL ${sql})`;
    });
  const sql = `${shadows.length > 0 ? `WITH ${shadows}` : ""}
    SELECT bool_and((${table.policy}) IS TRUE) FROM (${rowsOf(table, [change]).sql}) ${quoteName(table.name)}`;
  return { sql, values };
}

/** The changes that insert the parents of inserted rows, or delete those of deleted ones. */
function parentsOf({ table, operation }: Judged, all: Judged[]): Judged[] {
  const isParent = (other: Judged): boolean => other.table !== table && table.parents.includes(other.table.oid);
  return operation === "update" ? [] : all.filter((other) => other.operation === operation && isParent(other));
}

/** The columns of a table that a policy may name. */
function columnsIn({ columns }: Access, { policy }: Access): Access["columns"] {
  return columns.filter(({ name }) => policy?.includes(".*") || policy?.includes(name.replaceAll('"', '""')));
}

function cast(object: string, { name, type }: Access["columns"][0]): string {
  return `(${object} ->> ${quoteText(name)})::${type}`;
}

function only(values: Values | null, columns: Access["columns"]): object {
  return Object.fromEntries(columns.map(({ name }) => [name, values?.[name]]));
}

function distinct(items: unknown[]): string {
  return `[${[...new Set(items.map((item) => JSON.stringify(item)))]}]`;
}
