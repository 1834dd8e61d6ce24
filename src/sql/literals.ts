import { hasSqlDetails, type ScanToken, scanSync } from "libpg-query";

/** Stands where the rest of a text was left out. */
const CUT = "…";
/** Every form of string (plain, E, U&, B, X and dollar-quoted), and every form of number. */
const LITERAL = /^(?:(?:[ebx]|u&)?'|\$(?!\d+$)|\.?\d)/i;
/** These take a value as a bare word too: `SET app.tenant = acme`. */
const TAKES_WORDS = /^(set|alter (role|user|database|system)|create (role|user))$/;

/**
 * A statement, or a condition of a plan, with `?` for each literal and with no comments, on one line. The body of a
 * DO block or a function is a literal too. From where the scanner cannot be sure what is one, as in a statement that
 * the server cut off within a string, all is left out. Something must have been parsed before, which loads the scanner.
 */
export function withoutLiterals(sql: string): string {
  const { tokens, isWhole } = scanStart(sql.toWellFormed().replace(/\0.*/s, "'"));
  let text = "";
  let end = 0;
  /** The words of the current statement so far. */
  let words: string[] = [];
  let hidesWords = false;
  for (const [at, token] of tokens.entries()) {
    const word = token.text.toLowerCase();
    const isTruth = /^(true|false)$/.test(word) && !/\bis( not)?$/.test(words.slice(-2).join(" "));
    const isValue = LITERAL.test(word) || isTruth || (hidesWords && !/^[,;()]$/.test(word));
    text += (text && token.start > end ? " " : "") + (isValue ? "?" : token.text);
    if (mayGoOn(token, tokens[at + 1])) return `${text} ${CUT}`;
    end = token.end;
    words.push(word);
    if (/^(=|to|password)$/.test(word)) hidesWords ||= [words[0], `${words[0]} ${words[1]}`].some(takesWords);
    if (word === ";") [words, hidesWords] = [[], false];
  }
  return isWhole ? text : `${text} ${CUT}`.trimStart();
}

function takesWords(opening = ""): boolean {
  return TAKES_WORDS.test(opening);
}

/** The tokens before the first that the scanner refuses. */
function scanStart(sql: string, isWhole = true): { tokens: ScanToken[]; isWhole: boolean } {
  try {
    const tokens = sql.trim() ? scanSync(sql).tokens : [];
    return { tokens: tokens.filter(({ tokenName }) => !tokenName.endsWith("COMMENT")), isWhole };
  } catch (error) {
    const characters = [...sql];
    const position = (hasSqlDetails(error) && error.sqlDetails?.cursorPosition) || 0;
    return scanStart(characters.slice(0, Math.min(position, characters.length - 1)).join(""), false);
  }
}

/**
 * Whether its author may have meant a string to go on: `'O\'Brien'` with standard_conforming_strings off, or
 * `'O'Brien'` by mistake. The scanner would take what follows for SQL.
 */
function mayGoOn({ text, end }: ScanToken, next: ScanToken | undefined): boolean {
  if (!/^e?'/i.test(text)) return false;
  return (text.startsWith("'") && text.includes("\\'")) || (next?.start === end && /^[\p{L}\d_]/u.test(next.text));
}
