import { type Backend, describeBackend, endBackend, endPrepared, releaseOf, rootBlockers } from "../../activity.js";
import { duration } from "../../quantities.js";
import type { Check, Examination, Omissions } from "../examination.js";
import type { Fault } from "../finding.js";

const HOLDS = "It keeps its locks, and vacuum cannot remove rows that it might still see.";

export const blockedSessions: Check = async (examination) => {
  const activity = await examination.activity();
  const { blockedSeconds } = examination.thresholds;
  return [...activity.backends.values()]
    .filter(({ isHere, wait }) => isHere && wait?.blockers.length && (wait.seconds ?? Infinity) >= blockedSeconds)
    .sort((a, b) => (b.wait?.seconds ?? 0) - (a.wait?.seconds ?? 0))
    .map((waiter): Fault => {
      const roots = rootBlockers(activity, waiter);
      const causes = roots.slice(0, 3).flatMap(({ pid }) => activity.backends.get(pid) ?? []);
      return {
        severity: (waiter.wait?.seconds ?? 0) >= 60 ? "critical" : "warning",
        object: `pid ${waiter.pid}`,
        evidence: [describeBackend(waiter), ...causes.map((cause) => `The cause: ${describeBackend(cause)}`)].join(
          "\n",
        ),
        why: "It can do nothing until the lock is free, and others queue behind it. The fix stops the cause, whose uncommitted work is lost: let it finish if you can.",
        fix: releaseOf(activity, waiter).join("\n"),
      };
    });
};

export const idleTransactions: Check = async (examination, omit) =>
  (await clients(examination, omit))
    .filter((backend) => isIdleTooLong(backend, examination))
    .map((backend) => ({
      severity: (backend.stateSeconds ?? 0) >= 60 ? "warning" : "info",
      object: `pid ${backend.pid}`,
      evidence: describeBackend(backend),
      why: `Its client has neither committed nor rolled back. ${HOLDS} The fix disconnects it, and its uncommitted work is lost. idle_in_transaction_session_timeout prevents this.`,
      fix: endBackend(backend),
    }));

export const longTransactions: Check = async (examination, omit) =>
  (await clients(examination, omit))
    .filter(({ transactionSeconds }) => (transactionSeconds ?? -1) >= examination.thresholds.longSeconds)
    // One that waits has a finding already, and VACUUM has no snapshot that counts.
    .filter((backend) => !isIdleTooLong(backend, examination) && !backend.wait && !backend.isVacuum)
    .map((backend) => ({
      severity: (backend.transactionSeconds ?? 0) >= 600 ? "warning" : "info",
      object: `pid ${backend.pid}`,
      evidence: describeBackend(backend),
      why: `${HOLDS} The fix stops it, and its work is lost: leave a backup, an index build or a migration to finish.`,
      fix: endBackend(backend),
    }));

export const preparedTransactions: Check = async ({ activity, thresholds }) =>
  (await activity()).prepared
    .filter(({ seconds }) => seconds >= thresholds.preparedSeconds)
    .map((prepared) => ({
      severity: prepared.seconds >= 60 ? "warning" : "info",
      object: prepared.gid ?? `prepared transaction ${prepared.xid}`,
      evidence: `Transaction ${prepared.xid} was prepared ${duration(prepared.seconds)} ago, and is still not committed.`,
      why: `${HOLDS} It outlasts a restart. Ask its coordinator first: if the other participants committed, use COMMIT PREPARED.`,
      fix: endPrepared(prepared),
    }));

function isIdleTooLong({ state, stateSeconds }: Backend, { thresholds }: Examination): boolean {
  return !!state?.startsWith("idle in transaction") && (stateSeconds ?? 0) >= thresholds.idleSeconds;
}

/** This database's, the oldest transaction first. */
async function clients(examination: Examination, { unseen }: Omissions): Promise<Backend[]> {
  if (!examination.server.seesAll) unseen(`Other roles' sessions are hidden. ${examination.grant("pg_monitor")}`);
  return [...(await examination.activity()).backends.values()]
    .filter(({ isHere, type }) => isHere && type === "client backend")
    .sort((a, b) => (b.transactionSeconds ?? 0) - (a.transactionSeconds ?? 0));
}
