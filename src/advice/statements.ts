import { SqlExecutionError } from "../errors.js";
import type { Gateway } from "../gateway/gateway.js";
import { quoteName } from "../sql/quote.js";
import { amount, duration, percent } from "./quantities.js";
import { readRows } from "./read-rows.js";
import { keepsToTables, shownStatement } from "./statement-text.js";
import { isTenant, NOT_FOR_TENANTS } from "./tenant.js";

export interface HeavyStatement {
  /** Its `queryid`. */
  id: string;
  /** As the server keeps it: with `$1` for most literals, but not all, and with its comments. */
  sql: string;
  calls: number;
  totalMs: number;
  meanMs: number;
  rows: number;
  /** Its part of the time of all the statements that the role can see, from 0 to 1. */
  share: number;
}

export interface HeavyStatements {
  statements: HeavyStatement[];
  /** Why some or all are missing, and what to do. */
  problem?: string;
  /** The extension is not there, so nothing was hidden. */
  absent?: true;
}

const EXTENSION_SQL = `
  SELECT current_user AS role, pg_has_role('pg_read_all_stats', 'USAGE') AS "seesAll", (
    SELECT nspname FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
    WHERE extname = 'pg_stat_statements') AS schema`;

const LOAD = "Add it to shared_preload_libraries, and restart the server";
/** How many are read, of which the `tables` option may leave few. */
const MOST_READ = 200;

/** The statements that took the most time in this database, less utility statements and reads of the catalogue. */
export async function heaviestStatements(gateway: Gateway, most: number): Promise<HeavyStatements> {
  if (isTenant(gateway)) return { statements: [], problem: NOT_FOR_TENANTS };
  const [found] = await readRows<{ role: string; seesAll: boolean; schema: string | null }>(gateway, EXTENSION_SQL);
  if (!found?.schema) {
    const problem = `pg_stat_statements is not installed. ${LOAD}; then: CREATE EXTENSION pg_stat_statements;`;
    return { statements: [], problem, absent: true };
  }
  const [schema, role] = [quoteName(found.schema), quoteName(found.role)];
  const statements: HeavyStatement[] = [];
  try {
    for (const statement of await readRows<HeavyStatement>(gateway, statementsSql(schema))) {
      if (statements.length < most && (await keepsToTables(gateway, statement.sql))) statements.push(statement);
    }
  } catch (error) {
    if (!(error instanceof SqlExecutionError)) throw error;
    const remedies: Record<string, string> = {
      "55000": ` ${LOAD}.`,
      "42501": ` To allow it: GRANT USAGE ON SCHEMA ${schema} TO ${role}; GRANT SELECT ON ${schema}.pg_stat_statements TO ${role};`,
      "42703": " It is an old version: ALTER EXTENSION pg_stat_statements UPDATE;",
    };
    const problem = `pg_stat_statements could not be read: ${error.message}.${remedies[error.sqlstate ?? ""] ?? ""}`;
    return { statements, problem };
  }
  if (found.seesAll) return { statements };
  return { statements, problem: `Other roles' statements are hidden. To allow it: GRANT pg_monitor TO ${role};` };
}

/** Its figures, and its text without literals. */
export async function describeStatement(gateway: Gateway, statement: HeavyStatement): Promise<string> {
  const { sql, calls, totalMs, meanMs, rows, share } = statement;
  const figures = `${amount(calls, "call")} took ${duration(totalMs / 1000)} (${percent(share)} of all), ${Number(meanMs.toPrecision(3))} ms each`;
  return `${figures}, for ${amount(rows, "row")}: ${(await shownStatement(gateway, sql)) ?? "…"}`;
}

/** The view has a row for each role that ran a statement. */
function statementsSql(schema: string): string {
  return `
    SELECT queryid::text AS id, min(query) AS sql, sum(calls) AS calls, sum(total_exec_time) AS "totalMs",
      sum(total_exec_time) / sum(calls) AS "meanMs", sum(rows) AS rows,
      coalesce(sum(total_exec_time) / nullif(sum(sum(total_exec_time)) OVER (), 0), 0) AS share
    FROM ${schema}.pg_stat_statements
    WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
      AND queryid IS NOT NULL AND calls > 0
      AND query ~* '^([[:space:](]|/[*]([^*]|[*]+[^*/])*[*]+/|--[^\n]*\n)*(select|insert|update|delete|merge|with|table)[^a-z_]'
      AND query !~ 'pg_catalog[.](pg_|set_config|json_|current_schemas)|pg_temp[.]|hypopg_'
    GROUP BY queryid ORDER BY "totalMs" DESC LIMIT ${MOST_READ}`;
}
