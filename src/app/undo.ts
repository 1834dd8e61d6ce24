import { listEdits, type UndoAnswer, type UndoOptions, undoEdit } from "../edit/undo.js";
import { fileJournal } from "../store/file-journal.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

/** Takes back an edit: the one with this id, or the latest on this database. */
export async function undo(
  session: Session,
  id: string | undefined,
  options: QueryOptions & UndoOptions = {},
): Promise<UndoAnswer> {
  const result = await undoEdit(session.gateway(options), fileJournal(), id, options.confirm);
  const { answer, applied, warnings } = result;
  if (applied) await session.record({ kind: "undo", question: result.id, answer, results: [], warnings }, options);
  return result;
}

export function editHistory(session: Session, options: QueryOptions = {}): ReturnType<typeof listEdits> {
  return listEdits(session.gateway(options), fileJournal());
}
