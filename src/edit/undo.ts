import { EditError, StorageError, UsageError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Gateway } from "../gateway/gateway.js";
import type { ScopeOptions } from "../gateway/scope.js";
import { parse } from "../sql/parse.js";
import { targetName, writesIn } from "../sql/writes.js";
import type { JournalStore } from "../store/journal.js";
import { commitJournalled, resolved, stampOf } from "./commit.js";
import { type Entry, parseEntry, type Recorded, readRecorded } from "./entry.js";
import { currentRole, identify, isOtherTenants, isSameDatabase, tenantIn } from "./identity.js";
import { type Change, type Confirm, describeChange, describeChanges } from "./preview.js";
import { actorOf, isRace, raced, trying } from "./transaction.js";
import { type Restored, restore } from "./undo/restore.js";
import { settingsToRead } from "./undo/rows.js";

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

/** An edit as `pgtalk undo --list` shows it. Roles are absent from what the first release recorded. */
export interface Listed {
  id: string;
  /** When it was applied, in ISO 8601. */
  at: string;
  state: "applied" | "not applied" | "undone" | "unknown";
  instruction: string;
  statements: string[];
  /** What it changed, as counts. */
  summary: string;
  /** The role that it ran as. */
  appliedBy?: string | undefined;
  /** The role that had logged in, which differs if `role` was given. */
  login?: string | undefined;
  /** The name of the person who applied it, if that was done on the server. */
  person?: string | undefined;
  proposal?: { id: string; by: string; at: string; person?: string | undefined } | undefined;
  undone?: { by?: string | undefined; at?: string | undefined; person?: string | undefined } | undefined;
}

/** @internal An edit's id, nothing for the role's latest, or an entry that the caller has found and may see. */
type Chosen = string | undefined | Entry;

/** A script sets the role and the settings that it was made under, but for those with such a name. */
const SECRET = /key|secret|token|passw|jwt/;

/** @internal */
export async function undoEdit(
  gateway: Gateway,
  journal: JournalStore,
  chosen: Chosen,
  confirm?: Confirm,
  people?: Pick<NonNullable<Entry["undo"]>, "person" | "requester" | "reason">,
): Promise<UndoAnswer> {
  const { entry, recorded } = await load(gateway, journal, chosen);
  if (confirm) {
    const { changes, warnings } = await trying(gateway, "undo_conflict", (tx) => reverse(tx, recorded));
    if ((await confirm({ statements: entry.statements, changes, warnings, undoable: false })) !== true) {
      return { answer: "Nothing was changed.", id: entry.id, applied: false, changes: [], warnings: [] };
    }
  }
  const { changes, warnings } = await commitJournalled(gateway, journal, async (tx) => {
    await claim(tx, journal, entry);
    const { role, login } = await actorOf(tx);
    const restored = await reverse(tx, recorded);
    const undo = { ...(await stampOf(tx)), role, login, ...people, at: new Date().toISOString() };
    return { ...restored, entry: { ...entry, state: "undoing" as const, undo } };
  }).catch((error) => Promise.reject(isRace(error) ? raced("undo_conflict", error) : error));
  const answer = `Edit ${entry.id} was undone${changes.length > 0 ? `: ${describeChanges(changes)}` : ""}.`;
  return { answer, id: entry.id, applied: true, changes, warnings };
}

/** @internal The statements that would take an edit back now. They are found by trying the undo, which is rolled back. */
export async function undoSql(
  gateway: Gateway,
  journal: JournalStore,
  chosen: Chosen,
): Promise<{ id: string; sql: string; warnings: string[] }> {
  const { entry, recorded } = await load(gateway, journal, chosen);
  const { script, warnings } = await trying(gateway, "undo_conflict", (tx) => reverse(tx, recorded, true));
  const { role, settings } = gateway.bounds.scope;
  const shown = Object.entries(settings).filter(([name]) => name.includes(".") && !SECRET.test(name));
  const all = { ...settingsToRead(recorded), ...Object.fromEntries(shown), ...(role && { role }) };
  return { id: entry.id, sql: script?.text(entry, all, warnings) ?? "", warnings };
}

/** @internal This database's edits, the newest first, and a line for each entry that could not be read. */
export async function listEdits(
  gateway: Gateway,
  journal: JournalStore,
): Promise<{ edits: Listed[]; warnings: string[] }> {
  const database = await identify(gateway);
  const listing: Awaited<ReturnType<typeof listEdits>> = { edits: [], warnings: [] };
  for await (const header of journal.headers()) {
    try {
      const entry = parseEntry(header);
      if (isSameDatabase(entry.database, database) && !isOtherTenants(entry, gateway))
        listing.edits.push(listed(await resolved(gateway, journal, entry)));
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
  for await (const header of journal.headers(id))
    return listed(await resolved(gateway, journal, parseEntry(header))).state;
  return undefined;
}

/** @internal */
export function listed(entry: Entry): Listed {
  const { id, at, state, role, login, instruction, statements, summary, undo, proposal: from } = entry;
  const known = state === "applying" || state === "undoing" ? "unknown" : state;
  const undone = state === "undone" ? { by: undo?.role, at: undo?.at, person: undo?.person?.name } : undefined;
  const proposal = from && { id: from.id, by: from.by, at: from.at, person: from.person?.name };
  const person = entry.person?.name;
  return { id, at, state: known, instruction, statements, summary, appliedBy: role, login, person, proposal, undone };
}

async function reverse(tx: Transaction, recorded: Recorded, withScript = false): Promise<Restored> {
  const restored = await restore(tx, recorded, { withScript });
  const unseen = recorded.unseen.map(
    (change) => `Undo does not itself reverse ${describeChange({ ...change, cause: "statement" })}.`,
  );
  return { ...restored, warnings: [...unseen, ...restored.warnings] };
}

async function load(
  gateway: Gateway,
  journal: JournalStore,
  chosen: Chosen,
): Promise<{ entry: Entry; recorded: Recorded }> {
  const entry = typeof chosen === "object" ? undoable(chosen) : await choose(gateway, journal, chosen);
  if (gateway.bounds.scope.tables) {
    // Whoever may name only some tables may undo only the edits that they could have made.
    const parsed = await Promise.all(entry.statements.map(parse));
    const targets = new Set(parsed.flatMap(({ tree }) => writesIn(tree).map(targetName)));
    for (const target of targets) await gateway.admit(`TABLE ${target}`);
  }
  return { entry, recorded: await readRecorded(journal, entry) };
}

/** The edit of that id, or the latest that this role made on this database and that still stands. */
async function choose(gateway: Gateway, journal: JournalStore, id: string | undefined): Promise<Entry> {
  if (gateway.label === undefined) {
    throw new UsageError("needs_database", "Undo needs a Database from connect(), not a QueryFn.");
  }
  const database = await identify(gateway);
  if (id !== undefined) {
    for await (const header of journal.headers(String(id).trim().toLowerCase())) {
      const entry = parseEntry(header);
      if (isOtherTenants(entry, gateway)) continue;
      if (isSameDatabase(entry.database, database)) return undoable(await resolved(gateway, journal, entry));
      const where = entry.database.label === database.label ? "one that has since been replaced" : entry.database.label;
      throw new EditError(
        "wrong_database",
        `Edit ${entry.id} was made on a different database (${where}), so nothing was undone.`,
      );
    }
    throw new EditError("unknown_edit", `There is no edit "${id}" in ${journal.place}. See \`pgtalk undo --list\`.`);
  }
  const role = await currentRole(gateway);
  const why = { own: "", other: "", elsewhere: "" };
  for await (const header of journal.headers()) {
    const stored = parseEntry(header);
    if (!isSameDatabase(stored.database, database)) {
      why.elsewhere = " The journal's edits were made on a different database.";
    } else if (stored.role !== undefined && (stored.role !== role || stored.tenant !== tenantIn(gateway))) {
      if (isOtherTenants(stored, gateway)) continue;
      const whose = stored.role === role ? "under other settings" : `by ${stored.role}`;
      if (stored.state === "applied") why.other ||= ` Edit ${stored.id} was made ${whose}: to undo it, give its id.`;
    } else {
      const entry = await resolved(gateway, journal, stored);
      if (entry.state !== "undone" && entry.state !== "not applied") return undoable(entry);
      why.own ||= ` The last, ${entry.id}, was ${entry.state === "undone" ? "already undone" : "never applied"}.`;
    }
  }
  const message = `There is no edit by ${role} to undo on ${database.label}.${why.own + why.other || why.elsewhere}`;
  throw new EditError("nothing_to_undo", message);
}

/** Two undos at once could each put back the rows of a table with no key. */
async function claim(tx: Transaction, journal: JournalStore, entry: Entry): Promise<void> {
  const [lock] = await tx.run({
    sql: "SELECT pg_try_advisory_xact_lock(hashtext('pgtalk'), hashtext($1))",
    values: [entry.id],
  });
  for await (const header of journal.headers(entry.id)) {
    const latest = parseEntry(header);
    const isTaken = lock?.cells[0]?.[0] !== "t" || latest.undo?.xid !== entry.undo?.xid;
    if (isTaken) undoable(latest.state === "applied" ? { ...latest, state: "undoing" } : latest);
  }
}

function undoable(entry: Entry): Entry {
  const { id, state, obstacle } = entry;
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
  return entry;
}
