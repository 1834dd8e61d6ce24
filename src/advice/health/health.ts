import { isSqlError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { counted } from "../../words.js";
import { amount } from "../quantities.js";
import { isTenant, NOT_FOR_TENANTS } from "../tenant.js";
import { bloat } from "./checks/bloat.js";
import { connections } from "./checks/connections.js";
import { duplicateIndexes } from "./checks/duplicate-indexes.js";
import { heavyStatements } from "./checks/heavy-statements.js";
import { invalidIndexes } from "./checks/invalid-indexes.js";
import { replicationLag, replicationSlots } from "./checks/replication.js";
import { sequences } from "./checks/sequences.js";
import { blockedSessions, idleTransactions, longTransactions, preparedTransactions } from "./checks/sessions.js";
import { riskySettings } from "./checks/settings.js";
import { unindexedForeignKeys } from "./checks/unindexed-foreign-keys.js";
import { unusedIndexes } from "./checks/unused-indexes.js";
import { deadRows, staleStatistics, vacuumBehind } from "./checks/vacuum.js";
import { multixactWraparound, transactionWraparound } from "./checks/wraparound.js";
import { type Check, Examination } from "./examination.js";
import { type Finding, type HealthReport, SEVERITIES, type Skipped } from "./finding.js";
import { readServer } from "./server.js";
import { THRESHOLDS, type Thresholds } from "./thresholds.js";

/** A cause comes before its effects, so that the fixes work in this order. */
const CHECKS: Record<string, Check> = {
  blocked_session: blockedSessions,
  idle_in_transaction: idleTransactions,
  long_transaction: longTransactions,
  prepared_transaction: preparedTransactions,
  connections,
  replication_slot: replicationSlots,
  replication_lag: replicationLag,
  vacuum_behind: vacuumBehind,
  transaction_wraparound: transactionWraparound,
  multixact_wraparound: multixactWraparound,
  sequence_exhaustion: sequences,
  dead_rows: deadRows,
  bloat,
  stale_statistics: staleStatistics,
  invalid_index: invalidIndexes,
  duplicate_index: duplicateIndexes,
  unused_index: unusedIndexes,
  unindexed_foreign_key: unindexedForeignKeys,
  risky_setting: riskySettings,
  heavy_statement: heavyStatements,
};

export interface HealthOptions {
  thresholds?: Partial<Thresholds> | undefined;
  /** Leaves out what a model must not read. */
  forModel?: boolean;
}

/** Runs every check, one after another, since a server in trouble may have only one connection to spare. It only reads. */
export async function checkHealth(
  gateway: Gateway,
  { thresholds, forModel = false }: HealthOptions = {},
): Promise<HealthReport> {
  const examination = new Examination(gateway, await readServer(gateway), { ...THRESHOLDS, ...thresholds }, forModel);
  const findings: Finding[] = [];
  const skipped: Skipped[] = [];
  let sawAll = true;
  for (const [check, run] of Object.entries({ ...CHECKS, tables: hiddenTables })) {
    const unjudged = (reason: string): void => void skipped.push({ check, reason });
    const unseen = (reason: string): void => {
      sawAll = false;
      unjudged(reason);
    };
    try {
      for (const fault of await run(examination, { unseen, unjudged })) findings.push({ check, ...fault });
    } catch (error) {
      if (!isSqlError(error)) throw error;
      const [, kind, name] = /^permission denied for (\w+) (\w+)$/.exec(error.message) ?? [];
      const privilege = `${kind === "function" ? "EXECUTE ON FUNCTION" : "SELECT ON"} ${name}`;
      unseen(
        `It failed: ${error.message.replace(/\.?$/, ".")}${name && kind !== "schema" ? ` ${examination.grant(privilege)}` : ""}`,
      );
    }
  }
  findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return { summary: summaryOf(findings, sawAll), findings, skipped };
}

const hiddenTables: Check = async (examination, { unseen }) => {
  const hidden = (await examination.listedTables()).length - (await examination.tables()).length;
  const bySecurity = "Their statistics count rows that row security hides. pgtalk health examines them.";
  if (hidden > 0)
    unseen(
      isTenant(examination.gateway)
        ? `Not every table was examined. ${NOT_FOR_TENANTS}`
        : `${amount(hidden, "table")} left out. ${bySecurity}`,
    );
  return [];
};

function summaryOf(findings: Finding[], sawAll: boolean): string {
  // Every database has its heaviest statements.
  if (findings.every(({ check }) => check === "heavy_statement")) {
    return sawAll ? "All is well." : "No fault was found, but not everything could be examined.";
  }
  const counts = SEVERITIES.flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length === 0 ? [] : severity === "warning" ? counted(length, severity) : `${length} ${severity}`;
  });
  return `${counted(findings.length, "finding")}: ${counts.join(", ")}.${sawAll ? "" : " Not everything could be examined."}`;
}
