import { setTimeout as sleep } from "node:timers/promises";
import { abortable } from "../../abort.js";
import type { Gateway } from "../../gateway/gateway.js";
import { quoteName } from "../../sql/quote.js";
import { type Activity, readActivity } from "../activity.js";
import { isTenant } from "../tenant.js";
import { correctCounts } from "./counts.js";
import type { Fault } from "./finding.js";
import { readForeignKeys } from "./foreign-keys.js";
import { readIndexes, redundantIndexes } from "./indexes.js";
import type { Server } from "./server.js";
import { readSlots } from "./slots.js";
import { readTables, type Table } from "./tables.js";
import type { Thresholds } from "./thresholds.js";
import { readWidths } from "./widths.js";

/** How a check says what it left out. */
export interface Omissions {
  /** There may be a fault that it could not see. */
  unseen(reason: string): void;
  /** There was nothing to judge by, as on young statistics. */
  unjudged(reason: string): void;
}

export type Check = (examination: Examination, omit: Omissions) => Promise<Fault[]>;

/** What the checks share. Each part is read once, when it is first needed, and its failure costs only those that need it. */
export class Examination {
  constructor(
    readonly gateway: Gateway,
    readonly server: Server,
    readonly thresholds: Thresholds,
    /** No stored value may be told, nor how many rows row security hides. */
    readonly forModel: boolean,
  ) {}

  readonly listedTables = once(() => readTables(this.gateway));
  readonly tables = once(async () => {
    const tables = this.#ownTables(await this.listedTables());
    await correctCounts(this.gateway, tables);
    return tables;
  });
  readonly indexes = once(async () => readIndexes(this.gateway, await this.tables()));
  readonly redundant = once(async () => redundantIndexes(await this.indexes()));
  readonly foreignKeys = once(() => readForeignKeys(this.gateway));
  readonly slots = once(() => readSlots(this.gateway));
  readonly activity = once(() => this.#lastingActivity());
  readonly widths = once(async () => readWidths(this.gateway, await this.largeTables()));

  /** Those that hold rows, and enough of them for their statistics or their bloat to matter. */
  async largeTables(): Promise<Table[]> {
    const { largeRows, bloatBytes } = this.thresholds;
    const indexes = await this.indexes();
    const isBig = ({ pages }: { pages: number }): boolean => pages * this.server.pageBytes >= bloatBytes;
    return (await this.tables()).filter(
      (table) => table.kind !== "p" && (table.tuples >= largeRows || isBig(table) || indexes.get(table)?.some(isBig)),
    );
  }

  /** "To allow it: GRANT … TO role;" */
  grant(privilege: string): string {
    return `To allow it: GRANT ${privilege} TO ${quoteName(this.server.role)};`;
  }

  /** The statistics count all tenants' rows, also in a table that has no policy of its own. */
  #ownTables(tables: Table[]): Table[] {
    const isSecured = (table: Table | undefined): boolean => !!table && (table.rowSecurity || isSecured(table.parent));
    if (!isTenant(this.gateway)) return this.forModel ? tables.filter((table) => !isSecured(table)) : tables;
    if (tables.some(isSecured)) return [];
    const bySchema = "search_path" in this.gateway.bounds.scope.settings;
    return tables.filter(({ isReadable, visible }) => isReadable && (visible || !bySchema));
  }

  /** Most waits for a lock are over in a moment, so a young one is given time to show whether it lasts. */
  async #lastingActivity(): Promise<Activity> {
    const first = await readActivity(this.gateway, this.forModel);
    const { blockedSeconds } = this.thresholds;
    const waits = [...first.backends.values()].flatMap(({ isHere, wait }) =>
      isHere && wait ? (wait.seconds ?? 0) : [],
    );
    if (waits.every((seconds) => seconds >= blockedSeconds)) return first;
    await abortable(sleep(1000 * (blockedSeconds - Math.min(...waits))), this.gateway.bounds.signal);
    return readActivity(this.gateway, this.forModel);
  }
}

function once<T>(read: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= read());
}
