import { isSqlError, SqlSafetyError } from "../../errors.js";
import type { Rows } from "../../gateway/rows.js";
import { type CheckContext, PROBE } from "../context.js";
import { type Doubt, GRAVE } from "../doubt.js";
import type { Query } from "../query.js";
import { centsShownAsUnits } from "./cents.js";
import { cutOffDays } from "./dates.js";
import { integerDivision } from "./division.js";
import { repeatedRows } from "./fan-out.js";
import { offKeyJoins, offKeyLists, uncorrelatedSubqueries } from "./keys.js";
import { nullInNotIn, nullsFirst } from "./nulls.js";
import { countedOuterJoins, filteredOuterJoins, innerAfterOuterJoins, innerForOuterJoins } from "./outer-joins.js";
import { partlyKeyedJoins } from "./partial-keys.js";
import { hiddenRows } from "./row-security.js";
import { deletedRows } from "./soft-deletes.js";
import { absentDocuments, absentKeys, absentValues } from "./values.js";

const MOST_TRIALS = 5;

/** The checks that read only the statement and the schema. A trial tells whether each doubt makes a difference. */
const BY_READING = [
  (query: Query): Doubt[] => checkJoins(query).filter(({ weight }) => weight >= GRAVE),
  partlyKeyedJoins,
  integerDivision,
  cutOffDays,
  countedOuterJoins,
  filteredOuterJoins,
  innerAfterOuterJoins,
  deletedRows,
  centsShownAsUnits,
];

/** Doubts about a result that rest on the schema and the data. They hold for every model, and in every language. */
export async function checkResult(context: CheckContext, query: Query, rows: Rows): Promise<Doubt[]> {
  const empty = foundNothing(rows);
  const suspected = await inTurn(
    ...BY_READING.map((check) => () => check(query)),
    () => nullsFirst(context, query, rows),
    () => (empty ? nullInNotIn(context, query) : []),
  );
  const hidden = await inTurn(() => hiddenRows(context, query, empty));
  // Where no row can be seen, a value only seems to be absent.
  const isBlind = hidden.some(({ hidesAll }) => hidesAll);
  const doubts = await inTurn<Doubt>(
    () => hidden,
    ...(isBlind ? [] : [absentValues, absentDocuments, absentKeys]).map((check) => () => check(context, query, empty)),
    () => repeatedRows(context, query),
    ...suspected.map((doubt, at) => () => (at < MOST_TRIALS ? tried(context, query, rows, doubt) : [doubt])),
  );
  return [...new Map(doubts.map((doubt) => [doubt.text, doubt])).values()];
}

/** A check that cannot follow a statement, as when it is nested too deeply, finds nothing. The answer stands. */
async function inTurn<Found>(...checks: (() => Found[] | Promise<Found[]>)[]): Promise<Found[]> {
  const found: Found[] = [];
  for (const check of checks) {
    try {
      found.push(...(await check()));
    } catch (error) {
      if (![RangeError, TypeError, SqlSafetyError].some((kind) => error instanceof kind)) throw error;
    }
  }
  return found;
}

/** The doubts that need no result. Only the grave ones are facts. */
export function checkJoins(query: Query): Doubt[] {
  return [offKeyJoins, offKeyLists, uncorrelatedSubqueries, innerForOuterJoins].flatMap((check) => check(query));
}

/** No rows, or the one row that an aggregate gives for none. */
export function foundNothing({ cells }: Rows): boolean {
  return cells.length <= 1 && cells.every((row) => row.every((cell) => cell === null || Number(cell) === 0));
}

/**
 * A doubt is dropped if its suggestion is seen to give the very same rows, and a suggestion if the server rejects it.
 * Those rows go nowhere else.
 */
async function tried({ gateway }: CheckContext, query: Query, rows: Rows, doubt: Doubt): Promise<Doubt[]> {
  const [suggestion, ...others] = doubt.suggestions ?? [];
  if (!suggestion || rows.truncated) return [doubt];
  try {
    const brief = gateway.with({ timeoutMs: Math.min(PROBE.timeoutMs, gateway.bounds.timeoutMs) });
    return contentOf(await brief.read(query.text.spliced(...suggestion.splices))) === contentOf(rows) ? [] : [doubt];
  } catch (error) {
    if (!isSqlError(error)) throw error;
    const isMiswritten = error instanceof SqlSafetyError || error.sqlstate?.startsWith("42");
    return [isMiswritten ? { ...doubt, suggestions: [undefined, ...others] } : doubt];
  }
}

/** The same for rows that differ only in their order, or in digits that a division added. */
function contentOf({ kinds, cells }: Rows): string {
  const plain = (cell: string | null, at: number): string | null =>
    cell !== null && kinds[at] === "number" ? Number(cell).toPrecision(13) : cell;
  return String(cells.map((row) => JSON.stringify(row.map(plain))).sort());
}
