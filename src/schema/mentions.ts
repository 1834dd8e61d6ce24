import type { Gateway } from "../gateway/gateway.js";
import { quoteText } from "../sql/quote.js";
import { type Match, matchValues } from "./matches.js";
import type { Samples } from "./samples.js";
import { type Column, maySample, type Table } from "./snapshot.js";

const MOST_COLUMNS = 500;
const MOST_CHARACTERS = 1000;
const TIMEOUT_MS = 1000;

/**
 * The values that a question mentions, in the first of these tables. It reads the planner's statistics and no table,
 * so it can look in many. They are only hints: if the statement fails, there are none.
 */
export async function findMentions(
  gateway: Gateway,
  question: string,
  tables: Table[],
  visible: (table: Table, column: Column) => boolean,
): Promise<Match[]> {
  const places: { table: Table; column: Column }[] = [];
  for (const table of tables.filter((each) => maySample(each) && each.rows > 0)) {
    for (const column of table.columns) {
      const wanted = places.length < MOST_COLUMNS && column.family === "text" && !column.generated;
      if (wanted && visible(table, column)) places.push({ table, column });
    }
  }
  if (places.length === 0) return [];

  const text = question.slice(0, MOST_CHARACTERS).replaceAll("\0", " ").toWellFormed();
  const names = JSON.stringify(places.map(({ table, column }) => ({ s: table.schema, t: table.name, c: column.name })));
  // pg_stats is a security barrier: only a plain comparison of names gets through it to the indexes.
  const sql = `
    SELECT json_build_object('mentions', json_agg(ARRAY(
      SELECT DISTINCT value
      FROM pg_catalog.pg_stats, unnest(most_common_vals::text::text[] || histogram_bounds::text::text[]) AS value
      WHERE schemaname = s AND tablename = t AND attname = c
        AND length(value) > 2 AND strpos(lower(${quoteText(text)}), lower(value COLLATE "default")) > 0
    ) ORDER BY ordinality))::text
    FROM ROWS FROM (json_to_recordset(${quoteText(names)}) AS (s name, t name, c name)) WITH ORDINALITY`;
  const found = (await gateway.hint<string[][]>(sql, "mentions", TIMEOUT_MS)) ?? [];

  const samples: Samples = new Map();
  const holders = new Set<Table>();
  places.forEach(({ table, column }, place) => {
    const values = found[place] ?? [];
    samples.set(column, { values, category: false, keys: new Map() });
    if (values.length > 0) holders.add(table);
  });
  return matchValues(text, [...holders], samples);
}
