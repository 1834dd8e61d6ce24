import type { Thresholds } from "../../advice/health/thresholds.js";
import * as app from "../../app/health.js";
import { Session } from "../../app/session.js";
import { UsageError } from "../../errors.js";
import { renderHealth } from "../../render/health.js";
import { type Context, queryOptions } from "../context.js";
import { withDatabase } from "../database.js";
import { print, printJson, screenOf, showStatus } from "../screen.js";

interface HealthFlags {
  all?: boolean;
  failOn?: string;
  unusedDays?: string;
}

/** The severities that make each `--fail-on` fail. */
const FAILING = new Map([
  ["critical", ["critical"]],
  ["warning", ["critical", "warning"]],
  ["info", ["critical", "warning", "info"]],
]);

export function health(context: Context, flags: HealthFlags): Promise<number> {
  if (flags.failOn !== undefined && !FAILING.has(flags.failOn)) {
    throw new UsageError("wrong_usage", "--fail-on takes critical, warning or info.");
  }
  if (flags.unusedDays !== undefined && !/^\d{1,4}(\.\d+)?$/.test(flags.unusedDays)) {
    throw new UsageError("wrong_usage", "--unused-days takes a number of days, from 0 to 9999.");
  }
  return withDatabase(context, async (database) => healthTurn(context, await Session.open(database), flags));
}

export async function healthTurn(context: Context, session: Session, flags: HealthFlags = {}): Promise<number> {
  const thresholds: Partial<Thresholds> = flags.unusedDays ? { unusedDays: Number(flags.unusedDays) } : {};
  showStatus("Examining the database");
  const report = await app.health(session, thresholds, queryOptions(context));
  const { findings, skipped } = report;
  if (context.json) printJson({ findings, skipped });
  else print(renderHealth(report, screenOf(), flags.all ? Infinity : undefined));
  return findings.some(({ severity }) => FAILING.get(flags.failOn ?? "")?.includes(severity)) ? 1 : 0;
}
