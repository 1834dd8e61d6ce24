const names = (table: string, numbers: string): string => `
  ARRAY(SELECT a.attname FROM unnest(${numbers}) WITH ORDINALITY u (number, position)
        JOIN pg_catalog.pg_attribute a ON a.attrelid = ${table} AND a.attnum = u.number ORDER BY u.position)`;

/** The relations named in $1, and all that a write to them can reach through partitions, heirs and foreign keys. */
export const CATALOGUE_SQL = `
WITH RECURSIVE acting AS (
  SELECT * FROM pg_catalog.pg_constraint
  WHERE contype = 'f' AND (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))
), edge (source, target) AS (
  SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits
  UNION ALL SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits WHERE pg_partition_root(inhrelid) IS NOT NULL
  UNION ALL SELECT confrelid, conrelid FROM acting
), named AS (
  SELECT name, to_regclass(name)::oid AS oid FROM unnest($1::text[]) name
), reached (oid) AS (
  SELECT oid FROM named UNION SELECT target FROM reached JOIN edge ON source = oid
)
SELECT json_build_object(
  'named', (SELECT json_agg(json_build_array(name, oid)) FROM named),
  'relations', (
    SELECT coalesce(json_agg(json_build_object(
      'oid', c.oid, 'schema', n.nspname, 'name', c.relname, 'label', c.oid::regclass::text, 'kind', c.relkind,
      'isPartition', c.relispartition,
      'parents', ARRAY(SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid),
      'references', ARRAY(SELECT confrelid FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'f'),
      'readable', has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
      'filtered', row_security_active(c.oid),
      'rules', ARRAY(SELECT ev_type FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND ev_enabled <> 'D'),
      'triggers', ARRAY(
        SELECT json_build_object('name', tgname, 'events', tgtype) FROM pg_catalog.pg_trigger
        WHERE tgrelid = c.oid AND NOT tgisinternal AND tgenabled IN ('O', 'A') ORDER BY tgname),
      'columns', ARRAY(
        SELECT json_build_object(
          'name', attname, 'type', format_type(atttypid, atttypmod),
          'generated', attgenerated <> '', 'alwaysIdentity', attidentity = 'a')
        FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
      'keys', ARRAY(
        SELECT to_json(${names("c.oid", "(i.indkey::int2[])[0:i.indnkeyatts - 1]")})
        FROM pg_catalog.pg_index i
        WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
          AND NOT EXISTS (SELECT FROM pg_catalog.pg_attribute a
                          WHERE a.attrelid = c.oid AND a.attnum = ANY (i.indkey) AND NOT a.attnotnull)
        ORDER BY i.indisprimary DESC, i.indexrelid)
    )), '[]')
    FROM reached JOIN pg_catalog.pg_class c USING (oid) JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace),
  'foreignKeys', ARRAY(
    SELECT json_build_object(
      'child', k.conrelid, 'columns', ${names("k.conrelid", "k.conkey")},
      'parent', k.confrelid, 'targets', ${names("k.confrelid", "k.confkey")},
      'onDelete', k.confdeltype, 'onUpdate', k.confupdtype,
      'operators', ARRAY(
        SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
        FROM unnest(k.conpfeqop) WITH ORDINALITY u (oid, position)
        JOIN pg_catalog.pg_operator o USING (oid) ORDER BY u.position))
    FROM acting k WHERE k.conparentid = 0 AND k.confrelid IN (SELECT oid FROM reached) ORDER BY k.oid)
)`;
