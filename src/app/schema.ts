import { type Briefing, brief, MOST_COLUMNS, rankTables, schemaRoom } from "../agent/briefing.js";
import { requireSnapshot } from "../agent/context.js";
import { alwaysSection, hintsMessage } from "../agent/prompts.js";
import { withoutCopies } from "../schema/copies.js";
import { describeTable, joinCondition } from "../schema/describe.js";
import { fullName, type Table } from "../schema/snapshot.js";
import type { ModelOutline } from "./model.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

export interface ShownSchema {
  tables: string[];
  text: string;
  /** How many tables would not fit in the prompt. */
  omitted: number;
  /** What could not be read, and why. */
  lost: string[];
}

/** Every table or, for a question, all that such a model would be told of the database. */
export async function showSchema(
  session: Session,
  model: ModelOutline,
  question: string,
  options: QueryOptions,
): Promise<ShownSchema> {
  const context = await session.context(options);
  const snapshot = requireSnapshot(context);
  const terse = !model.callsTools;
  const briefing = await brief(context, question, { room: schemaRoom(model), terse });

  let { tables } = withoutCopies(snapshot, question);
  let blocks = [briefing.schema];
  if (question) {
    tables = await rankTables(context, snapshot, question, briefing.tables);
    blocks = [inOrder(briefing, tables), alwaysSection(briefing.notes).trim(), hintsMessage(briefing, "").trim()];
  } else if (briefing.omitted > 0 || tables.some(({ columns }) => columns.length > MOST_COLUMNS.withRoom)) {
    const detail = { samples: new Map(), isPrivate: context.privacy.isPrivate, terse, brief: true };
    blocks = [tables.map((table) => describeTable(table, detail)).join("\n")];
  }
  const guesses = terse
    ? tables.flatMap((table) => table.links.filter((link) => link.from === table && !link.declared))
    : [];
  // A small model's schema does not mark them, but a person should know.
  const guessed =
    guesses.length > 0 ? `Joins guessed from names: ${guesses.map((link) => joinCondition(link)).join(", ")}` : "";
  blocks.push(...briefing.remarks, guessed);
  return {
    tables: tables.map(fullName),
    text: blocks.filter(Boolean).join("\n\n"),
    omitted: briefing.omitted,
    lost: snapshot.lost,
  };
}

/** A schema that fits is shown to a model by name, so that its prompt can be cached. */
function inOrder({ schema, tables }: Briefing, wanted: Table[]): string {
  const lines = schema.split("\n");
  // A name with a line break in it puts lines and tables out of step.
  return lines.length === tables.length ? wanted.map((table) => lines[tables.indexOf(table)]).join("\n") : schema;
}

/** Each table that goes by this name, with its comments and sample values. */
export async function describeTables(session: Session, name: string, options: QueryOptions): Promise<string[]> {
  const plain = (text: string): string => text.replaceAll('"', "").toLowerCase();
  const context = await session.context({ ...options, notes: undefined });
  const tables = requireSnapshot(context).tables.filter((table) =>
    [table.name, fullName(table)].map(plain).includes(plain(name)),
  );
  const detail = { samples: await context.samples(tables), isPrivate: context.privacy.isPrivate, whole: true };
  return tables.map((table) => describeTable(table, detail));
}

/** As SQL needs them. There are none if the schema cannot be read. */
export async function tableNames(session: Session, options: QueryOptions): Promise<string[]> {
  const { snapshot } = await session.context({ ...options, notes: undefined });
  return snapshot?.tables.map((table) => table.ref) ?? [];
}
