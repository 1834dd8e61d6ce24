import { isOneOf, looseTokens, type Token, tokensUntil } from "../../sql/tokens.js";

/**
 * The query that finds the same rows as a statement, and neither changes nor locks any. It is this that an index can
 * speed up, and this that is timed. Its parameters are numbered anew, since some may be gone.
 */
export function readForm(sql: string): string {
  const slice = (tokens: Token[]): string => {
    const [first, last] = [tokens[0], tokens.at(-1)];
    return first && last ? sql.slice(first.start, last.start + last.text.length) : "";
  };

  const convert = (tokens: Token[]): string => {
    const [first] = tokens;
    if (isOneOf(first, "with")) return convertWith(tokens);
    if (!isOneOf(first, "insert", "update", "delete", "merge")) return slice(tokens);
    const [write, returning] = cut(tokens, "returning");
    const select = `SELECT ${slice(returning)}`;
    if (isOneOf(first, "merge")) {
      const [target, source] = cut(write.slice(2), "using");
      const end = topLevel(source).find(
        (token, at, all) => isOneOf(token, "when") && isOneOf(all[at + 1], "matched", "not"),
      );
      return `SELECT FROM ${slice(target)} JOIN ${slice(source.slice(0, end && source.indexOf(end)))}`;
    }
    if (isOneOf(first, "insert")) return convertInsert(write, returning.length > 0 ? select : undefined);
    const [head, where] = cut(write, "where");
    const [own, others] = cut(head.slice(isOneOf(first, "delete") ? 2 : 1), "from", "using");
    const [target, assigned] = cut(own, "set");
    const outputs = [slice(returning), ...subqueriesIn(assigned).map((query) => `(SELECT s FROM (${slice(query)}) s)`)];
    const from = [target, others].map(slice).filter(Boolean).join(", ");
    return `SELECT ${outputs.filter(Boolean).join(", ")} FROM ${from}${where.length > 0 ? ` WHERE ${slice(where)}` : ""}`;
  };

  const convertInsert = (write: Token[], select: string | undefined): string => {
    const outer = topLevel(write);
    const opens = (token: Token): boolean =>
      isOneOf(token, "select", "with", "table") ||
      (isOneOf(token, "(") && opens(write[write.indexOf(token) + 1] ?? token));
    const start = outer.slice(3).find(opens);
    // A WITH query's RETURNING needs the table's columns, but there are no rows to find.
    const target = slice(
      tokensUntil(write.slice(2), "values", "select", "default", "overriding", "with", "table"),
    ).split("(")[0];
    if (!start) return `${select ?? "SELECT"} FROM ${target} WHERE false`;
    const end = outer.find((token, at) => isOneOf(token, "on") && isOneOf(outer[at + 1], "conflict"));
    const source = convert(write.slice(write.indexOf(start), end && write.indexOf(end)));
    return select ? `${select} FROM ${target} WHERE (SELECT count(*) FROM (${source}) s) < 0` : `(${source})`;
  };

  const convertWith = (tokens: Token[]): string => {
    const outer = topLevel(tokens);
    const main = outer.find(
      (token, at) => isOneOf(token, "select", "insert", "update", "delete", "merge") && isOneOf(outer[at - 1], ")"),
    );
    if (!main) return slice(tokens);
    let [text, done] = ["", 0];
    for (const token of outer.slice(0, outer.indexOf(main))) {
      const at = tokens.indexOf(token);
      if (!isOneOf(token, "(") || !isOneOf(tokens[at - 1], "as", "materialized")) continue;
      const body = tokensUntil(tokens.slice(at + 1));
      text += slice(tokens.slice(done, at + 1)) + convert(body);
      done = at + 1 + body.length;
    }
    const at = tokens.indexOf(main);
    const rest = convert(tokens.slice(at));
    return `${text}${slice(tokens.slice(done, at))} ${/^\(\s*with\b/i.test(rest) ? `SELECT * FROM ${rest} s` : rest}`;
  };

  return renumbered(withoutLocking(convert(tokensUntil(looseTokens(sql), ";"))));
}

/** The tokens outside all brackets, and the outermost brackets themselves. */
function topLevel(tokens: Token[]): Token[] {
  let depth = 0;
  return tokens.filter((token) => {
    if (isOneOf(token, "(", "[")) return depth++ === 0;
    if (isOneOf(token, ")", "]")) depth--;
    return depth === 0;
  });
}

/** What comes before and after a keyword. `IS DISTINCT FROM` and a column such as `t.set` are none. */
function cut(tokens: Token[], ...words: string[]): [Token[], Token[]] {
  const outer = topLevel(tokens);
  const found = outer.find((token, at) => isOneOf(token, ...words) && !isOneOf(outer[at - 1], "distinct", "."));
  const at = found ? tokens.indexOf(found) : tokens.length;
  return [tokens.slice(0, at), tokens.slice(at + 1)];
}

function subqueriesIn(tokens: Token[]): Token[][] {
  const at = tokens.findIndex((token, index) => isOneOf(token, "(") && isOneOf(tokens[index + 1], "select", "with"));
  if (at < 0) return [];
  const query = tokensUntil(tokens.slice(at + 1));
  // That of an IN may give many rows.
  const isScalar = !isOneOf(tokens[at - 1], "in", "exists", "any", "all", "some", "array");
  return [...(isScalar ? [query] : []), ...subqueriesIn(tokens.slice(at + 1 + query.length))];
}

const QUOTED = String.raw`--.*|/\*[^]*?\*/|\b[eE]'(?:[^'\\]|\\[^])*'|'[^']*'|"[^"]*"|\$(?<tag>[a-zA-Z_]\w*|)\$[^]*?\$\k<tag>\$`;

/** Replaces what a pattern finds outside strings, quoted names and comments. */
export function replaceInCode(sql: string, pattern: RegExp, replace: (found: string) => string): string {
  return sql.replace(new RegExp(`(${QUOTED})|${pattern.source}`, "gi"), (found, quoted) => quoted ?? replace(found));
}

export function replaceParameters(sql: string, replace: (number: number) => string): string {
  return replaceInCode(sql, /(?<![\w$])\$\d+/, (found) => replace(Number(found.slice(1))));
}

function withoutLocking(sql: string): string {
  const locking =
    /\bfor\s+(?:(?:no\s+key\s+)?update|(?:key\s+)?share)\b(?:\s+of\s+(?:"[^"]*"|\w+)(?:\s*,\s*(?:"[^"]*"|\w+))*)?(?:\s+nowait|\s+skip\s+locked)?/;
  return replaceInCode(sql, locking, () => "");
}

function renumbered(sql: string): string {
  const seen: number[] = [];
  return replaceParameters(sql, (number) => `$${seen.indexOf(number) + 1 || seen.push(number)}`);
}
