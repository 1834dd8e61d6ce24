import type { Preview } from "../../edit/preview.js";
import { ConnectionError, PgtalkError } from "../../errors.js";
import { parse } from "../../sql/parse.js";
import { writesIn } from "../../sql/writes.js";
import { tryProposal } from "../proposals.js";
import type { FoundProposal } from "./find.js";
import { type Actor, type Refusal, type Reviewer, type ShownChange, withoutQuotedRows } from "./reviewer.js";

export interface ProposalSummary {
  id: string;
  at: string;
  /** `withdrawn` by its author, or `rejected` by someone else. `unknown` while it is being applied. */
  state: "waiting" | "applied" | "rejected" | "withdrawn" | "unknown";
  proposedBy: Actor;
  instruction: string;
  statements: string[];
  summary: string;
  gaps: string[];
  closed?: { by: Actor; at: string; editId?: string | undefined; reason?: string | undefined } | undefined;
  /** Why its text and rows are left out, if they are. */
  withheld?: string | undefined;
}

export interface ProposalView extends ProposalSummary {
  preview?:
    | (Omit<Preview, "changes"> & {
        changes: ShownChange[];
        gaps?: string[] | undefined;
        modelWords?: string | undefined;
      })
    | undefined;
  /** Whether its edit has been taken back. */
  isUndone: boolean;
  /** For one that waits. What has no refusal may be done. */
  refusals: { apply?: Refusal | undefined; reject?: Refusal | undefined };
}

const WITHHELD = {
  none: "Your role cannot read the rows that it changes now, or they have been deleted. So its text and rows are withheld.",
  unsure: "It may draw on data that your role cannot read, so its text and rows are withheld.",
  failed:
    "Its text and rows are withheld, as it does not do for your role what it did for its author. Either it draws on data that you cannot read or change, or the data has changed since.",
};
const HIDDEN_GAP =
  "Another statement failed, and is not part of this edit. Its text is withheld: it may quote data that your role cannot read.";
const HIDDEN_NOTES =
  "What the model said while it wrote this is withheld: it may quote data that your role cannot read.";
/** All that a script's caveats say. Any other comes from a model, which may have read anything that its author can. */
const IDLE_STATEMENT = /^Statement \d+, line \d+ [a-z ]+\.$/;

export async function summarise(reviewer: Reviewer, found: FoundProposal): Promise<ProposalSummary> {
  const { header, clearance } = found;
  const { id, at, instruction, statements, summary, person, proposedBy, login } = header;
  const closing = found.state === "waiting" ? undefined : header.closed;
  const isAuthors = closing?.person && person ? closing.person.id === person.id : closing?.by === proposedBy;
  const state = found.state === "withdrawn" && !isAuthors ? "rejected" : found.state;
  const known = { id, at, state, proposedBy: reviewer.actor(person, proposedBy, login) } as const;
  const closed = closing && { by: reviewer.actor(closing.person, closing.by), at: closing.at, editId: closing.editId };
  if (clearance.extent !== "all") {
    const withheld = clearance.extent === "none" ? WITHHELD.none : WITHHELD.unsure;
    return { ...known, instruction: "", statements: [], summary: "", gaps: [], closed, withheld };
  }
  const { gaps = [] } = header.caveats;
  const shownGaps = gaps.length > 0 && (await seesNotes(reviewer, found)) ? gaps : gaps.map(() => HIDDEN_GAP);
  return {
    ...known,
    instruction,
    statements,
    summary,
    gaps: shownGaps,
    closed: closed && { ...closed, reason: closing.reason },
  };
}

export async function viewProposal(reviewer: Reviewer, given: FoundProposal): Promise<ProposalView> {
  const { found, failure } = await withTrial(reviewer, given);
  const summary = await summarise(reviewer, found);
  if (summary.withheld && failure) summary.withheld = WITHHELD.failed;
  const view = { ...summary, isUndone: found.edit?.entry.state === "undone" };
  const refusals = found.state === "waiting" ? await refusalsOf(reviewer, found, summary, failure) : {};
  return { ...view, preview: summary.withheld ? undefined : await previewOf(reviewer, found, summary), refusals };
}

/**
 * Where the store cannot tell, the caller's own trial does: one that comes out as the author's did shows them nothing
 * that their role did not produce. It also stands in for the preview that the CLI does not store.
 */
async function withTrial(
  reviewer: Reviewer,
  found: FoundProposal,
): Promise<{ found: FoundProposal; failure?: PgtalkError }> {
  const { header, state, clearance, preview } = found;
  if (state !== "waiting" || clearance.extent === "none" || (clearance.extent === "all" && preview)) return { found };
  const { session } = reviewer;
  try {
    const { trial } = await tryProposal(session, header, session.options({}));
    return { found: { ...found, clearance: { extent: "all", isLogHidden: false }, preview: trial } };
  } catch (failure) {
    if (!(failure instanceof PgtalkError) || failure instanceof ConnectionError) throw failure;
    return { found, failure };
  }
}

async function previewOf(
  reviewer: Reviewer,
  found: FoundProposal,
  { statements, gaps }: ProposalSummary,
): Promise<ProposalView["preview"]> {
  const { header, clearance, edit, preview } = found;
  const changes = await reviewer.shown((await edit?.changes()) ?? preview?.changes ?? [], clearance);
  const { warnings: notes, modelWords } = header.caveats;
  const tried = preview?.warnings ?? [];
  const mayQuote = !!modelWords || notes.some((note) => !IDLE_STATEMENT.test(note));
  const showsNotes = !(mayQuote || preview?.undoable === false) || (await seesNotes(reviewer, found));
  const isWhole = showsNotes && !changes.some(({ withheld }) => withheld);
  const warnings = [
    ...(showsNotes || !mayQuote ? notes : [...gaps, HIDDEN_NOTES]),
    ...(isWhole ? tried : tried.map(withoutQuotedRows)),
  ];
  const undoable = preview?.undoable ?? (!!edit && !edit.entry.obstacle);
  return {
    statements,
    changes,
    warnings,
    undoable,
    gaps: gaps.length > 0 ? gaps : undefined,
    modelWords: showsNotes ? modelWords : undefined,
  };
}

async function refusalsOf(
  reviewer: Reviewer,
  { header }: FoundProposal,
  { proposedBy, withheld }: ProposalSummary,
  failure: PgtalkError | undefined,
): Promise<ProposalView["refusals"]> {
  const trees = await Promise.all(header.statements.map(parse));
  const writes = trees.flatMap(({ tree }) => writesIn(tree));
  const lacksRights = withheld
    ? { code: "edit_withheld", message: withheld }
    : await reviewer.lacksGrant(
        writes.map(({ operation, target }) => ({ operation, schema: target.schemaname, name: target.relname ?? "" })),
      );
  const own = header.person
    ? "You proposed this"
    : `This was proposed from the command line by ${header.proposedBy}, which may be you`;
  const isOwn = reviewer.approval && proposedBy.isYou;
  const apply = isOwn ? { code: "own_proposal", message: `${own}, so someone else must apply it.` } : lacksRights;
  return {
    apply: apply ?? (failure && { code: failure.code, message: failure.message }),
    reject: reviewer.tookPart({ person: header.person, role: header.proposedBy }) ? undefined : lacksRights,
  };
}

function seesNotes({ visibility }: Reviewer, { header }: FoundProposal): Promise<boolean> {
  return visibility.seesAsMuchAs([{ role: header.proposedBy, tenant: header.tenant, grants: header.grants }]);
}
