import type { Gateway } from "../gateway/gateway.js";

/** The rows of a query of the catalogue or the statistics, as objects. JSON gives an `oid` as text, unless it is cast. */
export function readRows<Row>(gateway: Gateway, sql: string): Promise<Row[]> {
  const json = "pg_catalog.json_build_object('rows', coalesce(pg_catalog.json_agg(found), '[]'))::text";
  return gateway.catalogue<Row[]>(`SELECT ${json} FROM (${sql}) found`, "rows");
}

export const secondsSince = (time: string): string => `extract(epoch FROM clock_timestamp() - ${time})::float8`;

/** The relations on which a lock of one of these modes is held or awaited. Whoever waits for one queues others behind. */
export function lockedIn(...modes: string[]): string {
  return `(SELECT relation FROM pg_catalog.pg_locks WHERE mode = ANY ('{${modes}}') AND relation IS NOT NULL
    AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))`;
}
