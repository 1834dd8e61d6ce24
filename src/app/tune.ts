import { explain, type Plan } from "../advice/plan/explain.js";
import { type TuneOptions, tune } from "../advice/tune/tune.js";
import type { Tuning } from "../advice/tune/tuning.js";
import { heaviestEntries } from "../advice/tune/workload.js";
import { withoutLiterals } from "../sql/literals.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

export { type Block, describePlan, describeTuning } from "../advice/tune/describe.js";

/** The plan of a statement. With `analyze`, a query is run and timed. */
export async function explainSql(
  session: Session,
  sql: string,
  how: { analyze?: boolean | undefined } = {},
  options: QueryOptions = {},
): Promise<Plan> {
  return explain(await session.attachedGateway(options), sql, how);
}

/** The plan of the statement that has this `queryid` in pg_stat_statements. It may be anyone's, so it has no literals. */
export async function explainHeavy(session: Session, statementId: string): Promise<Plan> {
  const gateway = session.gateway();
  const { entries } = await heaviestEntries(gateway, statementId);
  const plan = await explain(gateway, entries[0]?.sql ?? "");
  const steps = plan.steps.map((step) => ({ ...step, details: step.details.map(withoutLiterals) }));
  return { ...plan, sql: withoutLiterals(plan.sql), steps };
}

/** Advice for a script or, with none, for the heaviest statements. */
export async function tuneSql(
  session: Session,
  script: string | undefined,
  how: Omit<TuneOptions, "emit"> = {},
  options: QueryOptions = {},
): Promise<Tuning> {
  return tune(await session.attachedGateway(options), script, { ...how, emit: session.options(options).onEvent });
}
