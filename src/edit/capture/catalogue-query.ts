const names = (table: string, numbers: string): string => `
  ARRAY(SELECT a.attname FROM unnest(${numbers}) WITH ORDINALITY u (number, position)
        JOIN pg_catalog.pg_attribute a ON a.attrelid = ${table} AND a.attnum = u.number ORDER BY u.position)`;

const readable = (oid: string): string => `
  (SELECT has_schema_privilege(r.relnamespace, 'USAGE') AND has_table_privilege(r.oid, 'SELECT')
   FROM pg_catalog.pg_class r WHERE r.oid = ${oid})`;

const viewReads = (oid: string): string => `
  SELECT DISTINCT d.refobjid FROM pg_catalog.pg_rewrite w
  JOIN pg_catalog.pg_class v ON v.oid = w.ev_class AND v.relkind = 'v'
  JOIN pg_catalog.pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid AND d.refclassid = v.tableoid
  WHERE w.ev_class = ${oid} AND d.refobjid <> v.oid`;

const COLUMNS = `
  ARRAY(
    SELECT json_build_object(
      'name', attname, 'type', format_type(atttypid, atttypmod),
      'generated', attgenerated <> '', 'alwaysIdentity', attidentity = 'a',
      'default', (SELECT pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid AND adnum = attnum),
      'toastable', attstorage IN ('x', 'e'),
      'updatable', has_column_privilege(c.oid, attnum, 'UPDATE'),
      'partitions', EXISTS (
        SELECT FROM pg_catalog.pg_partitioned_table p
        WHERE p.partrelid = c.oid AND (attnum = ANY (p.partattrs) OR p.partexprs IS NOT NULL)),
      'unique', EXISTS (
        SELECT FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND (i.indisunique OR i.indisexclusion)
          AND (attnum = ANY (i.indkey) OR i.indexprs IS NOT NULL OR i.indpred IS NOT NULL)))
    FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)`;

// A deferrable constraint lets two rows share a key for a while, so it identifies none.
export const KEYS = `
  ARRAY(
    SELECT to_json(${names("c.oid", "(i.indkey::int2[])[0:i.indnkeyatts - 1]")})
    FROM pg_catalog.pg_index i
    WHERE i.indrelid = c.oid AND i.indisunique AND i.indimmediate AND i.indisvalid
      AND i.indpred IS NULL AND i.indexprs IS NULL
      AND NOT EXISTS (SELECT FROM pg_catalog.pg_attribute a
                      WHERE a.attrelid = c.oid AND a.attnum = ANY (i.indkey) AND NOT a.attnotnull)
    ORDER BY i.indisprimary DESC, i.indexrelid)`;

/**
 * The relations with the names in $1 or the oids in $2, and all that a write to them can reach through views,
 * partitions, heirs and foreign keys. A partition that is read through its root is listed without its columns.
 */
export const CATALOGUE_SQL = `
WITH RECURSIVE acting AS (
  SELECT * FROM pg_catalog.pg_constraint
  WHERE contype = 'f' AND conparentid = 0 AND (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))
), edge (source, target) AS (
  SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits
  UNION ALL SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_partitioned_table ON partrelid = inhparent
  UNION ALL SELECT confrelid, conrelid FROM acting
), named AS (
  SELECT name, to_regclass(name)::oid AS oid FROM unnest($1::text[]) name
), viewed (oid) AS (
  SELECT oid FROM named UNION SELECT under.* FROM viewed, LATERAL (${viewReads("viewed.oid")}) under
), reached (oid) AS (
  (SELECT oid FROM viewed UNION SELECT unnest($2::oid[])) UNION SELECT target FROM reached JOIN edge ON source = oid
)
SELECT json_build_object(
  'named', (SELECT json_agg(json_build_array(name, oid)) FROM named),
  'relations', (
    SELECT coalesce(json_agg(json_build_object(
      'oid', c.oid, 'schema', n.nspname, 'name', c.relname, 'label', c.oid::regclass::text, 'kind', c.relkind,
      'isPartition', c.relispartition,
      'parents', ARRAY(SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid),
      'references', ARRAY(
        SELECT json_build_object('parent', confrelid, 'restricts', confdeltype IN ('a', 'r'))
        FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0),
      'readable', has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
      'insertable', has_table_privilege(c.oid, 'INSERT'), 'deletable', has_table_privilege(c.oid, 'DELETE'),
      'rowSecurity', row_security_active(c.oid),
      'rules', ARRAY(SELECT ev_type FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND ev_enabled <> 'D'),
      'view', CASE WHEN c.relkind = 'v' THEN
        json_build_object('definition', pg_get_viewdef(c.oid), 'reads', ARRAY(${viewReads("c.oid")})) END,
      'triggers', ARRAY(
        SELECT json_build_object('securityDefiner', prosecdef, 'source', prosrc)
        FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc f ON f.oid = tgfoid
        WHERE tgrelid = c.oid AND NOT tgisinternal AND tgparentid = 0 AND tgenabled IN ('O', 'A')),
      'columns', CASE WHEN whole THEN ${COLUMNS} ELSE '{}' END,
      'keys', CASE WHEN whole THEN ${KEYS} ELSE '{}' END
    ) ORDER BY c.oid), '[]')
    FROM reached JOIN pg_catalog.pg_class c USING (oid) JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,
      LATERAL (SELECT NOT c.relispartition OR NOT ${readable("pg_partition_root(c.oid)")} AS whole OFFSET 0) listed),
  'foreignKeys', ARRAY(
    SELECT json_build_object(
      'child', k.conrelid, 'columns', ${names("k.conrelid", "k.conkey")},
      'parent', k.confrelid, 'targets', ${names("k.confrelid", "k.confkey")},
      'onDelete', k.confdeltype, 'onUpdate', k.confupdtype,
      'operators', ARRAY(
        SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
        FROM unnest(k.conpfeqop) WITH ORDINALITY u (oid, position)
        JOIN pg_catalog.pg_operator o USING (oid) ORDER BY u.position))
    FROM acting k WHERE k.confrelid IN (SELECT oid FROM reached) ORDER BY k.oid)
)`;
