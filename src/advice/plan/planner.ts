import { isSqlError, SqlExecutionError } from "../../errors.js";
import type { ExplainOptions, Sandbox } from "../../gateway/sandbox.js";
import type { PlanNode } from "./nodes.js";
import { withParameterTypes } from "./normalized.js";

export interface Planned {
  /** What was planned. */
  sql: string;
  /** Of its parameters. If it has any, the plan is the generic one. */
  types: string[];
  root: PlanNode;
  /** How long it ran, if it did. */
  ms: number | undefined;
}

export type PlanOptions = Omit<ExplainOptions, "options"> & { timing?: boolean };

export async function planOf(sandbox: Sandbox, sql: string, { timing, ...given }: PlanOptions = {}): Promise<Planned> {
  const options = ["VERBOSE", "FORMAT JSON", `TIMING ${!!timing}`];
  const { outcome, types } = await sandbox.explain(sql, { ...given, options });
  // A rule may make several plans of one statement, or none.
  const [plan] = JSON.parse(outcome.cells[0]?.[0] ?? "[]") as { Plan?: PlanNode; "Execution Time"?: number }[];
  if (!plan?.Plan) throw new SqlExecutionError("sql_error", "The statement has no plan: a rule does away with it.");
  return { sql, types, root: plan.Plan, ms: plan["Execution Time"] };
}

/** The same, where the types of parameters may have to be found. */
export function typedPlanOf(sandbox: Sandbox, text: string, given: PlanOptions = {}): Promise<Planned> {
  return withParameterTypes(text, ({ sql, types }) => planOf(sandbox, sql, { ...given, types }));
}

/** Undefined if the statement is refused or fails. A lost connection or a Ctrl-C is still thrown. */
export function unlessRefused<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error) => (isSqlError(error) ? undefined : Promise.reject(error)));
}
