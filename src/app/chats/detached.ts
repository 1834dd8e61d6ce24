import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { abortable } from "../../abort.js";
import { PgtalkError } from "../../errors.js";
import type { Turn } from "../../store/turn.js";
import { checkedQuestion } from "../ask.js";
import type { Caller } from "../caller.js";
import { failureOfAsked, LEASE, type Lease, readLease, updateLease } from "./lease.js";
import { ChatRecords, headedBy } from "./records.js";
import { type Answering, type Listener, RunningAnswer, stopped } from "./running-answer.js";

/** How long a stop waits for another process to obey it. */
const STOP_WAIT_MS = 5000;

/** Gives every event of an answer from the first, and then its turn. */
export type Follow = (listener: Listener, signal: AbortSignal) => Promise<Turn>;

/** Answers that go on without their client, one at a time in a chat. Any process on the store can follow or stop one. */
export class DetachedAnswers {
  readonly #running = new Map<string, RunningAnswer>();

  /** `onFailure` is told of each error, since no client need be left to hear it. */
  constructor(private readonly onFailure: (error: unknown) => void) {}

  async start(caller: Caller, name: string, text: string, work: Answering): Promise<Follow> {
    const records = new ChatRecords(caller);
    const asked = { id: randomUUID(), question: checkedQuestion(text), at: new Date().toISOString() };
    await updateLease(records, name, (held) => {
      if (!held) return { id: asked.id, events: [] };
      throw new PgtalkError("session_busy", "This chat is still answering a question. Wait for it, or stop it.");
    });
    await records
      .upsert(name, (chat) => ({ ...headedBy(chat, asked.question), asked }))
      .catch(async (error) => {
        await updateLease(records, name, () => undefined);
        throw error;
      });
    const answer = new RunningAnswer(records, name, asked.id, work);
    const key = records.scope + name;
    this.#running.set(key, answer);
    answer.outcome.catch(this.onFailure).finally(() => this.#running.get(key) === answer && this.#running.delete(key));
    return (listener, signal) => answer.follow(listener, signal);
  }

  /** Undefined if the chat has no answer in progress. */
  async find(caller: Caller, name: string): Promise<Follow | undefined> {
    const records = new ChatRecords(caller);
    const answer = this.#running.get(records.scope + name);
    if (answer) return (listener, signal) => answer.follow(listener, signal);
    const lease = await readLease(records, name);
    return lease && ((listener, signal) => followLease(records, name, lease, listener, signal));
  }

  /** Stops the model and cancels the statement. False if nothing was running. */
  async stop(caller: Caller, name: string): Promise<boolean> {
    const records = new ChatRecords(caller);
    const answer = this.#running.get(records.scope + name);
    if (answer) return answer.stop(stopped()).then(() => true);
    const lease = await readLease(records, name);
    if (!lease) return false;
    // Each write renews a lease, so repeated stops would keep a dead process's alive.
    if (!lease.stop) await updateLease(records, name, (old) => (old?.id === lease.id ? { ...old, stop: true } : old));
    const deadline = Date.now() + STOP_WAIT_MS;
    while (Date.now() < deadline && (await readLease(records, name))?.id === lease.id) await sleep(LEASE.pollMs / 3);
    return true;
  }

  /** Forgets a question that failed, was stopped or was lost. */
  async dismiss(caller: Caller, name: string): Promise<void> {
    await new ChatRecords(caller).update(name, ({ asked }) => (asked?.turn ? {} : { asked: undefined }));
  }

  /** Waits for the answers of this process. Those that are still running at the `deadline` are stopped. */
  async finish(deadline: AbortSignal): Promise<void> {
    const answers = [...this.#running.values()];
    await abortable(Promise.allSettled(answers.map(({ outcome }) => outcome)), deadline).catch(() => {});
    await Promise.all(answers.map((answer) => answer.stop(errorOf(failureOfAsked(undefined)))));
  }
}

async function followLease(records: ChatRecords, name: string, first: Lease, listener: Listener, signal: AbortSignal) {
  let told = 0;
  for (let lease: Lease | undefined = first; lease?.id === first.id; lease = await readLease(records, name)) {
    for (const event of lease.events.slice(told)) listener(event);
    told = lease.events.length;
    await abortable(sleep(LEASE.pollMs), signal);
  }
  const chat = await records.get(name);
  const asked = chat?.asked?.id === first.id ? chat.asked : undefined;
  const turn = chat && asked?.turn !== undefined && (await records.turn(chat, asked.turn));
  if (turn) return turn;
  throw errorOf(failureOfAsked(asked));
}

function errorOf({ name, code, message }: ReturnType<typeof failureOfAsked>): PgtalkError {
  return Object.assign(new PgtalkError(code, message), { name });
}
