/** `text` is as written, and `start` counts UTF-16 units. `value` is a word in lower case, or what quotes enclose. */
export interface Token {
  kind: "word" | "quoted" | "constant" | "symbol";
  text: string;
  value: string;
  start: number;
}

const TOKEN = new RegExp(
  [
    String.raw`(?<comment>--.*|/\*[^]*?(?:\*/|$))`,
    String.raw`[eE]'(?<escaped>(?:[^'\\]+|''|\\[^])*)'?`,
    "'(?<string>(?:[^']+|'')*)'?",
    String.raw`\$(?<tag>\w*)\$(?<dollar>[^]*?)(?:\$\k<tag>\$|$)`,
    '"(?<quoted>(?:[^"]+|"")*)"?',
    String.raw`(?<number>\d+(?:\.\d+)?)`,
    String.raw`(?<word>[\p{L}_][\p{L}\d_$]*)`,
    String.raw`[<>=!]+|\S`,
  ].join("|"),
  "gu",
);

/** Splits text that PostgreSQL's own scanner may refuse, such as a statement that was cut off. Nothing runs by it. */
export function looseTokens(sql: string): Token[] {
  return [...sql.matchAll(TOKEN)].flatMap(({ 0: text, index: start, groups = {} }): Token[] => {
    const { comment, escaped, string, dollar, quoted, number, word } = groups;
    if (comment !== undefined) return [];
    const constant = escaped ?? string ?? dollar ?? number;
    if (constant !== undefined) return [{ kind: "constant", text, value: constant, start }];
    if (quoted !== undefined) return [{ kind: "quoted", text, value: quoted, start }];
    return [{ kind: word ? "word" : "symbol", text, value: text.toLowerCase(), start }];
  });
}

/** Whether it is one of these keywords or symbols, and not a string or a quoted name that reads the same. */
export function isOneOf(token: Token | undefined, ...values: string[]): boolean {
  return (token?.kind === "word" || token?.kind === "symbol") && values.includes(token.value);
}

/** The tokens before the first of `stops` outside all brackets, or before the enclosing bracket closes. */
export function tokensUntil(tokens: Token[], ...stops: string[]): Token[] {
  let depth = 0;
  const end = tokens.findIndex((token) => {
    if (isOneOf(token, "(", "[")) depth++;
    if (isOneOf(token, ")", "]")) depth--;
    return depth < 0 || (depth === 0 && isOneOf(token, ...stops));
  });
  return end < 0 ? tokens : tokens.slice(0, end);
}
