import { SqlSafetyError } from "../errors.js";
import type { Command, Outcome } from "../gateway/driver.js";
import type { Operation } from "../sql/writes.js";

/** Row writes by table. A partition's are under its root. */
export type Counts = Map<string, Record<Operation, number>>;

const OPERATIONS: Operation[] = ["insert", "update", "delete"];

/** The server's own tally, which may carry over that of earlier transactions: only a difference means anything. */
export const READ_COUNTS: Command = {
  sql: `
    SELECT coalesce(pg_partition_root(relid), relid::regclass)::text, sum(n_tup_ins), sum(n_tup_upd), sum(n_tup_del)
    FROM pg_catalog.pg_stat_xact_user_tables
    WHERE n_tup_ins + n_tup_upd + n_tup_del > 0 AND schemaname !~ '^pg_temp'
      AND (SELECT relkind FROM pg_catalog.pg_class WHERE oid = relid) <> 'm'
    GROUP BY 1 ORDER BY 1`,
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

export function countsIn(outcome: Outcome | undefined): Counts {
  return new Map(
    outcome?.cells.map(([table, inserted, updated, deleted]) => [
      table ?? "",
      { insert: Number(inserted), update: Number(updated), delete: Number(deleted) },
    ]),
  );
}

export function addCount(counts: Counts, table: string, operation: Operation, amount = 1): void {
  const tally = counts.get(table) ?? { insert: 0, update: 0, delete: 0 };
  tally[operation] += amount;
  counts.set(table, tally);
}

/** `counts` less each of the others, as a list of what is not zero. */
export function remainder(
  counts: Counts,
  ...others: Counts[]
): { table: string; operation: Operation; count: number }[] {
  const tables = new Set([counts, ...others].flatMap((each) => [...each.keys()]));
  return [...tables].flatMap((table) =>
    OPERATIONS.flatMap((operation) => {
      const of = (each: Counts): number => each.get(table)?.[operation] ?? 0;
      const count = others.reduce((left, other) => left - of(other), of(counts));
      return count === 0 ? [] : { table, operation, count };
    }),
  );
}
