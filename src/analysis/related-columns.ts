import type { Gateway } from "../gateway/gateway.js";
import type { ColumnIdentity, PrivateColumns, RelatedColumns } from "../privacy/columns.js";
import type { Column, Table } from "../schema/snapshot.js";
import { FIRST_USER_OID } from "../sql/oids.js";
import { parse } from "../sql/parse.js";
import { qualifiedName, quoteText } from "../sql/quote.js";
import { attributesOf } from "./exposure.js";
import { lineageOf } from "./lineage.js";
import { LiveCatalogue, type LiveColumn } from "./live-catalogue.js";

/** What each private column of a view is made of, for as long as no view of the database is redefined. */
const madeOf = new WeakMap<Column, { version: string; columns: ColumnIdentity[] }>();

/** The columns that hold the values of private ones, in ways that the snapshot does not show. */
export async function readRelatedColumns(gateway: Gateway, named: PrivateColumns): Promise<RelatedColumns> {
  const found = await gateway.catalogue<RelatedColumns & { version: string }>(relatedSql([...named.ids]), "related");
  const { version, same, inherited } = found;
  for (const { view, column } of named.inViews) {
    if (madeOf.get(column)?.version !== version)
      madeOf.set(column, { version, columns: await beneath(gateway, view, column) });
    same.push(...(madeOf.get(column)?.columns ?? []));
  }
  return { same, inherited };
}

async function beneath(gateway: Gateway, view: Table, { name }: Column): Promise<ColumnIdentity[]> {
  const catalogue = await LiveCatalogue.read(gateway, [(await parse(`TABLE ${qualifiedName(view)}`)).tree]);
  const { columns } = lineageOf(attributesOf(view, catalogue).filter((attribute) => attribute.name === name));
  const inputs = (columns as LiveColumn[]).filter(({ table }) => !table.definition);
  const generatedFrom = inputs.flatMap(({ table, from }) => table.columns.filter((each) => from.includes(each.name)));
  return ([...inputs, ...generatedFrom] as LiveColumn[]).map(({ tables, name, ids }) => ({ tables, name, ids }));
}

/** `same` has the names that private columns go by now. The snapshot knows one parent of a table, so `inherited` has all. */
function relatedSql(ids: string[]): string {
  const pairs = ids.map((id) => id.split("."));
  const [tables, numbers] = [0, 1].map((part) => quoteText(`{${pairs.map((pair) => pair[part])}}`));
  return `
    WITH named AS NOT MATERIALIZED (
      SELECT c.oid, c.relkind, n.nspname || '.' || c.relname AS name
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace)
    SELECT json_build_object('related', json_build_object(
      'version', (SELECT md5(coalesce(string_agg(oid || ' ' || xmin, ' ' ORDER BY oid), ''))
                  FROM pg_catalog.pg_rewrite WHERE oid >= ${FIRST_USER_OID}),
      'same', ARRAY(
        SELECT json_build_object('tables', ARRAY[t.name], 'name', a.attname, 'ids', '[]'::json)
        FROM unnest(${tables}::oid[], ${numbers}::int2[]) AS id (attrelid, attnum)
        JOIN pg_catalog.pg_attribute a USING (attrelid, attnum) JOIN named t ON t.oid = attrelid WHERE NOT a.attisdropped),
      'inherited', ARRAY(
        SELECT json_build_array(child.name, parent.name, a.attname) FROM pg_catalog.pg_inherits i
        JOIN named child ON child.oid = i.inhrelid JOIN named parent ON parent.oid = i.inhparent
        JOIN pg_catalog.pg_attribute a ON a.attrelid = i.inhparent AND a.attnum > 0
        WHERE parent.relkind IN ('r', 'f') AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhseqno > 1))
    ))::text`;
}
