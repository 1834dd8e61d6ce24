import type { Message, ModelRequest } from "../../model/model.js";
import type { Example } from "../../notes/notes.js";
import type { Match } from "../../schema/matches.js";
import { spells } from "../../schema/naming.js";
import { wordsOf } from "../../schema/words.js";
import { quoteText } from "../../sql/quote.js";
import { alwaysSection, clock, valueHint } from "../prompts.js";
import type { Task } from "../task.js";
import { type CuedExample, NO_QUERY, ratioExample, readExamples, writeExamples } from "./examples.js";

const FENCE = "```";
export const OPENING = `${FENCE}sql\n`;
export const BEGUN_QUERY = `${OPENING}SELECT`;
export const STOPS = [`\n${FENCE}`, ";\n"];
const RECENT_TURNS = 3;
const MENTIONS_TIME =
  /\b(today|yesterday|tomorrow|now|ago|(this|last|past|next|current) (\w+ )?(day|week|month|quarter|year)s?)\b/i;

/** Every token costs a small model time and attention, so this is as short as it can be. */
export function draftRequest({ briefing, question, past, context, write }: Task): ModelRequest {
  const { tables, samples, schema, asides, notes, matches } = briefing;
  const earlier = past.flatMap(({ kind, question, sql }) => (kind === "question" && sql ? [{ question, sql }] : []));
  const hints = [
    ...(asides ?? []),
    ...notes.definitions,
    ...(MENTIONS_TIME.test(question) ? [`CURRENT_DATE is ${clock(context.snapshot?.timeZone).split(" ")[1]}`] : []),
    ...(matches.length > 0
      ? [`Stored values: ${storedValues(matches, `${question} ${earlier.at(-1)?.sql ?? ""}`).join(", ")}`]
      : []),
  ];
  const job = write
    ? "Write one PostgreSQL statement that makes the change."
    : `Write one PostgreSQL query that answers the question, or ${NO_QUERY} if the database does not hold the answer.`;
  const all: CuedExample[] = (write ? writeExamples : readExamples)(tables, samples);
  // A condensed schema keeps only the examples that most questions need. The others follow where they are called for.
  const always = all.filter(({ cue }) => !asides || !cue);
  const called = all.filter((example) => !always.includes(example) && example.cue?.test(question)).slice(0, 2);
  const particular = write
    ? []
    : [...called, ...ratioExample(question, tables, samples), ...notes.examples.toReversed()];
  return {
    system: `${job} Use only these tables and columns, and join only the tables that are needed.\n\n${schema}${alwaysSection(notes)}`,
    examples: always.flatMap(exchange),
    messages: [
      ...[...particular, ...earlier.slice(-RECENT_TURNS)].flatMap(exchange),
      { role: "user", text: [question, ...hints.map((hint) => `(${hint})`)].join("\n") },
    ],
    begin: write ? OPENING : BEGUN_QUERY,
    stop: STOPS,
    maxTokens: 256,
    signal: context.gateway.bounds.signal,
  };
}

/** A small model tests every column that it is shown, so a value that several hold gets the likeliest one, or none. */
function storedValues(matches: Match[], topic: string): string[] {
  const words = wordsOf(topic);
  const rank = ({ table, column }: Match): number =>
    2 * Number(spells(words, column.name)) + Number(spells(words, table.name));
  const values = [...new Set(matches.map(({ value }) => value.trim()))].slice(0, 4);
  return values.map((value) => {
    const [first, second] = matches.filter((match) => match.value.trim() === value).sort((a, b) => rank(b) - rank(a));
    return first && (!second || rank(first) > rank(second)) ? valueHint(first) : quoteText(first?.value ?? value);
  });
}

export function fenced(sql: string): string {
  return `${OPENING}${sql};\n${FENCE}`;
}

export function exchange({ question, sql }: Example): Message[] {
  return [
    { role: "user", text: question },
    { role: "assistant", text: fenced(sql) },
  ];
}

/** The statement in a reply. A server that cannot have a reply begun for it may put words around the code. */
export function sqlIn(reply: string): string | undefined {
  const inside = /```(?:[a-z]*[ \t]*\r?\n)?([\s\S]*?)(?:```|$)/i.exec(reply)?.[1];
  const bare = /^\s*(select|with|insert|update|delete)\b/i.test(reply) ? reply : undefined;
  return (inside ?? bare)?.trim().replace(/;$/, "") || undefined;
}
