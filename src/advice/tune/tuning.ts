/** How an index was judged. Only `measured` means that it was built and timed. */
export type Method = "measured" | "hypopg" | "statistics";

/** Times are in milliseconds, and null unless they were measured. Costs are the planner's, and null if they were. */
export interface Gain {
  measured: boolean;
  beforeMs: number | null;
  afterMs: number | null;
  /** A statement was stopped at the timeout, so it takes longer than that figure. */
  beforeIsOver: boolean;
  afterIsOver: boolean;
  beforeCost: number | null;
  afterCost: number | null;
}

/** Its gain is that of the statements which use it, with all the advice followed. */
export interface AdvisedIndex extends Gain {
  /** One statement, to be run outside a transaction. */
  sql: string;
  table: string;
  method: Method;
  sizeBytes: number;
  /** The numbers of the statements that use it. */
  statements: number[];
  /** What it costs to keep up. */
  writeCost: string;
  /** A partitioned table has an entry for each partition, all with this statement. Run it once, after them. */
  attachSql?: string;
}

export interface TunedStatement extends Gain {
  /** From 1. */
  number: number;
  sql: string;
  /** From pg_stat_statements. */
  load?: { calls: number; totalMs: number; share: number };
  /** Where its time goes. */
  summary: string[];
  rewrites: string[];
  /** Such as why no index is advised, or why it was not measured. */
  notes: string[];
  /** Why it was skipped. */
  error?: { code: string; sqlstate?: string | undefined; message: string };
}

export interface Tuning {
  indexes: AdvisedIndex[];
  analyze: { sql: string; reason: string }[];
  statements: TunedStatement[];
  /** What a measurement copied. */
  copied: { bytes: number; sampled: string[] } | null;
  notices: string[];
}

export type Report = (
  event: { type: "notice"; text: string } | { type: "progress"; label: string; done: number; total: number },
) => void;
