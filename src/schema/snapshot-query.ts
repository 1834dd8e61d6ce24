/**
 * The whole schema, as far as this role may read it, in one statement. Rows are arrays, which halves the size for
 * thousands of tables; `snapshot.ts` names their parts.
 */
export const SNAPSHOT_SQL = `
WITH readable AS MATERIALIZED (
  SELECT c.oid, n.nspname, c.relname, c.relkind, c.relrowsecurity, c.reltuples
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    AND NOT EXISTS (
      SELECT FROM pg_catalog.pg_depend d WHERE d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e')
),
-- To print a view or an expression the server locks its tables, so those that it would wait for are passed over.
locked AS MATERIALIZED (
  SELECT l.relation AS oid FROM pg_catalog.pg_locks l
  WHERE l.mode = 'AccessExclusiveLock' AND l.relation IS NOT NULL
    AND l.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
)
SELECT json_build_object('snapshot', json_build_object(
  'timeZone', current_setting('TimeZone'),
  'tables', (
    SELECT coalesce(json_agg(json_build_array(
      r.oid, r.nspname, r.relname, r.relkind, pg_table_is_visible(r.oid), r.reltuples,
      (SELECT d.description FROM pg_catalog.pg_description d
       WHERE d.objoid = r.oid AND d.classoid = 'pg_catalog.pg_class'::regclass AND d.objsubid = 0),
      (SELECT min(i.inhparent) FROM pg_catalog.pg_inherits i WHERE i.inhrelid = r.oid),
      (SELECT json_agg(json_build_array(
         a.attnum, a.attname, a.atttypid, format_type(a.atttypid, NULL), a.attnotnull, a.attgenerated <> '',
         a.atthasdef OR a.attidentity <> '',
         (SELECT d.description FROM pg_catalog.pg_description d
          WHERE d.objoid = r.oid AND d.classoid = 'pg_catalog.pg_class'::regclass AND d.objsubid = a.attnum)
       ) ORDER BY a.attnum)
       FROM pg_catalog.pg_attribute a
       WHERE a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
         AND has_column_privilege(r.oid, a.attnum, 'SELECT'))
    ) ORDER BY r.nspname, r.relname), '[]') FROM readable r),
  'types', (
    SELECT json_agg(json_build_array(
      t.oid, t.typcategory, CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
      CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, NULL) END))
    FROM pg_catalog.pg_type t
    WHERE t.typtype = 'd' OR t.oid IN (SELECT a.atttypid FROM pg_catalog.pg_attribute a WHERE a.attnum > 0)),
  'enums', (
    SELECT coalesce(json_agg(json_build_array(e.enumtypid, e.enumlabel) ORDER BY e.enumsortorder), '[]')
    FROM pg_catalog.pg_enum e),
  'uniques', (
    SELECT coalesce(json_agg(json_build_array(
      i.indrelid, i.indisprimary, (i.indkey::int2[])[0:i.indnkeyatts - 1], pg_get_expr(i.indpred, i.indrelid, true))), '[]')
    FROM pg_catalog.pg_index i
    WHERE i.indisunique AND i.indisvalid AND i.indrelid IN (SELECT oid FROM readable)
      AND (i.indpred IS NULL OR i.indrelid NOT IN (SELECT oid FROM locked))),
  'views', (
    SELECT coalesce(json_agg(json_build_array(r.oid, pg_get_viewdef(r.oid, true))), '[]')
    FROM readable r
    WHERE r.relkind IN ('v', 'm') AND r.oid NOT IN (
      SELECT w.ev_class FROM locked l
      JOIN pg_catalog.pg_depend d ON d.refclassid = 'pg_catalog.pg_class'::regclass AND d.refobjid = l.oid
      JOIN pg_catalog.pg_rewrite w ON d.classid = w.tableoid AND d.objid = w.oid)),
  'policies', (
    SELECT coalesce(json_agg(json_build_array(r.oid, (
      SELECT string_agg(concat_ws(' ',
        CASE WHEN NOT EXISTS (
          SELECT FROM pg_catalog.pg_depend d JOIN locked l ON l.oid = d.refobjid WHERE d.classid = p.tableoid AND d.objid = p.oid)
        THEN pg_get_expr(p.polqual, p.polrelid) END,
        (SELECT string_agg(coalesce(nullif(f.prosrc, ''), pg_get_functiondef(f.oid)), ' ')
         FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_proc f ON d.refclassid = f.tableoid AND d.refobjid = f.oid
         WHERE d.classid = p.tableoid AND d.objid = p.oid)), ' ')
      FROM pg_catalog.pg_policy p WHERE p.polrelid = r.oid AND p.polcmd IN ('r', '*')))), '[]')
    FROM readable r WHERE CASE WHEN r.relrowsecurity THEN row_security_active(r.oid) END),
  'foreignKeys', (
    SELECT coalesce(json_agg(json_build_array(k.conrelid, k.conkey, k.confrelid, k.confkey) ORDER BY k.conkey, k.conname), '[]')
    FROM pg_catalog.pg_constraint k WHERE k.contype = 'f' AND k.conparentid = 0)
))::text`;

/** The same shape with names and types alone, for where the full read is refused or takes too long. */
export const OUTLINE_SQL = `
SELECT json_build_object('snapshot', json_build_object(
  'timeZone', current_setting('TimeZone'),
  'tables', coalesce(json_agg(json_build_array(
    quote_ident(table_schema) || '.' || table_name, table_schema, table_name, CASE table_type WHEN 'VIEW' THEN 'v' ELSE 'r' END,
    table_schema = current_schema, 0, NULL, NULL, columns) ORDER BY table_schema, table_name), '[]'),
  'types', '[]'::json, 'enums', '[]'::json, 'uniques', '[]'::json, 'foreignKeys', '[]'::json,
  'views', '[]'::json, 'policies', '[]'::json
))::text
FROM information_schema.tables
JOIN (
  SELECT table_schema, table_name, json_agg(json_build_array(
    ordinal_position, column_name, '', udt_name, is_nullable = 'NO', is_generated <> 'NEVER',
    column_default IS NOT NULL OR is_identity = 'YES', NULL) ORDER BY ordinal_position) AS columns
  FROM information_schema.columns GROUP BY 1, 2
) c USING (table_schema, table_name)
WHERE table_schema !~ '^pg_' AND table_schema <> 'information_schema'`;
