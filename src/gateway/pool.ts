import pLimit, { type LimitFunction } from "p-limit";
import { ConnectionError } from "../errors.js";
import type { Endpoint } from "./connection/endpoint.js";
import type { ConnectionLimit } from "./connection-limit.js";
import { Wire } from "./wire.js";

/** Lends connections. It is not pg's pool, since opening one as libpq does may take several attempts. */
export class Pool {
  readonly #endpoint: Endpoint;
  readonly #limit: LimitFunction;
  readonly #shared: ConnectionLimit | undefined;
  readonly #idle: Wire[] = [];
  readonly #loans = new Set<Promise<unknown>>();
  #closed = false;

  /** With a `shared` limit, a loan waits its turn among those of other pools too, and idle connections close. */
  constructor(endpoint: Endpoint, shared?: ConnectionLimit) {
    this.#endpoint = endpoint;
    this.#shared = shared;
    this.#limit = pLimit(endpoint.capacity);
  }

  /** `work` must leave no transaction open, and start with a command that is safe to send twice. */
  lend<T>(work: (wire: Wire) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw new ConnectionError("database_closed", "This Database has been closed.");
      signal?.throwIfAborted();
      // While it waits its turn an abort rejects at once; after that, only when the server has been told.
      const leaveQueue = (): void => reject(signal?.reason);
      signal?.addEventListener("abort", leaveQueue);
      const start = (): Promise<T> => {
        signal?.removeEventListener("abort", leaveQueue);
        return this.#use(work, signal);
      };
      const shared = this.#shared;
      const loan = this.#limit(shared ? () => shared.inTurn(this, start) : start).then(resolve, reject);
      this.#loans.add(loan);
      loan.finally(() => this.#loans.delete(loan));
    });
  }

  /** Lets running statements finish first. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#loans);
    await Promise.all(this.#idle.splice(0).map((wire) => wire.end()));
    await this.#endpoint.close();
  }

  async #use<T>(work: (wire: Wire) => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    for (;;) {
      signal?.throwIfAborted();
      const reused = this.#idle.pop();
      if (reused) this.#shared?.markBusy(reused);
      if (reused && !reused.sound) continue;
      const wire = reused ?? new Wire(await this.#endpoint.open(signal));
      const answered = wire.answered;
      wire.hold(true);
      try {
        return await work(wire);
      } catch (error) {
        // An idle connection may have died unnoticed, as when the server restarts.
        const stale = reused && error instanceof ConnectionError && wire.answered === answered;
        if (!stale) throw error;
      } finally {
        if (wire.sound) {
          wire.hold(false);
          this.#idle.push(wire);
          if (this.#shared) await this.#shared.markIdle(wire);
        }
      }
    }
  }
}
