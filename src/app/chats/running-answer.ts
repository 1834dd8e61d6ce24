import { setTimeout as sleep } from "node:timers/promises";
import { abortable } from "../../abort.js";
import { PgtalkError } from "../../errors.js";
import type { Turn } from "../../store/turn.js";
import { type AnswerEvent, LEASE, readLease, updateLease } from "./lease.js";
import type { ChatRecords } from "./records.js";

export type Listener = (event: AnswerEvent) => void;
export type Answering = (given: { signal: AbortSignal; onEvent: Listener; askedId: string }) => Promise<Turn>;

export function stopped(): PgtalkError {
  return new PgtalkError("stopped", "The answer was stopped.");
}

/** All of a process's answers together visit the store about this often, as far as their leases allow. */
const VISITS_A_SECOND = 40;
let running = 0;

function pause(): number {
  return Math.min(LEASE.renewMs, Math.max(LEASE.pollMs, (1000 * running) / VISITS_A_SECOND));
}

/** An answer that this process is working on. It holds the chat's lease until it ends. */
export class RunningAnswer {
  /** Settles once the outcome is stored and the lease is let go. */
  readonly outcome: Promise<Turn>;
  readonly #events: AnswerEvent[] = [];
  readonly #listeners = new Set<Listener>();
  readonly #stop = new AbortController();

  constructor(
    private readonly records: ChatRecords,
    private readonly name: string,
    private readonly id: string,
    work: Answering,
  ) {
    this.outcome = this.#run(work);
  }

  /** Gives every event from the first. `signal` ends the following, and not the answer. */
  async follow(listener: Listener, signal: AbortSignal): Promise<Turn> {
    for (const event of this.#events) listener(event);
    this.#listeners.add(listener);
    return abortable(this.outcome, signal).finally(() => this.#listeners.delete(listener));
  }

  async stop(reason: PgtalkError): Promise<void> {
    this.#stop.abort(reason);
    await this.outcome.catch(() => {});
  }

  async #run(work: Answering): Promise<Turn> {
    const { records, name, id } = this;
    const { signal } = this.#stop;
    const ended = new AbortController();
    running++;
    const mirroring = this.#mirror(ended.signal);
    const onEvent: Listener = (event) => {
      this.#events.push(event);
      for (const listener of this.#listeners) listener(event);
    };
    try {
      return await work({ signal, onEvent, askedId: id });
    } catch (thrown) {
      const cause = signal.aborted ? signal.reason : thrown;
      const error =
        cause instanceof PgtalkError ? { name: cause.name, code: cause.code, message: cause.message } : undefined;
      // If it cannot be stored, the answer counts as lost.
      await records
        .update(name, ({ asked }) => (asked?.id === id ? { asked: { ...asked, error } } : {}))
        .catch(() => {});
      throw cause;
    } finally {
      running--;
      ended.abort();
      await mirroring;
      await updateLease(records, name, (lease) => (lease?.id === id ? undefined : lease)).catch(() => {});
    }
  }

  /** Copies new events to the lease, renews it, and obeys a stop that another process has left there. */
  async #mirror(ended: AbortSignal): Promise<void> {
    const { records, name, id } = this;
    const mirrored: AnswerEvent[] = [];
    let [taken, renewedAt] = [0, Date.now()];
    while (await sleep(pause(), true, { signal: ended }).catch(() => false)) {
      const fresh = this.#events.slice(taken);
      taken += fresh.length;
      mirrored.push(...joined(fresh));
      try {
        const isDue = fresh.length > 0 || Date.now() - renewedAt > LEASE.renewMs;
        const lease = await (isDue
          ? updateLease(records, name, (old) => (old && old.id !== id ? old : { ...old, id, events: mirrored }))
          : readLease(records, name));
        if (isDue) renewedAt = Date.now();
        if (lease && (lease.stop || lease.id !== id)) this.#stop.abort(stopped());
      } catch {
        // The answer goes on through a store's hiccup, and the next round writes what this one missed.
        renewedAt = 0;
      }
    }
  }
}

/** A model writes a few letters at a time, and the lease is rewritten whole. */
function joined(events: AnswerEvent[]): AnswerEvent[] {
  const fewer: AnswerEvent[] = [];
  for (const event of events) {
    const last = fewer.at(-1);
    if (event.type === "text" && last?.type === "text") fewer.splice(-1, 1, { ...last, text: last.text + event.text });
    else fewer.push(event);
  }
  return fewer;
}
