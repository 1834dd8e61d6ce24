const TITLES: Record<string, string> = {
  blocked_session: "Blocked sessions",
  idle_in_transaction: "Transactions left open",
  long_transaction: "Long transactions",
  prepared_transaction: "Prepared transactions",
  connections: "Connections near the limit",
  replication_slot: "Replication slots",
  replication_lag: "Replication lag",
  vacuum_behind: "Vacuum held back",
  transaction_wraparound: "Transaction ids running out",
  multixact_wraparound: "Multixact ids running out",
  sequence_exhaustion: "Sequences running out",
  dead_rows: "Dead rows",
  bloat: "Wasted space",
  stale_statistics: "Stale statistics",
  invalid_index: "Invalid indexes",
  duplicate_index: "Duplicate indexes",
  unused_index: "Unused indexes",
  unindexed_foreign_key: "Foreign keys without an index",
  risky_setting: "Risky settings",
  heavy_statement: "Heaviest statements",
  tables: "Tables",
};

export function titleOf(check: string): string {
  return TITLES[check] ?? check;
}
