import { paint, type Screen, type Style, safeLine, safeText } from "./terminal.js";
import { widthOf } from "./width.js";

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
const KEYWORDS = new Set(
  `all alter analyze and any array as asc between by case cast conflict create cross current_date current_timestamp
  default delete desc distinct do drop else end except exists explain false fetch filter following for from full group
  grouping having ilike in inner insert intersect interval into is join lateral left like limit materialized merge
  natural not nothing null nulls offset on only or order outer over partition preceding recursive returning right
  rollup rows select set show similar some table then true truncate unbounded union update using values when where
  window with within`.split(/\s+/),
);

const STYLES = { keyword: "blue", string: "green", number: "yellow", comment: "dim" } satisfies Record<string, Style>;

interface Token {
  text: string;
  kind: keyof typeof STYLES | undefined;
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

/** Turns spaces between tokens into line breaks so that lines fit, where they can. It is still the same statement. */
export function foldSql(sql: string, width: number): string {
  const words = [""];
  for (const { text } of sqlTokens(sql)) {
    if (text === " ") words.push("");
    else words[words.length - 1] += text;
  }
  let used = 0;
  const pieces = words.map((word, index) => {
    const lines = word.split("\n").map((line) => widthOf(safeLine(line)));
    const gap = index === 0 ? "" : used + 1 + (lines[0] ?? 0) > width && word.trim() ? "\n  " : " ";
    used = (lines.at(-1) ?? 0) + (lines.length > 1 ? 0 : gap.length > 1 ? 2 : used + gap.length);
    return gap + word;
  });
  return pieces.join("");
}

/** The statement as it is, made safe for a terminal and coloured. */
export function highlightSql(sql: string, screen: Screen): string {
  if (!screen.color) return safeText(sql);
  return sqlTokens(sql)
    .map(({ text, kind }) => (kind ? paint(screen, STYLES[kind], safeText(text)) : safeText(text)))
    .join("");
}
