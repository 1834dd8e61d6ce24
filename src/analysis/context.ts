import type { Gateway } from "../gateway/gateway.js";
import type { Samples } from "../schema/samples.js";
import type { Column, Snapshot, Table } from "../schema/snapshot.js";
import type { Privacy } from "./privacy.js";

/** What a check may learn of the database. */
export interface CheckContext {
  gateway: Gateway;
  /** Undefined if the schema could not be read. */
  snapshot: Snapshot | undefined;
  privacy: Privacy;
  samples(tables: Table[], wanted?: (table: Table, column: Column) => boolean): Promise<Samples>;
}

/** A check looks at no more rows of a table than this, and gives up after this long. */
export const PROBE = { rows: 20_000, timeoutMs: 2000 };
