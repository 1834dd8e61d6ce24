import type { Person } from "../../edit/entry.js";
import type { StoredChange } from "../../edit/preview.js";
import { type Listed, listed } from "../../edit/undo.js";
import { isReadWhole } from "../../edit/visibility/journal-changes.js";
import type { FoundEdit } from "./find.js";
import type { Actor, Refusal, Reviewer, ShownChange } from "./reviewer.js";

/** The first half of an undo that takes two people. It is a document, named by its edit's id. */
export interface UndoRequest {
  person: Person;
  role: string;
  at: string;
  reason?: string | undefined;
}

export const UNDO_REQUESTS = { kind: "undo-request", scope: "" };

export interface EditSummary extends Pick<Listed, "id" | "at" | "state" | "instruction" | "statements" | "summary"> {
  appliedBy: Actor;
  proposal?: { id: string; by: Actor; at: string } | undefined;
  undoRequest?: { by: Actor; at: string; reason?: string | undefined } | undefined;
  undone?:
    | { by: Actor; at?: string | undefined; requestedBy?: Actor | undefined; reason?: string | undefined }
    | undefined;
  /** Why its text, or its text and rows, are left out, if they are. */
  withheld?: string | undefined;
}

export interface EditView extends EditSummary {
  changes: ShownChange[];
  warnings: string[];
  /** For one that stands. What has no refusal may be done. */
  refusals: { undo?: Refusal | undefined };
}

const WITHHELD = {
  all: undefined,
  rows: "Its statements read data that your role may not see in full, so its text is withheld.",
  unsure: "It may have changed data that your role cannot read, so its text and rows are withheld.",
  none: "Your role cannot read the rows that it changed now, or they have been deleted. So its text and rows are withheld.",
};
const REVERSED = { insert: "delete", update: "update", delete: "insert" } as const;

export function summarise(reviewer: Reviewer, found: FoundEdit, request: UndoRequest | undefined): EditSummary {
  const { entry, clearance } = found;
  const { id, at, state, instruction, statements, summary } = listed(entry);
  const { proposal, undo } = entry;
  const told = (reason: string | undefined): string | undefined => (clearance.extent === "all" ? reason : undefined);
  return {
    id,
    at,
    state,
    ...(clearance.extent === "all" ? { instruction, statements } : { instruction: "", statements: [] }),
    summary: seesRows(found) ? summary : "",
    appliedBy: reviewer.actor(entry.person, entry.role, entry.login),
    proposal: proposal && { id: proposal.id, by: reviewer.actor(proposal.person, proposal.by), at: proposal.at },
    undoRequest:
      request && state === "applied"
        ? { by: reviewer.actor(request.person, request.role), at: request.at, reason: told(request.reason) }
        : undefined,
    undone:
      state === "undone"
        ? {
            by: reviewer.actor(undo?.person, undo?.role),
            at: undo?.at,
            requestedBy: undo?.requester && reviewer.actor(undo.requester, undefined),
            reason: told(undo?.reason),
          }
        : undefined,
    withheld: WITHHELD[clearance.extent],
  };
}

export async function viewEdit(reviewer: Reviewer, found: FoundEdit): Promise<EditView> {
  const { entry, clearance } = found;
  const request = await reviewer.store.documents.get<UndoRequest>({ ...UNDO_REQUESTS, name: entry.id });
  const summary = summarise(reviewer, found, request);
  const changes = seesRows(found) ? await found.changes() : [];
  const warnings = isReadWhole(entry) ? [] : ["This edit is large, so only its first rows are counted and shown here."];
  const isOwn = reviewer.approval && summary.undoRequest?.by.isYou;
  const undo =
    summary.state === "applied"
      ? ((await undoRefusal(reviewer, found, changes)) ?? (isOwn ? OWN_REQUEST : undefined))
      : undefined;
  return { ...summary, changes: await reviewer.shown(changes, clearance), warnings, refusals: { undo } };
}

export const OWN_REQUEST: Refusal = {
  code: "own_undo_request",
  message: "You asked for this undo, so someone else must carry it out.",
};

async function undoRefusal(
  reviewer: Reviewer,
  found: FoundEdit,
  changes: StoredChange[],
): Promise<Refusal | undefined> {
  const { id, obstacle } = found.entry;
  if (!seesRows(found)) return { code: "edit_withheld", message: WITHHELD[found.clearance.extent] ?? "" };
  if (obstacle) return { code: "undo_failed", message: `Edit ${id} cannot be undone: ${obstacle}.` };
  return reviewer.lacksGrant(
    changes.flatMap(({ relation, cause, operation }) =>
      relation && cause === "statement" ? { ...relation, operation: REVERSED[operation] } : [],
    ),
  );
}

export function seesRows({ clearance }: FoundEdit): boolean {
  return clearance.extent === "all" || clearance.extent === "rows";
}
