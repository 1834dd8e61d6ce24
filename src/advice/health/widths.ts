import type { Gateway } from "../../gateway/gateway.js";
import { groupBy } from "../../group-by.js";
import { readRows } from "../read-rows.js";
import type { Table } from "./tables.js";

export interface ColumnWidth {
  tableOid: number;
  name: string;
  /** In bytes. */
  alignment: number;
  /** The mean of the values that are not NULL. Null if it has no statistics that the role may read. */
  width: number | null;
  nullShare: number | null;
}

/** The columns of each table, in order, by its oid. */
export async function readWidths(gateway: Gateway, tables: Table[]): Promise<Map<number, ColumnWidth[]>> {
  const sql = `
    SELECT c.oid::int8 AS "tableOid", a.attname AS name, s.avg_width AS width, s.null_frac AS "nullShare",
      CASE WHEN a.attlen < 0 THEN 1 ELSE 2 ^ (strpos('csid', a.attalign::text) - 1) END AS alignment
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN LATERAL (SELECT avg_width, null_frac FROM pg_catalog.pg_stats
      WHERE schemaname = n.nspname AND tablename = c.relname AND attname = a.attname AND NOT inherited LIMIT 1) s ON true
    WHERE c.oid = ANY ('{${tables.map(({ oid }) => oid)}}'::oid[]) ORDER BY c.oid, a.attnum`;
  return groupBy(tables.length > 0 ? await readRows<ColumnWidth>(gateway, sql) : [], ({ tableOid }) => tableOid);
}

/** The bytes that a row of these columns takes in a page, with its header and its line pointer. */
export function tupleBytes(header: number, columns: ColumnWidth[]): number {
  const aligned = (bytes: number, to: number): number => Math.ceil(bytes / to) * to;
  const data = columns.reduce(
    (offset, { width, nullShare, alignment }) => aligned(offset, alignment) + (width ?? 0) * (1 - (nullShare ?? 0)),
    0,
  );
  return 4 + aligned(header, 8) + aligned(data, 8);
}
