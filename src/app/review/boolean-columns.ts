import type { Gateway } from "../../gateway/gateway.js";
import { quoteText } from "../../sql/quote.js";

/** The boolean columns of each table, by its name as SQL has it. A domain has the category of its base type. */
export async function booleanColumns(gateway: Gateway, tables: string[]): Promise<Map<string, string[]>> {
  if (tables.length === 0) return new Map();
  const sql = `
    SELECT json_build_object('columns', ARRAY(
      SELECT json_build_array(given, json_agg(attname ORDER BY attnum))
      FROM unnest(ARRAY[${[...new Set(tables)].map(quoteText)}]::text[]) given
      JOIN pg_catalog.pg_attribute ON attrelid = pg_catalog.to_regclass(given)
      JOIN pg_catalog.pg_type t ON t.oid = atttypid AND t.typcategory = 'B'
      GROUP BY given))::text`;
  // This may follow a commit, which must not be reported as failed for want of a column's type.
  return new Map(await gateway.catalogue<[string, string[]][]>(sql, "columns").catch(() => []));
}
