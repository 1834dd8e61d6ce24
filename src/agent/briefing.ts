import { estimateTokens, type Model } from "../model/model.js";
import { type Notes, relevantNotes } from "../notes/notes.js";
import { withoutCopies } from "../schema/copies.js";
import { type Detail, describeTable } from "../schema/describe.js";
import { type Match, matchValues } from "../schema/matches.js";
import { findMentions } from "../schema/mentions.js";
import type { Samples } from "../schema/samples.js";
import { fullName, type Snapshot, type Table } from "../schema/snapshot.js";
import { narrowed } from "../schema/wide.js";
import type { Turn } from "../store/turn.js";
import type { QueryContext } from "./context.js";
import { condense } from "./small/condense.js";

/** What a model is told of the database for one question. */
export interface Briefing {
  /** In the order of `schema`: by name if all fit, so that the prompt is stable, and else the most relevant first. */
  tables: Table[];
  /** How many tables did not fit. */
  omitted: number;
  schema: string;
  /** What else to know of the schema, such as that others have the same tables. */
  remarks: string[];
  /** For a schema that was condensed: what was left out of it, and bears on this question. */
  asides?: string[];
  samples: Samples;
  matches: Match[];
  notes: Notes;
}

/** More tables than this cost more to sample and to read than they help. */
const MOST_CHOSEN = 30;
/** A wider table is cut down to the columns that matter: `withRoom` for every table, or `without`. */
export const MOST_COLUMNS = { withRoom: 200, without: 60 };
/** A terse schema of more tokens is condensed. */
const LONG_SCHEMA = 1200;
const SQL_WORDS = /\b(select|join|(group|order) by|having|limit|count|sum|avg|min|max|desc|asc|distinct|left)\b/gi;

/** How many tokens of schema a model gets. One without tools is small and slow, and is confused by a long prompt. */
export function schemaRoom({ contextTokens, callsTools }: { contextTokens: number; callsTools: boolean }): number {
  return Math.min(Math.floor(contextTokens / 2), callsTools ? 16_000 : 3000);
}

interface Wanted {
  /** Tokens for the schema. */
  room: number;
  terse?: boolean;
  forWriting?: boolean;
  /** "Now by country" names no table: the turns before it do. */
  earlier?: Turn[];
}

/** The briefing that suits a task's model. */
export function briefFor(task: {
  kind: Turn["kind"];
  question: string;
  context: QueryContext;
  model: Model;
  earlier: Turn[];
}): Promise<Briefing> {
  const { kind, question, context, model, earlier } = task;
  return brief(context, question, {
    room: schemaRoom(model),
    terse: !model.callsTools,
    forWriting: kind === "edit",
    earlier,
  });
}

export async function brief(context: QueryContext, question: string, wanted: Wanted): Promise<Briefing> {
  const { terse, forWriting = false, earlier = [] } = wanted;
  const { snapshot, privacy } = context;
  const notes = relevantNotes(context.notes, question);
  const room = Math.max(wanted.room / 4, wanted.room - estimateTokens(notes.always.join("")));
  const before = earlier.slice(-2).map((turn) => turn.results.at(-1)?.sql.replace(SQL_WORDS, "") ?? "");
  const asked = [question, ...before].join("\n");
  const topic = topicOf(asked, notes);
  const { tables: candidates, remarks } = snapshot ? withoutCopies(snapshot, asked) : { tables: [], remarks: [] };
  const all = platformLast(candidates);
  const plain: Detail = { samples: new Map(), isPrivate: privacy.isPrivate, forWriting, terse, brief: true };

  plain.narrowed = narrowed(all, topic, MOST_COLUMNS.withRoom);
  let { tables } = fitting(all, plain, room);
  if (snapshot && tables.length < all.length) {
    const best = (await rankTables(context, snapshot, topic, all)).slice(0, MOST_CHOSEN);
    plain.narrowed = narrowed(best, topic, MOST_COLUMNS.without);
    tables = fitting(best, plain, room).tables;
  }
  const samples = await samplesFor(context, tables, plain);
  // When room runs short, comments go first, then values; of a chosen few, the least relevant go instead.
  const least = tables.length < all.length ? Math.ceil(tables.length / 2) : tables.length;
  let fit = fitting(tables, { ...plain, samples, brief: false }, room);
  if (fit.tables.length < least) fit = fitting(tables, { ...plain, samples }, room);
  if (fit.tables.length < least) fit = fitting(tables, plain, room);
  const { detail, schema } = fit;
  tables = fit.tables;
  const isLong = terse && !forWriting && estimateTokens(schema) > LONG_SCHEMA;
  return {
    tables,
    omitted: all.length - tables.length,
    ...(isLong ? condense(tables, detail, question) : { schema }),
    remarks,
    samples,
    matches: matchValues(question, tables, samples).filter(({ table, column }) => !privacy.isPrivate(table, column)),
    notes,
  };
}

/** The notes that bear on a question name tables that it may not. */
export function topicOf(question: string, { definitions, examples }: Notes): string {
  return [question, ...definitions, ...examples.map((example) => example.sql)].join("\n");
}

/** Samples of the columns that will be shown. */
export function samplesFor(context: QueryContext, tables: Table[], detail: Pick<Detail, "narrowed">): Promise<Samples> {
  return context.samples(tables, (table, column) => detail.narrowed?.get(table)?.has(column) ?? true);
}

/** The tables `among` which to choose: those that bear on the question first, then the rest. */
export async function rankTables(
  context: QueryContext,
  snapshot: Snapshot,
  question: string,
  among = withoutCopies(snapshot, question).tables,
): Promise<Table[]> {
  const search = await context.cache.search(snapshot);
  const allowed = new Set(among);
  const rest = among.toSorted((a, b) => b.links.length - a.links.length);
  const attached = among.filter((table) => table.attached);
  // "Set these prices" names no table, while the file's headers may.
  const topic = [question, ...attached.flatMap(({ columns }) => columns.map(({ name }) => name))].join(" ");
  const ranked = (stored: Match[]): Table[] => {
    const found = search.rank(topic, stored).filter((table) => allowed.has(table));
    return platformLast([...new Set([...attached, ...found, ...rest])], question);
  };
  const byName = ranked([]);
  const stored = await findMentions(context.gateway, question, byName, context.privacy.isVisible);
  return stored.length > 0 ? ranked(stored) : byName;
}

/** "Users" means the application's, unless the text spells out `auth.users`. */
export function platformLast(tables: Table[], text = ""): Table[] {
  const isLast = (table: Table): boolean => Boolean(table.platform) && !text.includes(fullName(table));
  return [...tables.filter((table) => !isLast(table)), ...tables.filter(isLast)];
}

/** The first tables whose descriptions fit, and at least one. */
function fitting(tables: Table[], detail: Detail, room: number): { tables: Table[]; detail: Detail; schema: string } {
  const lines: string[] = [];
  let left = room;
  for (const table of tables) {
    const line = describeTable(table, detail);
    left -= estimateTokens(line);
    if (left < 0 && lines.length > 0) break;
    lines.push(line);
  }
  return { tables: tables.slice(0, lines.length), detail, schema: lines.join("\n") };
}
