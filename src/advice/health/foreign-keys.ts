import type { Gateway } from "../../gateway/gateway.js";
import { readRows } from "../read-rows.js";
import type { Index } from "./indexes.js";

export interface ForeignKey {
  name: string;
  tableOid: number;
  columns: string[];
  /** It is a partition's copy of its parent's, or one for a partition of the table that is referred to. */
  isInherited: boolean;
}

const FOREIGN_KEYS_SQL = `
  SELECT conname AS name, conrelid::int8 AS "tableOid", conparentid <> 0 AS "isInherited",
    ARRAY(SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = conrelid AND attnum = key)
          FROM unnest(conkey) key) AS columns
  FROM pg_catalog.pg_constraint WHERE contype = 'f' ORDER BY cardinality(conkey) DESC, oid`;

/** The widest first. */
export function readForeignKeys(gateway: Gateway): Promise<ForeignKey[]> {
  return readRows(gateway, FOREIGN_KEYS_SQL);
}

/** The predicate `column IS NOT NULL`, which every lookup by that column meets. */
const NOT_NULL = /^\{NULLTEST :arg \{VAR [^{}]*:varattno (\d+) [^{}]*\} :nulltesttype 1 [^{}]*\}$/;

/** Whether the index, once it is valid, finds the rows that refer to a key: it has their columns first, in any order. */
export function serves(index: Index, columns: string[]): boolean {
  const leading = index.columns.slice(0, Math.min(columns.length, index.traits.length));
  // A unique part of the key leaves one row to look at.
  const isNarrow = index.isUnique && leading.length === index.traits.length;
  const notNull = index.columns[index.numbers.indexOf(Number(NOT_NULL.exec(index.predicate ?? "")?.[1]))];
  return (
    (index.predicate === null || columns.includes(notNull ?? "")) &&
    leading.every((name, at) => name !== null && columns.includes(name) && index.collates[at]) &&
    (isNarrow || new Set(leading).size === columns.length)
  );
}
