import type { TopLevelSpec } from "vega-lite";
import type { Chart, Line, Ranking, Series } from "./chart.js";
import { safeLine } from "./terminal.js";
import { largest, widthOf } from "./width.js";

// Stored text enters a spec only as data, under fixed field names: Vega reads dots, brackets and quotes in a
// field name as a path, and builds expressions from titles.

const WIDTH = 700;
/** Each can be read on a light and on a dark page. */
const COLORS = ["#3d86d6", "#e58429", "#2ba584", "#d9566c", "#9470d8", "#8a8f98"];
const [POSITIVE, , , NEGATIVE] = COLORS;
const INK = "currentColor";

const CONFIG: TopLevelSpec["config"] = {
  aria: false,
  background: "transparent",
  font: "system-ui, sans-serif",
  view: { stroke: null },
  range: { category: COLORS },
  text: { color: INK, fontSize: 12 },
  axis: { title: null, domain: false, ticks: false, labelColor: INK, labelFontSize: 12, labelPadding: 8 },
  axisQuantitative: { gridColor: INK, gridOpacity: 0.12 },
  legend: {
    title: null,
    orient: "top",
    columns: 3,
    labelLimit: 240,
    labelColor: INK,
    labelFontSize: 12,
    symbolType: "stroke",
    symbolStrokeWidth: 3,
  },
};

/** The chart as SVG: one picture, or one for each measure where their units differ. */
export async function toSvgs(chart: Chart): Promise<string[]> {
  const [{ View, parse }, { compile }] = await Promise.all([import("vega"), import("vega-lite")]);
  const specs = chart.shape === "ranking" ? [rankingSpec(chart)] : seriesSpecs(chart);
  return Promise.all(
    specs.map(async (spec) => {
      const view = new View(parse(compile(spec, { config: CONFIG }).spec), { renderer: "none" });
      // The page's policy allows no style attribute.
      return (await view.toSVG().finally(() => view.finalize())).replace(/^(<svg [^>]*?) style="[^"]*"/, "$1");
    }),
  );
}

function rankingSpec({ points }: Ranking): TopLevelSpec {
  const labels = points.map(({ label }) => safeLine(label));
  const margins = 7 * (Math.min(30, largest(labels, widthOf)) + largest(points, ({ text }) => text.length));
  return {
    width: Math.max(200, WIDTH - margins),
    height: { step: 26 },
    params: [{ name: "labels", value: labels }],
    data: { values: points.map(({ text, value }, row) => ({ row, text, value, end: Math.max(0, value ?? 0) })) },
    encoding: { y: { field: "row", type: "ordinal", axis: { labelExpr: "labels[datum.value]", labelLimit: 280 } } },
    layer: [
      {
        mark: { type: "bar", height: 18, cornerRadius: 2 },
        encoding: {
          x: { field: "value", type: "quantitative", axis: null, scale: { nice: false }, stack: null },
          color: { condition: { test: "datum.value < 0", value: NEGATIVE }, value: POSITIVE },
        },
      },
      {
        mark: { type: "text", align: "left", dx: 6 },
        encoding: { x: { field: "end", type: "quantitative" }, text: { field: "text" } },
      },
    ],
  };
}

function seriesSpecs({ lines, sharedScale }: Series): TopLevelSpec[] {
  return sharedScale
    ? [linesSpec(lines, lines, true)]
    : lines.map((line) => linesSpec([line], lines, lines.length > 1));
}

/** Time is plotted as steps and labelled with the server's own text, so no time zone can shift it. */
function linesSpec(lines: Line[], all: Line[], legend: boolean): TopLevelSpec {
  const moments = all.flatMap(({ points }) => points).sort((a, b) => a.step - b.step);
  const [first, last] = [moments[0]?.step ?? 0, moments.at(-1)?.step ?? 0];
  const labelWidth = 7 * largest(moments, ({ label }) => label.length) + 24;
  const ticks: typeof moments = [];
  for (const moment of moments) {
    if ((moment.step - (ticks.at(-1)?.step ?? -Infinity)) * WIDTH >= labelWidth * (last - first)) ticks.push(moment);
  }
  const values = lines.flatMap((line) =>
    line.points.flatMap(({ step, value }, index) => {
      const point = { line: all.indexOf(line), step, value };
      const [before, after] = [line.points[index - 1], line.points[index + 1]];
      const joined = before?.step === step - 1 && before.value !== null;
      const joins = after?.step === step + 1 && after.value !== null;
      // A long line needs no dots, but for values that nothing joins. A null in a gap breaks the line.
      const dot = last - first <= 60 || !(joined || joins);
      return [
        { ...point, dot },
        ...(after && after.step > step + 1 ? [{ ...point, step: step + 1, value: null }] : []),
      ];
    }),
  );
  return {
    width: WIDTH,
    height: lines.length === all.length ? 240 : 130,
    params: [
      { name: "labels", value: Object.fromEntries(ticks.map(({ step, label }) => [step, label])) },
      { name: "names", value: all.map(({ name }) => safeLine(name)) },
    ],
    data: { values },
    encoding: {
      x: {
        field: "step",
        type: "quantitative",
        scale: { domain: [first, last], nice: false, zero: false, padding: 12 },
        axis: {
          values: ticks.map(({ step }) => step),
          labelExpr: "labels[datum.value]",
          grid: false,
          labelFlush: false,
        },
      },
      y: { field: "value", type: "quantitative", axis: { tickCount: 4, minExtent: 88 } },
      color: {
        field: "line",
        type: "nominal",
        scale: { domain: all.map((_, index) => index) },
        legend: legend ? { values: lines.map((line) => all.indexOf(line)), labelExpr: "names[datum.value]" } : null,
      },
    },
    layer: [
      { mark: { type: "line", strokeWidth: 2, strokeJoin: "round", invalid: "break-paths-show-domains" } },
      { mark: { type: "circle", size: 36, opacity: 1 }, transform: [{ filter: "datum.dot" }] },
    ],
  };
}
