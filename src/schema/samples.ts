import type { Gateway } from "../gateway/gateway.js";
import { qualifiedName, quoteName, quoteText } from "../sql/quote.js";
import { type Column, maySample, type Table } from "./snapshot.js";

/** Some of what a column holds. */
export interface Sample {
  /** Short text values, the most common first. */
  values: string[];
  /** Whether they repeat as a category's do, so that the list is likely whole. */
  category: boolean;
  /** For JSON objects: each key, with some of its values. */
  keys: Map<string, string[]>;
}

export type Samples = Map<Column, Sample>;

/** One sampling reads about this many values in all, however many rows the tables have. */
const VALUES = 60_000;
const ROWS = { fewest: 50, most: 2000, json: 100 };
export const LONGEST_VALUE = 60;
const TIMEOUT_MS = { together: 2000, alone: 300 };

type Reading = [rows: (string | null)[][] | null, common: Record<string, string[]> | null, json: JsonEntry[] | null];
type JsonEntry = [column: number, key: string, value: string | null];

interface Wanted {
  table: Table;
  text: Column[];
  json: Column[];
}

/**
 * Samples the tables in one statement. If a lock or a policy stops it, each table is tried alone. One that fails has no
 * samples this time, and is put in `troubled`, so that it does not hold up the others again.
 */
export async function readSamples(
  gateway: Gateway,
  tables: Table[],
  visible: (table: Table, column: Column) => boolean,
  troubled: Set<Table>,
): Promise<Samples> {
  const wanted = tables
    .filter(maySample)
    .map((table): Wanted => {
      const columns = table.columns.filter((column) => !column.generated && visible(table, column));
      const text = columns.filter(({ family }) => family === "text");
      return { table, text, json: columns.filter(({ family }) => family === "json") };
    })
    .filter(({ text, json }) => text.length + json.length > 0);
  const textColumns = wanted.reduce((sum, { text }) => sum + text.length, 1);
  const limit = Math.max(ROWS.fewest, Math.min(ROWS.most, Math.floor(VALUES / textColumns)));
  const samples: Samples = new Map();

  async function read(some: Wanted[], timeoutMs: number): Promise<boolean> {
    const parts = some.map(
      ({ table, text, json }) =>
        `json_build_array(${firstRows(table, text, limit)}, ${commonValues(table, text, limit)}, ${jsonKeys(table, json)})`,
    );
    const sql = `SELECT json_build_object('samples', ARRAY[${parts.join(",\n")}])::text`;
    const readings = await gateway.hint<Reading[]>(sql, "samples", timeoutMs);
    for (const [position, each] of some.entries()) if (readings) addSamples(samples, each, readings[position]);
    return readings !== undefined;
  }

  const together = wanted.filter(({ table }) => !troubled.has(table));
  const failed = together.length > 0 && !(await read(together, TIMEOUT_MS.together));
  const deadline = performance.now() + TIMEOUT_MS.together;
  for (const each of [...(failed ? together : []), ...wanted.filter(({ table }) => troubled.has(table))]) {
    if (performance.now() > deadline) break;
    if (await read([each], TIMEOUT_MS.alone)) troubled.delete(each.table);
    else troubled.add(each.table);
  }
  return samples;
}

function addSamples(samples: Samples, { text, json }: Wanted, reading: Reading | undefined): void {
  const [rows, common, entries] = reading ?? [];
  text.forEach((column, index) => {
    const seen = [...(common?.[column.name] ?? []), ...(rows ?? []).flatMap((row) => row[index] ?? [])];
    const values = byFrequency(seen);
    const short = values.filter((value) => value.length <= LONGEST_VALUE);
    const category = short.length === values.length && values.length * 2 <= seen.length;
    samples.set(column, { values: short, category, keys: new Map() });
  });
  json.forEach((column, index) => {
    const keys = new Map<string, string[]>();
    for (const [, key, value] of (entries ?? []).filter((entry) => entry[0] === index)) {
      keys.set(key, [...(keys.get(key) ?? []), ...(value && value.length <= LONGEST_VALUE ? [value] : [])]);
    }
    for (const [key, values] of keys) keys.set(key, byFrequency(values));
    samples.set(column, { values: [], category: false, keys });
  });
}

function byFrequency(values: string[]): string[] {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).map(([value]) => value);
}

function firstRows(table: Table, columns: Column[], limit: number): string {
  if (columns.length === 0) return "NULL";
  const values = columns.map(({ name }) => `left(${quoteName(name)}::text, ${LONGEST_VALUE + 1})`);
  return `(SELECT json_agg(v) FROM (SELECT ARRAY[${values.join(", ")}] AS v FROM ${qualifiedName(table)} LIMIT ${limit}) s)`;
}

/** The first rows of a large table may all be alike, while the planner's statistics are drawn from the whole. */
function commonValues(table: Table, columns: Column[], limit: number): string {
  if (columns.length === 0 || table.rows <= limit) return "NULL";
  return `(SELECT json_object_agg(attname, (most_common_vals::text::text[])[1:100]) FROM pg_catalog.pg_stats
    WHERE schemaname = ${quoteText(table.schema)} AND tablename = ${quoteText(table.name)}
      AND attname IN (${columns.map(({ name }) => quoteText(name)).join(", ")}))`;
}

function jsonKeys(table: Table, columns: Column[]): string {
  if (columns.length === 0) return "NULL";
  const entries = columns.map(
    ({ name }, index) => `
      SELECT json_build_array(${index}, left(e.key, ${LONGEST_VALUE}), left(e.value::text, ${LONGEST_VALUE + 1})) AS entry
      FROM (SELECT CASE WHEN pg_column_size(${quoteName(name)}) < 20000 THEN ${quoteName(name)}::jsonb END AS doc
            FROM ${qualifiedName(table)} LIMIT ${ROWS.json}) s,
        LATERAL (SELECT * FROM jsonb_each(CASE WHEN jsonb_typeof(doc) = 'object' THEN doc END) LIMIT 30) e`,
  );
  return `(SELECT json_agg(entry) FROM (${entries.join(" UNION ALL ")}) entries)`;
}
