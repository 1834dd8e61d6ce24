import { isSqlError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { PLAN } from "../../gateway/policy.js";
import { isWrite } from "../../gateway/write-policy.js";
import { explanationOf } from "../../sql/explain.js";
import { parse } from "../../sql/parse.js";
import { nodesOf, parameterCount } from "../../sql/tree.js";
import { milliseconds } from "../quantities.js";
import { sum, weigh } from "./nodes.js";
import { withCasts } from "./normalized.js";
import { markPartitions } from "./partitions.js";
import { type Planned, planOf, typedPlanOf } from "./planner.js";
import { readForm } from "./read-form.js";
import { type PlanStep, stepOf, summaryOf } from "./words.js";

export interface Plan {
  sql: string;
  /** Whether it was run. If not, rows and shares are the planner's estimates. */
  measured: boolean;
  ms: number | null;
  cost: number;
  /** Where the time goes, in sentences that hold no literal. */
  summary: string[];
  /** Parents first. */
  steps: PlanStep[];
}

/** The plan of any statement. With `analyze` a query is run, under the guards of every read; a write never is. */
export async function explain(gateway: Gateway, given: string, { analyze = false } = {}): Promise<Plan> {
  const sql = await bareStatement(gateway, given);
  const caveats: string[] = [];
  const plan = async (text: string): Promise<Planned> => {
    await gateway.admit(text, PLAN);
    return gateway.sandbox((sandbox) => typedPlanOf(sandbox, text));
  };
  const statement = await parse(sql);
  let planned = await plan(sql).catch((error) => {
    const mayRead = isSqlError(error) && /^(permission_denied|function_refused)$/.test(error.code);
    if (!mayRead || readForm(sql) === sql) throw error;
    caveats.push("The write itself could not be planned here, so this is the plan for finding its rows.");
    return plan(readForm(sql));
  });

  const hasParameters = parameterCount(statement.tree) > 0;
  const changes = isWrite(statement) || nodesOf(statement.tree, "LockingClause").length > 0;
  if (hasParameters) caveats.push("Its parameters have no values, so this is the plan for a typical one.");
  if (analyze && changes) caveats.push("A statement that changes or locks rows is never run.");
  if (analyze && !changes && !hasParameters) {
    try {
      planned = await gateway.sandbox((sandbox) => planOf(sandbox, sql, { analyze, timing: true }));
    } catch (error) {
      if (!isSqlError(error) || error.code !== "statement_timeout") throw error;
      caveats.push(`It was stopped after ${milliseconds(gateway.bounds.timeoutMs)}, so these are estimates.`);
    }
  }

  await markPartitions(gateway, planned.root);
  const steps = weigh(planned.root);
  const whole = sum(steps.map(({ own }) => own)) || 1;
  return {
    sql,
    measured: planned.ms !== undefined,
    ms: planned.ms ?? null,
    cost: planned.root["Total Cost"],
    summary: [...summaryOf(steps, whole, planned.ms), ...caveats],
    steps: steps.map((step) => stepOf(step, whole)),
  };
}

/** A statement that parses, with no EXPLAIN before it and no semicolon after. */
async function bareStatement(gateway: Gateway, given: string): Promise<string> {
  gateway.checkLength(given);
  const statement = await parse(withCasts(given));
  const query = explanationOf(statement)?.query;
  return query?.trim() ?? statement.body.trimEnd();
}
