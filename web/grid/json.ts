import type { Kind } from "../../src/gateway/rows.js";

interface JsonToken {
  text: string;
  kind?: "key" | "string" | "literal";
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
/** Deeper levels share one indent, or a value of nothing but brackets would grow with the square of its size. */
const DEEPEST = 40;

/** Whether a value is JSON: by its type, or a text that holds an object or an array. */
export function isJson(text: string, kind: Kind | undefined): boolean {
  if (kind !== "text" || !/^\s*[{[]/.test(text)) return kind === "json";
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Lays out valid JSON. Only white space changes: parsing it would round numbers, and drop a key that comes twice. */
export function indentJson(json: string): JsonToken[] {
  const words = json.match(TOKEN) ?? [];
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.min(depth, DEEPEST))}`;
  const opens = (word: string | undefined): boolean => word === "{" || word === "[";
  const closes = (word: string | undefined): boolean => word === "}" || word === "]";
  return words.map((text, index): JsonToken => {
    if (opens(text)) {
      depth++;
      return { text: closes(words[index + 1]) ? text : text + newLine() };
    }
    if (closes(text)) {
      depth--;
      return { text: opens(words[index - 1]) ? text : newLine() + text };
    }
    if (text === ",") return { text: text + newLine() };
    if (text === ":") return { text: ": " };
    if (!text.startsWith('"')) return { text, kind: "literal" };
    return { text, kind: words[index + 1] === ":" ? "key" : "string" };
  });
}
