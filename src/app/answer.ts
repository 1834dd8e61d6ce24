import { type JsonValue, jsonRows } from "../gateway/rows.js";
import type { Turn, Usage } from "../store/turn.js";

/**
 * What one statement returned. A number that would not print back with the same digits is a string.
 *
 * @example
 * const result: QueryResult = { columns: ["id", "total"], rows: [[7, "20.00"]], truncated: false };
 */
export interface QueryResult {
  columns: string[];
  /** Arrays, in the order of `columns`, since two columns may share a name. */
  rows: JsonValue[][];
  /** More rows exist than a limit let through. */
  truncated: boolean;
}

/**
 * An answer, with all that it rests on.
 *
 * @example
 * const { answer: text, results, warnings }: Answer = await answer(db, "which orders are late?");
 * console.log(text, results.at(-1)?.rows, warnings);
 */
export interface Answer {
  /** In plain language. */
  answer: string;
  /** The exact SQL that ran, in order. Statements that failed are reported as events only. */
  queries: string[];
  /** One for each of `queries`. The answer rests on the last. */
  results: QueryResult[];
  /** What the checks could not confirm. */
  warnings: string[];
  usage: Usage;
}

export function answerOf({ answer, results, warnings, usage }: Omit<Turn, "at">): Answer {
  return {
    answer,
    queries: results.map((result) => result.sql),
    results: results.map((result) => ({
      columns: result.columns,
      rows: jsonRows(result),
      truncated: result.truncated,
    })),
    warnings,
    usage,
  };
}
