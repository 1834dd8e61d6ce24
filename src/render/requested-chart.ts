import type { Rows } from "../gateway/rows.js";
import type { ChartKind } from "../language/chart-request.js";
import { cellText } from "./cells.js";
import {
  type Chart,
  type Column,
  chooseChart,
  columnsOf,
  type Line,
  type Point,
  pointOf,
  sortedBy,
  titleOf,
} from "./chart.js";

export { CHART_KINDS, type ChartKind, requestedChart } from "../language/chart-request.js";

const MOST = { bars: 100, measures: 4, lines: 8, slices: 8 };

/** The charts of a result: those that were asked for, or the one that its shape calls for. `problem` says why not. */
export function chartsFor(rows: Rows, kind: ChartKind | undefined): { charts: Chart[]; problem?: string } {
  const natural = kind === undefined || kind === "any" ? chooseChart(rows) : undefined;
  if (natural || !kind) return { charts: natural ? [natural] : [] };
  const drawn = draw(rows, kind);
  if (typeof drawn !== "string") return { charts: drawn };
  return { charts: [], problem: `There is no ${kind === "any" ? "" : `${kind} `}chart: ${drawn}.` };
}

function draw(rows: Rows, kind: ChartKind): Chart[] | string {
  if (rows.truncated) return "the result was cut short, and its picture would pass for the whole";
  if (rows.cells.length === 0) return "the result has no rows";
  const columns = columnsOf(rows);
  const numbers = columns.filter((column) => column.kind === "number");
  let measures = columns.filter(({ role }) => role === "measure");
  if (kind === "scatter") return scatter(measures.length > 1 ? measures : numbers, columns);
  if (measures.length === 0) measures = numbers.slice(-1);
  if (measures.length === 0) return "the result has no column of numbers";
  // In `bucket, count` the first number is the label.
  if (measures.length === columns.length && columns.length > 1 && rows.cells.length > 1) measures = measures.slice(1);
  const rest = columns.filter((column) => !measures.includes(column));
  const keys = rest.some(({ role }) => role !== "id") ? rest.filter(({ role }) => role !== "id") : rest;
  if (kind === "pie") return pie(keys, measures);
  if (measures.length > MOST.measures) return `the result has more than ${MOST.measures} columns of numbers`;
  if (kind === "bar" || (kind === "any" && rows.cells.length <= MOST.bars)) return bars(keys, measures);
  const natural = chooseChart(rows);
  const style = kind === "area" ? kind : "line";
  if (natural?.shape === "series") return [{ ...natural, style }];
  return [{ shape: "series", title: titleOf(measures, keys), style, ...linesInRowOrder(keys, measures) }];
}

function pointsOf(keys: Column[], { cells }: Column): Point[] {
  const label = (row: number): string => keys.map((key) => cellText(key.cells[row] ?? null)).join(" · ");
  return cells.map((cell, row) => pointOf(keys.length > 0 ? label(row).replace(MIDNIGHT, "") : String(row + 1), cell));
}

const MIDNIGHT = /(?<=\d{4}-\d\d-\d\d) 00:00:00([+-][\d:]+)?(?= ·|$)/g;

/** One row of several numbers, such as `open, done, canceled`, is labelled by its columns. */
function across(measures: Column[]): Point[] | undefined {
  const isOneRow = measures.length > 1 && measures[0]?.cells.length === 1;
  return isOneRow ? measures.map(({ name, cells }) => pointOf(name, cells[0] ?? null)) : undefined;
}

function bars(keys: Column[], measures: Column[]): Chart[] | string {
  const row = across(measures);
  if (row) return [{ shape: "ranking", title: titleOf(measures, []), points: row }];
  if ((measures[0]?.cells.length ?? 0) > MOST.bars) return `the result has more than ${MOST.bars} rows`;
  return measures.map((measure) => ({
    shape: "ranking",
    title: titleOf([measure], keys),
    points: pointsOf(keys, measure),
  }));
}

function pie(keys: Column[], measures: Column[]): Chart[] | string {
  const measure = (measures.find(sortedBy) ?? measures[0]) as Column;
  const row = across(measures);
  const all = (row ?? pointsOf(keys, measure)).filter(({ value }) => value !== null);
  const sum = (points: Point[]): number => points.reduce((total, { value }) => total + (value ?? 0), 0);
  if (all.some(({ value }) => (value ?? 0) < 0)) return "a negative number is no share of a whole";
  if (!(sum(all) > 0 && Number.isFinite(sum(all)))) return "its numbers add up to nothing";
  const share = (value: number | null): string => `${(((value ?? 0) / sum(all)) * 100).toFixed(1)}%`;
  const bySize = all.toSorted((a, b) => (b.value ?? 0) - (a.value ?? 0));
  const small = all.length > MOST.slices ? bySize.slice(MOST.slices - 1) : [];
  const points = (small.length > 0 ? bySize.slice(0, MOST.slices - 1) : all).map((point) => ({
    ...point,
    text: `${point.text} (${share(point.value)})`,
  }));
  // Their sum would be pgtalk's own arithmetic, in floating point, so only their share is written.
  if (small.length > 0) points.push({ label: `${small.length} others`, text: share(sum(small)), value: sum(small) });
  return [{ shape: "pie", title: row ? titleOf(measures, []) : titleOf([measure], keys), points }];
}

function scatter([x, y]: Column[], columns: Column[]): Chart[] | string {
  if (!x || !y) return "it needs two columns of numbers";
  const keys = columns.filter(({ role }) => role === "label").slice(0, 2);
  const ys = pointsOf(keys, y);
  const points = pointsOf(keys, x)
    .map((point, row) => ({ x: point, y: ys[row] as Point }))
    .filter((point) => point.x.value !== null && point.y.value !== null);
  if (points.length === 0) return "no row has both numbers";
  return [{ shape: "scatter", title: titleOf([y], [x]), axes: { x: x.name, y: y.name }, points }];
}

/** For labels that are no regular times. With two labels and one measure, the second splits it into lines. */
function linesInRowOrder(keys: Column[], measures: Column[]): { lines: Line[]; sharedScale: boolean } {
  const [first, second, ...more] = keys;
  const groups = [...new Set(second?.cells.map(cellText))];
  const [only] = measures;
  if (first && second && only && more.length + measures.length === 1 && groups.length <= MOST.lines) {
    const points = pointsOf([first], only);
    const labels = [...new Set(points.map(({ label }) => label))];
    const lines = groups.map((name) => ({
      name,
      points: points
        .filter((_, row) => cellText(second.cells[row] ?? null) === name)
        .map((point) => ({ ...point, step: labels.indexOf(point.label) }))
        .sort((a, b) => a.step - b.step),
    }));
    return { lines, sharedScale: true };
  }
  const lines = measures.map((measure) => ({
    name: measure.name,
    points: pointsOf(keys, measure).map((point, step) => ({ ...point, step })),
  }));
  return { lines, sharedScale: false };
}
