import type { Gateway } from "../../gateway/gateway.js";
import { groupBy } from "../../group-by.js";
import { FIRST_USER_OID } from "../../sql/oids.js";
import { readRows } from "../read-rows.js";
import type { Table } from "./tables.js";

export interface Index {
  oid: number;
  schema: string;
  name: string;
  table: Table;
  method: string;
  /** The names of its key columns, with null for an expression, and then of those that it includes. */
  columns: (string | null)[];
  /** Their numbers in the table. */
  numbers: number[];
  /** For each key column: its operator class, collation and order. */
  traits: string[];
  /** For each key column: whether it has the column's own collation, without which `=` cannot use it. */
  collates: boolean[];
  /** No key column has an order or an operator class of its own. */
  hasDefaults: boolean;
  /** Parse trees, without the positions in the text that they came from. */
  expressions: string | null;
  predicate: string | null;
  options: string[] | null;
  isUnique: boolean;
  isValid: boolean;
  /** Writes keep it up to date. */
  isReady: boolean;
  /** False once DROP INDEX CONCURRENTLY has begun. */
  isLive: boolean;
  isPartitioned: boolean;
  /** `contype` of the constraint that it backs. */
  constraint: string | null;
  /** It is the replica identity, or what CLUSTER goes by. */
  isMarked: boolean;
  /** Whether it is a partition's part of a partitioned index. That `parent` may be outside the `tables` option. */
  isPart: boolean;
  parent: Index | undefined;
  parts: Index[];
  pages: number;
  tuples: number;
  scans: number;
}

type Row = Omit<Index, "schema" | "table" | "parent" | "parts"> & { tableOid: number; parentOid: number | null };

const treeOf = (column: string): string =>
  `regexp_replace(${column}::text, ' :[a-z_]*(location|list_start|list_end) -?[0-9]+', '', 'g')`;

// pg_get_indexdef and pg_get_expr would wait for a locked table, so indexes are compared by what the catalogue stores.
const INDEXES_SQL = `
  SELECT c.oid::int8, c.relname AS name, i.indrelid::int8 AS "tableOid", c.reloptions AS options,
    amname AS method, i.indkey::int2[] AS numbers, k.*,
    ${treeOf("i.indexprs")} AS expressions, ${treeOf("i.indpred")} AS predicate,
    i.indisunique AS "isUnique", i.indisvalid AS "isValid", i.indisready AS "isReady", i.indislive AS "isLive",
    c.relkind = 'I' AS "isPartitioned", c.relispartition AS "isPart",
    i.indisreplident OR i.indisclustered AS "isMarked",
    CASE WHEN i.indisunique OR i.indisexclusion THEN (SELECT contype FROM pg_catalog.pg_constraint
      WHERE conrelid = i.indrelid AND conindid = c.oid AND contype IN ('p', 'u', 'x') LIMIT 1) END AS "constraint",
    CASE WHEN c.relispartition THEN (SELECT inhparent::int8 FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid) END
      AS "parentOid",
    c.relpages AS pages, c.reltuples::float8 AS tuples, pg_stat_get_numscans(c.oid) AS scans
  FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid JOIN pg_catalog.pg_am am ON am.oid = c.relam, LATERAL (
    SELECT array_agg(a.attname ORDER BY n) AS columns,
      array_agg(concat_ws(' ', i.indclass[n], i.indcollation[n], i.indoption[n], CASE WHEN amname <> 'btree' THEN (
        SELECT attoptions FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum = n + 1) END) ORDER BY n)
        FILTER (WHERE n < i.indnkeyatts) AS traits,
      array_agg(i.indcollation[n] IN (0, a.attcollation) ORDER BY n) AS collates,
      bool_and(i.indoption[n] = 0 AND (SELECT opcdefault FROM pg_catalog.pg_opclass WHERE oid = i.indclass[n])) AS "hasDefaults"
    FROM generate_series(0, i.indnatts - 1) n LEFT JOIN LATERAL (
      SELECT attname, attcollation FROM pg_catalog.pg_attribute WHERE attrelid = i.indrelid AND attnum = i.indkey[n] LIMIT 1) a ON true) k
  WHERE c.oid >= ${FIRST_USER_OID} AND c.relnamespace <> 'pg_toast'::regnamespace`;

/** The indexes of each table that has any. */
export async function readIndexes(gateway: Gateway, tables: Table[]): Promise<Map<Table, Index[]>> {
  const tableOf = new Map(tables.filter(({ ofExtension }) => !ofExtension).map((table) => [table.oid, table]));
  const rows = await readRows<Row>(gateway, INDEXES_SQL);
  const byOid = new Map<number | null, Index>();
  for (const row of rows) {
    const table = tableOf.get(row.tableOid);
    if (table) byOid.set(row.oid, { ...row, schema: table.schema, table, parent: undefined, parts: [] });
  }
  for (const { oid, parentOid } of rows) {
    const [part, parent] = [byOid.get(oid), byOid.get(parentOid)];
    if (!part || !parent) continue;
    part.parent = parent;
    parent.parts.push(part);
  }
  return groupBy(byOid.values(), ({ table }) => table);
}

export function keysOf({ columns, traits }: Index): (string | null)[] {
  return columns.slice(0, traits.length);
}

/** Summed over its partitions. */
export function totalOf(index: Index, figure: "pages" | "scans"): number {
  return index.parts.reduce((sum, part) => sum + totalOf(part, figure), Math.max(0, index[figure]));
}

/** Whether more than the speed of reads depends on it. */
export function isNeeded(index: Index): boolean {
  const isBound = (each: Index): boolean =>
    each.isUnique || each.isMarked || !!each.constraint || each.parts.some(isBound);
  return index.isPart || isBound(index);
}

/** Whether `wider` serves every query that `index` does, in the same way. Only a B-tree serves a prefix of its keys. */
export function covers(wider: Index, index: Index): boolean {
  const rest = ({ method, expressions, predicate, options, columns, traits }: Index): string =>
    JSON.stringify([
      [method, predicate, columns.slice(traits.length).sort()],
      index.expressions && expressions,
      method !== "btree" && [traits.length, options],
    ]);
  const sharesKeys = index.traits.every(
    (trait, at) => trait === wider.traits[at] && index.columns[at] === wider.columns[at],
  );
  return wider !== index && wider.isValid && sharesKeys && rest(wider) === rest(index);
}

/** If only the narrower of two is scanned, the wider is the one to doubt, and the next run would advise dropping it too. */
function wouldSeemUnused(wider: Index, index: Index): boolean {
  return !isNeeded(wider) && totalOf(wider, "scans") === 0 && totalOf(index, "scans") > 0;
}

/** Of a table's indexes, each that can go, with the one that stays and does its work. */
function redundantAmong(indexes: Index[], mayStay: (index: Index) => boolean): Map<Index, Index> {
  const bestFirst = indexes
    .filter((index) => index.isValid && mayStay(index))
    .sort(
      (a, b) =>
        b.traits.length - a.traits.length ||
        Number(isNeeded(b)) - Number(isNeeded(a)) ||
        totalOf(b, "scans") - totalOf(a, "scans") ||
        a.oid - b.oid,
    );
  const kept: Index[] = [];
  const redundant = new Map<Index, Index>();
  for (const index of bestFirst) {
    const cover = !isNeeded(index) && kept.find((each) => covers(each, index) && !wouldSeemUnused(each, index));
    if (cover) redundant.set(index, cover);
    else kept.push(index);
  }
  return redundant;
}

/** `redundantAmong` for all tables. A partitioned table comes before its partitions, which lose the parts of what it drops. */
export function redundantIndexes(indexes: Map<Table, Index[]>): Map<Index, Index> {
  const depthOf = ({ parent }: Table): number => (parent ? 1 + depthOf(parent) : 0);
  const redundant = new Map<Index, Index>();
  const stays = ({ parent }: Index): boolean => !parent || (!redundant.has(parent) && stays(parent));
  for (const [, own] of [...indexes].sort(([a], [b]) => depthOf(a) - depthOf(b))) {
    for (const [index, cover] of redundantAmong(own, stays)) redundant.set(index, cover);
  }
  return redundant;
}
