import { setTimeout as sleep } from "node:timers/promises";
import { ConnectionError, EditError, PgtalkError, SqlExecutionError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Gateway } from "../gateway/gateway.js";
import { CEILINGS } from "../gateway/limits.js";
import { qualifiedName } from "../sql/quote.js";
import type { JournalStore } from "../store/journal.js";
import { Catalogue } from "./catalogue.js";
import { findRows } from "./find.js";
import type { Entry, Stamp } from "./journal.js";
import { adoptSettings, EPOCH, originals, tablesOf } from "./trail.js";

/** How long the server is given to come back, or to end a transaction whose client is gone. */
const PATIENCE = { tries: 15, pauseMs: 200 };
const ENDS = { applying: ["applied", "not applied"], undoing: ["undone", "applied"] } as const;

/**
 * One snapshot for all that an edit reads, so that a row which someone else changes meanwhile is an error and not a
 * surprise. Row images are never cut short.
 */
export function editing<T>(gateway: Gateway, work: (tx: Transaction) => Promise<T>): Promise<T> {
  return gateway.with({ maxBytes: CEILINGS.maxBytes }).transaction(work, "REPEATABLE READ");
}

/** Runs `work`, puts the entry that it gives on disk, and only then commits. If the answer is lost, it asks again. */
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
    const inDoubt = cause instanceof ConnectionError || (cause as PgtalkError)?.code === "statement_timeout";
    const committed = inDoubt && (await didCommit(gateway.with({ signal: undefined }), entry).catch(() => undefined));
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
  const committed = entry.state in ENDS ? await didCommit(gateway, entry) : undefined;
  return committed === undefined ? entry : conclude(journal, entry, committed);
}

async function conclude(journal: JournalStore, entry: Entry, committed: boolean): Promise<Entry> {
  const ended = { ...entry, state: ENDS[entry.state as keyof typeof ENDS][committed ? 0 : 1] };
  // If this fails the entry stays in doubt, and the server is asked again later.
  await journal.writeHeader(ended).catch(() => {});
  return ended;
}

async function didCommit(gateway: Gateway, entry: Entry): Promise<boolean | undefined> {
  const isUndo = entry.state === "undoing";
  const stamp = (isUndo && entry.undo) || entry.edit;
  const { status, epoch } = await statusOf(gateway, stamp);
  if (status === "in progress") return undefined;
  if (status === "aborted") return false;
  if (status === "committed" && epoch === stamp.epoch) return true;
  // The server forgets old transactions, and after a crash may give a lost one's id to another. The rows know better.
  const edited = await looksEdited(gateway, entry);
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

/** Whether the rows are as the edit left them, or as it found them. Undefined if that is both, or neither. */
function looksEdited(gateway: Gateway, entry: Entry): Promise<boolean | undefined> {
  return editing(gateway, async (tx) => {
    await adoptSettings(tx, entry);
    const tables = tablesOf(entry, await Catalogue.read(tx, entry.tables.map(qualifiedName)));
    const before = originals(entry);
    const fits = { before: true, after: true };
    for (const [number, table] of tables.entries()) {
      const pairs = entry.rows
        .flatMap((row, at) => (row.table === number ? { before: before.get(at), after: row.after?.image } : []))
        .filter((pair) => pair.before !== pair.after);
      for (const [side, other] of [
        ["before", "after"],
        ["after", "before"],
      ] as const) {
        const found = await findRows(
          tx,
          table,
          pairs.flatMap(({ [side]: image }) => (image ? { image } : [])),
        );
        if (found.includes(undefined)) fits[side] = false;
        // Without a key, a row that is found may be a twin.
        else if (found.length > 0 && table.keys.length > 0) fits[other] = false;
      }
    }
    return fits.before === fits.after ? undefined : fits.after;
  }).catch((error) => {
    if (error instanceof PgtalkError && !(error instanceof ConnectionError)) return undefined;
    throw error;
  });
}
