import { UsageError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { readRows, secondsSince } from "../read-rows.js";

export interface Table {
  oid: number;
  schema: string;
  name: string;
  /** Whether the search path finds it by its bare name. */
  visible: boolean;
  /** `relkind`. A `p` is partitioned, and has no rows of its own. */
  kind: string;
  /** What it is a partition of. */
  parentOid: number | null;
  parent?: Table | undefined;
  partitions: Table[];
  isReadable: boolean;
  rowSecurity: boolean;
  /** Its extension looks after its indexes. */
  ofExtension: boolean;
  options: string[] | null;
  /** As of the last VACUUM, ANALYZE or CREATE INDEX. `tuples` is -1 or 0 before the first. */
  pages: number;
  tuples: number;
  /** Pages with no dead row, as of then. */
  visiblePages: number;
  live: number;
  dead: number;
  /** Rows changed since the last ANALYZE. */
  changed: number;
  /** Since the counters began. */
  inserted: number;
  updated: number;
  deleted: number;
  /** Seconds ago. */
  vacuumed: number | null;
  analyzed: number | null;
}

/** For `pg_class c`, `pg_namespace n`. */
export const IS_USERS = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND c.relpersistence <> 't'";

// No function here locks a table, as pg_relation_size would, so it all works while a migration runs.
const TABLES_SQL = `
  SELECT c.oid::int8, n.nspname AS schema, c.relname AS name, c.relkind AS kind, c.reloptions AS options,
    pg_table_is_visible(c.oid) AS visible,
    CASE WHEN c.relispartition THEN (SELECT inhparent::int8 FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid) END
      AS "parentOid",
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS "isReadable",
    CASE WHEN c.relrowsecurity THEN row_security_active(c.oid) ELSE false END AS "rowSecurity",
    c.oid IN (SELECT objid FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::regclass AND deptype = 'e')
      AS "ofExtension",
    c.relpages AS pages, c.reltuples::float8 AS tuples, pg_stat_get_live_tuples(c.oid) AS live,
    pg_stat_get_dead_tuples(c.oid) AS dead, pg_stat_get_mod_since_analyze(c.oid) AS changed,
    pg_stat_get_tuples_inserted(c.oid) AS inserted, pg_stat_get_tuples_updated(c.oid) AS updated,
    pg_stat_get_tuples_deleted(c.oid) AS deleted, c.relallvisible AS "visiblePages",
    ${secondsSince("greatest(pg_stat_get_last_vacuum_time(c.oid), pg_stat_get_last_autovacuum_time(c.oid))")} AS vacuumed,
    ${secondsSince("greatest(pg_stat_get_last_analyze_time(c.oid), pg_stat_get_last_autoanalyze_time(c.oid))")} AS analyzed
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'm', 'f', 'v') AND ${IS_USERS}`;

/** The tables within the `tables` option. Here a listed table brings its partitions. */
export async function readTables(gateway: Gateway): Promise<Table[]> {
  const all = await readRows<Table>(gateway, TABLES_SQL);
  const byOid = new Map(all.map((table) => [table.oid, Object.assign(table, { partitions: [] as Table[] })]));
  for (const table of all) {
    table.parent = byOid.get(table.parentOid ?? 0);
    if (table.kind !== "f") table.parent?.partitions.push(table);
  }
  const { tables: list } = gateway.bounds.scope;
  const [unmatched] = list?.unmatched(all) ?? [];
  if (unmatched !== undefined) throw new UsageError("invalid_option", `In tables, "${unmatched}" matches no table.`);
  const isListed = (table: Table | undefined): boolean =>
    !!table && (!list || list.has(table) || isListed(table.parent));
  return all.filter((table) => "rpm".includes(table.kind) && isListed(table));
}

/** The partitions that hold its rows, or the table itself. */
export function leavesOf(table: Table): Table[] {
  return table.kind === "p" ? table.partitions.flatMap(leavesOf) : [table];
}

/** The counters start again after a reset or a crash, and the planner's figure waits for ANALYZE. */
export function rowsOf(table: Table): number {
  return leavesOf(table).reduce((sum, { tuples, live }) => sum + Math.max(tuples, live), 0);
}

export function optionOf({ options }: { options: string[] | null }, name: string): string | undefined {
  return options?.find((option) => option.startsWith(`${name}=`))?.slice(name.length + 1);
}
