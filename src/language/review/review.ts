import type { Doubt } from "../../analysis/doubt.js";
import type { Query } from "../../analysis/query.js";
import type { Question } from "../question.js";
import { grouping, missingAggregates, ratios, unaskedAggregates } from "./aggregates.js";
import { comparisons, contradictions, missingComparison, negation } from "./conditions.js";
import { counting, countingKinds, countsForSum } from "./counts.js";
import { bareKeys, halfNames, uncovered, wholeRows } from "./coverage.js";
import { followUp } from "./follow-up.js";
import { needlessJoins } from "./joins.js";
import { direction, extremeOf, extremes, unaskedExtremes } from "./order.js";
import { periods } from "./periods.js";
import { countedSubject, groupedSubject, shownSubject } from "./subject.js";
import { inventedValues, misplacedValues, missingFlags, missingValues, repeatedValues } from "./values.js";

export const RULES: ((asked: Question, query: Query) => Doubt[])[] = [
  needlessJoins,
  misplacedValues,
  missingValues,
  missingFlags,
  inventedValues,
  contradictions,
  comparisons,
  missingComparison,
  negation,
  counting,
  countsForSum,
  countedSubject,
  shownSubject,
  extremeOf,
  countingKinds,
  missingAggregates,
  unaskedAggregates,
  grouping,
  ratios,
  direction,
  extremes,
  unaskedExtremes,
  periods,
  uncovered,
  followUp,
  repeatedValues,
  groupedSubject,
  wholeRows,
  bareKeys,
  halfNames,
];

/** Reads a query against its question. A small model's query often runs, and yet answers something else. */
export function review(asked: Question, query: Query): Doubt[] {
  return RULES.flatMap((rule) => rule(asked, query));
}
