import { SqlExecutionError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { qualifiedName } from "../../sql/quote.js";
import { lockedIn, readRows } from "../read-rows.js";
import { IS_USERS } from "./tables.js";

export interface Sequence {
  oid: number;
  schema: string;
  name: string;
  visible: boolean;
  /** As text, since a double cannot hold every bigint. */
  min: string;
  max: string;
  ascends: boolean;
  cycles: boolean;
  access: "select" | "usage" | null;
  isLocked: boolean;
}

/** An integer column that takes a sequence's values: from the sequence, or by a foreign key to one that does. */
export interface FedColumn {
  sequenceOid: number;
  tableOid: number;
  name: string;
  bytes: 2 | 4 | 8;
  refers: boolean;
  /** A view, a policy, a trigger or a partition key uses it, and would stop a change of its type. */
  isUsed: boolean;
}

// An unlogged sequence cannot be read on a standby.
const SEQUENCES_SQL = `
  SELECT c.oid::int8, n.nspname AS schema, c.relname AS name, pg_table_is_visible(c.oid) AS visible,
    seqmin::text AS min, seqmax::text AS max, seqincrement > 0 AS ascends, seqcycle AS cycles,
    CASE WHEN has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') THEN 'select'
      WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN 'usage' END AS access,
    c.oid IN ${lockedIn("ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock")} AS "isLocked"
  FROM pg_catalog.pg_sequence JOIN pg_catalog.pg_class c ON c.oid = seqrelid
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE ${IS_USERS} AND NOT (c.relpersistence = 'u' AND pg_is_in_recovery())`;

// A default that computes with the value, as `nextval(…) % 10` does, says nothing of the column's range.
// OFFSET 0 keeps to index lookups, where stale statistics of the catalogue would invite a quadratic join.
const COLUMNS_SQL = `
  WITH RECURSIVE integers (oid, bytes) AS (
    SELECT oid, typlen FROM pg_catalog.pg_type WHERE oid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
    UNION SELECT t.oid, bytes FROM integers i JOIN pg_catalog.pg_type t ON t.typbasetype = i.oid
  ), fed (sequence, rel, num, refers) AS (
    SELECT seqrelid, d.refobjid, d.refobjsubid::int2, false FROM pg_catalog.pg_sequence
    JOIN pg_catalog.pg_depend d ON d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = seqrelid
    WHERE d.deptype IN ('a', 'i') AND d.refobjsubid > 0
      AND NOT EXISTS (SELECT FROM pg_catalog.pg_attrdef WHERE adrelid = d.refobjid AND adnum = d.refobjsubid)
    UNION
    SELECT d.refobjid, adrelid, adnum, false FROM pg_catalog.pg_attrdef f
    JOIN pg_catalog.pg_depend d ON d.classid = f.tableoid AND d.objid = f.oid AND d.refobjsubid = 0
    WHERE d.refclassid = 'pg_catalog.pg_class'::regclass AND adbin::text !~ 'OPEXPR'
  ), reached AS (
    SELECT * FROM fed
    UNION SELECT sequence, conrelid, key, true FROM reached, LATERAL (
      SELECT conrelid, conkey[array_position(confkey, num)] AS key FROM pg_catalog.pg_depend d,
        LATERAL (SELECT * FROM pg_catalog.pg_constraint WHERE oid = d.objid OFFSET 0) k
      WHERE d.refclassid = 'pg_catalog.pg_class'::regclass AND d.refobjid = rel AND d.refobjsubid = num
        AND d.classid = 'pg_catalog.pg_constraint'::regclass AND confrelid = rel AND num = ANY (confkey) OFFSET 0) referring)
  SELECT sequence::int8 AS "sequenceOid", rel::int8 AS "tableOid", attname AS name, bytes, bool_and(refers) AS refers,
    EXISTS (SELECT FROM pg_catalog.pg_depend d WHERE d.refclassid = 'pg_catalog.pg_class'::regclass
        AND d.refobjid = rel AND d.refobjsubid = num AND d.classid::regclass::text ~ 'pg_(rewrite|policy|trigger)$')
      OR EXISTS (SELECT FROM pg_catalog.pg_partitioned_table WHERE partrelid = rel AND num = ANY (partattrs)) AS "isUsed"
  FROM reached JOIN pg_catalog.pg_attribute ON attrelid = rel AND attnum = num AND attinhcount = 0
  JOIN integers i ON i.oid = atttypid GROUP BY sequence, rel, num, attname, bytes`;

/** Reading a sequence locks it until the transaction ends, and the server has room for a few thousand locks. */
const BATCH = 250;

export function readSequences(gateway: Gateway): Promise<Sequence[]> {
  return readRows(gateway, SEQUENCES_SQL);
}

export function readFedColumns(gateway: Gateway): Promise<FedColumn[]> {
  return readRows(gateway, COLUMNS_SQL);
}

/** The last value of each, or null before its first. One that could not be read is left out. */
export async function readLastValues(gateway: Gateway, sequences: Sequence[]): Promise<Map<Sequence, string | null>> {
  const values = new Map<Sequence, string | null>();
  const read = async (some: Sequence[]): Promise<void> => {
    // pg_sequence_last_value gives NULL after a RESTART, however near the end that was.
    const reads = some.map((each) =>
      each.access === "select"
        ? `(SELECT last_value FROM ${qualifiedName(each)})`
        : `pg_sequence_last_value(${each.oid}::oid)`,
    );
    try {
      const [row] = await readRows<{ last: (string | null)[] }>(gateway, `SELECT ARRAY[${reads}]::text[] AS last`);
      for (const [at, each] of some.entries()) values.set(each, row?.last[at] ?? null);
    } catch (error) {
      if (!(error instanceof SqlExecutionError)) throw error;
      // One has been dropped since it was listed. After a timeout, halving would only wait again.
      if (some.length === 1 || error.code.endsWith("timeout")) return;
      await read(some.slice(0, some.length / 2));
      await read(some.slice(some.length / 2));
    }
  };
  for (let at = 0; at < sequences.length; at += BATCH) await read(sequences.slice(at, at + BATCH));
  return values;
}
