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
const MOST = { definitions: 8, examples: 3 };

export async function readNotes(path: string): Promise<Notes> {
  const refuse = (why: string): never => {
    throw new UsageError("invalid_notes", `Cannot read the notes in ${path}: ${why}.`);
  };
  const text = (await readText(path).catch((error) => refuse(messageOf(error)))) ?? refuse("there is no such file");
  if (Buffer.byteLength(text) > MOST_BYTES) refuse(`the file is over the limit of ${MOST_BYTES} bytes`);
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
        heading = token.depth > 1 ? token.text : "";
      } else if (token.type === "code" && /^(sql|pgsql|psql|postgres|postgresql)?$/i.test(token.lang ?? "")) {
        const question = (heading.endsWith("?") ? heading : (fresh.pop() ?? heading)).replace(/^Q:\s*/i, "");
        notes.examples.push({ question, sql: token.text.trim() });
      } else if (token.type === "list") {
        for (const item of token.items) visit(item.tokens);
      } else if (token.type === "blockquote") {
        visit(token.tokens ?? []);
      } else if (token.type === "table") {
        for (const row of token.rows) fresh.push(row.map((cell: { text: string }) => cell.text).join(": "));
      } else if (token.type === "paragraph" || token.type === "text") {
        fresh.push(token.text.replace(/\s+/g, " ").trim());
      }
    }
  }
  visit(lexer(text));
  keep();
  return notes;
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
