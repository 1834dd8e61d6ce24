import type { Preview } from "../../edit/preview.js";
import { type UndoAnswer, undoEdit, undoSql } from "../../edit/undo.js";
import { isLog } from "../../edit/visibility/visibility.js";
import { EditError } from "../../errors.js";
import { type EditView, OWN_REQUEST, seesRows, UNDO_REQUESTS, type UndoRequest, viewEdit } from "./edit-view.js";
import { type FoundEdit, findEdit } from "./find.js";
import { type Reviewer, refuseIf, type ShownChange } from "./reviewer.js";

export interface Undone extends UndoAnswer {
  changes: ShownChange[];
}

interface Target extends FoundEdit {
  view: EditView;
  /** Whether it changed a table that `--tables` leaves out, whose values an undo would quote. */
  hasUnlisted: boolean;
}

/** What an undo would change now. It is tried, and rolled back. */
export async function previewUndo(
  reviewer: Reviewer,
  id: string,
): Promise<Pick<Undone, "id" | "changes" | "warnings">> {
  const target = await targetOf(reviewer, id);
  const { changes, warnings } = await tryUndo(reviewer, target);
  return { id: target.entry.id, changes: await reviewer.shown(changes), warnings };
}

/** With approval, the first person only asks for it, and `applied` is false. */
export async function undo(reviewer: Reviewer, id: string, reason: string | undefined): Promise<Undone> {
  const { gateway, store, person, roles } = reviewer;
  const target = await targetOf(reviewer, id);
  const { entry, view } = target;
  const key = { ...UNDO_REQUESTS, name: entry.id };
  let request: UndoRequest | undefined;
  if (reviewer.approval) {
    // Nobody is asked to approve an undo that cannot be done.
    if (!view.undoRequest) await tryUndo(reviewer, target);
    const own = { person, role: roles.role, at: new Date().toISOString(), reason };
    request = await store.documents.update<UndoRequest, UndoRequest>(key, (earlier) => earlier ?? own);
    const answer = `Nothing was changed yet. The undo of edit ${entry.id} waits for someone else to carry it out.`;
    if (request === own) return { answer, id: entry.id, applied: false, changes: [], warnings: [] };
    if (request.person.id === person.id) refuseIf(OWN_REQUEST);
  }
  const people = { person, requester: request?.person, reason: request?.reason ?? reason };
  const done = await undoEdit(gateway, store.journal, entry, undefined, people).catch(unquoted(target));
  // The undo has committed, and a request that is left behind is dropped when it is next listed.
  await store.documents.delete(key).catch(() => {});
  return { ...done, changes: await reviewer.shown(done.changes) };
}

/** Whoever asked for an undo may take that back, and whoever could carry it out may decline. */
export async function dropUndoRequest(reviewer: Reviewer, id: string): Promise<EditView> {
  const found = await findEdit(reviewer, id);
  const { undoRequest, refusals } = await viewEdit(reviewer, found);
  if (!undoRequest) throw new EditError("no_undo_request", `No undo of edit ${found.entry.id} is waiting.`);
  if (!undoRequest.by.isYou) refuseIf(refusals.undo);
  await reviewer.store.documents.delete({ ...UNDO_REQUESTS, name: found.entry.id });
  return viewEdit(reviewer, found);
}

/** The statements that would take an edit back, for psql. */
export async function undoScript(reviewer: Reviewer, id: string): ReturnType<typeof undoSql> {
  const { entry, view, hasUnlisted } = await targetOf(reviewer, id);
  if (hasUnlisted)
    throw new EditError("edit_withheld", "The script would hold rows of a table that this server does not show.");
  return undoSql(reviewer.gateway, reviewer.store.journal, { ...entry, instruction: view.instruction });
}

async function targetOf(reviewer: Reviewer, id: string): Promise<Target> {
  const found = await findEdit(reviewer, id);
  const view = await viewEdit(reviewer, found);
  if (view.refusals.undo !== OWN_REQUEST) refuseIf(view.refusals.undo);
  if (!seesRows(found)) refuseIf({ code: "edit_withheld", message: view.withheld ?? "" });
  return { ...found, view, hasUnlisted: view.changes.some((change) => change.withheld && !isLog(change)) };
}

async function tryUndo({ gateway, store }: Reviewer, target: Target): Promise<Pick<Preview, "changes" | "warnings">> {
  let trial: Pick<Preview, "changes" | "warnings"> = { changes: [], warnings: [] };
  await undoEdit(gateway, store.journal, target.entry, (preview) => {
    trial = preview;
    return false;
  }).catch(unquoted(target));
  return trial;
}

function unquoted({ hasUnlisted }: Target): (error: unknown) => never {
  return (error) => {
    if (!(hasUnlisted && error instanceof EditError && error.code === "undo_conflict")) throw error;
    throw new EditError(error.code, "The data has changed since the edit, so nothing was undone.", { cause: error });
  };
}
