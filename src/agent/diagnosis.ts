import {
  type Activity,
  type Backend,
  describeBackend,
  readActivity,
  releaseOf,
  rootBlockers,
} from "../advice/activity.js";
import { checkHealth } from "../advice/health/health.js";
import { readServer } from "../advice/health/server.js";
import { amount, duration } from "../advice/quantities.js";
import { describeStatement, heaviestStatements } from "../advice/statements.js";
import { isTenant } from "../advice/tenant.js";
import { isSqlError, UsageError } from "../errors.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Concern } from "../language/concern.js";
import { renderHealth } from "../render/health.js";
import { quoteName } from "../sql/quote.js";
import type { QueryContext } from "./context.js";
import { reportError } from "./report.js";

// Advice as a model may read it. It is also the whole answer where the model has no tools, and is then replayed to one.

const MOST = { sessions: 15, statements: 10, findings: 3 };

export async function diagnose(context: QueryContext, concern: Concern): Promise<string> {
  if (concern.kind === "tuning") return (await tuningText(context, concern.sql)).text;
  return { health: healthText, activity: activityText, statements: statementsText }[concern.kind](context.gateway);
}

export async function healthText(gateway: Gateway): Promise<string> {
  return renderHealth(await checkHealth(gateway, { forModel: true }), { width: Infinity, color: false }, MOST.findings);
}

export async function activityText(gateway: Gateway): Promise<string> {
  const { seesAll, role } = await readServer(gateway);
  const activity = await readActivity(gateway, true);
  const here = [...activity.backends.values()]
    .filter(({ isHere }) => isHere)
    .sort((a, b) => (b.transactionSeconds ?? 0) - (a.transactionSeconds ?? 0));
  const blocked = here.filter(({ wait }) => wait?.blockers.length);
  const causes = new Set(
    blocked.flatMap((waiter) => rootBlockers(activity, waiter).flatMap(({ pid }) => activity.backends.get(pid) ?? [])),
  );
  const busy = here.filter(
    (each) => each.state && each.state !== "idle" && !blocked.includes(each) && !causes.has(each),
  );
  const hidden = here.filter(({ state }) => !state).length;
  return [
    blocked.length > 0
      ? `${amount(blocked.length, "session")} blocked, of ${here.length} in this database.`
      : `No session is blocked, of ${here.length} in this database besides this one.`,
    section("Blocked", blocked.map(describeBackend)),
    section("The cause", [...causes].map(describeBackend)),
    section("To stop the cause, and lose its uncommitted work", releases(activity, blocked)),
    section("At work", busy.map(describeBackend)),
    section(
      "Prepared transactions",
      activity.prepared.map(({ xid, seconds }) => `Transaction ${xid} was prepared ${duration(seconds)} ago.`),
    ),
    !seesAll &&
      hidden > 0 &&
      `What ${amount(hidden, "session")} of other roles do is hidden. To allow it: GRANT pg_monitor TO ${quoteName(role)};`,
    isTenant(gateway) && "Statements are left out, since they may be other tenants'.",
  ]
    .filter(Boolean)
    .join("\n\n");
}

function releases(activity: Activity, blocked: Backend[]): string[] {
  return [...new Set(blocked.flatMap((waiter) => releaseOf(activity, waiter)))];
}

export async function statementsText(gateway: Gateway): Promise<string> {
  const { statements, problem } = await heaviestStatements(gateway, MOST.statements);
  const lines = await Promise.all(statements.map((statement) => describeStatement(gateway, statement)));
  const found = section("By total time since the statistics were reset", lines);
  return (
    [found, problem].filter(Boolean).join("\n\n") || "pg_stat_statements has recorded no statement in this database."
  );
}

export async function tuningText(
  { gateway, privacy }: QueryContext,
  sql: string | undefined,
): Promise<{ text: string; failed: boolean }> {
  const [{ tune }, { tuningForModel }] = await Promise.all([
    import("../advice/tune/tune.js"),
    import("../advice/tune/for-model.js"),
  ]);
  try {
    return { text: tuningForModel(await tune(gateway, sql)), failed: false };
  } catch (error) {
    if (error instanceof UsageError) return { text: error.message, failed: true };
    if (!isSqlError(error)) throw error;
    // Planning may call a function, whose error may quote a row. What a script touches cannot be traced.
    const text = await reportError(sql ?? "", error, privacy).catch(
      () => `It failed (${error.code}). Try one statement at a time.`,
    );
    return { text, failed: true };
  }
}

function section(title: string, lines: string[]): string {
  const more = lines.length > MOST.sessions ? [`And ${lines.length - MOST.sessions} more.`] : [];
  return lines.length > 0
    ? [`${title}:`, ...lines.slice(0, MOST.sessions).map((line) => `- ${line}`), ...more].join("\n")
    : "";
}
