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
  definitions: string[];
  examples: Example[];
}

const MOST_BYTES = 1_000_000;
/** A longer paragraph is taken line by line, so that one word in common does not bring all of it into a prompt. */
const LONGEST_PARAGRAPH = 1000;
const SQL_LANGUAGE = /^(sql|pgsql|psql|postgres|postgresql)\b/i;
const SQL_OPENING = /^\s*(select|with|values|table|explain|show)\s|^\s*(\(|--|\/\*)/i;
const MOST = { definitions: 8, examples: 3 };

export async function readNotes(path: string): Promise<Notes> {
  const refuse = (why: string): never => {
    throw new UsageError("invalid_notes", `Cannot read the notes in ${path}: ${why}.`);
  };
  const size = (await stat(path).catch(() => undefined))?.size ?? 0;
  if (size > MOST_BYTES) refuse(`the file is over the limit of ${MOST_BYTES} bytes`);
  const text = (await readText(path).catch((error) => refuse(messageOf(error)))) ?? refuse("there is no such file");
  if (text.includes("\0")) refuse("it is not UTF-8 text");
  return parseNotes(text);
}

/** An SQL code block and the text or heading above it make an example. Any other paragraph or item is a definition. */
async function parseNotes(text: string): Promise<Notes> {
  const { lexer } = await import("marked");
  const notes: Notes = { definitions: [], examples: [] };
  let heading = "";
  let fresh: string[] = [];

  function keep(): void {
    // Under "## Churn", "No order for a year" is about churn.
    const topic = /^(definitions?|notes?|glossary|terms|questions?)?$/i.test(heading) ? "" : `${heading}: `;
    notes.definitions.push(...fresh.map((definition) => topic + definition));
    fresh = [];
  }
  function visit(tokens: ReturnType<typeof lexer>[number][]): void {
    for (const token of tokens) {
      if (token.type === "heading") {
        keep();
        heading = token.depth > 1 || token.text.endsWith("?") ? plain(token.text) : "";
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
export function relevantNotes({ definitions, examples }: Notes, question: string): Notes {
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
    definitions: best(definitions, (definition) => definition, MOST.definitions),
    examples: best(examples, (example) => example.question, MOST.examples),
  };
}
