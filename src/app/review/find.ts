import { settle } from "../../edit/claim.js";
import { resolved } from "../../edit/commit.js";
import { type Entry, parseEntry } from "../../edit/entry.js";
import type { StoredChange } from "../../edit/preview.js";
import { type ProposalHeader, parseProposal, readStoredPreview, type StoredPreview } from "../../edit/proposal.js";
import { changesIn, isReadWhole } from "../../edit/visibility/journal-changes.js";
import type { Clearance } from "../../edit/visibility/visibility.js";
import { EditError, StorageError } from "../../errors.js";
import type { JournalStore, StoredHeader } from "../../store/journal.js";
import type { Reviewer } from "./reviewer.js";

// Nothing leaves the store for a person but through here. What they may not see does not exist.

export interface FoundEdit {
  entry: Entry;
  clearance: Clearance;
  changes(): Promise<StoredChange[]>;
}

export interface FoundProposal {
  header: ProposalHeader;
  state: "waiting" | "applied" | "withdrawn" | "unknown";
  clearance: Clearance;
  /** What its author saw. The CLI stores none, and an applied one has its edit instead. */
  preview: StoredPreview | undefined;
  edit: FoundEdit | undefined;
}

const ID = /^[0-9a-f]{8}$/;

export async function findProposal(reviewer: Reviewer, id: string): Promise<FoundProposal> {
  const stored = await headerOf(reviewer.store.proposals, id);
  const found = stored && (await judgeProposal(reviewer, stored));
  if (found) return found;
  throw new EditError("unknown_proposal", "There is no such proposal, or it changes data that your role cannot read.");
}

/** By its own id, or by its proposal's. */
export async function findEdit(reviewer: Reviewer, id: string): Promise<FoundEdit> {
  const stored = await headerOf(reviewer.store.journal, id);
  const proposed = !stored && (await headerOf(reviewer.store.proposals, id));
  const proposal = proposed ? await judgeProposal(reviewer, proposed) : undefined;
  const found = stored ? await judgeEdit(reviewer, stored) : proposal?.edit;
  if (found) return found;
  if (proposal && proposal.state !== "applied")
    throw new EditError("nothing_to_undo", `Proposal ${proposal.header.id} has not been applied, so it has no edit.`);
  throw new EditError("unknown_edit", "There is no such edit, or it changed data that your role cannot read.");
}

export async function judgeEdit(reviewer: Reviewer, stored: StoredHeader): Promise<FoundEdit | undefined> {
  const { gateway, store, visibility } = reviewer;
  const parsed = parseEntry(stored);
  if (reviewer.isForeign(parsed)) return undefined;
  const entry = await resolved(gateway, store.journal, parsed);
  // An attempt that did not commit changed nothing, and its rows may be gone from the journal.
  if (entry.state === "not applied") return undefined;
  const { statements, sheets, tables, role, tenant, person, proposal } = entry;
  const author = proposal ? [{ ...proposal, role: proposal.by, tenant: proposal.tenant }] : [];
  const people = [{ role, tenant, person }, ...author];
  let read: Promise<StoredChange[]> | undefined;
  const changes = (): Promise<StoredChange[]> => (read ??= changesIn(store.journal, entry, visibility.accessTo));
  const liveVersion = entry.state === "undone" ? "before" : "after";
  const clearance = await visibility.of({
    statements,
    sheets,
    readers: people,
    tables,
    changes,
    isWhole: isReadWhole(entry),
    liveVersion,
  });
  return clearance.extent !== "none" || reviewer.tookPart(...people) ? { entry, clearance, changes } : undefined;
}

export async function judgeProposal(reviewer: Reviewer, stored: StoredHeader): Promise<FoundProposal | undefined> {
  const { gateway, store, visibility } = reviewer;
  const parsed = parseProposal(stored);
  if (reviewer.isForeign(parsed)) return undefined;
  const { header, state } = await settle(gateway, store, parsed);
  const { statements, sheets, proposedBy: role, tenant, person, closed } = header;
  const entry = state === "applied" && (await headerOf(store.journal, closed?.editId ?? ""));
  if (entry) {
    const edit = await judgeEdit(reviewer, entry);
    return edit && { header, state, clearance: edit.clearance, preview: undefined, edit };
  }

  let preview: StoredPreview | undefined;
  try {
    if (person && state !== "applied") preview = await readStoredPreview(store.proposals, header);
  } catch (error) {
    // Someone may have applied it just now, which drops its preview.
    const again = error instanceof StorageError && (await headerOf(store.proposals, header.id));
    if (!again || again.text === stored.text) throw error;
    return judgeProposal(reviewer, again);
  }
  const changes = preview?.changes ?? [];
  const clearance = await visibility.of({
    statements,
    sheets,
    readers: [{ role, tenant }],
    tables: changes.flatMap(({ relation }) => relation ?? []),
    changes: async () => changes,
    isWhole: true,
    liveVersion: "before",
  });
  const isKnown = clearance.extent !== "none" || reviewer.tookPart({ person, role });
  return isKnown ? { header, state, clearance, preview, edit: undefined } : undefined;
}

export async function headerOf(store: JournalStore, given: string): Promise<StoredHeader | undefined> {
  const id = given.trim().toLowerCase();
  for await (const header of ID.test(id) ? store.headers(id) : []) return header;
  return undefined;
}
