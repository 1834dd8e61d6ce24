import { SqlSafetyError } from "../errors.js";
import type { Call } from "../sql/calls.js";
import { quoteText } from "../sql/quote.js";

/** What the catalogue says of one function. */
export interface FunctionEntry {
  schema: string;
  name: string;
  fewestArguments: number;
  mostArguments: number;
  takesRow: boolean;
  volatile: boolean;
  /** Built in, or part of an extension. */
  shipped: boolean;
  language: string;
  /** The definition of a user's function in SQL or PL/pgSQL, or the names of the functions of their aggregate. */
  source: string | null;
}

const names = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));

/** Too common to be worth a round trip to the catalogue. They also keep working where it cannot be read. */
const EVERYDAY = names(`
  abs age array_agg array_length array_position array_to_string avg bool_and bool_or btrim cardinality ceil ceiling
  char_length concat concat_ws corr count cume_dist current_database current_setting date date_bin date_part date_trunc
  dense_rank div every exp extract first_value floor format generate_series initcap json_agg json_array_elements
  json_build_object jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_object
  jsonb_each jsonb_each_text jsonb_object_keys jsonb_typeof justify_interval lag last_value lead left length
  like_escape ln log lower lpad ltrim make_date make_interval make_timestamp max md5 min mod mode now ntile overlaps
  percent_rank percentile_cont percentile_disc pg_size_pretty pg_typeof position power rank regexp_match
  regexp_matches regexp_replace regexp_split_to_table repeat replace reverse right round row_number row_to_json rpad
  rtrim sign similar_to_escape split_part sqrt starts_with stddev stddev_pop stddev_samp string_agg string_to_array
  strpos substr substring sum timezone to_char to_date to_json to_jsonb to_number to_timestamp to_tsquery to_tsvector
  translate trunc unnest upper var_pop var_samp variance version width_bucket`);

/** Volatile, yet they change nothing. */
const HARMLESS = names(`
  array_sample array_shuffle clock_timestamp current_query gen_random_uuid random random_normal timeofday uuidv4 uuidv7
  pg_sleep pg_sleep_for pg_sleep_until
  pg_database_size pg_indexes_size pg_relation_size pg_table_size pg_tablespace_size pg_total_relation_size
  pg_partition_ancestors pg_partition_tree pg_sequence_last_value pg_collation_actual_version
  pg_database_collation_actual_version pg_blocking_pids pg_safe_snapshot_blocking_pids pg_lock_status
  pg_notification_queue_usage pg_jit_available pg_control_checkpoint pg_control_init pg_control_recovery
  pg_control_system pg_current_wal_flush_lsn pg_current_wal_insert_lsn pg_current_wal_lsn pg_is_in_recovery
  pg_is_wal_replay_paused pg_get_wal_replay_pause_state pg_last_wal_receive_lsn pg_last_wal_replay_lsn
  pg_last_xact_replay_timestamp pg_last_committed_xact pg_xact_commit_timestamp pg_xact_status txid_status
  currval lastval pg_get_backend_memory_contexts pg_get_multixact_members pg_get_shmem_allocations pg_prepared_xact
  pg_get_wal_resource_managers pg_show_replication_origin_status pg_xact_commit_timestamp_origin pg_stat_have_stats
  pg_available_wal_summaries pg_get_loaded_modules pg_get_sequence_data pg_get_wait_events
  gen_random_bytes gen_salt normal_rand pgp_pub_encrypt pgp_sym_encrypt uuid_generate_v1 uuid_generate_v1mc
  uuid_generate_v4 pg_stat_statements pgstatindex pgstattuple pgstattuple_approx
  st_clusterkmeans st_generatepoints st_rotation st_setbandnodatavalue st_setvalue st_symmetricdifference`);

function isHarmless(name: string): boolean {
  return HARMLESS.has(name) || name.startsWith("pg_stat_get_");
}

/** Not marked volatile, yet they run SQL given as text, or use up a transaction id. */
const HARMFUL = /^(crosstab\d?|connectby|xpath_table|pg_current_xact_id|txid_current)$/;

/** Where the catalogue cannot be read, `alias.name` is taken for a column unless it looks like one of these. */
const SUSPECT = /^(pg_|lo_|dblink|brin_|gin_clean|ts_stat$|nextval$|setseed$)/;

const WRITES = /\b((insert|merge)\s+into|delete\s+from|update(\s+\S+){1,4}\s+set|truncate|(drop|alter)\s+table)\s/i;

/** Where the catalogue cannot be read, these families of PostgreSQL's own functions pass too. None has an effect. */
const PLAIN = new RegExp(
  `^(${`
    (jsonb?|array|regexp|regr|covar|bit|make|justify|range|enum|inet|string_to|date|uuid_extract)_\\w+ to_(ascii|bin|hex|oct|reg\\w+)
    a?(sin|cos|tan|cot)2?[dh]? cbrt degrees factorial gcd lcm log10 min_scale pi pow radians scale trim_(array|scale)
    ascii (character|octet)_length chr convert(_from|_to)? decode encode normalize overlay quote_\\w+ sha\\d+ unistr
    any_value nth_value num_(non)?nulls generate_subscripts isfinite (statement|transaction)_timestamp
    (int[48]|num|ts|tstz|date)range isempty (lower|upper)_in[cf] (plain|phrase|websearch_)to_tsquery ts_(headline|rank(_cd)?)
    has_\\w+_privilege (col|obj)_description current_schemas? format_type pg_(backend_pid|column_size|postmaster_start_time)
    pg_get_(expr|userbyid|\\w+def)`
    .trim()
    .split(/\s+/)
    .join("|")})$`,
);

export function needsLookup(call: Call): boolean {
  return !(call.form === "call" && EVERYDAY.has(call.name) && (call.schema ?? "pg_catalog") === "pg_catalog");
}

const TAKES_ROW = `EXISTS (
  SELECT FROM pg_catalog.pg_type t WHERE t.oid IN (p.proargtypes[0], p.provariadic) AND t.typtype IN ('c', 'd', 'p'))`;

function named(wanted: string[]): string {
  return `p.proname = ANY (ARRAY[${[...new Set(wanted)].map(quoteText).join(", ")}]::name[])`;
}

/** Whether any function of these names takes a row. */
export function rowFunctionsSql(wanted: string[]): string {
  return `SELECT json_build_object('takesRow', true = ANY (ARRAY(
    SELECT ${TAKES_ROW} FROM pg_catalog.pg_proc p WHERE ${named(wanted)})))::text`;
}

/** One row of JSON, so that "no such function" cannot be mistaken for "no answer". */
export function lookupSql(wanted: string[]): string {
  return `
    SELECT json_build_object('functions', coalesce(json_agg(f), '[]'))::text FROM (
      SELECT n.nspname AS schema, p.proname AS name, l.lanname AS language, p.provolatile = 'v' AS volatile,
        p.pronargs - p.pronargdefaults AS "fewestArguments",
        CASE WHEN p.provariadic = 0 THEN p.pronargs ELSE 100 END AS "mostArguments",
        ${TAKES_ROW} AS "takesRow",
        shipped,
        CASE WHEN shipped THEN NULL
          WHEN p.prokind = 'a' THEN (
            SELECT concat_ws(' ', aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn)
            FROM pg_catalog.pg_aggregate WHERE aggfnoid = p.oid)
          WHEN l.lanname IN ('sql', 'plpgsql') THEN pg_get_functiondef(p.oid) END AS source
      FROM pg_catalog.pg_proc p
      JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
      JOIN pg_catalog.pg_language l ON l.oid = p.prolang
      CROSS JOIN LATERAL (
        SELECT n.nspname IN ('pg_catalog', 'information_schema') OR EXISTS (
          SELECT FROM pg_catalog.pg_depend d
          WHERE d.classid = p.tableoid AND d.objid = p.oid AND d.deptype = 'e') AS shipped) origin
      WHERE ${named(wanted)}
        AND 'pg_catalog.internal'::regtype <> ALL (p.proargtypes)
    ) f`;
}

/** The functions that a call might resolve to. */
export function candidates(call: Call, catalogue: FunctionEntry[]): FunctionEntry[] {
  return catalogue.filter(
    (entry) =>
      entry.name === call.name &&
      entry.schema === (call.schema ?? entry.schema) &&
      call.argumentCount >= entry.fewestArguments &&
      call.argumentCount <= entry.mostArguments &&
      (call.form !== "row field" || entry.takesRow),
  );
}

/** Layer 1, the part on functions. A user's own SQL or PL/pgSQL function is left to the read-only transaction. */
export function checkCalls(calls: Call[], catalogue: FunctionEntry[] | undefined): void {
  for (const call of calls) {
    if (!catalogue) {
      if (isHarmless(call.name) || PLAIN.test(call.name) || (call.form !== "call" && !SUSPECT.test(call.name)))
        continue;
      throw new SqlSafetyError(
        "function_refused",
        `${call.name}() is refused: pg_proc could not be read, so there is no telling whether it has side effects.`,
      );
    }
    if (candidates(call, catalogue).some(mayDoHarm)) {
      throw new SqlSafetyError(
        "function_refused",
        `${call.name}() is refused: it can have side effects, run other SQL or read the server's files.`,
      );
    }
  }
}

/** A host may have no read-only transaction to leave it to, so there a user's function that plainly writes is refused. */
export function checkWriters(calls: Call[], catalogue: FunctionEntry[] = []): void {
  const writes = ({ volatile, source }: FunctionEntry): boolean =>
    volatile && WRITES.test(source?.replace(/--.*|\/\*[\s\S]*?\*\//g, " ") ?? "");
  const writer = calls.find((call) => candidates(call, catalogue).some(writes));
  if (writer) throw new SqlSafetyError("function_refused", `${writer.name}() is refused: it changes data.`);
}

export function mayDoHarm({ name, volatile, shipped, language }: FunctionEntry): boolean {
  if (!shipped) return volatile && language !== "sql" && language !== "plpgsql";
  return volatile ? !isHarmless(name) : HARMFUL.test(name);
}
