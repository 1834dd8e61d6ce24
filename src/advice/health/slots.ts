import type { Gateway } from "../../gateway/gateway.js";
import { quoteText } from "../../sql/quote.js";
import { readRows } from "../read-rows.js";

export interface Slot {
  name: string;
  type: "physical" | "logical";
  isActive: boolean;
  /** The WAL that it needs is gone. */
  isLost: boolean;
  walBytes: number | null;
  /** How many transactions old the rows are that it keeps, in all tables and in the catalogue. */
  horizonAge: number | null;
  catalogueAge: number | null;
}

/** Where this server's WAL has got to. */
export const WAL_POSITION = "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END";

// A standby's copy of a failover slot, from 17, is inactive by design and cannot be dropped.
const SLOTS_SQL = `
  SELECT slot_name AS name, slot_type AS type, active AS "isActive", wal_status = 'lost' AS "isLost",
    pg_wal_lsn_diff(${WAL_POSITION}, restart_lsn) AS "walBytes",
    age(xmin) AS "horizonAge", age(catalog_xmin) AS "catalogueAge"
  FROM pg_catalog.pg_replication_slots s
  WHERE NOT (pg_is_in_recovery() AND to_jsonb(s) @> '{"synced": true}')`;

export function readSlots(gateway: Gateway): Promise<Slot[]> {
  return readRows(gateway, SLOTS_SQL);
}

/** A slot that is in use is mended at its consumer. */
export function releaseSlot({ name, isActive }: Slot): string {
  if (!isActive) return `SELECT pg_drop_replication_slot(${quoteText(name)});`;
  const consumer = `(SELECT active_pid FROM pg_replication_slots WHERE slot_name = ${quoteText(name)})`;
  return `-- The cure is at its consumer, which this names.\nSELECT * FROM pg_stat_replication WHERE pid = ${consumer};`;
}
