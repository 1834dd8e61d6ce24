import { abortable } from "../abort.js";
import { type PgtalkError, SqlExecutionError, SqlSafetyError } from "../errors.js";
import type { Gateway } from "../gateway/gateway.js";
import { readSamples, type Samples } from "./samples.js";
import type { TableSearch } from "./search.js";
import { type Column, readSnapshot, type Snapshot, type Table } from "./snapshot.js";

/** A large catalogue may take longer than a question's queries are allowed to. */
const SNAPSHOT_TIMEOUT_MS = 30_000;

/** What is known of one database. It is read once and shared by every question; to read again, make a new one. */
export class Knowledge {
  /** Why there is no snapshot. The server's refusal is remembered; a broken connection is not. */
  failure: PgtalkError | undefined;
  #snapshot: Promise<Snapshot | undefined> | undefined;
  #search: TableSearch | undefined;
  readonly #samples: Samples = new Map();
  readonly #sampled = new Set<Column>();

  snapshot(gateway: Gateway): Promise<Snapshot | undefined> {
    // Other questions may be waiting for it, so one question's signal does not stop the read.
    this.#snapshot ??= readSnapshot(gateway.with({ signal: undefined, timeoutMs: SNAPSHOT_TIMEOUT_MS })).catch(
      (error) => {
        if (error instanceof SqlExecutionError || error instanceof SqlSafetyError) {
          this.failure = error;
          return undefined;
        }
        this.#snapshot = undefined;
        throw error;
      },
    );
    return abortable(this.#snapshot, gateway.bounds.signal);
  }

  async search(snapshot: Snapshot): Promise<TableSearch> {
    const { TableSearch } = await import("./search.js");
    this.#search ??= new TableSearch(snapshot);
    return this.#search;
  }

  /** Samples of the `visible` columns alone, whatever other questions were allowed to see. */
  async samples(
    gateway: Gateway,
    tables: Table[],
    visible: (table: Table, column: Column) => boolean,
  ): Promise<Samples> {
    const wanted = new Set(tables.flatMap((table) => table.columns.filter((column) => visible(table, column))));
    const fresh = await readSamples(gateway, tables, (_, column) => wanted.has(column) && !this.#sampled.has(column));
    for (const column of wanted) this.#sampled.add(column);
    for (const [column, sample] of fresh) this.#samples.set(column, sample);
    return new Map([...this.#samples].filter(([column]) => wanted.has(column)));
  }
}
