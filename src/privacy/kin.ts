import type { Gateway } from "../gateway/gateway.js";
import type { Table } from "../schema/snapshot.js";
import { anyMarked } from "../sql/lineage.js";
import { parse } from "../sql/parse.js";
import { qualifiedName, quoteName } from "../sql/quote.js";
import { Exposure, type Secrets } from "./exposure.js";
import { readSources } from "./sources.js";

// Columns that hold the values of a private one, in ways that the snapshot does not show. Tables go by their full names.

export interface Kin {
  /** What the private columns of views are made of. */
  beneath: [table: string, column: string][];
  inherited: [child: string, parent: string, column: string][];
}

/** The columns of tables whose values reach a view's column, and would give it away. */
export async function madeOf(gateway: Gateway, view: Table, name: string): Promise<Kin["beneath"]> {
  const { tree } = await parse(`SELECT ${quoteName(name)} FROM ${qualifiedName(view)}`);
  const sources = await readSources(gateway, tree);
  const tables = [...sources.named.values()].filter(({ query }) => !query);
  return tables.flatMap(({ line, columns }) =>
    columns
      .filter((column) => {
        const alone: Secrets = { isPrivate: (_, other) => other === column, exist: false };
        return anyMarked(new Exposure(sources, alone).columns(tree));
      })
      .flatMap((column) => line.map((table): [string, string] => [table, column.name])),
  );
}

/** The snapshot knows one parent of each table, which is enough unless some table has two. */
export function inheritedColumns(gateway: Gateway): Promise<Kin["inherited"]> {
  const sql = `
    WITH named AS (
      SELECT c.oid, n.nspname || '.' || c.relname AS name
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'f') AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhseqno > 1))
    SELECT json_build_object('inherited', coalesce(json_agg(json_build_array(child.name, parent.name, a.attname)), '[]'))::text
    FROM pg_catalog.pg_inherits i JOIN named child ON child.oid = i.inhrelid JOIN named parent ON parent.oid = i.inhparent
    JOIN pg_catalog.pg_attribute a ON a.attrelid = i.inhparent AND a.attnum > 0`;
  return gateway.catalogue(sql, "inherited");
}
