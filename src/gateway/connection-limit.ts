import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { Link } from "./connection/endpoint.js";
import type { Wire } from "./wire.js";

/** A busy connection is replaced too, since `ALTER ROLE … SET` reaches only new ones. */
const LIFE = { idleMs: 30_000, wholeMs: 60_000 };
/** Statements come in bursts, and connecting takes longer than most do. So a turn waits a moment for its pool's next. */
const TURN = { pauseMs: 25, wholeMs: 500 };
/** How long to wait for a server that has no connection to spare. */
const FULL_SERVER = { tries: 100, pauseMs: 100 };

interface Turn {
  release(): void;
  /** When it must go to the next in line, by `performance.now()`. */
  until?: number;
}

/**
 * Bounds the connections of many pools together. No more than `most` are lent at once, so a loan that needs a new
 * connection always finds a free place, or an idle connection to close for it.
 */
export class ConnectionLimit {
  readonly #turns: LimitFunction;
  /** The turns that wait for their pool's next loan. */
  readonly #paused = new Set<{ pool: object; turn: Turn; timer: NodeJS.Timeout }>();
  #lent = 0;
  /** The longest unused first, each with the timer that will close it. */
  readonly #idle = new Map<Wire, NodeJS.Timeout>();
  #closed = false;

  constructor(private readonly most: number) {
    this.#turns = pLimit(most);
  }

  /** Runs a loan of `pool` when its turn comes. */
  async inTurn<T>(pool: object, loan: () => Promise<T>): Promise<T> {
    const turn = this.#resume(pool) ?? (await this.#queue());
    this.#lent++;
    try {
      return await loan();
    } finally {
      this.#lent--;
      this.#pause(pool, turn);
    }
  }

  async markIdle(wire: Wire): Promise<void> {
    const left = Math.min(LIFE.idleMs, wire.openedAt + LIFE.wholeMs - performance.now());
    if (left <= 0 || this.#closed) return wire.end();
    this.#idle.set(wire, setTimeout(() => this.#end(wire), left).unref());
  }

  markBusy(wire: Wire): void {
    clearTimeout(this.#idle.get(wire));
    this.#idle.delete(wire);
  }

  /** Makes room, and connects. At the server's or the role's own limit it gives up idle connections, and waits. */
  async connect(open: () => Promise<Link>): Promise<Link> {
    if (this.#idle.size + this.#lent > this.most) await this.#closeOldest();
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

  #queue(): Promise<Turn> {
    return new Promise((begin) => void this.#turns(() => new Promise<void>((release) => begin({ release }))));
  }

  #pause(pool: object, turn: Turn): void {
    turn.until ??= performance.now() + TURN.wholeMs;
    if (this.#turns.pendingCount === 0 || performance.now() > turn.until) {
      turn.release();
      return;
    }
    const giveUp = (): void => {
      this.#paused.delete(paused);
      turn.release();
    };
    const paused = { pool, turn, timer: setTimeout(giveUp, TURN.pauseMs) };
    this.#paused.add(paused);
  }

  #resume(pool: object): Turn | undefined {
    const paused = [...this.#paused].find((each) => each.pool === pool);
    if (!paused) return undefined;
    this.#paused.delete(paused);
    clearTimeout(paused.timer);
    return paused.turn;
  }

  async #closeOldest(): Promise<void> {
    const [oldest] = this.#idle.keys();
    if (oldest) await this.#end(oldest);
  }

  #end(wire: Wire): Promise<void> {
    this.markBusy(wire);
    return wire.end();
  }
}

function isFull(error: unknown): boolean {
  return (error as { cause?: { code?: string } }).cause?.code === "53300";
}
