import { lookupSql } from "../gateway/functions.js";
import { FIRST_USER_OID } from "../sql/oids.js";
import { quoteText } from "../sql/quote.js";

/**
 * What the live catalogue's whole query would give, or null unless the case is plain: no view, heir or generated column
 * is named, and no user's function can hide behind an operator, a cast or a check. It has no joins, and so takes the
 * server a third of the time, nearly all of which goes on planning.
 */
export function plainCatalogueSql(ranges: string[], routines: string[], { hasCalls }: { hasCalls: boolean }): string {
  const oids = `ARRAY[${ranges.map((range) => `to_regclass(${quoteText(range)})`).join(", ")}]::oid[]`;
  const names = `ARRAY[${routines.map(quoteText).join(", ")}]::name[]`;
  const [checks, callees] = [
    "'pg_catalog.pg_constraint'::regclass, 'pg_catalog.pg_policy'::regclass",
    "'pg_catalog.pg_proc'::regclass, 'pg_catalog.pg_operator'::regclass",
  ];
  return `
    SELECT json_build_object('live', CASE
      WHEN bool_or(kind NOT IN ('r', 'p') OR generates)
        OR EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = ANY (${oids}))
        OR EXISTS (SELECT FROM pg_catalog.pg_operator WHERE oprname = ANY (${names}) AND oid >= ${FIRST_USER_OID})
        OR EXISTS (SELECT FROM pg_catalog.pg_cast WHERE oid >= ${FIRST_USER_OID})
        OR EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid IN (${checks}) AND refclassid IN (${callees}))
        ${hasCalls ? "" : `OR EXISTS (SELECT FROM pg_catalog.pg_proc WHERE proname = ANY (${names}))`}
      THEN NULL
      ELSE json_build_object(
        'relations', coalesce(json_agg(json_build_object('exact', true, 'schema', schema, 'name', name, 'kind', kind,
          'rows', rows, 'visible', visible, 'line', ARRAY[schema || '.' || name], 'columns', columns)), '[]'),
        'functions', ${hasCalls ? `(${lookupSql(routines)})::json -> 'functions'` : "'[]'::json"},
        'hooks', '[]'::json)
      END)::text
    FROM (
      SELECT (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace) AS schema, relname AS name,
        relkind AS kind, reltuples AS rows, pg_table_is_visible(c.oid) AS visible, a.*
      FROM pg_catalog.pg_class c, LATERAL (
        SELECT bool_or(attgenerated <> '') AS generates, json_agg(json_build_array(attname,
          (SELECT format_type(coalesce(nullif(typbasetype, 0), oid), NULL) FROM pg_catalog.pg_type WHERE oid = atttypid),
          NULL, ARRAY[attrelid || '.' || attnum]) ORDER BY attnum) AS columns
        FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
      WHERE c.oid = ANY (${oids}) OFFSET 0
    ) relations`;
}
