import { estimateTokens, type Model } from "../model/model.js";
import { type Notes, relevantNotes } from "../notes/notes.js";
import { type Detail, describeTable } from "../schema/describe.js";
import { type Match, matchValues } from "../schema/matches.js";
import { findMentions } from "../schema/mentions.js";
import type { Samples } from "../schema/samples.js";
import type { Snapshot, Table } from "../schema/snapshot.js";
import type { Turn } from "../store/turn.js";
import type { QueryContext } from "./context.js";

/** What a model is told of the database for one question. */
export interface Briefing {
  /** In the order of `schema`: by name if all fit, so that the prompt is stable, and else the most relevant first. */
  tables: Table[];
  /** How many tables did not fit. */
  omitted: number;
  schema: string;
  samples: Samples;
  matches: Match[];
  notes: Notes;
}

/** More tables than this cost more to sample and to read than they help. */
const MOST_CHOSEN = 30;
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
  const { room, terse, forWriting = false, earlier = [] } = wanted;
  const { snapshot, privacy } = context;
  const notes = relevantNotes(context.notes, question);
  const all = snapshot?.tables ?? [];
  const plain: Detail = { samples: new Map(), isPrivate: privacy.isPrivate, forWriting, terse, brief: true };

  let tables = fitting(all, plain, room);
  if (snapshot && tables.length < all.length) {
    const before = earlier.slice(-2).map((turn) => turn.results.at(-1)?.sql.replace(SQL_WORDS, "") ?? "");
    const topic = [question, ...before, ...notes.definitions, ...notes.examples.map((example) => example.sql)].join(
      "\n",
    );
    tables = fitting((await rankTables(context, snapshot, topic)).slice(0, MOST_CHOSEN), plain, room);
  }
  const samples = await context.samples(tables);
  // When room runs short, comments go first, then values; of a chosen few, the least relevant go instead.
  const details = [{ ...plain, samples, brief: false }, { ...plain, samples }, plain];
  const least = tables.length < all.length ? Math.ceil(tables.length / 2) : tables.length;
  const detail = details.find((candidate) => fitting(tables, candidate, room).length >= least) ?? plain;
  tables = fitting(tables, detail, room);
  return {
    tables,
    omitted: all.length - tables.length,
    schema: tables.map((table) => describeTable(table, detail)).join("\n"),
    samples,
    matches: matchValues(question, tables, samples).filter(({ table, column }) => !privacy.isPrivate(table, column)),
    notes,
  };
}

/** Every table: those that bear on the question first, then the rest. */
export async function rankTables(context: QueryContext, snapshot: Snapshot, question: string): Promise<Table[]> {
  const search = await context.cache.search(snapshot);
  const rest = snapshot.tables.toSorted((a, b) => b.links.length - a.links.length);
  const attached = snapshot.tables.filter((table) => table.attached);
  // "Set these prices" names no table, while the file's headers may.
  const topic = [question, ...attached.flatMap(({ columns }) => columns.map(({ name }) => name))].join(" ");
  const byName = [...new Set([...attached, ...search.rank(topic), ...rest])];
  const stored = await findMentions(context.gateway, question, byName, context.privacy.isVisible);
  return stored.length > 0 ? [...new Set([...attached, ...search.rank(topic, stored), ...rest])] : byName;
}

/** The first tables whose descriptions fit, and at least one. */
function fitting(tables: Table[], detail: Detail, room: number): Table[] {
  let left = room;
  const over = tables.findIndex((table) => {
    left -= estimateTokens(describeTable(table, detail));
    return left < 0;
  });
  return over < 0 ? tables : tables.slice(0, Math.max(1, over));
}
