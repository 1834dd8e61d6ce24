import { type ModelOutline, outlineModel } from "../../app/model.js";
import { showSchema } from "../../app/schema.js";
import { Session } from "../../app/session.js";
import { PgtalkError } from "../../errors.js";
import { sqlTokens } from "../../render/sql-tokens.js";
import { type Context, modelOptions, queryOptions } from "../context.js";
import { withDatabase } from "../database.js";
import { counted, print, printJson, prose, screenOf, showStatus, tell } from "../screen.js";

/** The least that a hosted model holds. */
const USUAL_CONTEXT = 32_768;

export function schema(context: Context, { for: question = "" }): Promise<void> {
  return withDatabase(context, async (database) => printSchema(context, await Session.open(database), question.trim()));
}

/** Every table or, for a question, all that the chosen model would be told of the database. */
export async function printSchema(context: Context, session: Session, question = ""): Promise<void> {
  showStatus("Reading the schema");
  const options = { ...queryOptions(context), onEvent: undefined };
  const { tables, text, omitted, lost } = await showSchema(session, await chosenModel(context), question, options);
  for (const fault of lost) tell(fault, "yellow");
  if (context.json) return printJson({ tables, text });

  const screen = screenOf();
  if (tables.length === 0) tell("The database has no tables that this role can read.");
  else print(prose(screen.width === Infinity ? text : text.replace(/\n+(?=[A-Z])/g, "\n\n"), screen));
  if (omitted === 0) return;
  if (question) tell(`${counted(omitted, "more table")} would not fit in the prompt.`);
  else tell("These do not all fit in a prompt: a model is shown those that bear on each question.");
}

async function chosenModel(context: Context): Promise<ModelOutline> {
  try {
    return await outlineModel(modelOptions(context));
  } catch (error) {
    context.signal.throwIfAborted();
    if (!(error instanceof PgtalkError)) throw error;
    tell(`${error.message} This is what a model that calls tools would be shown.`, "yellow");
    return { contextTokens: context.settings.contextTokens ?? USUAL_CONTEXT, callsTools: true };
  }
}

/** A table's description, a column a line. */
export function printTable(line: string): void {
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
