import type { Gateway } from "../../gateway/gateway.js";
import { lockedIn } from "../read-rows.js";
import type { Table } from "./tables.js";

/** A table as it is on disk now. */
interface File {
  oid: number;
  pages: number;
  /** By its columns' types, as the planner guesses it where it has no statistics. */
  rowsPerPage: number;
  /** True also if the role cannot tell. */
  hasStatistics: boolean;
}

type Counts = Partial<Pick<Table, "live" | "dead" | "changed">>;

/** Fewer tell little of how densely the rows lie, and hold too few to matter. */
const FEWEST_PAGES = 10;

// pg_relation_size would queue for a table that is locked.
function filesSql(tables: Table[]): string {
  return `
    WITH files AS MATERIALIZED (
      SELECT oid, pg_relation_size(oid) / bytes AS pages, bytes
      FROM unnest('{${tables.map(({ oid }) => oid)}}'::oid[]) oid, CAST(current_setting('block_size') AS int) bytes
      WHERE oid NOT IN ${lockedIn("AccessExclusiveLock")})
    SELECT pg_catalog.json_build_object('files', pg_catalog.json_agg(found))::text FROM (
      SELECT c.oid::int8, pages,
        (SELECT bytes / (28 + coalesce(sum(CASE WHEN attlen > 0 THEN attlen ELSE 32 END), 0))::float8
         FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS "rowsPerPage",
        NOT has_table_privilege(c.oid, 'SELECT') OR row_security_active(c.oid) OR EXISTS (
          SELECT FROM pg_catalog.pg_stats WHERE schemaname = n.nspname AND tablename = c.relname OFFSET 0) AS "hasStatistics"
      FROM files JOIN pg_catalog.pg_class c USING (oid) JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
      WHERE pages >= ${FEWEST_PAGES}) found`;
}

/** Sets right the counters of rows where the size of a table's file shows them to be wrong. */
export async function correctCounts(gateway: Gateway, tables: Table[]): Promise<void> {
  const stored = new Map(tables.filter(({ kind }) => kind !== "p").map((table) => [table.oid, table]));
  const files = await gateway.hint<File[] | null>(filesSql([...stored.values()]), "files", 2000 + stored.size);
  for (const file of files ?? []) {
    const table = stored.get(file.oid) as Table;
    if (file.pages > table.pages) Object.assign(table, withLostCounts(table, file));
    else if (file.hasStatistics && table.analyzed !== null) Object.assign(table, withoutLateCounts(table));
  }
}

/** A crash, a reset or a copy of the database loses the counts, and a session holds its own back for some seconds. */
function withLostCounts({ pages, tuples, changed, dead }: Table, file: File): Counts {
  const added = file.pages - pages;
  if (changed + dead >= added) return {};
  const rows = Math.round(added * (pages >= FEWEST_PAGES && tuples > 0 ? tuples / pages : file.rowsPerPage));
  return { live: Math.max(0, tuples) + rows, changed: rows };
}

/** What a session did just before an ANALYZE or a VACUUM is reported after it, and so is counted again. */
function withoutLateCounts(table: Table): Counts {
  const { tuples, live, dead, changed, inserted, updated, deleted } = table;
  const isNear = (a: number, b: number): boolean => Math.abs(a - b) <= 0.05 * Math.max(a, b);
  const net = inserted - deleted;
  // ANALYZE allows for its own transaction's rows as live ones, but not as changed ones.
  const isOneLoad = changed === inserted && live === Math.max(tuples, inserted);
  if (isNear(tuples, net) && (isOneLoad || !isNear(live, net))) {
    const isVacuumed = isNear(table.visiblePages, table.pages);
    return { live: tuples, changed: 0, dead: isVacuumed ? 0 : Math.min(dead, updated + deleted) };
  }
  // The load was counted twice, and the deletions that followed it once.
  const isLoadDoubled = net >= 0 && inserted >= 0.95 * tuples && isNear(live - net, tuples);
  const excess = isLoadDoubled ? live - net : live >= 1.1 * tuples ? live - tuples : 0;
  return { live: live - excess, changed: Math.max(0, changed - excess) };
}
