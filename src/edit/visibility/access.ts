import type { Gateway } from "../../gateway/gateway.js";
import type { NamedTable } from "../../gateway/table-list.js";
import { FIRST_USER_OID } from "../../sql/oids.js";
import { quoteText } from "../../sql/quote.js";
import type { Operation } from "../../sql/writes.js";
import { KEYS } from "../capture/catalogue-query.js";

/** What the current role may do with a table or a view. */
export interface Access extends NamedTable {
  oid: string;
  schema: string;
  isView: boolean;
  reads: "all columns" | "some columns" | "nothing";
  may: Record<Operation, boolean>;
  /** The condition that row security puts on its reads. Null where none applies to this role. */
  policy: string | null;
  /** Whether a policy asks other tables or a function of the user's, and so may judge a row otherwise once that is gone. */
  isPolicyIndirect: boolean;
  columns: { name: string; type: string }[];
  keys: string[][];
  /** The oids of the tables that its foreign keys point to. */
  parents: string[];
}

/** As the server combines them: any one of the permissive policies, and all of the restrictive. */
const POLICY = `
  SELECT concat_ws(' AND ',
    '(' || coalesce(string_agg(condition, ' OR ') FILTER (WHERE polpermissive), 'false') || ')',
    string_agg(condition, ' AND ') FILTER (WHERE NOT polpermissive))
  FROM pg_catalog.pg_policy, LATERAL (SELECT '(' || pg_get_expr(polqual, polrelid) || ')' AS condition) printed
  WHERE polrelid = c.oid AND polcmd IN ('r', '*')
    AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE WHEN r = 0 THEN true ELSE pg_has_role(r, 'USAGE') END)`;

const IS_POLICY_INDIRECT = `
  SELECT FROM pg_catalog.pg_policy p JOIN pg_catalog.pg_depend d ON d.classid = p.tableoid AND d.objid = p.oid
  WHERE p.polrelid = c.oid AND d.refobjid <> c.oid
    AND d.refclassid IN ('pg_catalog.pg_class'::regclass, 'pg_catalog.pg_proc'::regclass)`;

/** Every table and view with one of these names, in any schema. */
export function readAccess(gateway: Gateway, names: string[]): Promise<Access[]> {
  const sql = `
    SELECT json_build_object('access', coalesce(json_agg(json_build_object(
      'oid', c.oid, 'schema', n.nspname, 'name', c.relname, 'visible', pg_table_is_visible(c.oid),
      'isView', c.relkind = 'v',
      'reads', CASE WHEN NOT has_schema_privilege(n.oid, 'USAGE') THEN 'nothing'
        WHEN has_table_privilege(c.oid, 'SELECT') THEN 'all columns'
        WHEN has_any_column_privilege(c.oid, 'SELECT') THEN 'some columns' ELSE 'nothing' END,
      'may', json_build_object('insert', has_any_column_privilege(c.oid, 'INSERT'),
        'update', has_any_column_privilege(c.oid, 'UPDATE'), 'delete', has_table_privilege(c.oid, 'DELETE')),
      'policy', CASE WHEN row_security_active(c.oid) THEN (${POLICY}) END,
      'isPolicyIndirect', EXISTS (${IS_POLICY_INDIRECT}),
      'columns', ARRAY(
        SELECT json_build_object('name', attname, 'type', format_type(atttypid, atttypmod)) FROM pg_catalog.pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
      'keys', ${KEYS},
      'parents', ARRAY(SELECT confrelid FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'f')
    )), '[]'))::text
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = ANY (ARRAY[${names.map(quoteText).join(", ")}]::name[]) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')`;
  return gateway.catalogue(sql, "access");
}

/** Where the server may call a user's function that a statement does not name. Such a function may read any table. */
export interface IndirectCalls {
  operators: string[];
  /** Whether any cast has one. */
  hasCasts: boolean;
  /** Whether such a cast is `AS IMPLICIT` or `AS ASSIGNMENT`, and so needs no `::` in the statement. */
  hasAutomaticCasts: boolean;
}

/** For `pg_proc p`. */
const IS_USER_FUNCTION = `
  p.oid >= ${FIRST_USER_OID} AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'e')`;

export function readIndirectCalls(gateway: Gateway): Promise<IndirectCalls> {
  const sql = `
    SELECT json_build_object('calls', json_build_object(
      'operators', ARRAY(
        SELECT DISTINCT oprname FROM pg_catalog.pg_operator o JOIN pg_catalog.pg_proc p ON p.oid = o.oprcode
        WHERE o.oid >= ${FIRST_USER_OID} AND p.provolatile <> 'i' AND ${IS_USER_FUNCTION}),
      'hasCasts', count(*) > 0,
      'hasAutomaticCasts', count(*) FILTER (WHERE c.castcontext <> 'e') > 0))::text
    FROM pg_catalog.pg_cast c JOIN pg_catalog.pg_proc p ON p.oid = c.castfunc WHERE ${IS_USER_FUNCTION}`;
  return gateway.catalogue(sql, "calls");
}

const grantsOf = (role: string): string => `
  (SELECT md5(concat(array_agg(r.oid ORDER BY r.oid))) FROM pg_catalog.pg_class r
   WHERE r.oid >= ${FIRST_USER_OID} AND r.relkind IN ('r', 'p', 'v', 'm', 'f') AND r.relpersistence <> 't'
     AND has_any_column_privilege(${role}, r.oid, 'SELECT'))`;

/** A digest of which tables the current role can read. */
export function currentGrants(gateway: Gateway): Promise<string> {
  return gateway.catalogue(`SELECT json_build_object('grants', ${grantsOf("current_user")})::text`, "grants");
}

/**
 * Whether the current role can read all that another can: it has each of the other's columns, no row security holds it
 * back, and no view of the other's asks who is reading. A role that has been dropped, or whose `grants` are no
 * longer those, may have had everything.
 */
export function readsAllOf(gateway: Gateway, role: string, grants?: string): Promise<boolean> {
  const isUnchanged = grants === undefined ? "true" : `${grantsOf("o.oid")} = ${quoteText(grants)}`;
  const sql = `
    SELECT json_build_object('covers', current_setting('is_superuser')::boolean OR NOT EXISTS (
      SELECT FROM pg_catalog.pg_class c
      CROSS JOIN (
        SELECT (SELECT o.oid FROM pg_catalog.pg_roles o WHERE o.rolname = ${quoteText(role)} AND ${isUnchanged}) AS oid) other
      WHERE c.oid >= ${FIRST_USER_OID} AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't' AND CASE
        WHEN row_security_active(c.oid) THEN true
        WHEN NOT has_any_column_privilege(other.oid, c.oid, 'SELECT') THEN false
        WHEN NOT has_schema_privilege(other.oid, c.relnamespace, 'USAGE') THEN false
        WHEN NOT has_schema_privilege(c.relnamespace, 'USAGE') THEN true
        WHEN NOT has_table_privilege(c.oid, 'SELECT') AND EXISTS (
          SELECT FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
            AND has_column_privilege(other.oid, c.oid, attnum, 'SELECT') IS NOT FALSE
            AND NOT has_column_privilege(c.oid, attnum, 'SELECT')) THEN true
        WHEN c.relkind <> 'v' THEN false
        ELSE pg_get_viewdef(c.oid) ~ '\\m(CURRENT_USER|CURRENT_ROLE|SESSION_USER|USER|current_setting|pg_has_role)\\M' OR EXISTS (
          SELECT FROM pg_catalog.pg_rewrite w JOIN pg_catalog.pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid
          WHERE w.ev_class = c.oid AND d.refclassid = 'pg_catalog.pg_proc'::regclass) END))::text`;
  return gateway.catalogue(sql, "covers");
}
