import type { Rows } from "../gateway/rows.js";
import { type Chart, columnsOf, type Point } from "./chart.js";
import { CHART_KINDS, type ChartKind, chartsFor, requestedChart } from "./requested-chart.js";
import { toSvgs } from "./svg-chart.js";
import { safeLine } from "./terminal.js";

const MOST = { rows: 2000, columns: 50 };
const WIDTHS = { least: 240, most: 1600 };

export interface ChartRequest {
  /** It may ask for a kind of chart: "as a pie chart". */
  question?: string | undefined;
  /** Overrules the question. */
  kind?: ChartKind | undefined;
  /** In CSS pixels. */
  width?: number | undefined;
}

export interface Figure {
  title: string;
  /** What the picture shows, for someone who cannot see it. */
  description: string;
  svgs: string[];
}

export interface Drawing {
  /** Empty if no chart was asked for and none suits. */
  figures: Figure[];
  /** The kind of the figures. */
  kind?: ChartKind;
  /** The kinds to offer. A list of ids, or one number, could be drawn but is not worth it. */
  kinds: ChartKind[];
  /** Why the chart that was asked for is missing. */
  problem?: string;
}

/** A result's charts, for a page. */
export function drawCharts(result: Rows, { question = "", kind, width = 780 }: ChartRequest = {}): Drawing {
  const asked = kind ?? requestedChart(question);
  if (result.cells.length > MOST.rows || result.columns.length > MOST.columns) {
    const problem = `There is no chart: the result has more than ${MOST.rows} rows or ${MOST.columns} columns.`;
    return { figures: [], kinds: [], ...(asked && { problem }) };
  }
  const { charts, problem } = chartsFor(result, asked);
  const fitted = Math.min(WIDTHS.most, Math.max(WIDTHS.least, Math.floor(width)));
  const measures = columnsOf(result).filter(({ role }) => role === "measure");
  const isWorthDrawing = charts.length > 0 || measures.length * result.cells.length > 1;
  return {
    figures: charts.map((chart) => ({
      title: safeLine(chart.title),
      description: safeLine(describe(chart)),
      svgs: toSvgs(chart, fitted),
    })),
    kind: charts[0] && kindOf(charts[0]),
    kinds: CHART_KINDS.filter((one) => isWorthDrawing && chartsFor(result, one).charts.length > 0),
    problem,
  };
}

function kindOf(chart: Chart): ChartKind {
  if (chart.shape === "series") return chart.style ?? "line";
  return chart.shape === "ranking" ? "bar" : chart.shape;
}

function describe(chart: Chart): string {
  if (chart.shape === "ranking") return `Bars: ${chart.points.length}. ${extremes(chart.points)}`;
  if (chart.shape === "pie") return `Slices: ${chart.points.length}. ${extremes(chart.points)}`;
  if (chart.shape === "scatter") {
    const along = (axis: "x" | "y"): string => `${chart.axes[axis]}. ${extremes(chart.points.map((at) => at[axis]))}`;
    return `Points: ${chart.points.length}. Across: ${along("x")} Up: ${along("y")}`;
  }
  return chart.lines
    .map(({ name, points }) => `${name}, from ${points[0]?.label} to ${points.at(-1)?.label}. ${extremes(points)}`)
    .join(" ");
}

function extremes(points: Point[]): string {
  const sorted = points.filter(({ value }) => value !== null).sort((a, b) => (b.value ?? 0) - (a.value ?? 0));
  const [highest, lowest] = [sorted[0], sorted.at(-1)];
  if (!highest || !lowest) return "No values.";
  return `Highest: ${highest.label}, ${highest.text}. Lowest: ${lowest.label}, ${lowest.text}.`;
}
