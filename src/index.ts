import type { EditOptions } from "./agent/editing.js";
import type { Answer } from "./app/answer.js";
import { converse } from "./app/conversation.js";
import type { EditAnswer } from "./app/edit.js";
import type { Options } from "./app/options.js";
import { Session } from "./app/session.js";
import type { UndoAnswer, UndoOptions } from "./edit/undo.js";
import type { Database, DataSource } from "./gateway/database.js";

export type { EditOptions } from "./agent/editing.js";
export type { AgentEvent } from "./agent/events.js";
export type { Answer, QueryResult } from "./app/answer.js";
export { type Conversation, converse } from "./app/conversation.js";
export type { EditAnswer } from "./app/edit.js";
export type { ConversationOptions, Options } from "./app/options.js";
export type { Attachment } from "./attachments/attachment.js";
export type { Change, Preview } from "./edit/preview.js";
export type { UndoAnswer, UndoOptions } from "./edit/undo.js";
export {
  ConnectionError,
  EditError,
  ModelError,
  PgtalkError,
  SqlExecutionError,
  SqlSafetyError,
  StorageError,
  UsageError,
} from "./errors.js";
export { connect, type Database } from "./gateway/database.js";
export type { QueryFn } from "./gateway/host-driver.js";
export type { JsonValue } from "./gateway/rows.js";
export { openStore } from "./store/open.js";
export type { SessionStore } from "./store/store.js";
export type { Turn } from "./store/turn.js";

/**
 * Answers a question from the database. It only reads.
 *
 * @example
 * const { answer: text, queries } = await answer(db, "how many users signed up today?");
 */
export async function answer(source: DataSource, question: string, options: Options = {}): Promise<Answer> {
  return (await converse(source, options)).ask(question);
}

/**
 * Changes data as an instruction says, and reports what changed.
 *
 * @example
 * const { changes, undoId } = await edit(db, "cancel order 7", { confirm: (preview) => preview.changes.length < 3 });
 */
export async function edit(
  source: DataSource,
  instruction: string,
  options: Options & EditOptions = {},
): Promise<EditAnswer> {
  return (await converse(source, options)).edit(instruction);
}

/**
 * Takes back an edit: the one with this id, or the latest on this database. It refuses if the rows have changed since.
 *
 * @example
 * const { undoId } = await edit(db, "cancel order 7");
 * if (undoId) await undo(db, undoId);
 */
export async function undo(db: Database, id?: string, options: UndoOptions = {}): Promise<UndoAnswer> {
  return (await import("./app/undo.js")).undo(await Session.open(db), id, options);
}
