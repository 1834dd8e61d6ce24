import type { Gateway } from "../gateway/gateway.js";
import type { Notes } from "../notes/notes.js";
import type { Privacy } from "../privacy/privacy.js";
import type { SchemaCache } from "../schema/cache.js";
import type { Samples } from "../schema/samples.js";
import type { Snapshot, Table } from "../schema/snapshot.js";
import type { CostOptions } from "./cost.js";
import type { Emit } from "./events.js";

/** The database as one question meets it: under that question's limits, privacy and signal. */
export interface QueryContext {
  gateway: Gateway;
  cache: SchemaCache;
  /** Undefined if the schema could not be read. */
  snapshot: Snapshot | undefined;
  privacy: Privacy;
  notes: Notes;
  maxCost: number;
  allowCostly: CostOptions["allowCostly"];
  emit: Emit;
  samples(tables: Table[]): Promise<Samples>;
}

/** For work that cannot do without the schema. */
export function requireSnapshot({ snapshot, cache }: QueryContext): Snapshot {
  if (!snapshot) throw cache.failure;
  return snapshot;
}
