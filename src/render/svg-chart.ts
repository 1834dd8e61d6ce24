import { extent, nice, ticks } from "d3-array";
import { arc, area, line, pie } from "d3-shape";
import type { Chart, Line, Pie, Point, Ranking, Scatter, Series } from "./chart.js";
import { markupText } from "./markup.js";
import { safeLine } from "./terminal.js";
import { clip, largest, widthOf } from "./width.js";

const WIDTH = 780;
/** Below this width, as on a phone, labels go above or below what they name, and not beside it. */
const NARROW = 520;
/** A generous width for one character, since there is no font to measure. */
const CHARACTER = 7;
const ROW = 26;
const LONGEST_LABEL = 40;
/** Each can be read on a light and on a dark page. */
const COLORS = ["#3d86d6", "#e58429", "#2ba584", "#d9566c", "#9470d8", "#c9a912", "#2fb0c7", "#8a8f98"];
const [POSITIVE, , , NEGATIVE] = COLORS;

type Scale = (value: number) => number;
type Place = [x: number, y: number, name: string];
type Attributes = Record<string, string | number | null | undefined>;

/**
 * The chart as SVG: one picture, or one for each measure where their units differ.
 * It is laid out for its width, since scaling a picture down would shrink its text too.
 */
export function toSvgs(chart: Chart, width = WIDTH): string[] {
  if (chart.shape === "ranking") return [width < NARROW ? barsUnderLabels(chart, width) : bars(chart, width)];
  if (chart.shape === "pie") return [slices(chart, width)];
  if (chart.shape === "scatter") return [dots(chart, width)];
  return chart.sharedScale ? [lines(chart, chart.lines, width)] : chart.lines.map((one) => lines(chart, [one], width));
}

function bars({ points, title }: Ranking, width: number): string {
  const longest = Math.min(LONGEST_LABEL, charactersIn(width * 0.36));
  const left = roomFor(points, longest) + 12;
  const right = Math.max(left + 120, width - CHARACTER * largest(points, ({ text }) => text.length) - 12);
  const x = barScale(points, left, right);
  const rows = points.flatMap((point, row) => {
    const [y, end] = [row * ROW + ROW / 2, x(Math.max(0, point.value ?? 0))];
    return [
      words(point.label, { class: "label", x: left - 8, y, "text-anchor": "end" }, longest),
      bar(point, x, y, 18),
      words(point.text, { class: "value", x: end + 6, y }, charactersIn(width - end - 6)),
    ];
  });
  return svg(`Bar chart: ${title}`, width, points.length * ROW, rows);
}

function barsUnderLabels({ points, title }: Ranking, width: number): string {
  const [height, room, x] = [38, charactersIn(width), barScale(points, 0, width)];
  const rows = points.flatMap((point, row) => {
    const [y, text] = [row * height + 9, clip(safeLine(point.text), room - 12)];
    return [
      words(point.label, { class: "label", x: 0, y }, room - text.length - 2),
      bar(point, x, y + 15, 10),
      words(text, { class: "value", x: width, y, "text-anchor": "end" }),
    ];
  });
  return svg(`Bar chart: ${title}`, width, points.length * height - 6, rows);
}

function barScale(points: Point[], left: number, right: number): Scale {
  const [low = 0, high = 0] = extent([0, ...points.map(({ value }) => value ?? 0)]);
  return linear(low, high, left, right);
}

function bar({ label, text, value }: Point, x: Scale, middle: number, height: number): string {
  if (value === null) return "";
  const [start, end] = [x(Math.min(0, value)), x(Math.max(0, value))];
  const box = { x: start, y: middle - height / 2, width: end - start, height, rx: 2 };
  return tag("rect", { class: "bar", ...box, fill: value < 0 ? NEGATIVE : POSITIVE }, tooltip(`${label}: ${text}`));
}

function slices({ points, title }: Pie, width: number): string {
  const radius = 110;
  const wedge = arc<{ startAngle: number; endAngle: number }>().innerRadius(0).outerRadius(radius);
  const peak = largest(points, ({ value }) => value ?? 0);
  const angles = pie().sort(null)(points.map(({ value }) => (value ?? 0) / peak));
  const [centre, left, top] =
    width < NARROW
      ? [width / 2, 0, 2 * radius + ROW]
      : [radius, 2 * radius + 32, radius - ((points.length - 1) / 2) * ROW];
  const room = charactersIn(width - left - 20);
  const parts = points.flatMap(({ label, text }, index) => {
    const [fill, y] = [COLORS[index], top + index * ROW];
    const d = angles[index] && wedge(angles[index]);
    const name = clip(safeLine(label), Math.min(LONGEST_LABEL, Math.max(8, room - text.length - 2)));
    const transform = `translate(${centre},${radius})`;
    return [
      tag("path", { class: "slice", d, fill, transform }, tooltip(`${label}: ${text}`)),
      tag("rect", { x: left, y: y - 6, width: 12, height: 12, rx: 2, fill }),
      words(`${name}: ${text}`, { class: "legend", x: left + 20, y }, room),
    ];
  });
  return svg(`Pie chart: ${title}`, width, Math.max(2 * radius, top + (points.length - 0.5) * ROW), parts);
}

function dots({ points, title, axes }: Scatter, width: number): string {
  const [top, bottom] = [28, 288];
  const y = valueAxis(
    points.map((point) => point.y.value),
    [bottom, top],
    width,
  );
  const x = valueAxis(
    points.map((point) => point.x.value),
    [y.margin, width - 40],
    width,
  );
  // On a narrow picture the numbers would run into each other.
  const every = Math.ceil((x.margin * (x.marks.length - 1)) / (width - 40 - y.margin)) || 1;
  return svg(`Scatter plot: ${title}`, width, bottom + 48, [
    words(axes.y, { class: "label", x: 0, y: 8 }, charactersIn(width)),
    ...gridLines(y, width),
    ...x.marks
      .filter((_, index) => index % every === 0)
      .map(({ at, text }) => words(text, { class: "label", x: at, y: bottom + 16, "text-anchor": "middle" })),
    words(axes.x, { class: "label", x: width / 2, y: bottom + 38, "text-anchor": "middle" }, charactersIn(width)),
    ...points.map((point) => {
      const place = { cx: x.scale(point.x.value ?? 0), cy: y.scale(point.y.value ?? 0) };
      const name = `${point.x.label} (${point.x.text}, ${point.y.text})`.trim();
      return tag("circle", { class: "dot", ...place, r: 3.5, fill: POSITIVE, opacity: 0.7 }, tooltip(name));
    }),
  ]);
}

/** Time is plotted as steps and labelled with the server's own text, so no time zone can shift it. */
function lines({ lines: all, title, style }: Series, shown: Line[], width: number): string {
  const legend = all.length > 1 ? shown : [];
  const across = width < NARROW ? 2 : 3;
  const top = 10 + 20 * Math.ceil(legend.length / across) + (legend.length > 0 ? 6 : 0);
  const bottom = top + (shown.length === all.length ? 240 : 130);
  const y = valueAxis([0, ...shown.flatMap(({ points }) => points.map(({ value }) => value))], [bottom, top], width);
  const moments = all.flatMap(({ points }) => points).sort((a, b) => a.step - b.step);
  const [first, last] = [moments[0]?.step ?? 0, moments.at(-1)?.step ?? 0];
  const labelWidth = roomFor(moments, 20) + 24;
  // One margin for all the pictures of a chart, so that their times line up.
  const margin = Math.max(width < NARROW ? 52 : 88, y.margin, labelWidth / 2 - 12);
  const entry = (width - margin) / across;
  const x = linear(first, last, margin + 12, width - labelWidth / 2);
  const labelled: typeof moments = [];
  for (const moment of moments) {
    const before = labelled.at(-1);
    if (!before || x(moment.step) - x(before.step) >= labelWidth) labelled.push(moment);
  }
  return svg(`${style === "area" ? "Area" : "Line"} chart: ${title}`, width, bottom + 28, [
    ...legend.flatMap((one, index) => {
      const [at, middle] = [margin + (index % across) * entry, 8 + 20 * Math.floor(index / across)];
      const swatch = tag("rect", { x: at, y: middle - 1.5, width: 14, height: 3, fill: COLORS[all.indexOf(one)] });
      return [swatch, words(one.name, { class: "legend", x: at + 20, y: middle }, charactersIn(entry - 28))];
    }),
    ...gridLines({ ...y, margin }, width),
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
  const path = points.flatMap(({ step, value, label, text }, index): (Place | null)[] => [
    ...(step - (points[index - 1]?.step ?? step) > 1 ? [null] : []),
    value === null ? null : [x(step), y(value), `${label}: ${text}`],
  ]) as Place[];
  // A long line needs no dots, but for values that nothing joins.
  const marked = path.filter((point, index) => point && (look.dotted || !(path[index - 1] || path[index + 1])));
  return [
    look.filled
      ? tag("path", {
          class: "area",
          d: area<Place>().defined(Boolean).y0(y(0))(path),
          fill: look.color,
          opacity: 0.25,
        })
      : "",
    tag("path", {
      class: "line",
      d: line<Place>().defined(Boolean)(path),
      fill: "none",
      stroke: look.color,
      "stroke-width": 2,
      "stroke-linejoin": "round",
    }),
    ...marked.map(([cx, cy, name]) => tag("circle", { cx, cy, r: 3, fill: look.color }, tooltip(name))),
  ];
}

interface Axis {
  scale: Scale;
  marks: { at: number; text: string }[];
  /** The room that its labels need. */
  margin: number;
}

function valueAxis(values: (number | null)[], [from, to]: [number, number], width: number): Axis {
  const [least = 0, most = 0] = extent(values, (value) => value);
  const rounded = nice(least, most, 5);
  const [low, high] = rounded.every(Number.isFinite) ? rounded : [least, most];
  const scale = linear(low, high, from, to);
  const notation = width < NARROW ? "compact" : "standard";
  const marks = (Number.isFinite(high - low) && high - low > 1e-300 ? ticks(low, high, 5) : [low, high]).map(
    (value) => ({
      at: scale(value),
      text: value.toLocaleString("en", { notation, maximumSignificantDigits: 15 }),
    }),
  );
  return { scale, marks, margin: Math.min(width / 3, CHARACTER * largest(marks, ({ text }) => text.length) + 16) };
}

function gridLines({ marks, margin }: Axis, width: number): string[] {
  return marks.flatMap(({ at, text }) => [
    tag("line", { x1: margin, x2: width, y1: at, y2: at, stroke: "currentColor", opacity: 0.12 }),
    words(text, { x: margin - 8, y: at, "text-anchor": "end" }),
  ]);
}

/** It halves first, since the distance between two doubles can overflow. */
function linear(low: number, high: number, from: number, to: number): Scale {
  return (value) => from + (low === high ? 0.5 : (value / 2 - low / 2) / (high / 2 - low / 2)) * (to - from);
}

function svg(name: string, width: number, height: number, parts: string[]): string {
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  return tag(
    "svg",
    { ...size, role: "img", "aria-label": name, "font-size": 12, fill: "currentColor" },
    parts.join(""),
  );
}

function words(text: string, attributes: Attributes, longest = Infinity): string {
  return tag("text", { ...attributes, dy: "0.35em" }, markupText(clip(safeLine(text), longest)));
}

function tooltip(text: string): string {
  return tag("title", {}, markupText(safeLine(text)));
}

function charactersIn(width: number): number {
  return Math.floor(width / CHARACTER);
}

/** The width of the longest label, once each is clipped to `longest` characters. */
function roomFor(points: Point[], longest: number): number {
  return CHARACTER * largest(points, ({ label }) => Math.min(longest, widthOf(safeLine(label))));
}

/** `content` is markup. */
function tag(name: string, attributes: Attributes, content = ""): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${typeof value === "number" ? Number(value.toFixed(2)) : markupText(value ?? "")}"`,
  );
  return `<${name}${pairs.join("")}>${content}</${name}>`;
}
