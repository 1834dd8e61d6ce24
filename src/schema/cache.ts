import { abortable } from "../abort.js";
import { isSqlError, type PgtalkError, SqlExecutionError } from "../errors.js";
import type { Gateway } from "../gateway/gateway.js";
import { readOutline } from "./catalogue.js";
import { readSnapshot } from "./read-snapshot.js";
import { readSamples, type Samples } from "./samples.js";
import type { TableSearch } from "./search.js";
import type { Column, Snapshot, Table } from "./snapshot.js";

/** A large catalogue may take longer than a question's queries are allowed to. */
const SNAPSHOT_TIMEOUT_MS = 30_000;

interface Reading {
  snapshot: Promise<Snapshot | undefined>;
  stop: AbortController;
  /** How many have asked for it, less those that gave up. */
  waiting: number;
}

/** What one role, with its settings, knows of a database. It is read once and shared by every question; to read again, make a new one. */
export class SchemaCache {
  /** Why there is no snapshot. The server's refusal is remembered; a broken connection is not. */
  failure: PgtalkError | undefined;
  readonly madeAt = Date.now();
  /** Whether it is to be read again, as when a table was locked while it was read. */
  stale = false;
  /** Roughly the memory that it holds, in hundreds of bytes. */
  weight = 0;
  #reading: Reading | undefined;
  #fallback: Snapshot | undefined;
  #search: TableSearch | undefined;
  readonly #samples: Samples = new Map();
  /** Tables whose sampling failed. */
  readonly #troubled = new Set<Table>();

  /** Undefined if the server refuses to give one. */
  async snapshot(gateway: Gateway): Promise<Snapshot | undefined> {
    this.#reading ??= this.#read(gateway);
    const reading = this.#reading;
    reading.waiting++;
    try {
      return await abortable(reading.snapshot, gateway.bounds.signal);
    } catch (error) {
      // Other questions may be waiting for it, so only the last one to give up stops the read.
      if (--reading.waiting === 0) {
        reading.stop.abort();
        this.#reading = undefined;
      }
      throw error;
    }
  }

  /** For tools, where there is no snapshot: one more try, and then names and types alone. */
  async fallback(gateway: Gateway): Promise<Snapshot> {
    const outline = (error: unknown): Promise<Snapshot> =>
      error instanceof SqlExecutionError ? readSnapshot(gateway, readOutline) : Promise.reject(error);
    this.#fallback ??= await readSnapshot(gateway).catch(outline);
    return this.#fallback;
  }

  #read(gateway: Gateway): Reading {
    const stop = new AbortController();
    const timeoutMs = Math.max(SNAPSHOT_TIMEOUT_MS, gateway.bounds.timeoutMs);
    const snapshot = readSnapshot(gateway.with({ signal: stop.signal, timeoutMs })).then(
      (read) => {
        this.stale = read.provisional;
        for (const table of (read.unrestricted ?? read).tables) this.weight += 10 + 4 * table.columns.length;
        return read;
      },
      (error) => {
        if (!isSqlError(error)) throw error;
        this.failure = error;
        this.stale = error.code === "lock_timeout";
        return undefined;
      },
    );
    return { snapshot, stop, waiting: 0 };
  }

  async search(snapshot: Snapshot): Promise<TableSearch> {
    const { TableSearch } = await import("./search.js");
    this.#search ??= new TableSearch({ ...snapshot, tables: snapshot.tables.filter((table) => !table.attached) });
    return this.#search;
  }

  /** Samples of the `visible` columns alone, whatever other questions were allowed to see. */
  async samples(
    gateway: Gateway,
    tables: Table[],
    visible: (table: Table, column: Column) => boolean,
  ): Promise<Samples> {
    const wanted = new Set(tables.flatMap((table) => table.columns.filter((column) => visible(table, column))));
    const isNew = (_: Table, column: Column): boolean => wanted.has(column) && !this.#samples.has(column);
    const fresh = await readSamples(gateway, tables, isNew, this.#troubled);
    // A host's function may serve another tenant on its next call, so nothing that it gave is kept.
    if (gateway.label === undefined) return fresh;
    for (const [column, sample] of fresh) {
      this.#samples.set(column, sample);
      this.weight += 1 + sample.values.length + sample.keys.size;
    }
    return new Map([...this.#samples].filter(([column]) => wanted.has(column)));
  }
}
