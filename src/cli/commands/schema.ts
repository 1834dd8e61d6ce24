import { brief, rankTables, schemaRoom } from "../../agent/briefing.js";
import { type Conversation, converse } from "../../agent/conversation.js";
import type { Inquiry } from "../../agent/inquiry.js";
import { safeText } from "../../render/terminal.js";
import { describeTable } from "../../schema/describe.js";
import { fullName, type Table } from "../../schema/snapshot.js";
import { type Context, inquiryOptions } from "../context.js";
import { withDatabase } from "../database.js";
import { print, printJson, showStatus, tell } from "../screen.js";

/** No model is opened to ask it, so its context is taken to be the least that a hosted one has. */
const USUAL_CONTEXT = 32_768;

export function schema(context: Context, options: { for?: string }): Promise<void> {
  return withDatabase(context, async (database) => showSchema(context, await converse(database), options.for));
}

/** Every table or, for a question, those that a model would be shown, the most relevant first. */
export async function showSchema(context: Context, conversation: Conversation, question = ""): Promise<void> {
  const { contextTokens = USUAL_CONTEXT, provider } = context.settings;
  showStatus("Reading the schema");
  const inquiry = await conversation.inquire({ ...inquiryOptions(context), onEvent: undefined });
  const { snapshot } = inquiry;
  if (!snapshot) throw inquiry.knowledge.failure;
  const room = schemaRoom({ contextTokens, callsTools: provider !== "local" });
  const briefing = await brief(inquiry, question, { room });

  const lines = briefing.schema.split("\n");
  // A name with a line break in it would put lines and tables out of step.
  const inStep = lines.length === briefing.tables.length && (question !== "" || briefing.omitted === 0);
  const shown = new Map(briefing.tables.map((table, at) => [table, inStep ? lines[at] : undefined]));
  const tables = question
    ? (await rankTables(inquiry, snapshot, question)).filter((table) => shown.has(table))
    : snapshot.tables;
  const text = tables.map((table) => shown.get(table) ?? bare(inquiry, table)).join("\n");

  if (context.json) return printJson({ tables: tables.map(fullName), text });
  if (tables.length === 0) return tell("The database has no tables that this role can read.");
  print(safeText(text).replaceAll("\n", process.stdout.isTTY ? "\n\n" : "\n"));
  if (briefing.omitted === 0) return;
  const total = snapshot.tables.length;
  tell(
    question
      ? `These are ${tables.length} of ${total} tables; the rest do not fit in a prompt.`
      : `These ${total} tables do not all fit in a prompt: a model is shown those that bear on each question.`,
  );
}

function bare({ privacy }: Inquiry, table: Table): string {
  return describeTable(table, { samples: new Map(), isPrivate: privacy.isPrivate, forWriting: false, brief: true });
}
