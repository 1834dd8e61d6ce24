import type { HealthReport } from "../advice/health/finding.js";
import type { Thresholds } from "../advice/health/thresholds.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

/** Examines the database under the session's role and tables. It reads no schema, so a locked table cannot delay it. */
export async function health(
  session: Session,
  thresholds: Partial<Thresholds> = {},
  options: QueryOptions = {},
): Promise<HealthReport> {
  const { checkHealth } = await import("../advice/health/health.js");
  return checkHealth(session.gateway(options), { thresholds });
}
