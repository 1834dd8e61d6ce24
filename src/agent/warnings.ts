import { foundNothing } from "../analysis/checks/checks.js";
import type { Doubt } from "../analysis/doubt.js";
import { wantsDeletedRows } from "../language/deleted.js";
import { unitsAgainstCents, unsupportedAmounts } from "../language/money.js";
import type { Success } from "./attempt.js";

/** A doubt belongs to its result: it is a warning if the answer rests on that result, whatever was run afterwards. */
export function warningsFor(question: string, answer: string, successes: Success[]): string[] {
  const doubts = successes.flatMap((success, at) => {
    const own = doubtsAbout(question, success);
    return own.length > 0 && isUsed(success, successes.slice(at + 1), question, answer) ? own : [];
  });
  return [...new Set(doubts.map(({ text }) => text))];
}

/** The facts that speak against a result, less those that the question shows to be meant. */
export function doubtsAbout(question: string, { doubts, query }: Success): Doubt[] {
  const unmeant = doubts.filter(({ meantBy }) => !meantBy || !wantsDeletedRows(question, meantBy));
  return [...unmeant, ...(query ? unitsAgainstCents(question, query) : [])];
}

/** It gives columns of the same names, which the model chose; or as many, and reads all that the first one read. */
function asksAgain(first: Success, later: Success): boolean {
  const { columns } = first.rows;
  const isNamed = columns.some((name) => !/^(count|sum|avg|min|max|round|coalesce|\?column\?)$/.test(name));
  if (isNamed && String(columns) === String(later.rows.columns)) return true;
  const read = ({ query }: Success): object[] => [...(query?.tables ?? []), ...(query?.columns ?? [])];
  return columns.length === later.rows.columns.length && read(first).every((each) => read(later).includes(each));
}

function isUsed(success: Success, later: Success[], question: string, answer: string): boolean {
  if (later.length === 0) return true;
  // "There are none" quotes nothing, so it stands until the same thing has been asked again.
  if (foundNothing(success.rows)) return !later.some((each) => asksAgain(success, each));

  const unsupported = (results: Success[]): number => unsupportedAmounts(answer, { texts: [question], results }).length;
  const elsewhere = new Set(later.flatMap(({ rows }) => rows.cells.flat()));
  const quotes = [answer, ...later.map(({ sql }) => sql)].join("\n");
  const isQuoted = (cell: string | null): boolean =>
    !!cell &&
    cell.length > 2 &&
    !elsewhere.has(cell) &&
    !question.includes(cell) &&
    !success.sql.includes(cell) &&
    new RegExp(`(?<![\\p{L}\\d])${cell.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}(?![\\p{L}\\d])`, "u").test(quotes);
  return (
    unsupported([success, ...later]) < unsupported(later) ||
    success.rows.cells
      .slice(0, 100)
      .flat()
      .some((cell) => !!cell && quotes.includes(cell) && isQuoted(cell))
  );
}
