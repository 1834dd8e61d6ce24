import type { Conversation } from "../../agent/conversation.js";
import { SqlSafetyError } from "../../errors.js";
import { type Database, gatewayFor } from "../../gateway/database.js";
import { jsonRows } from "../../gateway/rows.js";
import { isWrite } from "../../gateway/write-policy.js";
import { parse } from "../../sql/parse.js";
import { type Context, inquiryOptions } from "../context.js";
import { withConversation } from "../database.js";
import type { EditFlags } from "../edit/review.js";
import { textOf } from "../input.js";
import { print, printJson, showStatus } from "../screen.js";
import { renderRows } from "../turn.js";

export async function sql(context: Context, words: string[], flags: EditFlags & { write?: boolean }): Promise<unknown> {
  if (flags.write) return (await import("../edit/edit.js")).write(context, words, flags);
  const statement = await textOf(words, context.signal);
  return withConversation(context, (conversation, database) => runSql(context, conversation, database, statement));
}

/** Runs a read that the user typed, prints its rows and adds it to the conversation. */
export async function runSql(
  context: Context,
  conversation: Conversation,
  database: Database,
  statement: string,
): Promise<void> {
  const options = inquiryOptions(context);
  showStatus("Running");
  const rows = await gatewayFor(database, options)
    .read(statement)
    .catch((error) => withAdvice(error, statement));
  const { columns, kinds, cells, truncated } = rows;
  const results = [{ sql: statement, columns, kinds, cells, truncated }];
  const usage = { calls: 0, inputTokens: 0, outputTokens: 0 };
  await conversation.record({ kind: "sql", question: statement, answer: "", results, warnings: [], usage }, options);
  if (context.json) printJson({ columns, rows: jsonRows(rows), truncated });
  else print(renderRows(rows));
}

async function withAdvice(error: unknown, statement: string): Promise<never> {
  const refusedKind = error instanceof SqlSafetyError && error.code === "statement_refused";
  if (!refusedKind || !isWrite(await parse(statement))) throw error;
  throw new SqlSafetyError(error.code, `${error.message} To change data, use pgtalk sql --write, or /edit in a chat.`);
}
