import { listEdits, type UndoAnswer, type UndoOptions, undoEdit, undoSql } from "../edit/undo.js";
import type { JournalStore } from "../store/journal.js";
import { journalsOf } from "../store/open.js";
import { checkConfirm, type StoreOptions } from "./edit-review.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

/** Takes back an edit: the one with this id, or this role's latest on this database. */
export async function undo(
  session: Session,
  id: string | undefined,
  options: QueryOptions & UndoOptions & StoreOptions = {},
): Promise<UndoAnswer> {
  checkConfirm(options);
  const result = await undoEdit(session.gateway(options), journalOf(session, options), textOf(id), options.confirm);
  const { answer, applied, warnings } = result;
  if (applied) await session.record({ kind: "undo", question: result.id, answer, results: [], warnings }, options);
  return result;
}

/** The statements that would take an edit back, for psql. Nothing is changed. */
export function undoScript(
  session: Session,
  id: string | undefined,
  options: QueryOptions & StoreOptions = {},
): ReturnType<typeof undoSql> {
  return undoSql(session.gateway(options), journalOf(session, options), textOf(id));
}

export function editHistory(session: Session, options: QueryOptions & StoreOptions = {}): ReturnType<typeof listEdits> {
  return listEdits(session.gateway(options), journalOf(session, options));
}

/** An id from JavaScript may be anything, and an object must not pass for an entry. */
function textOf(id: unknown): string | undefined {
  return id === undefined ? id : String(id);
}

function journalOf(session: Session, options: QueryOptions & StoreOptions): JournalStore {
  return journalsOf(session.options(options).store).journal;
}
