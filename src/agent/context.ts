import type { CheckContext } from "../analysis/context.js";
import type { Notes } from "../notes/notes.js";
import type { SchemaCache } from "../schema/cache.js";
import type { Snapshot } from "../schema/snapshot.js";
import type { CostOptions } from "./cost.js";
import type { Emit } from "./events.js";

/** The database as one question meets it: under that question's limits, privacy and signal. */
export interface QueryContext extends CheckContext {
  cache: SchemaCache;
  notes: Notes;
  maxCost: number;
  allowCostly: CostOptions["allowCostly"];
  emit: Emit;
}

/** For work that cannot do without the schema. */
export function requireSnapshot({ snapshot, cache }: QueryContext): Snapshot {
  if (!snapshot) throw cache.failure;
  return snapshot;
}
