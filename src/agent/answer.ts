import { type JsonValue, jsonRows } from "../gateway/rows.js";
import type { Turn, Usage } from "../sessions/turn.js";

/** What one statement returned. A number that a double cannot hold exactly is a string. */
export interface QueryResult {
  columns: string[];
  /** Arrays, in the order of `columns`, since two columns may share a name. */
  rows: JsonValue[][];
  /** More rows exist than a limit let through. */
  truncated: boolean;
}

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

/** @internal */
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
