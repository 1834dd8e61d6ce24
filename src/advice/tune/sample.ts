import { qualifiedName, quoteName } from "../../sql/quote.js";
import { referencesIn } from "../plan/expression.js";
import { baseAlias, sum } from "../plan/nodes.js";
import type { Access } from "./accesses.js";
import type { Table } from "./catalogue.js";
import type { Key } from "./conditions.js";
import type { Query } from "./pricing.js";
import { distinctValues } from "./statistics.js";

/** What is copied of a table. */
export interface Extract {
  table: Table;
  fraction: number;
  select: string;
}

/** Past this many times its share, a table is too large to read through in search of the rows that matter. */
const MOST_READ = 50;
const BUCKETS = 2 ** 20;

/**
 * Whole tables while they fit under the cap, the smallest first, and the same fraction of each of the rest. Two sampled
 * tables that are joined keep the same keys, and the rows that a query looks up are kept with those that join to them.
 */
export function extractsOf(tables: Table[], queries: Query[], cap: number): Extract[] {
  const large = tables.toSorted((a, b) => a.bytes - b.bytes);
  let room = cap;
  const bytesOf = (some: Table[]): number => sum(some.map(({ bytes }) => bytes));
  while (large[0] && (bytesOf(large) <= room || large[0].bytes <= room / (2 * large.length)))
    room -= large.shift()?.bytes ?? 0;
  const fraction = room / bytesOf(large);
  const links = queries.flatMap(linksIn);

  const keys = new Map<Table, string>();
  const paired = links.filter(
    ({ own, other, key }) =>
      own !== other.table &&
      large.includes(own) &&
      large.includes(other.table) &&
      distinctValues(key, own) * fraction > 100,
  );
  for (const { own, key, other, column } of paired.sort(
    (a, b) => b.own.bytes + b.other.table.bytes - a.own.bytes - a.other.table.bytes,
  )) {
    if ((keys.get(own) ?? key.text) === key.text && (keys.get(other.table) ?? column) === column)
      keys.set(own, key.text).set(other.table, column);
  }

  return tables.map((table) => {
    const from = `SELECT * FROM ${qualifiedName(table)}`;
    if (!large.includes(table)) return { table, fraction: 1, select: from };
    if (fraction < 1 / MOST_READ) return { table, fraction, select: `${from} TABLESAMPLE SYSTEM (${100 * fraction})` };
    const wanted = new Set([
      `pg_catalog.hashtext((${keys.get(table) ?? "ctid"})::text) & ${BUCKETS - 1} < ${Math.ceil(fraction * BUCKETS)}`,
      ...queries.flatMap(({ accesses }) =>
        accesses.flatMap((access) => (access.table === table && lookupOf(access, fraction)) || []),
      ),
      ...links.flatMap(({ own, key, other, column }) => {
        const lookup = own === table && other.table.isReadable && lookupOf(other, fraction);
        return lookup ? `${key.text} IN (SELECT ${column} FROM ${qualifiedName(other.table)} WHERE ${lookup})` : [];
      }),
    ]);
    // One key may have most of the rows.
    const limit = Math.ceil(1.5 * fraction * table.rows);
    return { table, fraction, select: `${from} WHERE (${[...wanted].join(") OR (")}) LIMIT ${limit}` };
  });
}

/** The conditions by which an access picks out a few rows, which a sample would likely miss. */
function lookupOf({ conditions, rows }: Access, fraction: number): string | undefined {
  // They are run outside the read-only guard, so they may hold only a column and a literal.
  const plain = conditions.filter(
    ({ kind, key, constant, bounds }) =>
      kind !== "other" &&
      constant &&
      key?.columns.length === 1 &&
      isPlain(key) &&
      bounds.every(({ value }) => /^('(?:[^']|'')*'::[^(]+|[\d.]+)$/.test(value)),
  );
  const found = plain.reduce((count, { selectivity }) => count * selectivity, rows);
  return plain.length > 0 && found <= Math.max(10, 0.02 * fraction * rows)
    ? plain.map(({ text }) => text).join(" AND ")
    : undefined;
}

function isPlain({ column, text }: Key): boolean {
  return column !== undefined || /^(lower|upper)\((\w+|\(\w+\)::text)\)$/.test(text);
}

/** Each equality between a column of one table and a column of another. */
function linksIn({ accesses }: Query): { own: Table; key: Key; other: Access; column: string }[] {
  return accesses.flatMap(({ table: own, conditions, joins }) =>
    [...conditions, ...joins.flatMap(({ keys }) => keys)].flatMap(({ kind, key, bounds }) => {
      const [to, more] = referencesIn(bounds[0]?.value ?? "");
      const other =
        accesses.find(({ alias }) => alias === to?.alias) ??
        accesses.find(({ alias }) => baseAlias(alias) === to?.alias);
      return kind === "equal" && key?.column && to && !more && other
        ? { own, key, other, column: quoteName(to.column) }
        : [];
    }),
  );
}
