export const SEVERITIES = ["critical", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

export interface Finding {
  check: string;
  severity: Severity;
  /** A table, index or sequence as SQL names it; a setting, slot or database; or `pid 123`. */
  object: string;
  evidence: string;
  /** Why it matters, and what to know before running the fix. */
  why: string;
  /** For psql, outside a transaction. pgtalk never runs it. */
  fix: string;
}

/** A finding, as its check gives it. */
export type Fault = Omit<Finding, "check">;

export interface Skipped {
  check: string;
  reason: string;
}

export interface HealthReport {
  /** The verdict, in a sentence. */
  summary: string;
  /** The gravest first. */
  findings: Finding[];
  skipped: Skipped[];
}
