/** One kind of thing in the catalogue, a JSON array for each. Arrays halve the size for thousands of tables. */
interface Part {
  /** A number by which the part can be read in pieces. */
  key: string;
  entry: string;
  /** Ends in a WHERE clause. */
  from: string;
  order?: string;
}

/** Printing a view locks its tables until the statement ends, and the server has room for a few thousand locks. */
const MOST_VIEWS = 1000;

/** The schema `pgtalk` is the store's, and holds rows that edits changed, private values among them. */
const SHARED = `
WITH readable AS MATERIALIZED (
  SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition, c.relowner, c.reloptions, c.relrowsecurity, c.reltuples
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'pgtalk')
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    AND NOT EXISTS (
      SELECT FROM pg_catalog.pg_depend d WHERE d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e')
)`;

/** To print a view or an expression the server locks its tables, so those that it would wait for are passed over. */
const LOCKED = `(
  SELECT l.relation FROM pg_catalog.pg_locks l
  WHERE l.mode = 'AccessExclusiveLock' AND l.relation IS NOT NULL AND l.pid IS DISTINCT FROM pg_backend_pid()
    AND l.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))`;

const usersOfLocked = (catalogue: string): string => `(
  SELECT d.objid FROM pg_catalog.pg_depend d
  WHERE d.classid = 'pg_catalog.${catalogue}'::regclass AND d.refclassid = 'pg_catalog.pg_class'::regclass
    AND d.refobjid IN ${LOCKED})`;

const UNIQUE_INDEXES =
  "pg_catalog.pg_index i WHERE i.indisunique AND i.indisvalid AND i.indrelid IN (SELECT oid FROM readable)";
const INDEX_COLUMNS = "(i.indkey::int2[])[0:i.indnkeyatts - 1]";

/** `catalogue.ts` names the items of each entry. */
export const PARTS = {
  tables: {
    key: "r.oid::int8",
    entry: `r.oid, r.nspname, r.relname, r.relkind, pg_table_is_visible(r.oid), r.reltuples,
      CASE WHEN r.relrowsecurity THEN row_security_active(r.oid) ELSE false END,
      (SELECT min(i.inhparent) FROM pg_catalog.pg_inherits i WHERE i.inhrelid = r.oid),
      (SELECT json_agg(json_build_array(
         a.attnum, a.attname, a.atttypid, format_type(a.atttypid, NULL), a.attnotnull, a.attgenerated <> '',
         a.atthasdef OR a.attidentity <> '', CASE WHEN a.atttypmod >= 0 THEN format_type(a.atttypid, a.atttypmod) END
       ) ORDER BY a.attnum)
       FROM pg_catalog.pg_attribute a
       WHERE a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
         AND has_column_privilege(r.oid, a.attnum, 'SELECT'))`,
    from: "readable r WHERE true",
    order: "r.nspname, r.relname",
  },
  comments: {
    key: "d.objoid::int8 * 2000 + d.objsubid",
    entry: "d.objoid, d.objsubid, d.description",
    from: `pg_catalog.pg_description d
      WHERE d.classoid = 'pg_catalog.pg_class'::regclass AND d.objoid IN (SELECT oid FROM readable)`,
  },
  types: {
    key: "t.oid::int8",
    entry: `t.oid, t.typcategory, CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
      CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, NULL) END`,
    from: `pg_catalog.pg_type t WHERE t.oid IN (
      SELECT a.atttypid FROM pg_catalog.pg_attribute a WHERE a.attnum > 0
      UNION SELECT d.typbasetype FROM pg_catalog.pg_type d)`,
  },
  enums: {
    key: "e.enumtypid::int8",
    entry: "e.enumtypid, e.enumlabel",
    from: "pg_catalog.pg_enum e WHERE true",
    order: "e.enumsortorder",
  },
  uniques: {
    key: "i.indexrelid::int8",
    entry: `i.indrelid, i.indisprimary, ${INDEX_COLUMNS}`,
    from: `${UNIQUE_INDEXES} AND i.indpred IS NULL`,
  },
  partialUniques: {
    key: "i.indexrelid::int8",
    entry: `i.indrelid, ${INDEX_COLUMNS}, pg_get_expr(i.indpred, i.indrelid, true)`,
    from: `${UNIQUE_INDEXES} AND i.indpred IS NOT NULL AND i.indrelid NOT IN ${LOCKED}`,
  },
  foreignKeys: {
    key: "k.oid::int8",
    entry: "k.conrelid, k.conkey, k.confrelid, k.confkey, k.confdeltype",
    from: "pg_catalog.pg_constraint k WHERE k.contype = 'f' AND k.conparentid = 0",
    order: "k.conkey, k.conname",
  },
  checks: {
    key: "k.oid::int8",
    entry: "k.conrelid, k.conkey, pg_get_expr(k.conbin, k.conrelid, true)",
    from: `pg_catalog.pg_constraint k
      WHERE k.contype = 'c' AND k.convalidated AND k.coninhcount = 0
        AND k.conrelid IN (SELECT oid FROM readable) AND k.conrelid NOT IN ${LOCKED}`,
    order: "k.oid",
  },
  views: {
    key: "v.oid::int8",
    entry: `v.oid, pg_get_viewdef(v.oid, true), ARRAY(
      SELECT DISTINCT d.refobjid FROM pg_catalog.pg_depend d
      WHERE d.classid = 'pg_catalog.pg_rewrite'::regclass AND d.objid = v.rule
        AND d.refclassid = 'pg_catalog.pg_class'::regclass AND d.refobjid <> v.oid), v.policed`,
    from: `(
      SELECT r.oid, w.oid AS rule, r.relkind = 'v' AND (
          r.reloptions::text ~* 'security_invoker=(t|on|y|1)'
          OR r.relowner NOT IN (SELECT oid FROM pg_catalog.pg_roles WHERE rolsuper OR rolbypassrls)) AS policed
      FROM readable r JOIN pg_catalog.pg_rewrite w ON w.ev_class = r.oid AND w.ev_type = '1'
      WHERE w.oid NOT IN ${usersOfLocked("pg_rewrite")}
      ORDER BY pg_table_is_visible(r.oid) DESC, r.oid LIMIT ${MOST_VIEWS}) v WHERE true`,
  },
  triggers: {
    key: "t.oid::int8",
    // Not its arguments, where a webhook keeps its token.
    entry: "t.tgrelid, t.tgname, t.tgtype, t.tgfoid::regproc",
    from: `pg_catalog.pg_trigger t
      WHERE NOT t.tgisinternal AND t.tgenabled IN ('O', 'A') AND t.tgrelid IN (SELECT oid FROM readable)`,
    order: "t.tgname",
  },
  policies: {
    key: "p.oid::int8",
    entry: `p.polrelid, concat_ws(' ', pg_get_expr(p.polqual, p.polrelid), (
      SELECT string_agg(CASE WHEN f.prosrc = '' THEN pg_get_functiondef(f.oid) ELSE f.prosrc END, ' ')
      FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_proc f ON d.refclassid = f.tableoid AND d.refobjid = f.oid
      WHERE d.classid = p.tableoid AND d.objid = p.oid))`,
    from: `pg_catalog.pg_policy p
      WHERE p.polcmd IN ('r', '*') AND p.polrelid IN (SELECT oid FROM readable WHERE relrowsecurity)
        AND p.oid NOT IN ${usersOfLocked("pg_policy")}`,
    order: "p.oid",
  },
  statistics: {
    key: "r.oid::int8",
    // A negative n_distinct is the share of rows that have a value of their own.
    entry: `r.oid, (
      SELECT json_agg(json_build_array(attname, inherited, n_distinct < 0 AND n_distinct - null_frac < -0.99999))
      FROM pg_catalog.pg_stats WHERE schemaname = r.nspname AND tablename = r.relname)`,
    // They are slow to read, and needed only where a guessed join may point: at a table with no key, or at its name.
    from: `readable r WHERE r.relkind IN ('r', 'p', 'f') AND NOT r.relispartition AND (
      NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = r.oid AND indisprimary AND indnkeyatts = 1)
      OR EXISTS (
        SELECT FROM pg_catalog.pg_attribute a
        WHERE a.attrelid = r.oid AND a.attnum > 0 AND a.atttypid IN ('text'::regtype, 'varchar'::regtype, 'bpchar'::regtype)
          AND lower(a.attname) <> 'name' AND starts_with(lower(r.relname), left(replace(lower(a.attname), 'name', ''), -1))))`,
  },
  extensionSchemas: {
    key: "n.oid::int8",
    entry: "n.nspname",
    from: `pg_catalog.pg_namespace n
      JOIN pg_catalog.pg_depend d ON d.classid = n.tableoid AND d.objid = n.oid WHERE d.deptype = 'e'`,
  },
  locked: { key: "r.oid::int8", entry: "r.oid", from: `readable r WHERE r.oid IN ${LOCKED}` },
} satisfies Record<string, Part>;

export type PartName = keyof typeof PARTS;

const SESSION = `'timeZone', current_setting('TimeZone'), 'searchPath', current_schemas(false)`;

/** These parts of the schema, as far as this role may read it, in one statement; with `range`, only some of each. */
export function snapshotSql(names: PartName[], range?: [low: number, high: number]): string {
  const fields = names.map((name) => {
    const { key, entry, from, order }: Part = PARTS[name];
    const entries = `json_agg(json_build_array(${entry})${order ? ` ORDER BY ${order}` : ""})`;
    const within = range ? ` AND ${key} BETWEEN ${range[0]} AND ${range[1]}` : "";
    return `'${name}', (SELECT coalesce(${entries}, '[]') FROM ${from}${within})`;
  });
  return `${SHARED}\nSELECT json_build_object('snapshot', json_build_object(${[SESSION, ...fields].join(",\n")}))::text`;
}

export function keysSql(name: PartName): string {
  const { key, from } = PARTS[name];
  return `${SHARED}\nSELECT json_build_object('keys', ARRAY(SELECT DISTINCT ${key} FROM ${from} ORDER BY 1))::text`;
}

/** The tables with names and types alone, for where the full read is refused or takes too long. */
export const OUTLINE_SQL = `
SELECT json_build_object('snapshot', json_build_object(
  ${SESSION},
  'tables', coalesce(json_agg(json_build_array(
    quote_ident(table_schema) || '.' || table_name, table_schema, table_name, CASE table_type WHEN 'VIEW' THEN 'v' ELSE 'r' END,
    table_schema = current_schema, 0, false, NULL, columns) ORDER BY table_schema, table_name), '[]')
))::text
FROM information_schema.tables
JOIN (
  SELECT table_schema, table_name, json_agg(json_build_array(
    ordinal_position, column_name, '', udt_name, is_nullable = 'NO', is_generated <> 'NEVER',
    column_default IS NOT NULL OR is_identity = 'YES', NULL) ORDER BY ordinal_position) AS columns
  FROM information_schema.columns GROUP BY 1, 2
) c USING (table_schema, table_name)
WHERE table_schema !~ '^pg_' AND table_schema NOT IN ('information_schema', 'pgtalk')`;
