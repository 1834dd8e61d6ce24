import { grouping, groupKeys, missingAggregates, ratios, unaskedAggregates } from "./aggregates.js";
import type { Asked } from "./asked.js";
import { alternatives, comparisons, contradictions, missingComparison, negation } from "./conditions.js";
import { counting, countingKinds, countsForSum } from "./counts.js";
import { bareKeys, halfNames, uncovered, wholeRows } from "./coverage.js";
import { followUp } from "./follow-up.js";
import { innerForOuter, looseSubqueries, needlessJoins, offKeyJoins, offKeyLists } from "./joins.js";
import { direction, extremeOf, extremes, unaskedExtremes } from "./order.js";
import { periods, unorderedPeriods } from "./periods.js";
import type { Query } from "./query.js";
import { countedSubject, groupedSubject, repeatedListing, sharedValues, shownSubject } from "./subject.js";
import type { Suspicion } from "./suspicion.js";
import { inventedValues, misplacedValues, missingFlags, missingValues, repeatedValues } from "./values.js";

const CHECKS: ((asked: Asked, query: Query) => Suspicion[])[] = [
  offKeyJoins,
  offKeyLists,
  looseSubqueries,
  innerForOuter,
  needlessJoins,
  misplacedValues,
  missingValues,
  missingFlags,
  inventedValues,
  contradictions,
  alternatives,
  comparisons,
  missingComparison,
  negation,
  counting,
  countsForSum,
  countedSubject,
  shownSubject,
  sharedValues,
  extremeOf,
  countingKinds,
  missingAggregates,
  unaskedAggregates,
  grouping,
  groupKeys,
  ratios,
  direction,
  extremes,
  unaskedExtremes,
  periods,
  unorderedPeriods,
  uncovered,
  followUp,
  repeatedValues,
  repeatedListing,
  groupedSubject,
  wholeRows,
  bareKeys,
  halfNames,
];

/** Reads a query against its question. A small model's query often runs, and yet answers something else. */
export function review(asked: Asked, query: Query): Suspicion[] {
  return CHECKS.flatMap((check) => check(asked, query));
}
