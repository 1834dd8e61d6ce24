import { duration, size } from "../../quantities.js";
import { readRows, secondsSince } from "../../read-rows.js";
import type { Check, Examination } from "../examination.js";
import type { Fault } from "../finding.js";
import { releaseSlot, WAL_POSITION } from "../slots.js";

const STALE = "Queries on the standby see old data, and a failover would take longer or lose more.";

export const replicationSlots: Check = async ({ slots, thresholds }) =>
  (await slots()).flatMap((slot): Fault | [] => {
    const bytes = slot.walBytes ?? 0;
    if (!slot.isLost && bytes < (slot.isActive ? thresholds.activeSlotBytes : thresholds.inactiveSlotBytes)) return [];
    const held = slot.isLost ? "the WAL that it needs has been removed" : `holds ${size(bytes)} of WAL`;
    const dropping = slot.isActive
      ? ""
      : " Drop it only if its consumer is gone for good: it would have to start from a new copy.";
    return {
      severity: bytes >= 10 * 2 ** 30 ? "critical" : slot.isLost || bytes >= 2 ** 24 ? "warning" : "info",
      object: slot.name,
      evidence: `This ${slot.type} slot is ${slot.isActive ? "active" : "inactive"}, and ${held}.`,
      why: `The server keeps all WAL that a slot has not confirmed, until the disk is full or max_slot_wal_keep_size is reached.${dropping}`,
      fix: releaseSlot(slot),
    };
  });

interface Sender {
  pid: number;
  name: string;
  bytes: number | null;
  seconds: number | null;
  isHidden: boolean;
}

const SENDERS_SQL = `
  SELECT pid, application_name AS name, pg_wal_lsn_diff(${WAL_POSITION}, replay_lsn) AS bytes,
    extract(epoch FROM replay_lag)::float8 AS seconds, state IS NULL AS "isHidden"
  FROM pg_catalog.pg_stat_replication`;

export const replicationLag: Check = async (examination, { unseen }) => {
  const { gateway, server, thresholds, forModel } = examination;
  const senders = await readRows<Sender>(gateway, SENDERS_SQL);
  if (senders.some(({ isHidden }) => isHidden))
    unseen(`The standbys' progress is hidden. ${examination.grant("pg_monitor")}`);
  const behind = senders
    .filter(({ bytes, seconds }) => bytes && (bytes >= thresholds.lagBytes || (seconds ?? 0) >= thresholds.lagSeconds))
    .map(
      ({ pid, name, bytes, seconds }): Fault => ({
        severity: (bytes ?? 0) >= 2 ** 30 ? "critical" : "warning",
        object: (!forModel && name) || `pid ${pid}`,
        evidence: `The standby of WAL sender ${pid} has ${size(bytes ?? 0)} left to replay${seconds ? `, and is ${duration(seconds)} behind` : ""}.`,
        why: `${STALE} If it was not paused or delayed on purpose, pgtalk health on the standby tells more.`,
        fix: "-- Run this on the standby. It helps if replay was paused.\nSELECT pg_wal_replay_resume() WHERE pg_is_in_recovery();",
      }),
    );
  return [...behind, ...(server.isStandby ? await ownLag(examination) : [])];
};

interface Recovery {
  isPaused: boolean;
  isDelayed: boolean;
  isCutOff: boolean;
  bytes: number | null;
  seconds: number | null;
}

const RECOVERY_SQL = `
  SELECT pg_is_wal_replay_paused() AS "isPaused", current_setting('recovery_min_apply_delay') <> '0' AS "isDelayed",
    current_setting('restore_command') = '' AND NOT EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver) AS "isCutOff",
    greatest(0, pg_wal_lsn_diff(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())) AS bytes,
    ${secondsSince("pg_last_xact_replay_timestamp()")} AS seconds`;

/** The time since the last commit proves nothing alone: the primary may have had none. */
async function ownLag({ gateway, thresholds }: Examination): Promise<Fault[]> {
  const [{ isPaused, isDelayed, isCutOff, bytes, seconds }] = (await readRows(gateway, RECOVERY_SQL)) as [Recovery];
  const last = seconds === null ? "" : ` The last commit that it replayed is ${duration(seconds)} old.`;
  const fault = (cause: string, fix: string): Fault[] => [
    {
      severity: "warning",
      object: "this standby",
      evidence: `${cause}, with ${size(bytes ?? 0)} received and not replayed.${last}`,
      why: STALE,
      fix,
    },
  ];
  if (isPaused) return fault("Replay is paused", "SELECT pg_wal_replay_resume();");
  if (isCutOff)
    return fault(
      "It is not connected to its primary",
      "-- The server's log says why this connection fails.\nSHOW primary_conninfo;",
    );
  if (isDelayed || (bytes ?? 0) < thresholds.lagBytes) return [];
  return fault(
    "Replay is behind",
    "-- This shows what replay waits for: a query that conflicts with it, or the disk.\nSELECT wait_event_type, wait_event FROM pg_stat_activity WHERE backend_type = 'startup';",
  );
}
