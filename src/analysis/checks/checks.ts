import { SqlExecutionError, SqlSafetyError } from "../../errors.js";
import type { Rows } from "../../gateway/rows.js";
import { type CheckContext, PROBE } from "../context.js";
import { type Doubt, GRAVE } from "../doubt.js";
import type { Query } from "../query.js";
import { cutOffDays } from "./dates.js";
import { integerDivision } from "./division.js";
import { repeatedRows } from "./fan-out.js";
import { offKeyJoins, offKeyLists, uncorrelatedSubqueries } from "./keys.js";
import { nullInNotIn, nullsFirst } from "./nulls.js";
import { countedOuterJoins, filteredOuterJoins, innerForOuterJoins } from "./outer-joins.js";
import { hiddenRows } from "./row-security.js";
import { deletedRows } from "./soft-deletes.js";
import { absentValues } from "./values.js";

const MOST_TRIALS = 3;

/** Doubts about a result that rest on the schema and the data. They hold for every model, and in every language. */
export async function checkResult(context: CheckContext, query: Query, rows: Rows): Promise<Doubt[]> {
  const empty = foundNothing(rows);
  const suspected = [
    ...checkJoins(query).filter(({ weight }) => weight >= GRAVE),
    ...[integerDivision, cutOffDays, countedOuterJoins, filteredOuterJoins, deletedRows].flatMap((check) =>
      check(query),
    ),
    ...(await nullsFirst(context, query, rows)),
    ...(empty ? await nullInNotIn(context, query) : []),
  ];
  const hidden = await hiddenRows(context, query, empty);
  // Where no row can be seen, a value only seems to be absent.
  const absent = hidden.some(({ hidesAll }) => hidesAll) ? [] : await absentValues(context, query, empty);
  const doubts: Doubt[] = [...hidden, ...absent, ...(await repeatedRows(context, query))];
  for (const [at, doubt] of suspected.entries()) {
    if (at >= MOST_TRIALS || (await matters(context, query, rows, doubt))) doubts.push(doubt);
  }
  return [...new Map(doubts.map((doubt) => [doubt.text, doubt])).values()];
}

/** The doubts that need no result. Only the grave ones are facts. */
export function checkJoins(query: Query): Doubt[] {
  return [offKeyJoins, offKeyLists, uncorrelatedSubqueries, innerForOuterJoins].flatMap((check) => check(query));
}

/** No rows, or the one row that an aggregate gives for none. */
export function foundNothing({ cells }: Rows): boolean {
  return cells.length <= 1 && cells.every((row) => row.every((cell) => cell === null || Number(cell) === 0));
}

/** A doubt is dropped if its suggestion is seen to give the very same rows. Those rows go nowhere else. */
async function matters(
  { gateway }: CheckContext,
  query: Query,
  rows: Rows,
  { suggestions = [] }: Doubt,
): Promise<boolean> {
  const [suggestion] = suggestions;
  if (!suggestion || rows.truncated) return true;
  try {
    const brief = gateway.with({ timeoutMs: Math.min(PROBE.timeoutMs, gateway.bounds.timeoutMs) });
    return contentOf(await brief.read(query.text.spliced(...suggestion.splices))) !== contentOf(rows);
  } catch (error) {
    if (error instanceof SqlExecutionError || error instanceof SqlSafetyError) return true;
    throw error;
  }
}

/** The same for rows that differ only in their order, or in digits that a division added. */
function contentOf({ kinds, cells }: Rows): string {
  const plain = (cell: string | null, at: number): string | null =>
    cell !== null && kinds[at] === "number" ? Number(cell).toPrecision(13) : cell;
  return String(cells.map((row) => JSON.stringify(row.map(plain))).sort());
}
