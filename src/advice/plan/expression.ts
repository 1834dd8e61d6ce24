import { looseTokens } from "../../sql/tokens.js";

// EXPLAIN prints conditions with brackets around every operator, and with parts that are no SQL, such as
// `(hashed SubPlan 1)`. So they are taken apart by their brackets, and not by the parser.

/** The text with `_` for all that is within quotes or brackets. */
function masked(text: string): string {
  let depth = 0;
  return text.replace(/'[^']*'|"[^"]*"|[()[\]]|[^'"()[\]]+/g, (piece) => {
    if (piece === ")" || piece === "]") depth--;
    const shown = depth === 0 && !/^['"]/.test(piece) ? piece : "_".repeat(piece.length);
    if (piece === "(" || piece === "[") depth++;
    return shown;
  });
}

export function unwrapped(text: string): string {
  return /^\(_*\)$/.test(masked(text)) ? unwrapped(text.slice(1, -1)) : text;
}

export function isCall(text: string): boolean {
  return /^\w+\(_*\)$/.test(masked(text));
}

/** The parts that AND, or OR, joins at the top. */
export function partsOf(condition: string, word: "AND" | "OR"): string[] {
  const text = unwrapped(condition);
  const pieces = masked(text).split(` ${word} `);
  if (pieces.length === 1) return [text];
  let at = 0;
  return pieces.flatMap(({ length }) => {
    at += length + word.length + 2;
    return partsOf(text.slice(at - length - word.length - 2, at - word.length - 2), word);
  });
}

interface Comparison {
  left: string;
  operator: string;
  /** It is `left operator ANY (right)`. */
  any: boolean;
  right: string;
}

export function comparisonIn(condition: string): Comparison | undefined {
  const found = / ([-+*/<>=~!@#%^&|`?]+) (ANY )?(?!ALL )/.exec(masked(condition));
  if (!found?.[1]) return undefined;
  const [left, right] = [condition.slice(0, found.index), condition.slice(found.index + found[0].length)];
  return { left: unwrapped(left), operator: found[1], any: !!found[2], right: unwrapped(right) };
}

/** `alias.column`, where `start` and `end` enclose `alias.`. */
interface Reference {
  alias: string;
  column: string;
  start: number;
  end: number;
}

export function referencesIn(text: string): Reference[] {
  const tokens = looseTokens(text);
  return tokens.flatMap((alias, at) => {
    const [dot, column, next] = tokens.slice(at + 1, at + 4);
    const isTypeOrCall = tokens[at - 1]?.text === ":" || next?.text === "(";
    if (dot?.text !== "." || !column || isTypeOrCall || !/word|quoted/.test(alias.kind)) return [];
    const [table = "", name = ""] = [alias, column].map(({ value }) => value.replaceAll('""', '"'));
    return { alias: table, column: name, start: alias.start, end: column.start };
  });
}

/** With `total` for `orders.total`. */
export function unqualified(text: string): string {
  return referencesIn(text).reduceRight((rest, { start, end }) => rest.slice(0, start) + rest.slice(end), text);
}

/** The text with its strings emptied, so that a pattern cannot match within one. */
export function withoutStrings(text: string): string {
  return text.replace(/'[^']*'|"[^"]*"/g, (piece) => (piece.startsWith("'") ? "''" : piece));
}
