import { stat } from "node:fs/promises";
import { messageOf, UsageError } from "../errors.js";
import { readText } from "../files/files.js";
import { termsOf } from "../schema/words.js";

/** A question with SQL that is known to answer it. */
export interface Example {
  question: string;
  sql: string;
}

/** What a team has written down about its database. */
export interface Notes {
  /** Rules for every prompt, whatever the question. */
  always: string[];
  definitions: string[];
  examples: Example[];
}

const MOST_BYTES = 1_000_000;
/** Every call of the model pays for these. */
const MOST_RULE_CHARACTERS = 20_000;
/** A longer paragraph is taken line by line, so that one word in common does not bring all of it into a prompt. */
const LONGEST_PARAGRAPH = 1000;
const SQL_LANGUAGE = /^(sql|pgsql|psql|postgres|postgresql)\b/i;
const SQL_OPENING = /^\s*(select|with|values|table|explain|show)\s|^\s*(\(|--|\/\*)/i;
const MOST = { definitions: 8, examples: 3 };

/** The notes from a file or from text, with `instructions` among their rules. */
export async function loadNotes(
  given: string | { text: string } | undefined,
  instructions: string | string[] = [],
): Promise<Notes> {
  const rules = [instructions].flat();
  if (!rules.every((rule) => typeof rule === "string")) {
    throw new UsageError("invalid_option", "instructions must be text, or a list of texts.");
  }
  const notes = await (given === undefined ? noNotes() : typeof given === "string" ? readNotes(given) : notesIn(given));
  const always = [...notes.always, ...rules.map((rule) => rule.trim()).filter(Boolean)];
  const { length } = always.join("");
  if (length <= MOST_RULE_CHARACTERS) return { ...notes, always };
  const message = `The rules for every prompt have ${length} characters, over the limit of ${MOST_RULE_CHARACTERS}. Move some out of "Always" or instructions, to be definitions in the notes.`;
  throw new UsageError("invalid_notes", message);
}

function noNotes(): Notes {
  return { always: [], definitions: [], examples: [] };
}

function notesIn(given: { text: string }): Promise<Notes> {
  if (typeof given?.text !== "string")
    throw new UsageError("invalid_option", "notes must be a file's path, or { text }.");
  if (Buffer.byteLength(given.text) <= MOST_BYTES) return parseNotes(given.text.replace(/^\uFEFF/, ""));
  throw new UsageError("invalid_notes", `The notes are over the limit of ${MOST_BYTES} bytes.`);
}

export async function readNotes(path: string): Promise<Notes> {
  const refuse = (why: string): never => {
    throw new UsageError("invalid_notes", `Cannot read the notes in ${path}: ${why}.`);
  };
  if (path.includes("\n"))
    throw new UsageError("invalid_notes", "notes is a file's path. Give the text itself as { text }.");
  const size = (await stat(path).catch(() => undefined))?.size ?? 0;
  if (size > MOST_BYTES) refuse(`the file is over the limit of ${MOST_BYTES} bytes`);
  const text = (await readText(path).catch((error) => refuse(messageOf(error)))) ?? refuse("there is no such file");
  if (text.includes("\0")) refuse("it is not UTF-8 text");
  return parseNotes(text);
}

/**
 * An SQL code block and the text or heading above it make an example. Any other paragraph or item is a definition,
 * or under "Always" a rule.
 */
async function parseNotes(text: string): Promise<Notes> {
  const { lexer } = await import("marked");
  const notes = noNotes();
  /** The depth of the "Always" heading, within its section. */
  let always: number | undefined;
  let heading = "";
  let fresh: string[] = [];

  function keep(): void {
    // Under "## Churn", "No order for a year" is about churn.
    const topic = /^(\W*always\W*|definitions?|notes?|glossary|terms|questions?)?$/i.test(heading)
      ? ""
      : `${heading}: `;
    (always ? notes.always : notes.definitions).push(...fresh.map((definition) => topic + definition));
    fresh = [];
  }
  function visit(tokens: ReturnType<typeof lexer>[number][]): void {
    for (const token of tokens) {
      if (token.type === "heading") {
        keep();
        // The file's title holds every section, so under "# Always" only the text before the next heading counts.
        if (always && (token.depth <= always || always === 1)) always = undefined;
        if (/^\W*always\W*$/i.test(token.text)) always = token.depth;
        heading = token.depth > 1 || token.text.endsWith("?") ? plain(token.text) : "";
      } else if (token.type === "code" && always && !heading.endsWith("?")) {
        fresh.push([fresh.pop() ?? [], token.text.trim()].flat().join(" "));
      } else if (token.type === "code" && (token.lang ? SQL_LANGUAGE.test(token.lang) : SQL_OPENING.test(token.text))) {
        const question = (heading.endsWith("?") ? heading : (fresh.pop() ?? heading)).replace(/^Q:\s*/i, "");
        notes.examples.push({ question, sql: token.text.trim() });
      } else if (token.type === "list") {
        for (const item of token.items) visit(item.tokens);
      } else if (token.type === "blockquote") {
        visit(token.tokens ?? []);
      } else if (token.type === "table") {
        for (const row of token.rows) fresh.push(row.map((cell: { text: string }) => cell.text).join(": "));
      } else if (token.type === "paragraph" || token.type === "text" || (token.type === "code" && !token.lang)) {
        const parts: string[] = token.text.length > LONGEST_PARAGRAPH ? token.text.split("\n") : [token.text];
        fresh.push(...parts.map(plain).filter(Boolean));
      }
    }
  }
  visit(lexer(text));
  keep();
  return notes;
}

/** On one line, and without Markdown's escapes. */
function plain(text: string): string {
  return text
    .replace(/\\([!-/:-@[-`{-~])/g, "$1")
    .replace(/\s+/g, " ")
    .trim();
}

/** The notes that share words with a question, weighing rare words most. */
export function relevantNotes({ always, definitions, examples }: Notes, question: string): Notes {
  const asked = new Set(termsOf(question));
  function best<T>(items: T[], textOf: (item: T) => string, most: number): T[] {
    const shared = items.map((item) => [...new Set(termsOf(textOf(item)))].filter((term) => asked.has(term)));
    const counts = new Map<string, number>();
    for (const term of shared.flat()) counts.set(term, (counts.get(term) ?? 0) + 1);
    const scores = shared.map((terms) => terms.reduce((sum, term) => sum + 1 / (counts.get(term) ?? 1), 0));
    const floor = scores.reduce((top, score) => Math.max(top, score), 0) / 4;
    return items
      .map((item, index) => ({ item, score: scores[index] ?? 0 }))
      .filter(({ score }) => score > floor)
      .sort((a, b) => b.score - a.score)
      .slice(0, most)
      .map(({ item }) => item);
  }
  return {
    always,
    definitions: best(definitions, (definition) => definition, MOST.definitions),
    examples: best(examples, (example) => example.question, MOST.examples),
  };
}
