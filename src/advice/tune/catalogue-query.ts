import { quoteText } from "../../sql/quote.js";

export const SERVER_SQL = `
  SELECT pg_is_in_recovery() AS "isStandby", current_user AS role, current_database() AS database,
    has_database_privilege(current_database(), 'TEMP') AS "mayCopy",
    current_setting('random_page_cost')::float8 AS "randomPageCost",
    current_setting('seq_page_cost')::float8 AS "seqPageCost",
    pg_size_bytes(current_setting('shared_buffers')) AS "sharedBuffers",
    (SELECT coalesce(json_object_agg(extname, nspname), '{}')
     FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
     WHERE extname IN ('hypopg', 'pg_trgm') AND has_schema_privilege(n.oid, 'USAGE')) AS extensions`;

const INDEXES = `
  SELECT coalesce(json_agg(json_build_object(
    'name', x.relname, 'method', am.amname, 'isPrimary', i.indisprimary, 'isInherited', x.relispartition,
    'definition', pg_get_indexdef(i.indexrelid), 'where', pg_get_expr(i.indpred, i.indrelid),
    'keys', (
      SELECT json_agg(json_build_object(
        'text', pg_get_indexdef(i.indexrelid, k, false),
        'descending', i.indoption[k - 1] & 1 = 1, 'nullsFirst', i.indoption[k - 1] & 2 = 2,
        'operatorClass', (SELECT opcname FROM pg_catalog.pg_opclass WHERE oid = i.indclass[k - 1] AND NOT opcdefault)
      ) ORDER BY k) FROM generate_series(1, i.indnkeyatts) k),
    'include', ARRAY(SELECT pg_get_indexdef(i.indexrelid, k, false) FROM generate_series(i.indnkeyatts + 1, i.indnatts) k)
  )), '[]')
  FROM pg_catalog.pg_index i
  JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
  JOIN pg_catalog.pg_am am ON am.oid = x.relam
  WHERE i.indrelid = p.oid AND i.indisvalid`;

const PARTS = `
  SELECT json_agg(json_build_object(
    'schema', pn.nspname, 'name', p.relname, 'id', p.oid, 'parent', tree.parent::oid, 'kind', p.relkind,
    'bound', pg_get_expr(p.relpartbound, p.oid), 'partitionKey', pg_get_partkeydef(p.oid),
    'pages', pg_relation_size(p.oid) / current_setting('block_size')::int, 'bytes', pg_total_relation_size(p.oid),
    'countedPages', p.relpages, 'countedRows', p.reltuples, 'visiblePages', p.relallvisible,
    'isAnalyzed', CASE WHEN has_table_privilege(p.oid, 'SELECT') AND NOT row_security_active(p.oid)
      THEN EXISTS (SELECT FROM pg_catalog.pg_stats s WHERE s.schemaname = pn.nspname AND s.tablename = p.relname)
      ELSE p.reltuples > 0 END OR p.reltuples = 0 AND p.relpages > 0,
    'changed', pg_stat_get_mod_since_analyze(p.oid),
    'inserts', pg_stat_get_tuples_inserted(p.oid), 'updates', pg_stat_get_tuples_updated(p.oid),
    'indexes', (${INDEXES})
  ) ORDER BY tree.level, p.relname)
  FROM (SELECT relid, parentrelid, level FROM pg_partition_tree(c.oid) UNION SELECT c.oid, NULL, 0) tree (id, parent, level)
  JOIN pg_catalog.pg_class p ON p.oid = tree.id
  JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace`;

/** Autovacuum never analyses a partitioned table itself, so its largest partition may have to speak for it. */
const COLUMNS = `
  SELECT json_agg(json_build_object(
    'name', a.attname, 'type', format_type(coalesce(nullif(t.typbasetype, 0), t.oid), NULL), 'category', t.typcategory,
    'width', coalesce(s.avg_width, nullif(t.typlen, -1), 32), 'distinct', s.n_distinct, 'correlation', s.correlation
  ) ORDER BY a.attnum)
  FROM pg_catalog.pg_attribute a
  JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
  LEFT JOIN LATERAL (
    SELECT * FROM (VALUES (n.nspname, c.relname), (largest.nspname, largest.relname)) source (schema, name)
    JOIN pg_catalog.pg_stats ON schemaname = source.schema AND tablename = source.name AND attname = a.attname
    ORDER BY inherited DESC LIMIT 1) s ON true
  WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped`;

/** The user's tables among these, with a partitioned table in place of its partitions. */
export function tablesSql(named: { schema: string; name: string }[]): string {
  const list = named.map(({ schema, name }) => `(${quoteText(schema)}, ${quoteText(name)})`).join(", ");
  return `
    SELECT n.nspname AS schema, c.relname AS name, pg_table_is_visible(c.oid) AS visible,
      row_security_active(c.oid) AS "hasRowSecurity",
      has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') AS "isReadable",
      c.relkind = 'r' AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE c.oid IN (inhrelid, inhparent)) AS inherits,
      (${COLUMNS}) AS columns, (${PARTS}) AS parts
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN LATERAL (
      SELECT nspname, relname FROM pg_partition_tree(c.oid)
      JOIN pg_catalog.pg_class p ON p.oid = relid JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace
      ORDER BY p.relpages DESC LIMIT 1) largest ON true
    WHERE c.relkind IN ('r', 'p', 'm') AND n.nspname !~ '^(pg_|information_schema$)' AND c.oid IN (
      SELECT coalesce(pg_partition_root(c.oid), c.oid) FROM pg_catalog.pg_class c
      JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE (n.nspname, c.relname) IN (VALUES ${list}))
    ORDER BY 1, 2`;
}

/** What each name means on the search path, and its query if it is a view. */
export function relationsSql(names: string[]): string {
  return `
    SELECT given, n.nspname AS schema, c.relname AS name,
      CASE c.relkind WHEN 'v' THEN pg_get_viewdef(c.oid) END AS view,
      EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
              WHERE CASE option_name WHEN 'security_barrier' THEN option_value::boolean END) AS "isBarrier"
    FROM unnest(ARRAY[${names.map(quoteText).join(", ")}]::text[]) given
    JOIN pg_catalog.pg_class c ON c.oid = to_regclass(given)
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace`;
}

/** The foreign keys that are checked for each row that is deleted from a table. */
export function referencesSql(table: string): string {
  return `
    SELECT format('%I.%I', n.nspname, c.relname) AS "table", ARRAY(
      SELECT quote_ident(attname) FROM unnest(k.conkey) WITH ORDINALITY key (number, place)
      JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum = number ORDER BY place) AS columns
    FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_class c ON c.oid = k.conrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE k.contype = 'f' AND k.conparentid = 0 AND k.confrelid = to_regclass(${quoteText(table)})
    ORDER BY 1, 2`;
}

export function takenNamesSql(stems: string[]): string {
  return `
    SELECT relname AS name FROM pg_catalog.pg_class
    WHERE regexp_replace(relname, '[0-9]+$', '') = ANY (ARRAY[${stems.map(quoteText).join(", ")}]::text[])`;
}
