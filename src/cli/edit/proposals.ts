import { applyProposal, listProposals, withdrawProposal } from "../../app/proposals.js";
import type { Session } from "../../app/session.js";
import type { Kind } from "../../gateway/rows.js";
import { renderTable } from "../../render/table.js";
import { clipped, localTime } from "../commands/sessions.js";
import { type Context, queryOptions } from "../context.js";
import { withEditSession } from "../database.js";
import { print, printJson, say, screenOf, showStatus, tell } from "../screen.js";
import { reviewEdit } from "./edit.js";
import type { EditFlags } from "./review.js";

export function apply(context: Context, id: string, flags: EditFlags): Promise<number> {
  return withEditSession(context, (session) => applyTurn(context, session, id, flags));
}

export function list(context: Context): Promise<void> {
  return withEditSession(context, (session) => listTurn(context, session));
}

export function withdraw(context: Context, id: string): Promise<void> {
  return withEditSession(context, (session) => withdrawTurn(context, session, id));
}

/** Previews a proposal afresh, asks, applies it and gives the exit status. */
export function applyTurn(context: Context, session: Session, id: string, flags: EditFlags): Promise<number> {
  showStatus("Trying it");
  return reviewEdit(context, flags, (own) => applyProposal(session, id, { ...queryOptions(context), ...own }));
}

export async function listTurn(context: Context, session: Session): Promise<void> {
  const { proposals, warnings } = await listProposals(session, queryOptions(context));
  for (const warning of warnings) tell(warning, "yellow");
  if (context.json) return printJson({ proposals, warnings });
  if (proposals.length === 0) return tell(`There is no proposal on ${session.gateway().label}.`);
  const columns = ["id", "when", "by", "state", "instruction", "changes"];
  const kinds: Kind[] = ["text", "time", "text", "text", "text", "text"];
  const cells = proposals.map(({ id, at, proposedBy, person, state, closed, instruction, summary, gaps }) => [
    id,
    localTime(at),
    person ?? proposedBy,
    closed && state !== "unknown" ? `${state} by ${closed.person ?? closed.by}` : state,
    clipped(instruction),
    gaps.length > 0 ? `${summary}; a write is missing` : summary,
  ]);
  print(renderTable({ columns, kinds, cells, truncated: false }, screenOf()));
}

export async function withdrawTurn(context: Context, session: Session, id: string): Promise<void> {
  const withdrawn = await withdrawProposal(session, id, queryOptions(context));
  if (context.json) printJson({ withdrawn });
  else say(`Proposal ${withdrawn.id} was withdrawn.`);
}
