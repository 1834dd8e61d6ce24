import { abortable } from "../abort.js";
import { isSqlError, SqlExecutionError, SqlSafetyError, UsageError } from "../errors.js";
import type { Admitted, Gateway } from "../gateway/gateway.js";
import { withSeriesSpeltOut } from "./series.js";

/** A query that is planned to cost more than `maxCost`. */
export interface CostlyQuery {
  sql: string;
  cost: number;
  /** One line, drawn from the plan. */
  reason: string;
}

export interface CostOptions {
  /** A model's query whose planned cost is higher is not started. Default 5,000,000. */
  maxCost?: number | undefined;
  /** May let such a query run all the same. */
  allowCostly?: ((query: CostlyQuery) => boolean | Promise<boolean>) | undefined;
}

/** Well above a scan and sort of a few million rows, and far below a join that lacks its condition. */
const DEFAULT_MAX_COST = 5_000_000;

export function costLimit({ maxCost = DEFAULT_MAX_COST }: CostOptions): number {
  if (typeof maxCost === "number" && maxCost > 0) return maxCost;
  throw new UsageError("invalid_option", `maxCost must be a number above 0, not ${maxCost}.`);
}

interface Step {
  "Node Type": string;
  "Total Cost": number;
  "Plan Rows": number;
  "Relation Name"?: string;
  Alias?: string;
  "Function Name"?: string;
  "Index Cond"?: string;
  "Join Filter"?: string;
  "Parent Relationship"?: string;
  Plans?: Step[];
}

/** Throws what the server finds wrong with a statement, without running it. */
export async function planOf(gateway: Gateway, statement: Admitted): Promise<Step | undefined> {
  return (await gateway.plan(statement).catch((error) => {
    // A host's function may turn down EXPLAIN for reasons of its own; then the query is its to judge.
    if (error instanceof SqlExecutionError && !error.sqlstate) return undefined;
    throw error;
  })) as Step | undefined;
}

export async function checkCost(gateway: Gateway, statement: Admitted, options: CostOptions): Promise<void> {
  const plan = await planOf(gateway, statement);
  const limit = costLimit(options);
  if (!plan || plan["Total Cost"] <= limit) return;
  if (await isCheapOnceCounted(gateway, statement, plan, limit)) return;
  const query = { sql: statement.text, cost: plan["Total Cost"], reason: reasonFor(plan) };
  if (await abortable(Promise.resolve(options.allowCostly?.(query)), gateway.bounds.signal)) return;
  throw new SqlSafetyError(
    "too_costly",
    `The query was not started: its planned cost is ${about(query.cost)}, over the limit of ${about(limit)}. ${query.reason}`,
  );
}

/** The planner takes a series of dates for a thousand rows, so twelve months joined to a large table look ruinous. */
async function isCheapOnceCounted(gateway: Gateway, statement: Admitted, plan: Step, limit: number): Promise<boolean> {
  const isCheap = async (query: Admitted): Promise<boolean> =>
    ((await planOf(gateway, query))?.["Total Cost"] ?? Infinity) <= limit;
  // It also takes each date's range in an index for a ninth of the table, where all of them together read it once.
  const steps = stepsOf(plan);
  const series = steps.flatMap((step) => (step["Function Name"] === "generate_series" ? ` ${step.Alias}.` : []));
  const isRange = (condition = ""): boolean =>
    [/ >=? /, / <=? /].every((test) =>
      condition
        .split(" AND ")
        .some((part) => test.test(part) && series.some((name) => part.replaceAll("(", " ").includes(name))),
    );
  const byIndex = steps.some((step) => isRange(step["Index Cond"]));
  const sql = await withSeriesSpeltOut(gateway, statement, isCheap, byIndex ? 9 : undefined);
  if (sql === undefined) return false;
  return gateway
    .admit(sql)
    .then(isCheap)
    .catch((error) => (isSqlError(error) ? false : Promise.reject(error)));
}

function stepsOf(step: Step): Step[] {
  return [step, ...(step.Plans ?? []).flatMap(stepsOf)];
}

/** Describes the step that adds the most cost. */
function reasonFor(plan: Step): string {
  const own = (step: Step): number =>
    (step.Plans ?? []).reduce((left, input) => left - input["Total Cost"], step["Total Cost"]);
  const worst = stepsOf(plan).reduce((most, step) => (own(step) > own(most) ? step : most));
  const tables = (step: Step): string =>
    [...new Set(stepsOf(step).flatMap((part) => part["Relation Name"] ?? []))].slice(0, 3).join(", ") ||
    "generated rows";
  const sized = (step: Step): string => `${tables(step)} (about ${about(step["Plan Rows"])} rows)`;
  const inputs = worst.Plans ?? [];
  const subquery = inputs.find((input) => input["Parent Relationship"] === "SubPlan");
  if (subquery)
    return `A subquery on ${tables(subquery)} runs again for each row of ${worst["Relation Name"] ?? "the outer query"}.`;
  if (worst["Node Type"] === "Nested Loop") {
    const how = worst["Join Filter"] ? "on a condition that no index or hash can serve" : "row by row";
    return `A Nested Loop joins ${inputs.map(sized).join(" to ")} ${how}; a join condition may be missing.`;
  }
  const largest = stepsOf(worst).reduce((most, step) => (step["Plan Rows"] > most["Plan Rows"] ? step : most));
  return `Most of it is the ${worst["Node Type"]} over ${sized(largest)}.`;
}

function about(figure: number): string {
  return Math.round(figure).toLocaleString("en");
}
