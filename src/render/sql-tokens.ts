// PostgreSQL's own scanner loads asynchronously and refuses broken SQL, which must be shown too. A slip here
// costs only a colour.
const TOKEN = new RegExp(
  [
    /(?<comment>--[^\n]*|\/\*[\s\S]*?(?:\*\/|$))/,
    /(?<string>[eE]'(?:[^'\\]|\\[\s\S]|'')*'?|'[^']*'?|(?<tag>\$(?:[\p{L}_][\p{L}\d_]*)?\$)[\s\S]*?(?:\k<tag>|$))/u,
    /(?<number>\d[\d_]*(?:\.\d*)?(?:[eE][+-]?\d+)?)/,
    /"[^"]*"?|[.$]?[\p{L}_][\p{L}\d_$]*|\$\d+|[\s\S]/u,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);

/** Leaves out keywords that are common as column names, such as `name`, `date` and `value`. */
export const KEYWORDS = new Set(
  `all alter analyze and any array as asc between by case cast conflict create cross current_date current_timestamp
  default delete desc distinct do drop else end except exists explain false fetch filter following for from full group
  grouping having ilike in inner insert intersect interval into is join lateral left like limit materialized merge
  natural not nothing null nulls offset on only or order outer over partition preceding recursive returning right
  rollup rows select set show similar some table then true truncate unbounded union update using values when where
  window with within`.split(/\s+/),
);

interface Token {
  text: string;
  kind: "keyword" | "string" | "number" | "comment" | undefined;
}

/** Splits any text, valid SQL or not, into tokens that join to that very text. */
export function sqlTokens(sql: string): Token[] {
  return [...sql.matchAll(TOKEN)].map(({ 0: text, groups }) => ({
    text,
    kind: KEYWORDS.has(text.toLowerCase())
      ? "keyword"
      : (["comment", "string", "number"] as const).find((kind) => groups?.[kind]),
  }));
}
