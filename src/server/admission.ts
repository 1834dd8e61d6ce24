import pLimit, { type LimitFunction } from "p-limit";
import { abortable } from "../abort.js";
import type { Caller } from "../app/caller.js";
import { RequestError } from "./failure.js";

export interface Capacity {
  total: number;
  perPerson: number;
  /** How many run at a time, while the rest wait their turn. Default: all. */
  running?: number | undefined;
}

/** Counts the work of one kind that is in hand, and refuses more at once. */
export class Admission {
  readonly #held = new Map<string, number>();
  readonly #queue: LimitFunction | undefined;
  #total = 0;

  constructor(
    private readonly kind: "questions" | "downloads" | "uploads" | "measurements",
    private readonly most: Capacity,
  ) {
    this.#queue = most.running ? pLimit(most.running) : undefined;
  }

  /** Throws a 429 if there is no room. */
  check({ id }: Caller): void {
    const { kind, most } = this;
    const refuse = (message: string): never => {
      throw new RequestError(429, `too_many_${kind}`, `${message} Try again in a moment.`, { "Retry-After": "2" });
    };
    if (this.#total >= most.total) refuse(`The server is at its limit of ${most.total} ${kind} at once.`);
    if ((this.#held.get(id) ?? 0) >= most.perPerson)
      refuse(`You are at the limit of ${most.perPerson} ${kind} at once.`);
  }

  async run<T>(caller: Caller, signal: AbortSignal, work: () => Promise<T>, onQueued?: () => void): Promise<T> {
    this.check(caller);
    const queue = this.#queue;
    if (queue && this.#total >= queue.concurrency) onQueued?.();
    this.#count(caller.id, 1);
    try {
      if (!queue) return await work();
      const unlessAborted = (): Promise<T> => (signal.aborted ? Promise.reject(signal.reason) : work());
      return await abortable(queue(unlessAborted), signal);
    } finally {
      this.#count(caller.id, -1);
    }
  }

  #count(id: string, change: number): void {
    const held = (this.#held.get(id) ?? 0) + change;
    this.#total += change;
    if (held > 0) this.#held.set(id, held);
    else this.#held.delete(id);
  }
}
