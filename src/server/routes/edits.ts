import { listEdits, listUndoRequests, showEdit } from "../../app/review/history.js";
import { dropUndoRequest, previewUndo, undo, undoScript } from "../../app/review/undo.js";
import type { Api } from "../api.js";
import { Edit, Edits, Undone, UndoPreview, UndoScript } from "../edit-replies.js";
import { EDIT_STATUSES, Paging, Reason, reviewerOf } from "../edit-requests.js";
import type { ServerOptions } from "../options.js";

const UNDO_STATUSES = {
  ...EDIT_STATUSES,
  409: "It is undone already, or the data has changed since. This did nothing.",
};

export function editRoutes(api: Api, options: ServerOptions): void {
  api.get(
    "/api/edits",
    {
      summary: "List the edits that the caller may see, the newest first",
      query: Paging,
      reply: Edits,
      statuses: { 403: "Edits are off." },
    },
    async ({ caller, query, signal }) => {
      const { items, ...page } = await listEdits(await reviewerOf(options, caller, signal), query);
      return { edits: items, ...page };
    },
  );

  api.get(
    "/api/undo-requests",
    {
      summary: "List the edits whose undo waits for a second person",
      reply: Edits,
      statuses: { 403: "Edits are off." },
    },
    async ({ caller, signal }) => listUndoRequests(await reviewerOf(options, caller, signal)),
  );

  api.get(
    "/api/edits/{id}",
    { summary: "An edit, by its id or its proposal's, with what it changed", reply: Edit, statuses: EDIT_STATUSES },
    async ({ caller, params, signal }) => showEdit(await reviewerOf(options, caller, signal), params.id),
  );

  api.post(
    "/api/edits/{id}/undo",
    {
      summary: "Take an edit back, under the caller's role",
      body: Reason,
      reply: Undone,
      statuses: {
        202: "With --approval: nothing has changed, and the undo waits for a second person.",
        ...UNDO_STATUSES,
      },
    },
    async ({ caller, params, body }, c) => {
      const undone = await undo(await reviewerOf(options, caller), params.id, body.reason);
      if (!undone.applied) c.status(202);
      return undone;
    },
  );

  api.delete(
    "/api/edits/{id}/undo",
    { summary: "Decline a request for an undo, or withdraw one's own", reply: Edit, statuses: EDIT_STATUSES },
    async ({ caller, params }) => dropUndoRequest(await reviewerOf(options, caller), params.id),
  );

  api.post(
    "/api/edits/{id}/undo/preview",
    { summary: "Try an undo, roll it back, and tell what it changed", reply: UndoPreview, statuses: UNDO_STATUSES },
    async ({ caller, params, signal }) => previewUndo(await reviewerOf(options, caller, signal), params.id),
  );

  api.post(
    "/api/edits/{id}/undo/sql",
    { summary: "The statements that would take an edit back, for psql", reply: UndoScript, statuses: UNDO_STATUSES },
    async ({ caller, params, signal }) => undoScript(await reviewerOf(options, caller, signal), params.id),
  );
}
