import { stillWaiting, withdraw } from "../../edit/claim.js";
import { type ProposalHeader, parseProposal } from "../../edit/proposal.js";
import { EditError } from "../../errors.js";
import type { Caller } from "../caller.js";
import type { Instruction } from "../conversation.js";
import { edit } from "../edit.js";
import type { EditAnswer } from "../edit-review.js";
import { editScript } from "../edit-script.js";
import { applyWaiting } from "../proposals.js";
import type { Session } from "../session.js";
import { findProposal, judgeProposal } from "./find.js";
import { type Page, type PageRequest, pageOf } from "./paging.js";
import { type ProposalSummary, type ProposalView, summarise, viewProposal } from "./proposal-view.js";
import { personOf, type Reviewer, refuseIf, type ShownChange, withoutQuotedRows } from "./reviewer.js";

export interface Applied {
  answer: string;
  applied: true;
  proposalId: string;
  editId: string;
  /** The same, unless it cannot be undone. */
  undoId?: string | undefined;
  changes: ShownChange[];
  warnings: string[];
}

/** Previews an edit in one of the caller's sessions, stores it under their name, and gives its id. */
export async function propose(caller: Caller, session: Session, instruction: Instruction): Promise<string> {
  const options = { propose: true, actingPerson: personOf(caller) };
  const outcome = await (typeof instruction === "string"
    ? edit(session, instruction, options)
    : editScript(session, instruction.sql, options));
  if (outcome.proposalId) return outcome.proposalId;
  throw new EditError("no_changes", whyNothing(outcome));
}

export async function listProposals(
  reviewer: Reviewer,
  { state, ...request }: PageRequest & { state?: "waiting" | "rejected" | undefined },
): Promise<Page<ProposalSummary>> {
  return pageOf(reviewer.store.proposals, { ...request, hasBody: state === "waiting" }, async (stored) => {
    if (state === "rejected" && parseProposal(stored).state !== "withdrawn") return undefined;
    const found = await judgeProposal(reviewer, stored);
    const isClosed = found?.state === "applied" || found?.state === "withdrawn";
    return found && !(state === "waiting" && isClosed) ? summarise(reviewer, found) : undefined;
  });
}

export async function showProposal(reviewer: Reviewer, id: string): Promise<ProposalView> {
  return viewProposal(reviewer, await findProposal(reviewer, id));
}

/** Applies it under the caller's role, or throws. It gives nothing for an edit that did not commit. */
export async function applyProposal(reviewer: Reviewer, id: string, { acceptGaps = false }): Promise<Applied> {
  const { session, person } = reviewer;
  const { view, header } = await checkAllowed(reviewer, id, "apply");
  if (view.gaps.length > 0 && !acceptGaps) {
    const message =
      "This edit is not whole: one of its writes failed. Read its gaps, and send acceptGaps: true to apply the rest.";
    throw new EditError("gap_not_accepted", message);
  }
  let editId = "";
  const done = await applyWaiting(session, header, { actingPerson: person, confirm: () => true }, (id) => {
    editId = id;
  });
  const changes = await reviewer.shown(done.changes);
  // The trial's warnings are the caller's own. The author's are among them, and those they have been shown already.
  const tried = done.warnings.slice(header.caveats.warnings.length);
  const warnings = changes.some(({ withheld }) => withheld) ? tried.map(withoutQuotedRows) : tried;
  const { answer, undoId } = done;
  return {
    answer,
    applied: true,
    proposalId: header.id,
    editId,
    undoId,
    changes,
    warnings: [...view.gaps, ...warnings],
  };
}

/** Its author withdraws it, and anyone who could apply it rejects it. */
export async function rejectProposal(
  reviewer: Reviewer,
  id: string,
  reason: string | undefined,
): Promise<ProposalView> {
  const { gateway, store, person, roles } = reviewer;
  const { view } = await checkAllowed(reviewer, id, "reject");
  await withdraw(gateway, store, view.id, { by: roles.role, person, reason });
  return showProposal(reviewer, id);
}

/** The page's reasons and the server's are the same ones. */
async function checkAllowed(
  reviewer: Reviewer,
  id: string,
  action: keyof ProposalView["refusals"],
): Promise<{ view: ProposalView; header: ProposalHeader }> {
  const view = await showProposal(reviewer, id);
  const header = await stillWaiting(reviewer.gateway, reviewer.store, view.id);
  // A view has refusals only while it waits, and another's attempt may have failed since.
  if (view.state !== "waiting") return checkAllowed(reviewer, id, action);
  refuseIf(view.refusals[action]);
  return { view, header };
}

function whyNothing({ answer, warnings, modelWords }: EditAnswer): string {
  const why = answer.replace(/^Nothing was changed\.\s*/, "") || "It would change no rows.";
  const said =
    modelWords && !warnings.some((warning) => warning.startsWith("The model")) ? [`The model says: ${modelWords}`] : [];
  return [`Nothing was proposed. ${why}`, ...warnings, ...said].join("\n");
}
