import { SqlSafetyError } from "../../errors.js";
import type { Command, Outcome } from "../../gateway/driver.js";
import { FIRST_USER_OID } from "../../sql/oids.js";
import type { Operation } from "../../sql/writes.js";

export type Tally = Record<Operation, number>;

export const OPERATIONS: Operation[] = ["insert", "update", "delete"];

/**
 * What pg_stat_xact_user_tables holds, without that view's joins. It counts attempts, so also those in a subtransaction
 * that failed, and it may carry over from earlier transactions: only a difference means anything.
 */
export const READ_COUNTS: Command = {
  sql: `
    SELECT root::oid, root::text, sum(inserted), sum(updated), sum(deleted) FROM (
      SELECT oid, pg_stat_get_xact_tuples_inserted(oid) AS inserted, pg_stat_get_xact_tuples_updated(oid) AS updated,
        pg_stat_get_xact_tuples_deleted(oid) AS deleted
      FROM pg_catalog.pg_class WHERE oid >= ${FIRST_USER_OID} AND relkind = 'r' AND relpersistence <> 't'
    ) t, LATERAL (SELECT coalesce(pg_partition_root(oid), oid::regclass) AS root) r
    WHERE inserted + updated + deleted > 0 GROUP BY root ORDER BY 2`,
};

/**
 * TRUNCATE and DDL leave no tally, but they do leave a lock, or another number of relations. Refreshing a materialized
 * view, and working in a temporary table, lose no data and show in neither.
 */
export const READ_ALTERED: Command = {
  sql: `
    SELECT (SELECT count(*) FROM pg_catalog.pg_class WHERE relpersistence <> 't'), (
      SELECT c.oid::regclass::text FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_class c ON c.oid = l.relation
      WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.mode = 'AccessExclusiveLock'
        AND c.relpersistence <> 't' AND c.relkind IN ('r', 'p', 'f', 'v', 'S')
      ORDER BY c.relkind = 'r' DESC LIMIT 1)`,
};

/** Both are outcomes of `READ_ALTERED` in one transaction. */
export function checkUnaltered(before: Outcome | undefined, after: Outcome | undefined): void {
  const [relations, table] = after?.cells[0] ?? [];
  if (!table && relations === before?.cells[0]?.[0]) return;
  const message = `The statement is refused: a function or a trigger that it runs would truncate or alter ${table ?? "a table"}, or lock it whole.`;
  throw new SqlSafetyError("statement_refused", message);
}

/** The server's count of the writes to one table. A partition's are under its root. */
export interface TableCount extends Tally {
  oid: string;
  label: string;
}

export function emptyTally(): Tally {
  return { insert: 0, update: 0, delete: 0 };
}

/** The tables that were written to between two outcomes of `READ_COUNTS`. */
export function countsBetween(before: Outcome | undefined, after: Outcome | undefined): TableCount[] {
  const earlier = new Map(before?.cells.map((row) => [row[0], row]));
  return (after?.cells ?? []).flatMap((row) => {
    const since = (at: number): number => Number(row[at]) - Number(earlier.get(row[0])?.[at] ?? 0);
    const count = { oid: row[0] ?? "", label: row[1] ?? "", insert: since(2), update: since(3), delete: since(4) };
    return OPERATIONS.some((operation) => count[operation] > 0) ? count : [];
  });
}
