import type { Answer } from "./app/answer.js";
import { converse, type Instruction, lastStores } from "./app/conversation.js";
import type { ApplyOptions, EditAnswer, EditOptions, StoreOptions } from "./app/edit-review.js";
import type { Options, QueryOptions } from "./app/options.js";
import type { Proposal } from "./app/proposals.js";
import { Session } from "./app/session.js";
import type { Listed, UndoAnswer, UndoOptions } from "./edit/undo.js";
import type { Database, DataSource } from "./gateway/database.js";

export type { AgentEvent } from "./agent/events.js";
export type { Answer, QueryResult } from "./app/answer.js";
export { type Conversation, converse } from "./app/conversation.js";
export type { EditAnswer, EditOptions, Preview } from "./app/edit-review.js";
export type { ConversationOptions, Options } from "./app/options.js";
export type { Proposal } from "./app/proposals.js";
export type { Attachment } from "./attachments/attachment.js";
export type { Change } from "./edit/preview.js";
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
 * Changes data as an instruction says, or as `{ sql }` of your own does, and reports what changed.
 *
 * @example
 * const { changes, undoId } = await edit(db, "cancel order 7", { confirm: (preview) => preview.changes.length < 3 });
 * const { proposalId } = await edit(db, { sql: "DELETE FROM holds WHERE order_id = 7" }, { propose: true });
 */
export async function edit(
  source: DataSource,
  instruction: Instruction,
  options: Options & EditOptions = {},
): Promise<EditAnswer> {
  const { store } = options;
  // A store that is given for its journal must not make this edit a turn of its default session.
  const isForJournal = store && "journal" in store && !("session" in options);
  return (await converse(source, isForJournal ? { ...options, store: undefined } : options)).edit(instruction, {
    store,
  });
}

/**
 * Previews a proposal afresh, and applies it once. It refuses if it no longer meets the same rows and values.
 *
 * @example
 * const { undoId } = await apply(db, "5f1c09ab", { confirm: (preview) => preview.undoable });
 */
export async function apply(db: Database, id: string, options: QueryOptions & ApplyOptions = {}): Promise<EditAnswer> {
  return (await import("./app/proposals.js")).applyProposal(await Session.open(db), id, options);
}

/**
 * Closes a proposal that waits, so that nobody can apply it.
 *
 * @example
 * await withdraw(db, "5f1c09ab");
 */
export async function withdraw(db: Database, id: string, options: QueryOptions & StoreOptions = {}): Promise<Proposal> {
  return (await import("./app/proposals.js")).withdrawProposal(await Session.open(db), id, options);
}

/**
 * Lists this database's edits and proposals, the newest first. `warnings` names those that cannot be read.
 *
 * @example
 * const waiting = (await history(db)).proposals.filter((proposal) => proposal.state === "waiting");
 */
export async function history(
  db: Database,
  options: QueryOptions & StoreOptions = {},
): Promise<{ edits: Listed[]; proposals: Proposal[]; warnings: string[] }> {
  const session = await Session.open(db);
  const proposed = await (await import("./app/proposals.js")).listProposals(session, options);
  const edited = await (await import("./app/undo.js")).editHistory(session, options);
  return { ...edited, ...proposed, warnings: [...edited.warnings, ...proposed.warnings] };
}

/**
 * Takes back an edit: the one with this id, or this role's latest on this database. It refuses if what the edit
 * changed has been changed again.
 *
 * @example
 * const { undoId } = await edit(db, "cancel order 7");
 * if (undoId) await undo(db, undoId);
 */
export async function undo(db: Database, id?: string, options: UndoOptions & StoreOptions = {}): Promise<UndoAnswer> {
  const store = options.store ?? lastStores.get(db);
  return (await import("./app/undo.js")).undo(await Session.open(db), id, { ...options, store });
}

/**
 * Gives the statements that would take an edit back, as a script for psql. It changes nothing.
 *
 * @example
 * const { sql } = await undoSql(db, "013df3cc");
 */
export async function undoSql(
  db: Database,
  id?: string,
  options: QueryOptions & StoreOptions = {},
): Promise<{ id: string; sql: string; warnings: string[] }> {
  return (await import("./app/undo.js")).undoScript(await Session.open(db), id, options);
}
