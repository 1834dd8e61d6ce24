import { EditError, SqlExecutionError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import type { Gateway } from "../gateway/gateway.js";
import type { JournalStore } from "../store/journal.js";
import { identify, isOtherTenants, isSameDatabase } from "./identity.js";
import { type ProposalHeader, parseProposal, previewKey } from "./proposal.js";
import { stateOf } from "./undo.js";

/*
 * A proposal is applied once, though the store and the edited database share no transaction. Whoever applies it takes an
 * advisory lock in the edit's own transaction, and names the edit in the proposal; the journal entry and the commit
 * follow. So the next holder of the lock finds either no entry, which means no commit, or one whose fate can be asked.
 */

export interface Journals {
  journal: JournalStore;
  proposals: JournalStore;
}

type Closing = Omit<NonNullable<ProposalHeader["closed"]>, "at">;

const LOCK = "SELECT pg_advisory_xact_lock(hashtext('pgtalk.proposal'), hashtext($1))";
const LOCK_NOT_AVAILABLE = "55P03";

/** The proposal of that id, if it is for this database and still waits. */
export async function waitingProposal(gateway: Gateway, stores: Journals, id: string): Promise<ProposalHeader> {
  const stored = await read(stores.proposals, String(id).trim().toLowerCase());
  if (isOtherTenants(stored, gateway)) throw unknown(stores.proposals, stored.id);
  if (!isSameDatabase(stored.database, await identify(gateway))) {
    const message = `Proposal ${stored.id} was made on a different database (${stored.database.label}). Nothing was changed.`;
    throw new EditError("wrong_database", message);
  }
  return stillWaiting(gateway, stores, stored.id);
}

/** The proposal as it is stored now, unless it has been closed or is being applied. */
export async function stillWaiting(gateway: Gateway, stores: Journals, id: string): Promise<ProposalHeader> {
  const { header, state } = await settle(gateway, stores, await read(stores.proposals, id));
  if (state !== "waiting") throw notWaiting(header);
  return header;
}

/** Finds out how an attempt ended whose end was never written down. */
export async function settle(
  gateway: Gateway,
  stores: Journals,
  header: ProposalHeader,
): Promise<{ header: ProposalHeader; state: "waiting" | "applied" | "withdrawn" | "unknown" }> {
  if (header.state === "applied" || header.state === "withdrawn") return { header, state: header.state };
  const editId = header.closed?.editId;
  const edit = editId && (await stateOf(gateway, stores.journal, editId));
  if (!edit || edit === "not applied") return { header, state: "waiting" };
  if (edit === "unknown") return { header, state: edit };
  return { header: await markApplied(stores.proposals, header), state: "applied" };
}

/** Takes the proposal for an edit that `tx` is about to make or, with no `editId`, withdraws it. */
export async function claim(
  tx: Transaction,
  { journal, proposals }: Journals,
  id: string,
  closed: Closing,
): Promise<ProposalHeader> {
  await tx.run({ sql: LOCK, values: [id] }).catch((error) => {
    throw error instanceof SqlExecutionError && error.sqlstate === LOCK_NOT_AVAILABLE ? busy(id) : error;
  });
  const before = await read(proposals, id);
  if (before.state === "applied" || before.state === "withdrawn") throw notWaiting(before);
  for await (const { text } of before.closed?.editId ? journal.headers(before.closed.editId) : []) {
    if (JSON.parse(text).state !== "not applied") throw busy(id);
  }
  const state = closed.editId ? `applying ${closed.editId}` : "withdrawn";
  await proposals.writeHeader({ ...before, state, closed: { ...closed, at: new Date().toISOString() } }, before.state);
  // A process that has lost its connection, and with it the lock, may still have been writing.
  const after = await read(proposals, id);
  if (after.state !== state) throw busy(id);
  return after;
}

/** Closes a proposal, and drops its sheets. */
export async function withdraw(
  gateway: Gateway,
  stores: Journals,
  id: string,
  closed: Omit<Closing, "editId">,
): Promise<ProposalHeader> {
  const header = await gateway.transaction((tx) => claim(tx, stores, id, closed));
  await stores.proposals.deleteBody(header).catch(() => {});
  return header;
}

/** If this cannot be written, the journal still tells that the proposal was applied. */
export async function markApplied(proposals: JournalStore, claimed: ProposalHeader): Promise<ProposalHeader> {
  const header = { ...claimed, state: "applied" };
  await proposals
    .writeHeader(header, claimed.state)
    .then(() => proposals.deleteBody(header))
    .then(() => header.person && proposals.deleteBody(previewKey(header)))
    .catch(() => {});
  return header;
}

async function read(proposals: JournalStore, id: string): Promise<ProposalHeader> {
  for await (const header of proposals.headers(id)) return parseProposal(header);
  throw unknown(proposals, id);
}

function unknown(proposals: JournalStore, id: string): EditError {
  const advice = "`pgtalk proposals` lists them. One that was made with --store needs the same --store.";
  return new EditError("unknown_proposal", `There is no proposal "${id}" in ${proposals.place}. ${advice}`);
}

function notWaiting({ id, state, closed }: ProposalHeader): EditError {
  const how = `by ${closed?.person?.name ?? closed?.by} at ${closed?.at}`;
  if (state === "withdrawn") return new EditError("proposal_withdrawn", `Proposal ${id} was withdrawn ${how}.`);
  if (state !== "applied") return busy(id);
  return new EditError("already_applied", `Proposal ${id} was already applied ${how}, as edit ${closed?.editId}.`);
}

function busy(id: string): EditError {
  const message = `Someone else is applying proposal ${id}, so this changed nothing. \`pgtalk proposals\` tells how that ends.`;
  return new EditError("proposal_busy", message);
}
