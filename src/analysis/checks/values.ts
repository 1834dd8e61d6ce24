import { distance } from "fastest-levenshtein";
import type { A_Const, Node } from "libpg-query";
import type { Rows } from "../../gateway/rows.js";
import { LONGEST_VALUE } from "../../schema/samples.js";
import { fold, singular, wordsOf } from "../../schema/words.js";
import { parse } from "../../sql/parse.js";
import { qualifiedName, quoteName, quoteText } from "../../sql/quote.js";
import { as, nameParts } from "../../sql/tree.js";
import type { Block, Bound } from "../binder.js";
import type { CheckContext } from "../context.js";

/** A comparison of a text column with a literal. */
export interface Filter extends Bound {
  literal: A_Const;
  value: string;
  operator: "=" | "LIKE" | "ILIKE";
}

/** A filter on a value that its column does not hold. */
export interface Absent extends Filter {
  /** Stored values, the nearest first. */
  nearest: string[];
}

const PROBE = { filters: 4, rows: 20_000, values: 2000, timeoutMs: 2000 };
const MOST_SHOWN = 8;

/** No rows, or the one row that an aggregate gives for none. */
export function foundNothing({ cells }: Rows): boolean {
  return cells.length <= 1 && cells.every((row) => row.every((cell) => cell === null || Number(cell) === 0));
}

export function filtersOf(block: Block): Filter[] {
  return block.own("A_Expr").flatMap(({ kind, name, lexpr, rexpr }) => {
    const operator = kind === "AEXPR_LIKE" ? "LIKE" : kind === "AEXPR_ILIKE" ? "ILIKE" : "=";
    if (operator === "=" && !/^(=|<>)$/.test(String(nameParts(name)))) return [];
    const [subject, other] = as(lexpr, "A_Const") ? [rexpr, lexpr] : [lexpr, rexpr];
    const bound = block.column(subject);
    if (!bound) return [];
    return (as(other, "List")?.items ?? [other]).flatMap((node: Node | undefined): Filter[] => {
      const literal = as(node, "A_Const");
      const value = literal?.sval?.sval;
      return literal && value ? [{ ...bound, literal, value, operator }] : [];
    });
  });
}

/** Asks the database only if the result is empty, or the samples hint at a wrong spelling. */
export async function absentValues(context: CheckContext, blocks: Block[], empty: boolean): Promise<Absent[]> {
  const filters = blocks
    .flatMap(filtersOf)
    .filter(({ table, column }) => column.family === "text" && context.privacy.isVisible(table, column));
  const samples = await context.samples([...new Set(filters.map((filter) => filter.table))]);
  const suspects = filters.filter(({ column, value, operator }) => {
    const { values = [], category = false } = samples.get(column) ?? {};
    if (values.includes(value)) return false;
    return empty || (operator === "=" && (category || values.some((stored) => fold(stored) === fold(value))));
  });
  const absent: Absent[] = [];
  for (const filter of suspects.slice(0, PROBE.filters)) {
    const stored = await probe(context, filter);
    if (stored) absent.push({ ...filter, nearest: nearestTo(filter.value, stored) });
  }
  return absent;
}

export function describeAbsent({ table, column, value, operator, nearest }: Absent): string {
  const place = `${table.ref}.${quoteName(column.name)}`;
  const stored = nearest.length > 0 ? ` The nearest stored values are ${nearest.map(quoteText).join(", ")}.` : "";
  return `No row has ${place} ${operator} ${quoteText(value)}.${stored}`;
}

/** Some of the column's values, or undefined if it does hold the filter's, or that cannot be told quickly. */
async function probe({ gateway, privacy }: CheckContext, filter: Filter): Promise<string[] | undefined> {
  const [table, column] = [qualifiedName(filter.table), quoteName(filter.column.name)];
  const wanted = quoteText(filter.value);
  const sql = `
    SELECT json_build_object('probe', json_build_object(
      'held', EXISTS (SELECT FROM ${table} WHERE ${column} ${filter.operator} ${wanted}),
      'stored', ARRAY(
        SELECT value FROM (SELECT left(${column}::text, ${LONGEST_VALUE + 1}) AS value FROM ${table} LIMIT ${PROBE.rows}) s
        WHERE length(value) <= ${LONGEST_VALUE} GROUP BY value
        ORDER BY lower(left(value, 3)) = lower(left(${wanted}, 3)) DESC, count(*) DESC, value LIMIT ${PROBE.values})))::text`;
  // A view's column, or a generated one, may be made of a private column.
  if ((await privacy.withheld(await parse(sql), ["probe"])).includes(true)) return undefined;
  const probe = await gateway.hint<{ held: boolean; stored: string[] }>(sql, "probe", PROBE.timeoutMs);
  return probe?.held ? undefined : probe?.stored;
}

/** 0 for the same words, up to 1 for nothing in common. */
export function gapBetween(wanted: string, stored: string): number {
  const [a, b] = [wordsOf(wanted), wordsOf(stored)];
  const [x, y] = [a.map(singular).join(""), b.map(singular).join("")];
  if (x === y) return 0;
  const edits = distance(x, y) / Math.max(x.length, y.length);
  const initials = (words: string[]): string => words.map((word) => word[0]).join("");
  const abbreviates = (short: string, words: string[]): boolean =>
    short.length <= words.length + 1 && words.length > 1 && short.startsWith(initials(words));
  if (abbreviates(x, b) || abbreviates(y, a)) return 0.25;
  const [short, long] = x.length < y.length ? [x, y] : [y, x];
  return short && (long.startsWith(short) || (short.length > 3 && long.includes(short))) ? 0.1 + edits / 4 : edits;
}

function nearestTo(wanted: string, stored: string[]): string[] {
  return stored
    .map((value) => ({ value, gap: gapBetween(wanted, value) }))
    .sort((a, b) => a.gap - b.gap)
    .slice(0, MOST_SHOWN)
    .map(({ value }) => value);
}
