import { qualifiedName } from "../../../sql/quote.js";
import { describeBackend, endBackend, endPrepared } from "../../activity.js";
import { amount, duration, percent, someOf } from "../../quantities.js";
import { readRows } from "../../read-rows.js";
import type { Check, Examination, Omissions } from "../examination.js";
import type { Fault } from "../finding.js";
import { alterSystem } from "../fixes.js";
import { releaseSlot } from "../slots.js";
import type { Table } from "../tables.js";
import type { Thresholds } from "../thresholds.js";

/** Something for whose sake vacuum leaves dead rows. */
interface Holder extends Pick<Fault, "object" | "evidence" | "fix"> {
  age: number;
  /** How long it has held them at least. */
  seconds: number;
}

export function hasManyDeadRows({ dead, live }: Table, { deadRows, deadShare }: Thresholds): boolean {
  return dead >= deadRows && dead >= deadShare * (dead + live);
}

export const deadRows: Check = async (examination, omit) => {
  if (!hasCounters(examination, omit)) return [];
  const tables = await withDeadRows(examination);
  const [holder] = tables.length > 0 ? await holdersOf(examination).catch(() => []) : [];
  const isLasting = holder && holder.seconds >= examination.thresholds.idleSeconds;
  return tables.map((table) => ({
    severity: "warning",
    object: qualifiedName(table),
    evidence: `${amount(table.dead)} dead rows beside ${amount(table.live)} live ones (${percent(table.dead / (table.dead + table.live))}). ${lastTime("vacuum", table.vacuumed)}${isLasting ? ` Those that ${holder.object} might still see cannot be removed until it ends.` : ""}`,
    why: "Every scan reads past dead rows, and their space is not reused until a vacuum. It blocks no reads or writes.",
    fix: `VACUUM (ANALYZE) ${qualifiedName(table)};`,
  }));
};

export const vacuumBehind: Check = async (examination, omit) => {
  if (!hasCounters(examination, omit)) return [];
  if (!examination.server.seesAll) omit.unseen(`Other roles' sessions are hidden. ${examination.grant("pg_monitor")}`);
  const tables = await withDeadRows(examination);
  const held = (await holdersOf(examination)).flatMap(({ age, seconds, evidence, ...holder }): Fault | [] => {
    const inVain = tables.filter(({ vacuumed }) => vacuumed !== null && vacuumed < seconds);
    if (inVain.length === 0 && age < examination.thresholds.horizonAge) return [];
    const left = inVain.reduce((sum, { dead }) => sum + dead, 0);
    const effect =
      inVain.length > 0
        ? `, and vacuum has left ${amount(left)} dead rows in ${someOf(inVain.map(qualifiedName))}`
        : "";
    return {
      severity: "warning",
      ...holder,
      evidence: `It holds a snapshot that is ${amount(age, "transaction")} old${effect}.\n${evidence}`,
      why: "Vacuum can neither remove nor freeze rows that are newer than the oldest snapshot, however often it runs. Make sure that the holder is not needed before you end it.",
    };
  });
  return [...held, ...(tables.length > 0 ? await busyWorkers(examination, tables) : [])];
};

export const staleStatistics: Check = async (examination, omit) => {
  const { largeRows, changedShare } = examination.thresholds;
  const widths = await examination.widths();
  // As after pg_upgrade or a restore, when the counters are empty too.
  const hasNone = (table: Table): boolean =>
    table.isReadable &&
    !table.rowSecurity &&
    table.tuples >= largeRows &&
    !!widths.get(table.oid)?.every(({ width }) => width === null);
  const counts = hasCounters(examination, omit);
  const isStale = ({ changed, tuples }: Table): boolean =>
    counts && changed >= Math.max(largeRows, changedShare * tuples);
  return (await examination.tables())
    .filter((table) => table.kind !== "p" && (isStale(table) || (hasNone(table) && table.analyzed === null)))
    .sort((a, b) => b.changed - a.changed)
    .map((table) => ({
      severity: "warning",
      object: qualifiedName(table),
      evidence: isStale(table)
        ? `About ${amount(table.changed)} rows have changed since it was last analyzed, and it now has ${amount(table.live)}. ${lastTime("ANALYZE", table.analyzed)}`
        : `It has about ${amount(table.tuples)} rows, and no column statistics.`,
      why: "The planner chooses indexes and joins by these statistics, so wrong ones make slow plans.",
      fix: `ANALYZE ${qualifiedName(table)};`,
    }));
};

function hasCounters({ server }: Examination, { unseen }: Omissions): boolean {
  if (server.isStandby) unseen("A standby does not count changed rows. Run this on the primary.");
  else if (!server.counts) unseen("track_counts is off, so changed rows are not counted.");
  return server.counts && !server.isStandby;
}

function lastTime(work: string, seconds: number | null): string {
  return seconds === null ? `No ${work} is on record.` : `The last ${work} was ${duration(seconds)} ago.`;
}

async function withDeadRows({ tables, thresholds }: Examination): Promise<Table[]> {
  return (await tables()).filter((table) => hasManyDeadRows(table, thresholds)).sort((a, b) => b.dead - a.dead);
}

/** The oldest first. */
async function holdersOf({ activity, slots }: Examination): Promise<Holder[]> {
  const { backends, prepared } = await activity();
  const sessions = [...backends.values()]
    .filter(({ isHere, isVacuum, type }) => (isHere && !isVacuum && type === "client backend") || type === "walsender")
    // One that waits for a lock would be done by now, but for its blocker.
    .filter(({ wait }) => !wait)
    .map((backend) => ({
      object: `pid ${backend.pid}`,
      age: backend.horizonAge ?? 0,
      seconds: backend.transactionSeconds ?? 0,
      evidence: describeBackend(backend),
      fix:
        backend.type === "walsender"
          ? `-- End the old transaction on the standby that this names.\nSELECT * FROM pg_stat_replication WHERE pid = ${backend.pid};`
          : endBackend(backend),
    }));
  const transactions = prepared.map((each) => ({
    object: each.gid ?? `prepared transaction ${each.xid}`,
    age: each.horizonAge,
    seconds: each.seconds,
    evidence: `It was prepared ${duration(each.seconds)} ago.`,
    fix: endPrepared(each),
  }));
  const ofSlots = (await slots()).map((slot) => ({
    object: slot.name,
    age: Math.max(slot.horizonAge ?? 0, slot.catalogueAge ?? 0),
    seconds: slot.horizonAge && !slot.isActive ? Infinity : 0,
    evidence: `It is an ${slot.isActive ? "active" : "inactive"} replication slot.`,
    fix: releaseSlot(slot),
  }));
  return [...sessions, ...transactions, ...ofSlots].filter(({ age }) => age > 0).sort((a, b) => b.age - a.age);
}

interface Workers {
  most: number;
  /** The cost that they may run up together before each pause. */
  budget: number;
  pauseMs: number;
}

const WORKERS_SQL = `
  SELECT current_setting('autovacuum_max_workers')::int AS most,
    coalesce(nullif(current_setting('autovacuum_vacuum_cost_limit')::int, -1), current_setting('vacuum_cost_limit')::int) AS budget,
    (SELECT setting::float8 FROM pg_catalog.pg_settings
     WHERE name IN ('autovacuum_vacuum_cost_delay', 'vacuum_cost_delay') AND setting <> '-1' ORDER BY name LIMIT 1) AS "pauseMs"`;

const DEFAULT_PAUSE_MS = 2;
const MOST_BUDGET = 10_000;

/** The workers share one budget of I/O, so more of them would be no faster. */
async function busyWorkers({ gateway, server, activity, thresholds }: Examination, waiting: Table[]): Promise<Fault[]> {
  const { length } = [...(await activity()).backends.values()].filter(
    ({ type, transactionSeconds }) =>
      type === "autovacuum worker" && (transactionSeconds ?? -1) >= thresholds.longSeconds,
  );
  const [{ most, budget, pauseMs }] = (await readRows(gateway, WORKERS_SQL)) as [Workers];
  const isSlow = pauseMs > DEFAULT_PAUSE_MS;
  if (length < most || pauseMs === 0 || (budget >= MOST_BUDGET && !isSlow)) return [];
  const delay = server.version < 160_000 ? " A worker keeps the old pace until it has finished its table." : "";
  return [
    {
      severity: "warning",
      object: "autovacuum_vacuum_cost_limit",
      evidence: `${length} of ${amount(most, "autovacuum worker")} have been on one table for over ${duration(thresholds.longSeconds)}, at a cost limit of ${budget} and a delay of ${pauseMs} ms. Overdue: ${someOf(waiting.map(qualifiedName))}.`,
      why: `Autovacuum is throttled below the rate at which rows die. The fix lets it use more I/O.${delay}`,
      fix: alterSystem({
        autovacuum_vacuum_cost_limit: Math.min(MOST_BUDGET, Math.max(1000, 2 * budget)),
        ...(isSlow && { autovacuum_vacuum_cost_delay: DEFAULT_PAUSE_MS }),
      }),
    },
  ];
}
