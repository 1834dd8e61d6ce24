import { brief, rankTables, schemaRoom } from "../../agent/briefing.js";
import { type Conversation, converse } from "../../agent/conversation.js";
import type { Inquiry } from "../../agent/inquiry.js";
import { describeTable } from "../../schema/describe.js";
import { fullName, type Table } from "../../schema/snapshot.js";
import { type Context, inquiryOptions } from "../context.js";
import { withDatabase } from "../database.js";
import { counted, print, printJson, prose, screenOf, showStatus, tell } from "../screen.js";

/** No model is opened to ask it, so its context is taken to be the least that a hosted one has. */
const USUAL_CONTEXT = 32_768;

interface Described {
  table: Table;
  line: string;
}

export async function schema(context: Context, { for: question = "" }): Promise<void> {
  const { described, omitted } = await withDatabase(context, async (database) =>
    describeSchema(context, await converse(database), question),
  );
  if (context.json) {
    const text = described.map(({ line }) => line).join("\n");
    return printJson({ tables: described.map(({ table }) => fullName(table)), text });
  }
  printSchema(described);
  if (omitted === 0) return;
  if (question) tell(`${counted(omitted, "more table")} would not fit in the prompt.`);
  else tell("These do not all fit in a prompt: a model is shown those that bear on each question.");
}

export function printSchema(described: Described[]): void {
  const screen = screenOf();
  const gap = screen.width === Infinity ? "\n" : "\n\n";
  if (described.length === 0) tell("The database has no tables that this role can read.");
  else print(described.map(({ line }) => prose(line, screen)).join(gap));
}

/** Every table or, for a question, those that a model would be shown, the most relevant first. */
export async function describeSchema(
  context: Context,
  conversation: Conversation,
  question: string,
): Promise<{ described: Described[]; omitted: number }> {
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
  const described = tables.map((table) => ({ table, line: shown.get(table) ?? bare(inquiry, table) }));
  return { described, omitted: briefing.omitted };
}

function bare({ privacy }: Inquiry, table: Table): string {
  return describeTable(table, { samples: new Map(), isPrivate: privacy.isPrivate, forWriting: false, brief: true });
}
