import type { Cell, Kind, Rows } from "../gateway/rows.js";
import { cellText } from "./cells.js";
import { type Moment, timeline } from "./timeline.js";

export interface Point {
  label: string;
  /** The exact value, for showing. */
  text: string;
  /** For placing only. Null where nothing can be drawn: NULL, NaN or an infinity. */
  value: number | null;
}

export interface Line {
  name: string;
  /** In order of time. */
  points: (Point & Moment)[];
}

export interface Ranking {
  shape: "ranking";
  title: string;
  /** In the order of the rows. */
  points: Point[];
}

export interface Series {
  shape: "series";
  title: string;
  lines: Line[];
  /** The lines are one measure split by a category. Otherwise each is a measure with a unit of its own. */
  sharedScale: boolean;
  /** What was asked for. Otherwise a terminal draws a short series as bars. */
  style?: "line" | "area";
}

export interface Pie {
  shape: "pie";
  title: string;
  /** Each `text` has its share too. */
  points: Point[];
}

export interface Scatter {
  shape: "scatter";
  title: string;
  axes: { x: string; y: string };
  points: { x: Point; y: Point }[];
}

export type Chart = Ranking | Series | Pie | Scatter;

export interface Column {
  name: string;
  kind: Kind;
  cells: Cell[];
  role: "measure" | "id" | "period" | "label" | "other";
}

const MOST_BARS = 50;
const MOST_MEASURES = 3;
const MOST_CATEGORIES = 6;
/** Longer text is prose, and rows with prose are a list to read. */
const LONGEST_LABEL = 80;
/** With rows for less than this share of its periods, a result is a list of events. */
const LEAST_COVERAGE = 1 / 3;

/** The chart that a result's columns call for, if any. A cut-short result gets none: its picture would pass for all. */
export function chooseChart(rows: Rows): Chart | undefined {
  if (rows.truncated || rows.cells.length < 2) return undefined;
  const columns = columnsOf(rows);
  const measures = columns.filter(({ role }) => role === "measure");
  if (measures.length === 0 || measures.length > MOST_MEASURES) return undefined;
  if (columns.some(({ role }) => role === "other")) return undefined;
  const keys = columns.filter(({ role }) => role !== "measure");
  return series(keys, measures) ?? ranking(keys, measures);
}

export function columnsOf(rows: Rows): Column[] {
  return rows.columns.map((name, index) => {
    const [kind, cells] = [rows.kinds[index] ?? "text", rows.cells.map((row) => row[index] ?? null)];
    return { name, kind, cells, role: roleOf(name, kind, cells) };
  });
}

const ID =
  /(?<!pa|val|\bb|vo|liqu|gr)id$|\b(key|pk|code|no|number|zip|phone|rank|position|version|lat|lng|lon|latitude|longitude)$/;
const PERIOD = /\b(year|yr|quarter|month|week|day|dow|hour)( num(ber)?| no)?$|^(extract|date part)$/;
/** `orders_per_day` and `revenue_last_year` are amounts, whatever they end in. */
const AMOUNT = /\b(per|this|last|prev|previous|prior|next|by|in)\b/;

function roleOf(name: string, kind: Kind, cells: Cell[]): Column["role"] {
  if (kind !== "number" && kind !== "text") return kind === "time" || kind === "boolean" ? "label" : "other";
  const words = wordsOf(name);
  const whole = cells.every((cell) => cell === null || /^\d{1,4}$/.test(cell));
  if (whole && PERIOD.test(words) && !AMOUNT.test(words)) return "period";
  if (kind === "text") return "label";
  return ID.test(words) ? "id" : "measure";
}

function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .toLowerCase();
}

export function pointOf(label: string, cell: Cell): Point {
  return { label, text: cellText(cell), value: cell !== null && Number.isFinite(Number(cell)) ? Number(cell) : null };
}

function drawable(points: Point[]): boolean {
  return points.filter(({ value }) => value !== null).length >= 2 && points.some(({ value }) => value);
}

function rises(numbers: number[]): boolean {
  return numbers.every((number, index) => number >= (numbers[index - 1] ?? number));
}

function sorted(numbers: number[]): boolean {
  return rises(numbers) || rises(numbers.toReversed());
}

export function sortedBy({ cells }: Column): boolean {
  const values = cells.flatMap((cell) => pointOf("", cell).value ?? []);
  return sorted(values) && values[0] !== values.at(-1);
}

interface Axis {
  columns: Column[];
  moments: Moment[];
  /** Months or hours with no year or day: 1 may come after 12, so only the order of the rows can be trusted. */
  cyclic?: boolean;
}

function timeAxis(keys: Column[]): Axis | undefined {
  for (const column of keys.filter(({ role }) => role === "label")) {
    const moments = timeline(column.cells);
    if (moments) return { columns: [column], moments };
  }
  const periods = keys.filter(({ role, cells }) => role === "period" && !cells.includes(null));
  const year = periods.find(({ cells }) => cells.every((cell) => cell?.length === 4));
  const part = periods.find(({ name }) => /\b(month|quarter)\b/.test(wordsOf(name)));
  if (year && part) {
    const mark = wordsOf(part.name).includes("quarter") ? "Q" : "";
    const moments = timeline(
      part.cells.map((cell, row) => `${year.cells[row]}-${mark ? mark + cell : cell?.padStart(2, "0")}`),
    );
    return moments && { columns: [year, part], moments };
  }
  const [only] = periods;
  if (!only || periods.length > 1) return undefined;
  const moments = only.cells.map((cell) => ({ label: cellText(cell), step: Number(cell) }));
  return { columns: [only], moments, cyclic: only !== year };
}

function series(keys: Column[], measures: Column[]): Series | undefined {
  const axis = timeAxis(keys);
  if (!axis) return undefined;
  const [category, ...others] = keys.filter((column) => !axis.columns.includes(column));
  if (others.length > 0 || (category && measures.length > 1)) return undefined;
  const names = category ? [...new Set(category.cells.map(cellText))] : [undefined];
  if (names.length > MOST_CATEGORIES) return undefined;

  const lines = measures.flatMap(({ name, cells }) =>
    names.map((group) => ({
      name: group ?? name,
      points: axis.moments.flatMap(({ label, step }, row) =>
        category && cellText(category.cells[row] ?? null) !== group
          ? []
          : { ...pointOf(label, cells[row] ?? null), step },
      ),
    })),
  );
  for (const { points } of lines) {
    const steps = points.map(({ step }) => step);
    if (new Set(steps).size < steps.length) return undefined;
    // "The five best days" is a ranking, though its labels are dates.
    if (!sorted(steps) && (axis.cyclic || measures.some(sortedBy))) return undefined;
    points.sort((a, b) => a.step - b.step);
  }
  const steps = [...new Set(axis.moments.map(({ step }) => step))].sort((a, b) => a - b);
  if (steps.length / ((steps.at(-1) ?? 0) - (steps[0] ?? 0) + 1) < LEAST_COVERAGE) return undefined;
  if (!lines.some(({ points }) => drawable(points))) return undefined;
  const title = titleOf(measures, category ? [...axis.columns, category] : axis.columns);
  return { shape: "series", title, lines, sharedScale: category !== undefined };
}

function ranking(keys: Column[], measures: Column[]): Ranking | undefined {
  const measure = measures.find(sortedBy) ?? (measures.length === 1 ? measures[0] : undefined);
  if (!measure || measure.cells.length > MOST_BARS) return undefined;
  // An id labels the bars only where nothing else does. Two columns may be a first and a last name.
  const named = keys.filter(({ role }) => role !== "id");
  const labels = named.length > 0 ? named : keys;
  if (labels.length === 0 || labels.length > 2) return undefined;
  if (labels.some(({ cells }) => cells.some((cell) => cell && cell.length > LONGEST_LABEL))) return undefined;
  const plain = named.length > 0 && named.every(({ kind, role }) => role === "label" && kind !== "time");
  if (!plain && !sortedBy(measure)) return undefined;
  const points = measure.cells.map((cell, row) =>
    pointOf(labels.map(({ cells }) => cellText(cells[row] ?? null)).join(" · "), cell),
  );
  if (new Set(points.map(({ label }) => label)).size < points.length || !drawable(points)) return undefined;
  return { shape: "ranking", title: titleOf([measure], labels), points };
}

export function titleOf(measures: Column[], keys: Column[]): string {
  return [measures, keys]
    .map((columns) => columns.map(({ name }) => name).join(", "))
    .filter(Boolean)
    .join(" by ");
}
