import { type Briefing, brief, rankTables, schemaRoom } from "../../agent/briefing.js";
import { type Conversation, converse } from "../../agent/conversation.js";
import type { Inquiry } from "../../agent/inquiry.js";
import { hintsMessage } from "../../agent/prompts.js";
import { sqlTokens } from "../../render/highlight.js";
import { describeTable } from "../../schema/describe.js";
import { fullName, type Table } from "../../schema/snapshot.js";
import { type Context, inquiryOptions } from "../context.js";
import { withDatabase } from "../database.js";
import { outlineModel } from "../probe.js";
import { counted, print, printJson, prose, screenOf, showStatus, tell } from "../screen.js";

export function schema(context: Context, { for: question = "" }): Promise<void> {
  return withDatabase(context, async (database) => printSchema(context, await converse(database), question.trim()));
}

/** Every table or, for a question, all that the chosen model would be told of the database. */
export async function printSchema(context: Context, conversation: Conversation, question = ""): Promise<void> {
  showStatus("Reading the schema");
  const model = await outlineModel(context);
  const inquiry = await conversation.inquire({ ...inquiryOptions(context), onEvent: undefined });
  const { snapshot, privacy } = inquiry;
  if (!snapshot) throw inquiry.knowledge.failure;
  const terse = !model.callsTools;
  const briefing = await brief(inquiry, question, { room: schemaRoom(model), terse });

  let tables = snapshot.tables;
  let blocks = [briefing.schema];
  if (question) {
    tables = (await rankTables(inquiry, snapshot, question)).filter((table) => briefing.tables.includes(table));
    blocks = [inOrder(briefing, tables), hintsMessage(briefing, "").trim()];
  } else if (briefing.omitted > 0) {
    const detail = { samples: new Map(), isPrivate: privacy.isPrivate, terse, brief: true };
    blocks = [tables.map((table) => describeTable(table, detail)).join("\n")];
  }
  const text = blocks.filter(Boolean).join("\n\n");
  if (context.json) return printJson({ tables: tables.map(fullName), text });

  const screen = screenOf();
  if (tables.length === 0) tell("The database has no tables that this role can read.");
  else print(prose(screen.width === Infinity ? text : text.replace(/\n+(?=[A-Z])/g, "\n\n"), screen));
  if (briefing.omitted === 0) return;
  if (question) tell(`${counted(briefing.omitted, "more table")} would not fit in the prompt.`);
  else tell("These do not all fit in a prompt: a model is shown those that bear on each question.");
}

/** A schema that fits is shown to a model by name, so that its prompt can be cached. */
function inOrder({ schema, tables }: Briefing, wanted: Table[]): string {
  const lines = schema.split("\n");
  // A name with a line break in it puts lines and tables out of step.
  return lines.length === tables.length ? wanted.map((table) => lines[tables.indexOf(table)]).join("\n") : schema;
}

/** One table with its comments and sample values, a column a line. */
export async function printTable(inquiry: Inquiry, table: Table): Promise<void> {
  const samples = await inquiry.samples([table]);
  const line = describeTable(table, { samples, isPrivate: inquiry.privacy.isPrivate });
  let depth = 0;
  const pieces = sqlTokens(line).map(({ text }) => {
    if (text === "(" && depth++ === 0) return "(\n  ";
    if (text === ")" && --depth === 0) return "\n)";
    return text === "," && depth === 1 ? ",\n " : text;
  });
  const screen = screenOf();
  const hanging = (part: string): string => {
    const indent = /^ */.exec(part)?.[0] ?? "";
    return indent + prose(part.trimStart(), { ...screen, width: screen.width - 4 }).replaceAll("\n", "\n    ");
  };
  print(pieces.join("").split("\n").map(hanging).join("\n"));
}
