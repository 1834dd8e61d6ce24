import { setTimeout as sleep } from "node:timers/promises";
import { ConnectionError, EditError, PgtalkError, SqlExecutionError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Gateway } from "../gateway/gateway.js";
import type { JournalStore } from "../store/journal.js";
import { type Entry, readRecorded, type Stamp } from "./entry.js";
import { editing } from "./transaction.js";
import { looksEdited } from "./undo/rows.js";

/** How long the server is given to come back, or to end a transaction whose client is gone. */
const PATIENCE = { tries: 15, pauseMs: 200 };
const ENDS = { applying: ["applied", "not applied"], undoing: ["undone", "applied"] } as const;

/** A crash resets the statistics, even if the postmaster lives on. */
const EPOCH = `concat(extract(epoch FROM pg_postmaster_start_time()), ' ',
  (SELECT extract(epoch FROM stats_reset) FROM pg_catalog.pg_stat_bgwriter))`;

export async function stampOf(tx: Transaction): Promise<Stamp> {
  const [outcome] = await tx.run({ sql: `SELECT pg_current_xact_id(), ${EPOCH}` });
  const [xid, epoch] = (outcome?.cells[0] ?? []) as [string, string];
  return { xid, epoch };
}

/**
 * Runs `work`, puts the entry that it gives on disk, and only then commits. If the answer is lost, it asks again. Once
 * the commit is sent an abort is ignored, so if this rejects with a signal's reason, nothing was changed.
 */
export async function commitJournalled<T extends { entry: Entry }>(
  gateway: Gateway,
  journal: JournalStore,
  work: (tx: Transaction) => Promise<T>,
): Promise<T> {
  let done: T | undefined;
  try {
    await editing(gateway, async (tx) => {
      const result = await work(tx);
      await journal.writeHeader(result.entry);
      done = result;
      await tx.commit();
    });
  } catch (cause) {
    if (!done) throw cause;
    const { entry } = done;
    // Only the server's own refusal, or an abort before the commit was sent, is sure to have left it uncommitted.
    const inDoubt = cause instanceof ConnectionError || (cause as PgtalkError)?.code === "statement_timeout";
    const committed =
      inDoubt && (await didCommit(gateway.with({ signal: undefined }), journal, entry).catch(() => undefined));
    if (committed === undefined) {
      const message = `The connection broke during the commit, so it is not known whether it took effect. Once the server is back, \`pgtalk undo --list\` tells: see edit ${entry.id}.`;
      throw new EditError("outcome_unknown", message, { cause });
    }
    if (!committed) {
      await conclude(journal, entry, false);
      if (!inDoubt) throw cause;
      throw new EditError("not_committed", "The connection broke before the commit. Nothing was changed.", { cause });
    }
  }
  await conclude(journal, (done as T).entry, true);
  return done as T;
}

/** The entry, with its state decided if it was left in doubt and the server can tell. */
export async function resolved(gateway: Gateway, journal: JournalStore, entry: Entry): Promise<Entry> {
  const committed = entry.state in ENDS ? await didCommit(gateway, journal, entry) : undefined;
  return committed === undefined ? entry : conclude(journal, entry, committed);
}

async function conclude(journal: JournalStore, entry: Entry, committed: boolean): Promise<Entry> {
  const ended = { ...entry, state: ENDS[entry.state as keyof typeof ENDS][committed ? 0 : 1] };
  // If this fails the entry stays in doubt, and the server is asked again later.
  await journal.writeHeader(ended, entry.state).catch(() => {});
  return ended;
}

async function didCommit(gateway: Gateway, journal: JournalStore, entry: Entry): Promise<boolean | undefined> {
  const isUndo = entry.state === "undoing";
  const stamp = (isUndo && entry.undo) || entry.edit;
  const { status, epoch } = await statusOf(gateway, stamp);
  if (status === "in progress") return undefined;
  if (status === "aborted") return false;
  if (status === "committed" && epoch === stamp.epoch) return true;
  // The server forgets old transactions, and after a crash may give a lost one's id to another. The rows know better.
  const edited = await editing(gateway, async (tx) => looksEdited(tx, await readRecorded(journal, entry))).catch(
    (error) =>
      error instanceof PgtalkError && !(error instanceof ConnectionError) ? undefined : Promise.reject(error),
  );
  return edited === undefined ? (status ? true : undefined) : edited !== isUndo;
}

async function statusOf(gateway: Gateway, { xid }: Stamp): Promise<{ status: string | null; epoch?: string }> {
  const sql = `SELECT json_build_object('transaction',
    json_build_object('status', pg_xact_status('${xid}'), 'epoch', ${EPOCH}))::text`;
  for (let left = PATIENCE.tries; ; left--) {
    try {
      const known = await gateway.catalogue<{ status: string | null; epoch: string }>(sql, "transaction");
      if (known.status !== "in progress" || left === 0) return known;
    } catch (error) {
      // "In the future": the server has crashed, and kept no trace of the transaction.
      if (error instanceof SqlExecutionError && error.sqlstate === "22023") return { status: "aborted" };
      if (!(error instanceof ConnectionError) || left === 0) throw error;
    }
    await sleep(PATIENCE.pauseMs);
  }
}
