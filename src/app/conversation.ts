import type { DataSource } from "../gateway/database.js";
import type { SessionStore } from "../store/store.js";
import type { Turn } from "../store/turn.js";
import { type Answer, answerOf } from "./answer.js";
import { ask } from "./ask.js";
import type { EditAnswer, EditOptions } from "./edit-review.js";
import type { ConversationOptions, Options } from "./options.js";
import { Session } from "./session.js";

/** Words for a model, or SQL of the caller's own: one statement, or a script. */
export type Instruction = string | { sql: string };

/** @internal Where the last edit on each database was journalled, for an `undo` that names no store. */
export const lastStores = new WeakMap<DataSource, SessionStore | undefined>();

/**
 * Questions and edits that may refer to earlier ones. A call's options override the conversation's.
 *
 * @example
 * const chat: Conversation = await converse(db);
 * await chat.ask("who ordered most?", { maxRows: 10 });
 */
export interface Conversation {
  /** Every turn so far, oldest first. */
  readonly turns: readonly Turn[];
  /** As `answer`, with the earlier turns in mind. */
  ask(question: string, options?: Options): Promise<Answer>;
  /** As `edit`, with the earlier turns in mind. */
  edit(instruction: Instruction, options?: Options & EditOptions): Promise<EditAnswer>;
  /** Reads the schema again, and gives a line for each table, column or key that changed. */
  refreshSchema(options?: Pick<Options, "signal" | "role" | "settings" | "tables">): Promise<string[]>;
}

/**
 * Starts a conversation, or with a `store` resumes one.
 *
 * @example
 * const chat = await converse(db, { store: await openStore(), session: "sales" });
 * await chat.ask("revenue this year");
 * await chat.ask("now by country");
 */
export async function converse(source: DataSource, options: ConversationOptions = {}): Promise<Conversation> {
  const session = await Session.open(source, options);
  return {
    turns: session.turns,
    ask: async (question, given) => answerOf(await ask(session, question, given)),
    async edit(instruction, given) {
      const done =
        typeof instruction === "object" && instruction !== null
          ? await (await import("./edit-script.js")).editScript(session, instruction.sql, given)
          : await (await import("./edit.js")).edit(session, instruction, given);
      if (done.applied) lastStores.set(source, given?.store ?? options.store);
      return done;
    },
    refreshSchema: (given) => session.refreshSchema(given),
  };
}
