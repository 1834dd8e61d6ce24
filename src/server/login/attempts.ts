import { createHmac } from "node:crypto";
import pLimit, { type LimitFunction } from "p-limit";
import type { DocumentKey, Documents } from "../../store/documents.js";
import { RequestError } from "../failure.js";

const WINDOW_MS = 10 * 60_000;
/** Failures within the window: of one account from one address, of one account, and from one address. */
const MOST = { pair: 10, account: 30, address: 50 };
/** How long an account is remembered to have logged in from an address. */
const FAMILIAR_MS = 30 * 24 * 3_600_000;
/** An attempt counts while it runs. So few run at once, or a crowd with the right passwords would meet the limit. */
const FROM_ONE_ADDRESS = { running: 3, waiting: 1000 };

interface Tally {
  /** When each attempt began that has failed, or is still running. */
  attempts: number[];
  /** When the account last logged in from the address. */
  succeededAt?: number | undefined;
}

interface Counter {
  key: DocumentKey;
  most: number;
  ttlMs: number;
}

interface Attempt<T> {
  address: string;
  /** Undefined where it is not known beforehand. */
  account?: string;
  /** Gives undefined for a refusal. What it throws, such as a database that is down, is not held against anyone. */
  run(): Promise<T | undefined>;
}

/** Limits failed logins, across all the processes on a store. */
export class Attempts {
  readonly #queues = new Map<string, { limit: LimitFunction; length: number }>();

  constructor(
    private readonly documents: Documents,
    private readonly key: Uint8Array,
  ) {}

  /** Throws a 429, and runs nothing, if too many have failed. */
  async make<T>(attempt: Attempt<T>): Promise<T | undefined> {
    const queue = this.#queues.get(attempt.address) ?? { limit: pLimit(FROM_ONE_ADDRESS.running), length: 0 };
    if (queue.length >= FROM_ONE_ADDRESS.waiting) throw tooMany(1000);
    this.#queues.set(attempt.address, queue);
    queue.length++;
    try {
      return await queue.limit(() => this.#counted(attempt));
    } finally {
      if (--queue.length === 0) this.#queues.delete(attempt.address);
    }
  }

  async #counted<T>({ address, account, run }: Attempt<T>): Promise<T | undefined> {
    const { shared, pair } = await this.#countersOf(address, account);
    const at = Date.now();
    const taken: Counter[] = [];
    let outcome: T | undefined;
    try {
      // Counted first and forgiven later, so that attempts in parallel cannot all slip under the limit.
      for (const counter of pair ? [...shared, pair] : shared) {
        await this.#take(counter, at);
        taken.push(counter);
      }
      outcome = await run();
    } catch (error) {
      await this.#forgive(taken, at);
      throw error;
    }
    if (outcome === undefined) return undefined;
    await this.#forgive(shared, at);
    if (pair) await this.documents.put<Tally>(pair.key, { attempts: [], succeededAt: at }, { ttlMs: FAMILIAR_MS });
    return outcome;
  }

  /** Where a person has logged in before, only their own failures from there count, so others cannot lock them out. */
  async #countersOf(address: string, account: string | undefined): Promise<{ shared: Counter[]; pair?: Counter }> {
    const ofAddress = this.#counter("address", address);
    if (account === undefined) return { shared: [ofAddress] };
    const pair = this.#counter("pair", address, account);
    const tally = await this.documents.get<Tally>(pair.key);
    checkRoom(tally, pair);
    const familiarMs = (tally?.succeededAt ?? 0) + FAMILIAR_MS - Date.now();
    if (familiarMs > WINDOW_MS) return { shared: [], pair: { ...pair, ttlMs: familiarMs } };
    return { shared: [ofAddress, this.#counter("account", account)], pair };
  }

  /** Its name is a keyed digest, since people type passwords where the user's name belongs. */
  #counter(scope: keyof typeof MOST, ...of: string[]): Counter {
    const name = createHmac("sha256", this.key).update(JSON.stringify(of)).digest("hex");
    return { key: { kind: "login-attempts", scope, name }, most: MOST[scope], ttlMs: WINDOW_MS };
  }

  async #take(counter: Counter, at: number): Promise<void> {
    const add = (tally: Tally | undefined): Tally => ({ ...tally, attempts: [...checkRoom(tally, counter), at] });
    await this.documents.update(counter.key, add, counter);
  }

  async #forgive(counters: Counter[], at: number): Promise<void> {
    const remove = (tally: Tally | undefined): Tally | undefined => {
      const own = tally?.attempts.indexOf(at);
      const attempts = tally?.attempts.filter((_, index) => index !== own) ?? [];
      return attempts.length > 0 || tally?.succeededAt ? { ...tally, attempts } : undefined;
    };
    await Promise.all(counters.map((counter) => this.documents.update(counter.key, remove, counter)));
  }
}

/** Gives the attempts that still count, or throws if there is no room for another. */
function checkRoom(tally: Tally | undefined, { most }: Counter): number[] {
  const since = Date.now() - WINDOW_MS;
  const recent = tally?.attempts.filter((at) => at > since) ?? [];
  if (recent.length >= most) throw tooMany(Math.min(...recent) - since);
  return recent;
}

function tooMany(waitMs: number): RequestError {
  const minutes = Math.ceil(waitMs / 60_000);
  const message = `There have been too many attempts to log in. Try again in ${minutes > 1 ? `${minutes} minutes` : "a minute"}.`;
  return new RequestError(429, "too_many_logins", message, { "Retry-After": String(Math.ceil(waitMs / 1000)) });
}
