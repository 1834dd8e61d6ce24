import { EditError, SqlExecutionError, StorageError, UsageError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Gateway } from "../gateway/gateway.js";
import type { ScopeOptions } from "../gateway/scope.js";
import type { JournalStore } from "../store/journal.js";
import { changesOf } from "./changes.js";
import { identify, isSameDatabase } from "./identity.js";
import { type Drift, type Entry, parseEntry } from "./journal.js";
import { commitJournalled, editing, resolved } from "./outcome.js";
import { type Change, type Confirm, describeChanges } from "./preview.js";
import { conflict, restore } from "./restore.js";
import { drifted, stampOf } from "./trail.js";

export interface UndoOptions extends ScopeOptions {
  /** Is shown what the undo would change; the `statements` are those of the edit. Without it, the undo is applied. */
  confirm?: Confirm | undefined;
  /** How long one statement may run, in milliseconds. Default 15,000. */
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface UndoAnswer {
  /** In plain language. */
  answer: string;
  /** The edit that was meant. */
  id: string;
  /** False if `confirm` declined. */
  applied: boolean;
  changes: Change[];
  /** What was not restored. */
  warnings: string[];
}

/** An edit as `pgtalk undo --list` shows it. */
export interface Listed {
  id: string;
  at: string;
  instruction: string;
  statements: string[];
  summary: string;
  state: "applied" | "not applied" | "undone" | "unknown";
}

/** @internal */
export async function undoEdit(
  gateway: Gateway,
  journal: JournalStore,
  id: string | undefined,
  confirm?: Confirm,
): Promise<UndoAnswer> {
  if (gateway.label === undefined) {
    throw new UsageError("needs_database", "Undo needs a Database from connect(), not a QueryFn.");
  }
  const entry = await choose(gateway, journal, id);
  checkUndoable(entry);
  const trail = drifted(entry, await driftSince(journal, entry));
  const reverse = async (tx: Transaction): Promise<Pick<UndoAnswer, "changes" | "warnings"> & { drift: Drift }> => {
    const { tracker, warnings, drift } = await restore(tx, trail).catch(asConflict);
    return { changes: changesOf(tracker), warnings, drift };
  };
  if (confirm) {
    const { changes, warnings } = await editing(gateway, reverse);
    if ((await confirm({ statements: entry.statements, changes, warnings, undoable: false })) !== true) {
      return { answer: "Nothing was changed.", id: entry.id, applied: false, changes: [], warnings: [] };
    }
  }
  const { changes, warnings } = await commitJournalled(gateway, journal, async (tx) => {
    // Two undos at once could each put back the rows of a table with no key.
    const [lock] = await tx.run({
      sql: "SELECT pg_try_advisory_xact_lock(hashtext('pgtalk'), hashtext($1))",
      values: [entry.id],
    });
    let latest = entry;
    for await (const header of journal.headers(entry.id)) latest = parseEntry(header);
    const isTaken = lock?.cells[0]?.[0] !== "t" || latest.undo?.xid !== entry.undo?.xid;
    checkUndoable(isTaken && latest.state === "applied" ? { ...latest, state: "undoing" } : isTaken ? latest : entry);
    const done = await reverse(tx);
    return { ...done, entry: { ...entry, state: "undoing" as const, undo: await stampOf(tx), drift: done.drift } };
  });
  const answer = `Edit ${entry.id} was undone${changes.length > 0 ? `: ${describeChanges(changes)}` : ""}.`;
  return { answer, id: entry.id, applied: true, changes, warnings };
}

/** @internal This database's edits, the newest first, and a line for each file that could not be read. */
export async function listEdits(
  gateway: Gateway,
  journal: JournalStore,
): Promise<{ edits: Listed[]; warnings: string[] }> {
  const database = await identify(gateway);
  const listing: Awaited<ReturnType<typeof listEdits>> = { edits: [], warnings: [] };
  for await (const header of journal.headers()) {
    try {
      const entry = parseEntry(header);
      if (!isSameDatabase(entry.database, database)) continue;
      const { id, at, instruction, statements, summary, state } = await resolved(gateway, journal, entry);
      const known = state === "applying" || state === "undoing" ? "unknown" : state;
      listing.edits.push({ id, at, state: known, instruction, statements, summary });
    } catch (error) {
      if (!(error instanceof StorageError)) throw error;
      listing.warnings.push(error.message);
    }
  }
  return listing;
}

/** @internal What became of an edit. Undefined if the journal has no such entry. */
export async function stateOf(
  gateway: Gateway,
  journal: JournalStore,
  id: string,
): Promise<Listed["state"] | undefined> {
  for await (const header of journal.headers(id)) {
    const { state } = await resolved(gateway, journal, parseEntry(header));
    return state === "applying" || state === "undoing" ? "unknown" : state;
  }
  return undefined;
}

/** The edit of that id, or the latest on this database that still stands. */
async function choose(gateway: Gateway, journal: JournalStore, id: string | undefined): Promise<Entry> {
  const database = await identify(gateway);
  let isEmpty = true;
  let why = "";
  for await (const header of journal.headers(id === undefined ? id : String(id).trim().toLowerCase())) {
    isEmpty = false;
    const stored = parseEntry(header);
    if (isSameDatabase(stored.database, database)) {
      const entry = await resolved(gateway, journal, stored);
      if (id !== undefined || !["undone", "not applied"].includes(entry.state)) return entry;
      why ||= ` The last, ${entry.id}, was ${entry.state === "undone" ? "already undone" : "never applied"}.`;
    } else if (id !== undefined) {
      const { label } = stored.database;
      const where = label === database.label ? "one that has since been replaced" : label;
      throw new EditError(
        "wrong_database",
        `Edit ${stored.id} was made on a different database (${where}), so nothing was undone.`,
      );
    }
  }
  if (id !== undefined) {
    throw new EditError("unknown_edit", `There is no edit "${id}" in ${journal.place}. See \`pgtalk undo --list\`.`);
  }
  why ||= !isEmpty ? " The journal's edits were made on a different database." : "";
  throw new EditError("nothing_to_undo", `There is no edit to undo on ${database.label}.${why}`);
}

/** A later entry that cannot be read only makes the undo stricter. */
async function driftSince(journal: JournalStore, { id, database }: Entry): Promise<Drift> {
  const drifts: Drift[] = [];
  for await (const file of journal.headers()) {
    if (file.id === id) break;
    const later = await Promise.resolve(file)
      .then(parseEntry)
      .catch(() => undefined);
    if (later?.state === "undone" && isSameDatabase(later.database, database)) drifts.push(later.drift ?? []);
  }
  return drifts.flat();
}

function checkUndoable({ id, state, obstacle }: Entry): void {
  if (state === "undone") throw new EditError("already_undone", `Edit ${id} was already undone.`);
  if (state === "not applied") throw new EditError("nothing_to_undo", `Edit ${id} was never applied.`);
  if (state !== "applied") {
    const what = state === "undoing" ? `the undo of edit ${id}` : `edit ${id}`;
    throw new EditError(
      "outcome_unknown",
      `It is not known whether ${what} took effect: it may still be running. Try again later.`,
    );
  }
  if (obstacle) throw new EditError("undo_failed", `Edit ${id} cannot be undone: ${obstacle}.`);
}

/** A key that has been taken since, a parent that has gone, or a row that is being changed right now. */
function asConflict(error: unknown): never {
  if (!(error instanceof SqlExecutionError)) throw error;
  if (/^(23|40)/.test(error.sqlstate ?? ""))
    throw conflict(`The data has changed since the edit (${error.message})`, error);
  throw new EditError("undo_failed", `Nothing was undone. The server says: ${error.message}`, { cause: error });
}
