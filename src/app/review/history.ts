import { type EditSummary, type EditView, summarise, UNDO_REQUESTS, type UndoRequest, viewEdit } from "./edit-view.js";
import { findEdit, headerOf, judgeEdit } from "./find.js";
import { type Page, type PageRequest, pageOf, skipping } from "./paging.js";
import type { Reviewer } from "./reviewer.js";

export async function listEdits(reviewer: Reviewer, request: PageRequest): Promise<Page<EditSummary>> {
  const requests = await undoRequests(reviewer);
  return pageOf(reviewer.store.journal, request, async (stored) => {
    const found = await judgeEdit(reviewer, stored);
    return found && summarise(reviewer, found, requests.get(stored.id));
  });
}

/** The edits whose undo waits for a second person, the latest request first. */
export async function listUndoRequests(reviewer: Reviewer): Promise<{ edits: EditSummary[]; warnings: string[] }> {
  const { journal, documents } = reviewer.store;
  const edits: EditSummary[] = [];
  const warnings: string[] = [];
  for (const [id, request] of await undoRequests(reviewer)) {
    const stored = await headerOf(journal, id);
    const found = stored && (await judgeEdit(reviewer, stored).catch(skipping(id, warnings)));
    // It was undone in the CLI, or by a process that was killed before it could tidy up.
    if (found?.entry.state === "undone") await documents.delete({ ...UNDO_REQUESTS, name: id });
    else if (found) edits.push(summarise(reviewer, found, request));
  }
  return { edits: edits.filter(({ undoRequest }) => undoRequest), warnings };
}

export async function showEdit(reviewer: Reviewer, id: string): Promise<EditView> {
  return viewEdit(reviewer, await findEdit(reviewer, id));
}

async function undoRequests({ store }: Reviewer): Promise<Map<string, UndoRequest>> {
  return new Map((await store.documents.list<UndoRequest>(UNDO_REQUESTS)).map(({ name, value }) => [name, value]));
}
