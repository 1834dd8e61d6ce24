import { type Change, describeChange, rowCount } from "../edit/preview.js";
import type { Cell, Kind } from "../gateway/rows.js";
import { counted } from "../words.js";
import { type Excerpt, hunksOf } from "./hunks.js";
import { renderTable } from "./table.js";
import { paint, type Screen, type Style, safeLine } from "./terminal.js";
import { wrap } from "./width.js";

type Row = Change["rows"][0];

const LOOKS: Record<Change["operation"], { sign: string; verb: string; style: Style }> = {
  insert: { sign: "+", verb: "Insert", style: "green" },
  update: { sign: "~", verb: "Update", style: "yellow" },
  delete: { sign: "-", verb: "Delete", style: "red" },
};
const INDENT = "  ";
const ARROW = " → ";
/** What a terminal shows: rows of one table, characters of one value, and changes within one. A pipe gets everything. */
const MOST = { rows: 20, characters: 120, hunks: 10 };
/** How many unchanged columns stand beside a key, to help in recognising its row, and how long they may be. */
const CONTEXT = { columns: 2, characters: 40 };

/** A heading and a table for each change. An update shows `old → new`. */
export function renderChanges(changes: Change[], screen: Screen): string {
  const blocks = changes.map((change) => [heading(change, screen), ...body(change, screen)].join("\n"));
  // The first heading may have scrolled away by the time of the question.
  const tables = [...new Set(changes.map(({ table }) => table))];
  const total = `In all: ${rowCount(changes.reduce((sum, { count }) => sum + count, 0))}, in ${tables.join(", ")}.`;
  if (changes.length > 1) blocks.push(paint(screen, "bold", wrap(safeLine(total), screen.width).join("\n")));
  return blocks.join("\n\n");
}

function heading(change: Change, screen: Screen): string {
  const { sign, verb, style } = LOOKS[change.operation];
  const lines = wrap(safeLine(`${sign} ${verb} ${describeChange(change, { done: false })}`), screen.width);
  return lines.map((line) => paint(screen, "bold", paint(screen, style, line))).join("\n");
}

function body(change: Change, screen: Screen): string[] {
  const inner = { ...screen, width: screen.width - INDENT.length };
  const note = (text: string): string[] => wrap(text, inner.width).map((line) => INDENT + paint(screen, "dim", line));
  if (change.rows.length === 0) return note("These rows can be counted, but not shown.");
  const isPipe = screen.width === Infinity;
  const altered = change.rows.filter((row) => !row.before || !row.after || changedIn(row).length > 0);
  const rows = isPipe ? altered : altered.slice(0, MOST.rows);
  const columns = columnsOf(change, rows);
  const cells = rows.map((row) => columns.map((column) => cellOf(row, column, isPipe ? Infinity : MOST.characters)));
  const kinds = columns.map(
    (_, at): Kind => (cells.every((row) => /^-?[\d.]*$/.test(row[at] ?? "")) ? "number" : "text"),
  );
  // The heading has the count, which is the table's last line.
  const table = renderTable({ columns, kinds, cells, truncated: false }, inner).split("\n").slice(0, -1);
  const [hidden, idle] = [altered.length - rows.length, change.rows.length - altered.length];
  const unlisted = change.count - change.rows.length;
  const elsewhere = [...new Set(altered.flatMap(changedIn))].filter((column) => !columns.includes(column));
  const also = elsewhere.length > 0 ? `, with changes to ${safeLine(elsewhere.join(", "))} too` : "";
  return [
    ...(rows.length > 0 ? table : []).map((line) => INDENT + line.replaceAll(ARROW, paint(screen, "yellow", ARROW))),
    ...(hidden > 0
      ? note(`… and ${rowCount(hidden)} more${also}. A pipe or a file gets ${unlisted > 0 ? "these" : "them all"}.`)
      : []),
    ...(unlisted > 0
      ? note(`Past the first ${rowCount(change.rows.length)}, ${unlisted.toLocaleString("en")} more are only counted.`)
      : []),
    ...(idle > 0
      ? note(`${rowCount(idle)} would get the values that ${idle === 1 ? "it has" : "they have"} already.`)
      : []),
  ];
}

function changedIn({ before, after }: Row): string[] {
  return before && after ? Object.keys(after).filter((column) => before[column] !== after[column]) : [];
}

/** Of an update, the key, a little context and what changes. With no key, only the whole row says which it is. */
function columnsOf({ operation, key }: Change, rows: Row[]): string[] {
  const all = [...new Set(rows.flatMap(({ before, after }) => Object.keys(before ?? after ?? {})))];
  if (operation !== "update" || key.length === 0) return all;
  const changed = new Set(rows.flatMap(changedIn));
  const others = all.filter((column) => !key.includes(column));
  const isShort = (column: string): boolean =>
    rows.every(({ before }) => before?.[column] !== undefined && (before[column]?.length ?? 0) <= CONTEXT.characters);
  const context = others.filter((column) => !changed.has(column) && isShort(column)).slice(0, CONTEXT.columns);
  return [...key, ...context, ...others.filter((column) => changed.has(column))];
}

function cellOf({ before, after }: Row, column: string, longest: number): Cell {
  const [old, value] = [(before ?? after)?.[column], (after ?? before)?.[column]];
  if (old === undefined || value === undefined) return "(unchanged)";
  if (old === value) return value === null || value === "NULL" ? value : shown(value, longest);
  if (old === null || value === null || Math.max(old.length, value.length) <= longest) {
    return [old, value].map((cell) => (cell === null ? "NULL" : shown(cell, longest))).join(ARROW);
  }
  // Two long values are shown at each place where they differ.
  const hunks = hunksOf(old, value, longest / 4);
  const lines = hunks
    .slice(0, MOST.hunks)
    .map((hunk) => hunk.map((excerpt) => excerpted(excerpt, longest)).join(ARROW));
  const more = hunks.length - lines.length;
  return [...lines, ...(more > 0 ? [`and ${counted(more, "more change")}`] : [])].join("\n");
}

function shown(text: string, longest: number): string {
  return excerpted({ text, start: 0, end: text.length }, longest);
}

/** Quoted where it could be misread: as nothing, as NULL, as two values, or without its outer spaces. */
function excerpted({ text, start, end }: Excerpt, longest: number): string {
  const [head, tail] = [start + longest * 0.75, end - longest * 0.25];
  const middle = end - start > longest ? `${text.slice(start, head)}…${text.slice(tail, end)}` : text.slice(start, end);
  const part = `${start > 0 ? "…" : ""}${middle.toWellFormed()}${end < text.length ? "…" : ""}`;
  return /^(NULL)?$|^[\s']|\s$|→/.test(part) ? `'${part.replaceAll("'", "''")}'` : part;
}
