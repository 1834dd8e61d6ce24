import { quoteName, quoteText } from "../../../sql/quote.js";
import { amount, percent } from "../../quantities.js";
import { readRows } from "../../read-rows.js";
import { isTenant } from "../../tenant.js";
import type { Check } from "../examination.js";

interface Limit {
  kind: "server" | "database" | "role";
  name: string;
  most: number;
  used: number;
  idle: number;
  now: string;
}

/** Under a limit this low, one pool that is doing its job would fill it. */
const LEAST_USED = 3;

// A hidden session's type is NULL, but it has a database and a role, as no background process does.
const LIMITS_SQL = `
  WITH clients AS MATERIALIZED (
    SELECT datname, usename, state FROM pg_catalog.pg_stat_activity
    WHERE coalesce(backend_type, 'client backend') = 'client backend' AND datid IS NOT NULL AND usesysid IS NOT NULL
  ), limits (kind, name, most) AS (
    SELECT 'server', 'max_connections', current_setting('max_connections')::int
      - current_setting('superuser_reserved_connections')::int - coalesce(current_setting('reserved_connections', true)::int, 0)
    UNION ALL SELECT 'database', datname, datconnlimit FROM pg_catalog.pg_database WHERE datname = current_database()
    UNION ALL SELECT 'role', rolname, rolconnlimit FROM pg_catalog.pg_roles WHERE NOT rolsuper)
  SELECT kind, name, most, count(*) AS used, count(*) FILTER (WHERE state = 'idle') AS idle, now()::text
  FROM limits JOIN clients ON CASE kind WHEN 'database' THEN datname = name WHEN 'role' THEN usename = name ELSE true END
  WHERE most > 0 GROUP BY kind, name, most`;

export const connections: Check = async ({ gateway, server, thresholds }) =>
  (await readRows<Limit>(gateway, LIMITS_SQL))
    .filter(({ used, most }) => used >= LEAST_USED && used >= thresholds.connectionShare * most)
    .filter(({ kind }) => kind !== "role" || !isTenant(gateway))
    .map(({ kind, name, most, used, idle, now }) => {
      const whose = kind === "server" ? "" : ` AND ${kind === "role" ? "usename" : "datname"} = ${quoteText(name)}`;
      return {
        severity: used >= 0.95 * most ? "critical" : "warning",
        object: quoteName(name),
        evidence: `${amount(used)} of the ${amount(most)} connections that the ${kind} allows are in use (${percent(used / most)})${server.seesAll ? `; ${amount(idle)} of them are idle` : ""}.`,
        why: "At the limit, new connections are refused. The fix closes those that have been idle since this check, and their clients must connect again. The lasting cure is smaller pools, or a pooler such as PgBouncer.",
        fix: `SELECT pg_terminate_backend(pid) FROM pg_stat_activity\nWHERE backend_type = 'client backend' AND state = 'idle' AND state_change < ${quoteText(now)}${whose};`,
      };
    });
