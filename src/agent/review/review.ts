import { counting, countingKinds, grouping, missingAggregates, ratios, unaskedAggregates } from "./aggregates.js";
import type { Asked } from "./asked.js";
import { comparisons, contradictions, negation } from "./conditions.js";
import { bareKeys, uncovered } from "./coverage.js";
import { innerForOuter, looseSubqueries, needlessJoins, offKeyJoins, offKeyLists } from "./joins.js";
import { direction, extremeOf, extremes, unaskedExtremes } from "./order.js";
import type { Query } from "./query.js";
import { countedSubject, sharedValues, shownSubject } from "./subject.js";
import type { Suspicion } from "./suspicion.js";
import { inventedValues, misplacedValues, missingValues } from "./values.js";

const CHECKS: ((asked: Asked, query: Query) => Suspicion[])[] = [
  offKeyJoins,
  offKeyLists,
  looseSubqueries,
  innerForOuter,
  needlessJoins,
  misplacedValues,
  missingValues,
  inventedValues,
  contradictions,
  comparisons,
  negation,
  counting,
  countedSubject,
  shownSubject,
  sharedValues,
  extremeOf,
  countingKinds,
  missingAggregates,
  unaskedAggregates,
  grouping,
  ratios,
  direction,
  extremes,
  unaskedExtremes,
  uncovered,
  bareKeys,
];

/** Reads a query against its question. A small model's query often runs, and yet answers something else. */
export function review(asked: Asked, query: Query): Suspicion[] {
  return CHECKS.flatMap((check) => check(asked, query));
}
