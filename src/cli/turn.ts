import type { Rows } from "../gateway/rows.js";
import { foldSql, highlightSql } from "../render/highlight.js";
import { type ChartKind, requestedChart } from "../render/requested-chart.js";
import { renderTable } from "../render/table.js";
import { paint, type Screen } from "../render/terminal.js";
import { renderChart } from "../render/terminal-chart.js";
import type { Turn } from "../store/turn.js";
import type { Context } from "./context.js";
import { print, prose, screenOf } from "./screen.js";

interface Manner {
  /** The answer is on screen already. */
  streamed?: boolean;
  /** Nobody parses a chat, so its SQL is folded to fit, and a turn with none needs no heading. */
  inChat?: boolean;
}

/** In a chat an earlier query shows this many rows, since /rows has the rest. */
const EARLIER_ROWS = 20;

/** Prints the answer, the rows of each query, its warnings and its SQL. */
export function printTurn({ settings }: Context, turn: Omit<Turn, "at">, { streamed, inChat }: Manner = {}): void {
  const { kind, answer, results, warnings } = turn;
  const screen = screenOf();
  const last = results.at(-1);
  const guarded = settings.noRows || settings.private.length > 0;
  const chart = kind === "question" ? requestedChart(turn.question) : undefined;
  const several = kind === "question" && results.length > 1;
  const tables = (several ? results : results.slice(-1)).flatMap((result, index) => {
    const isNews = result.cells.length > 0 && (guarded || !isStated(result, answer));
    if (!(kind === "sql" || several || isNews || chart)) return [];
    const heading = several ? `${paint(screen, "dim", `--- Query ${index + 1} of ${results.length} ---`)}\n` : "";
    if (result === last) return heading + renderRows(result, screen, chart);
    if (!inChat || result.cells.length <= EARLIER_ROWS) return heading + renderTable(result, screen);
    const first = renderTable({ ...result, cells: result.cells.slice(0, EARLIER_ROWS), truncated: true }, screen);
    return `${heading}${first}\n${paint(screen, "dim", `/rows ${index + 1} shows them.`)}`;
  });
  const rows = tables.join("\n\n");
  const scrolledAway = process.stdout.isTTY && rows.split("\n").length >= (process.stdout.rows || Infinity);
  const statements = results.map(({ sql }) => (inChat ? foldSql(sql, screen.width) : sql));
  const blocks = [
    !streamed && prose(answer, screen),
    rows,
    scrolledAway && prose(answer, screen),
    ...warnings.map((warning) => prose(`Warning: ${warning}`, screen, "yellow")),
    kind !== "sql" && !(inChat && statements.length === 0) && renderStatements(statements),
  ].filter(Boolean);
  if (blocks.length > 0) print((streamed ? "\n" : "") + blocks.join("\n\n"));
}

/** What the user typed for a turn. */
export function requestOf({ kind, question }: Turn): string {
  return kind === "question" ? question : `/${kind} ${question}`;
}

/** A table, and the chart that was asked for. Unasked, only a terminal gets the one that its shape calls for. */
export function renderRows(rows: Rows, screen: Screen = screenOf(), kind?: ChartKind): string {
  const chart = (kind || screen.width !== Infinity) && renderChart(rows, screen, kind);
  return renderTable(rows, screen) + (chart ? `\n\n${chart}` : "");
}

export function renderStatements(statements: string[], screen: Screen = screenOf()): string {
  const heading = paint(screen, "dim", `--- SQL run (${statements.length}) ---`);
  return [heading, ...statements.map((sql, index) => (index > 0 ? "\n" : "") + highlightSql(sql, screen))].join("\n");
}

/** One value that the answer gives exactly needs no table. One that was rounded, or kept from the model, does. */
function isStated({ cells, truncated }: Rows, answer: string): boolean {
  const value = cells[0]?.[0];
  if (truncated || cells.length > 1 || cells[0]?.length !== 1 || !value) return false;
  const at = answer.indexOf(value);
  const [before, after] = [answer.slice(0, at), answer.slice(at + value.length)];
  return at >= 0 && !/([\p{L}\d-]|\d[.,])$/u.test(before) && !/^([\p{L}\d]|[.,]\d)/u.test(after);
}
