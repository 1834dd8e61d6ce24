import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { Link } from "./connection/endpoint.js";
import type { Wire } from "./wire.js";

/** A busy connection is replaced too, since `ALTER ROLE … SET` reaches only new ones. */
const LIFE = { idleMs: 30_000, wholeMs: 60_000 };
/** How long to wait for a server that has no connection to spare. */
const FULL_SERVER = { tries: 100, pauseMs: 100 };

/**
 * Bounds the connections of many pools together. No more than `most` are lent at once, so a loan that needs a new
 * connection always finds a free place, or an idle connection to close for it.
 */
export class ConnectionLimit {
  /** Runs a loan when its turn comes. */
  readonly inTurn: LimitFunction;
  /** The longest unused first, each with the timer that will close it. */
  readonly #idle = new Map<Wire, NodeJS.Timeout>();
  #closed = false;

  constructor(
    private readonly most: number,
    private readonly life = LIFE,
  ) {
    this.inTurn = pLimit(most);
  }

  async rest(wire: Wire): Promise<void> {
    const left = Math.min(this.life.idleMs, wire.openedAt + this.life.wholeMs - performance.now());
    if (left <= 0 || this.#closed) return wire.end();
    this.#idle.set(wire, setTimeout(() => this.#end(wire), left).unref());
  }

  wake(wire: Wire): void {
    clearTimeout(this.#idle.get(wire));
    this.#idle.delete(wire);
  }

  /** Makes room, and connects. At the server's or the role's own limit it gives up idle connections, and waits. */
  async connect(open: () => Promise<Link>): Promise<Link> {
    if (this.#idle.size + this.inTurn.activeCount > this.most) await this.#closeOldest();
    for (let left = FULL_SERVER.tries; ; left--) {
      try {
        return await open();
      } catch (error) {
        if (left === 0 || !isFull(error)) throw error;
      }
      await (this.#idle.size > 0 ? this.#closeOldest() : sleep(FULL_SERVER.pauseMs));
    }
  }

  /** Closes the idle connections now, and the others as they come back. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#idle.keys()].map((wire) => this.#end(wire)));
  }

  async #closeOldest(): Promise<void> {
    const [oldest] = this.#idle.keys();
    if (oldest) await this.#end(oldest);
  }

  #end(wire: Wire): Promise<void> {
    this.wake(wire);
    return wire.end();
  }
}

function isFull(error: unknown): boolean {
  return (error as { cause?: { code?: string } }).cause?.code === "53300";
}
