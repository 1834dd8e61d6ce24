import { sqlTokens } from "./sql-tokens.js";
import { paint, type Screen, type Style, safeLine, safeText } from "./terminal.js";
import { widthOf } from "./width.js";

const STYLES = { keyword: "blue", string: "green", number: "yellow", comment: "dim" } satisfies Record<string, Style>;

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
