import { type Result, type Turn, titleOf } from "../store/turn.js";
import { cellText, rowCount } from "./cells.js";
import { safeText } from "./terminal.js";
import { largest } from "./width.js";

/** A chat as GitHub-flavoured Markdown. Answers are escaped like rows, since they can repeat what rows hold. */
export function toMarkdown(turns: Turn[], title: string): string {
  return `${[`# ${inline(title)}`, ...turns.flatMap(blocksOf)].join("\n\n")}\n`;
}

function blocksOf({ kind, question, answer, warnings, results }: Turn): string[] {
  return [
    `## ${inline(titleOf({ kind, question }))}`,
    ...(kind === "sql" && results.length === 0 ? [fenced(question)] : []),
    ...answer.split(/\n\s*\n/).map((paragraph) => linesOf(paragraph.trim()).map(escapeStart).join("\\\n")),
    ...warnings.map((warning) => `> **Warning:** ${inline(warning)}`),
    ...results.flatMap((result) => [fenced(result.sql), table(result), `_${rowCount(result)}_`]),
  ].filter((block) => block !== "");
}

/** What starts emphasis, code, a link, an image, HTML, an entity or a formula, or ends a cell or a heading. */
const MARKUP = /[\\`*[\]<>|~&$#]|(?<![\p{L}\d])_|_(?![\p{L}\d])|:(?=\/\/)|(?<=www)\./gu;

function linesOf(text: string): string[] {
  return safeText(text).replace(MARKUP, "\\$&").split("\n");
}

function inline(text: string): string {
  return linesOf(text).join("<br>");
}

/** At the start of a line, more characters have a meaning: lists, rules and underlined headings. */
function escapeStart(line: string): string {
  return line
    .trimStart()
    .replace(/^[-+=:]/, "\\$&")
    .replace(/^(\d+)([.)])(?!\S)/, "$1\\$2");
}

function fenced(sql: string): string {
  const fence = "`".repeat(Math.max(3, largest(sql.match(/`+/g) ?? [], (run) => run.length) + 1));
  return `${fence}sql\n${safeText(sql)}\n${fence}`;
}

function table({ columns, kinds, cells }: Result): string {
  if (columns.length === 0) return "";
  return [
    columns.map(inline),
    kinds.map((kind) => (kind === "number" ? "--:" : "---")),
    ...cells.map((row) => row.map((cell) => inline(cellText(cell)))),
  ]
    .map((row) => `| ${row.join(" | ")} |`)
    .join("\n");
}
