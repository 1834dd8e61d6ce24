import { distance } from "fastest-levenshtein";
import { LONGEST_VALUE, type Sample } from "../../schema/samples.js";
import { fold, singular, wordsOf } from "../../schema/words.js";
import { operatorOf, withoutCasts } from "../../sql/expressions.js";
import { parse } from "../../sql/parse.js";
import { qualifiedName, quoteName, quoteText } from "../../sql/quote.js";
import type { Splice } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import { type CheckContext, PROBE } from "../context.js";
import { type Doubt, doubt, LIKELY } from "../doubt.js";
import { everyFilterOf, type Filter, type Place, placeOf } from "../filters.js";
import type { Query } from "../query.js";

const MOST = { probes: 4, values: 2000, shown: 8 };
/** Within this gap, two values are spellings of one. */
const NEAR = 0.34;

/** A filter on a value that no row holds. The database is asked only if the result is `empty`, or the samples hint at it. */
export async function absentValues(context: CheckContext, query: Query, empty: boolean): Promise<Doubt[]> {
  const filters = query.blocks
    .flatMap(everyFilterOf)
    .filter((filter) => filter.column.family === (filter.path.length > 0 ? "json" : "text") && isOpen(context, filter));
  const samples = await context.samples([...new Set(filters.map((filter) => filter.table))]);
  const suspects = filters.filter((filter) => mayBeAbsent(filter, samples.get(filter.column), empty));
  const doubts: Doubt[] = [];
  for (const filter of suspects.slice(0, MOST.probes)) {
    const { table, column, operator, value, test } = filter;
    const stored = await storedInstead(context, filter);
    // `IN ('canceled', 'cancelled')` only makes sure.
    const isSpelling = (other: Filter): boolean =>
      other.test === test && !!stored?.includes(other.value) && gapBetween(value, other.value) <= NEAR;
    if (!stored || (!/\d/.test(value) && filters.some(isSpelling))) continue;
    const nearest = nearestTo(value, stored);
    const others = listing("The nearest stored values are", nearest) || keysNear(filter, samples.get(column));
    const text = `No row has ${underCalls(filter, `${table.ref}.${placeText(filter)}`)} ${operator} ${quoteText(value)}.${others}`;
    doubts.push(doubt(LIKELY, text, respelt(query, filter, nearest)));
  }
  return doubts;
}

/** A test for a key, a path or a part of a document, which no row passes. */
export async function absentDocuments(context: CheckContext, query: Query): Promise<Doubt[]> {
  const tests = query.blocks.flatMap((block) => {
    const compared = everyFilterOf(block).map(({ test }) => test);
    return block.own("A_Expr").flatMap((test) => {
      const [operator, literal] = [operatorOf(test), as(withoutCasts(test.rexpr), "A_Const")?.sval?.sval];
      const isSearch = test.kind === "AEXPR_OP" && /^(\?[|&]?|@[>?@])$/.test(operator) && !compared.includes(test);
      const place = isSearch ? placeOf(block, test.lexpr) : undefined;
      return literal && place?.isJson && isOpen(context, place)
        ? { place, search: `${operator} ${quoteText(literal)}` }
        : [];
    });
  });
  const doubts: Doubt[] = [];
  for (const { place, search } of tests.slice(0, MOST.probes)) {
    const held = `EXISTS (SELECT FROM ${qualifiedName(place.table)} WHERE ${valueAt(place, "#>")}::jsonb ${search})`;
    const text = `No row has ${place.table.ref}.${placeText(place, "->")} ${search}. Look at what the column holds, and test for that.`;
    if ((await probe<boolean>(context, held)) === false) doubts.push(doubt(LIKELY, text));
  }
  return doubts;
}

/** A JSON key that is read, and that no row has. One that is compared, or has a COALESCE, is not judged here. */
export async function absentKeys(context: CheckContext, query: Query): Promise<Doubt[]> {
  const places = query.blocks.flatMap((block) => {
    const compared = everyFilterOf(block).map(({ test }) => test);
    const minded = block.own("A_Expr", [compared, block.own("CoalesceExpr")]);
    const reads = block.own("A_Expr").filter((each) => operatorOf(each).endsWith(">>") && !minded.includes(each));
    return reads.flatMap((A_Expr) => placeOf(block, { A_Expr }) ?? []).filter((place) => isOpen(context, place));
  });
  const samples = await context.samples([...new Set(places.map(({ table }) => table))]);
  const suspects = places.filter(({ column, path }) => !samples.get(column)?.keys.has(String(path)));
  const doubts: Doubt[] = [];
  for (const place of suspects.slice(0, MOST.probes)) {
    const held = `EXISTS (SELECT FROM ${qualifiedName(place.table)} WHERE ${valueAt(place, "#>")} IS NOT NULL)`;
    const text = `No row has ${place.table.ref}.${placeText(place)}, so it is always NULL.${keysNear(place, samples.get(place.column))}`;
    if ((await probe<boolean>(context, held)) === false) doubts.push(doubt(LIKELY, text));
  }
  return doubts;
}

/** A key of a JSON object is judged as a column of that name would be. */
function isOpen({ privacy }: CheckContext, { table, column, path }: Place): boolean {
  const keys = path.map((name) => ({ ...column, name, type: "text" }));
  return [column, ...keys].every((each) => privacy.isVisible(table, each));
}

function mayBeAbsent(
  { column, path, calls, value, operator }: Filter,
  sample: Sample | undefined,
  empty: boolean,
): boolean {
  const { values = [], category = false, keys } = sample ?? {};
  if (path.length > 0) return calls.length > 0 || !keys?.get(String(path))?.includes(JSON.stringify(value));
  // A value that a CHECK lists is spelt rightly, whether or not a row has it.
  if (calls.length === 0 && (values.includes(value) || column.allowed?.includes(quoteText(value)))) return false;
  return empty || (operator === "=" && (category || values.some((stored) => fold(stored) === fold(value))));
}

function keysNear({ column, path }: Place, sample: Sample | undefined): string {
  return listing(`The keys of ${column.name} are`, nearestTo(String(path), [...(sample?.keys.keys() ?? [])]));
}

function listing(heading: string, values: string[]): string {
  return values.length > 0 ? ` ${heading} ${values.map(quoteText).join(", ")}.` : "";
}

function placeText({ column, path }: Place, last = "->>"): string {
  return quoteName(column.name) + path.map((key, at) => (at < path.length - 1 ? "->" : last) + quoteText(key)).join("");
}

/** Unlike `->`, these operators take a key for an array's index too. */
function valueAt({ column, path }: Place, operator: "#>" | "#>>"): string {
  return `(${quoteName(column.name)}${path.length > 0 ? ` ${operator} ARRAY[${path.map(quoteText)}]` : ""})`;
}

function underCalls({ calls }: Place, expression: string): string {
  return calls.reduce((inner, call) => `${call}(${inner})`, expression);
}

/** Some of the stored values, or undefined if the filter's is among them, or that cannot be told quickly. */
async function storedInstead(context: CheckContext, filter: Filter): Promise<string[] | undefined> {
  const [table, wanted] = [qualifiedName(filter.table), quoteText(filter.value)];
  const place = underCalls(filter, valueAt(filter, "#>>"));
  const found = await probe<{ held: boolean; stored: string[] }>(
    context,
    `json_build_object(
      'held', EXISTS (SELECT FROM ${table} WHERE ${place} ${filter.operator} ${wanted}),
      'stored', ARRAY(
        SELECT value FROM (SELECT left(${place}::text, ${LONGEST_VALUE + 1}) AS value FROM ${table} LIMIT ${PROBE.rows}) s
        WHERE length(value) <= ${LONGEST_VALUE} ${filter.path.length > 0 ? "AND value !~ '^[[{]'" : ""} GROUP BY value
        ORDER BY lower(left(value, 3)) = lower(left(${wanted}, 3)) DESC, count(*) DESC, value LIMIT ${MOST.values}))`,
  );
  // Of what may not be sampled, only the value that was asked for is told, in the case that it is stored in.
  const isClosed = filter.table.platform || filter.table.ofOthers;
  const mayTell = (value: string): boolean =>
    !context.privacy.holdsPrivateKey(value) && (!isClosed || value.toLowerCase() === filter.value.toLowerCase());
  return found?.held ? undefined : found?.stored.filter(mayTell);
}

async function probe<T>({ gateway, privacy }: CheckContext, expression: string): Promise<T | undefined> {
  const sql = `SELECT json_build_object('probe', ${expression})::text`;
  // A view's column, or a generated one, may be made of a private column.
  if ((await privacy.withheld(await parse(sql), ["probe"])).includes(true)) return undefined;
  return gateway.hint<T>(sql, "probe", PROBE.timeoutMs);
}

/** The one stored value that the literal nearly is, or ILIKE where a pattern matches only in another case. */
function respelt({ text }: Query, { literal, value, operator }: Filter, nearest: string[]): Splice[] {
  if (operator !== "=") {
    const like = text.tokens.findLast((token) => token.start < (literal.location ?? 0));
    const found = nearest.some((stored) => fold(stored).includes(fold(value).replace(/^%|%$/g, "")));
    return like && found && /^like$/i.test(like.text) ? [{ ...like, text: "ILIKE" }] : [];
  }
  const same = nearest.filter((stored) => stored.toLowerCase() === value.toLowerCase());
  const [stored, other] = same.length > 0 ? same : nearest.filter((each) => gapBetween(value, each) <= NEAR);
  const isWhole = literal.sval?.sval === value;
  return stored !== undefined && other === undefined && isWhole
    ? [{ ...text.span(literal.location), text: quoteText(stored) }]
    : [];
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
    .slice(0, MOST.shown)
    .map(({ value }) => value);
}
