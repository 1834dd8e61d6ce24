import { extent, nice, ticks } from "d3-array";
import { arc, area, line, pie } from "d3-shape";
import type { Chart, Line, Pie, Ranking, Scatter, Series } from "./chart.js";
import { markupText } from "./markup.js";
import { safeLine } from "./terminal.js";
import { clip, largest, widthOf } from "./width.js";

const WIDTH = 780;
/** A generous width for one character, since there is no font to measure. */
const CHARACTER = 7;
const ROW = 26;
const LONGEST_LABEL = 40;
/** Each can be read on a light and on a dark page. */
const COLORS = ["#3d86d6", "#e58429", "#2ba584", "#d9566c", "#9470d8", "#c9a912", "#2fb0c7", "#8a8f98"];
const [POSITIVE, , , NEGATIVE] = COLORS;

type Scale = (value: number) => number;
type Attributes = Record<string, string | number | null | undefined>;

/** The chart as SVG: one picture, or one for each measure where their units differ. */
export function toSvgs(chart: Chart): string[] {
  if (chart.shape === "ranking") return [bars(chart)];
  if (chart.shape === "pie") return [slices(chart)];
  if (chart.shape === "scatter") return [dots(chart)];
  return chart.sharedScale ? [lines(chart, chart.lines)] : chart.lines.map((one) => lines(chart, [one]));
}

function bars({ points, title }: Ranking): string {
  const left =
    CHARACTER *
      Math.min(
        LONGEST_LABEL,
        largest(points, ({ label }) => widthOf(safeLine(label))),
      ) +
    12;
  const right = Math.max(left + 200, WIDTH - CHARACTER * largest(points, ({ text }) => text.length) - 12);
  const [low = 0, high = 0] = extent([0, ...points.map(({ value }) => value ?? 0)]);
  const x = linear(low, high, left, right);
  const rows = points.flatMap(({ label, text, value }, row) => {
    const [y, start, end] = [row * ROW + ROW / 2, x(Math.min(0, value ?? 0)), x(Math.max(0, value ?? 0))];
    const fill = (value ?? 0) < 0 ? NEGATIVE : POSITIVE;
    return [
      words(label, { class: "label", x: left - 8, y, "text-anchor": "end" }, LONGEST_LABEL),
      value === null
        ? ""
        : tag("rect", { class: "bar", x: start, y: y - 9, width: end - start, height: 18, rx: 2, fill }),
      words(text, { class: "value", x: end + 6, y }),
    ];
  });
  return svg(`Bar chart: ${title}`, points.length * ROW, rows);
}

function slices({ points, title }: Pie): string {
  const radius = 110;
  const wedge = arc<{ startAngle: number; endAngle: number }>().innerRadius(0).outerRadius(radius);
  const peak = largest(points, ({ value }) => value ?? 0);
  const angles = pie().sort(null)(points.map(({ value }) => (value ?? 0) / peak));
  const parts = points.flatMap(({ label, text }, index) => {
    const [fill, y] = [COLORS[index], radius + (index - (points.length - 1) / 2) * ROW];
    const d = angles[index] && wedge(angles[index]);
    return [
      tag("path", { class: "slice", d, fill, transform: `translate(${radius},${radius})` }),
      tag("rect", { x: 2 * radius + 32, y: y - 6, width: 12, height: 12, rx: 2, fill }),
      words(`${clip(safeLine(label), LONGEST_LABEL)}: ${text}`, { class: "legend", x: 2 * radius + 52, y }),
    ];
  });
  return svg(`Pie chart: ${title}`, 2 * radius, parts);
}

function dots({ points, title, axes }: Scatter): string {
  const [top, bottom] = [28, 288];
  const y = valueAxis(
    points.map((point) => point.y.value),
    bottom,
    top,
  );
  const x = valueAxis(
    points.map((point) => point.x.value),
    y.margin,
    WIDTH - 40,
  );
  return svg(`Scatter plot: ${title}`, bottom + 48, [
    words(axes.y, { class: "label", x: 0, y: 8 }),
    ...gridLines(y),
    ...x.marks.map(({ at, text }) => words(text, { class: "label", x: at, y: bottom + 16, "text-anchor": "middle" })),
    words(axes.x, { class: "label", x: WIDTH / 2, y: bottom + 38, "text-anchor": "middle" }),
    ...points.map((point) => {
      const place = { cx: x.scale(point.x.value ?? 0), cy: y.scale(point.y.value ?? 0) };
      const name = markupText(safeLine(`${point.x.label} (${point.x.text}, ${point.y.text})`.trim()));
      return tag("circle", { class: "dot", ...place, r: 3.5, fill: POSITIVE, opacity: 0.7 }, tag("title", {}, name));
    }),
  ]);
}

/** Time is plotted as steps and labelled with the server's own text, so no time zone can shift it. */
function lines({ lines: all, title, style }: Series, shown: Line[]): string {
  const legend = all.length > 1 ? shown : [];
  const top = 10 + 20 * Math.ceil(legend.length / 3);
  const bottom = top + (shown.length === all.length ? 240 : 130);
  const y = valueAxis([0, ...shown.flatMap(({ points }) => points.map(({ value }) => value))], bottom, top);
  const moments = all.flatMap(({ points }) => points).sort((a, b) => a.step - b.step);
  const [first, last] = [moments[0]?.step ?? 0, moments.at(-1)?.step ?? 0];
  const labelWidth =
    CHARACTER *
      Math.min(
        20,
        largest(moments, ({ label }) => widthOf(label)),
      ) +
    24;
  // One margin for all the pictures of a chart, so that their times line up.
  const margin = Math.max(88, y.margin, labelWidth / 2);
  const x = linear(first, last, margin + 12, WIDTH - labelWidth / 2);
  const labelled: typeof moments = [];
  for (const moment of moments) {
    const before = labelled.at(-1);
    if (!before || x(moment.step) - x(before.step) >= labelWidth) labelled.push(moment);
  }
  return svg(`${style === "area" ? "Area" : "Line"} chart: ${title}`, bottom + 28, [
    ...legend.flatMap((one, index) => {
      const [at, middle] = [margin + (index % 3) * 230, 8 + 20 * Math.floor(index / 3)];
      const swatch = tag("rect", { x: at, y: middle - 1.5, width: 14, height: 3, fill: COLORS[all.indexOf(one)] });
      return [swatch, words(one.name, { class: "legend", x: at + 20, y: middle }, 28)];
    }),
    ...gridLines({ ...y, margin }),
    ...labelled.map(({ label, step }) =>
      words(label, { class: "label", x: x(step), y: bottom + 16, "text-anchor": "middle" }, 20),
    ),
    ...shown.flatMap((one) =>
      strokes(one, x, y.scale, {
        color: COLORS[all.indexOf(one)],
        filled: style === "area",
        dotted: last - first <= 60,
      }),
    ),
  ]);
}

function strokes(
  { points }: Line,
  x: Scale,
  y: Scale,
  look: { color?: string; filled: boolean; dotted: boolean },
): string[] {
  // A null breaks the line, and so must a period with no row.
  const path = points.flatMap(({ step, value }, index): ([number, number] | null)[] => [
    ...(step - (points[index - 1]?.step ?? step) > 1 ? [null] : []),
    value === null ? null : [x(step), y(value)],
  ]) as [number, number][];
  // A long line needs no dots, but for values that nothing joins.
  const marked = path.filter((point, index) => point && (look.dotted || !(path[index - 1] || path[index + 1])));
  return [
    look.filled
      ? tag("path", { class: "area", d: area().defined(Boolean).y0(y(0))(path), fill: look.color, opacity: 0.25 })
      : "",
    tag("path", {
      class: "line",
      d: line().defined(Boolean)(path),
      fill: "none",
      stroke: look.color,
      "stroke-width": 2,
      "stroke-linejoin": "round",
    }),
    ...marked.map(([cx, cy]) => tag("circle", { cx, cy, r: 3, fill: look.color })),
  ];
}

interface Axis {
  scale: Scale;
  marks: { at: number; text: string }[];
  /** The room that its labels need. */
  margin: number;
}

function valueAxis(values: (number | null)[], from: number, to: number): Axis {
  const [least = 0, most = 0] = extent(values, (value) => value);
  const rounded = nice(least, most, 5);
  const [low, high] = rounded.every(Number.isFinite) ? rounded : [least, most];
  const scale = linear(low, high, from, to);
  const marks = (Number.isFinite(high - low) && high - low > 1e-300 ? ticks(low, high, 5) : [low, high]).map(
    (value) => ({
      at: scale(value),
      text: value.toLocaleString("en", { maximumSignificantDigits: 15 }),
    }),
  );
  return { scale, marks, margin: Math.min(WIDTH / 3, CHARACTER * largest(marks, ({ text }) => text.length) + 16) };
}

function gridLines({ marks, margin }: Axis): string[] {
  return marks.flatMap(({ at, text }) => [
    tag("line", { x1: margin, x2: WIDTH, y1: at, y2: at, stroke: "currentColor", opacity: 0.12 }),
    words(text, { x: margin - 8, y: at, "text-anchor": "end" }),
  ]);
}

/** It halves first, since the distance between two doubles can overflow. */
function linear(low: number, high: number, from: number, to: number): Scale {
  return (value) => from + (low === high ? 0.5 : (value / 2 - low / 2) / (high / 2 - low / 2)) * (to - from);
}

function svg(name: string, height: number, parts: string[]): string {
  const size = { width: WIDTH, height, viewBox: `0 0 ${WIDTH} ${height}` };
  return tag(
    "svg",
    { ...size, role: "img", "aria-label": name, "font-size": 12, fill: "currentColor" },
    parts.join(""),
  );
}

function words(text: string, attributes: Attributes, longest = Infinity): string {
  return tag("text", { ...attributes, dy: "0.35em" }, markupText(clip(safeLine(text), longest)));
}

/** `content` is markup. */
function tag(name: string, attributes: Attributes, content = ""): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${typeof value === "number" ? Number(value.toFixed(2)) : markupText(value ?? "")}"`,
  );
  return `<${name}${pairs.join("")}>${content}</${name}>`;
}
