import type { Rows } from "../gateway/rows.js";
import type { ChartKind } from "../language/chart-request.js";
import type { Chart, Line, Pie, Point, Scatter, Series } from "./chart.js";
import { chartsFor } from "./requested-chart.js";
import { paint, type Screen, type Style, safeLine } from "./terminal.js";
import { clip, largest, padding, widthOf, wrap } from "./width.js";

const WIDEST = 80;
const NARROWEST_PLOT = 10;
/** More bars than this are no longer a small chart. */
const MOST_BARS = 25;
const RADIUS = 5;
const SLICE_FILLS = [..."█░▓▒#+o·"];
const SLICE_COLORS: Style[] = ["cyan", "yellow", "green", "red", "magenta", "blue", "white", "gray"];
const EIGHTHS = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/**
 * The chart that was asked for, or why there is none. Unasked, a small one if the result's shape calls for it and the
 * screen has room.
 */
export function renderChart(rows: Rows, screen: Screen, kind?: ChartKind): string | undefined {
  const { charts, problem } = chartsFor(rows, kind);
  const room = { ...screen, width: Math.min(screen.width, WIDEST) };
  const lines = (text: string, style: Style): string[] =>
    wrap(safeLine(text), room.width).map((line) => paint(room, style, line));
  const drawn = charts.flatMap((chart) => {
    const body = !kind && chart.shape === "ranking" && chart.points.length > MOST_BARS ? undefined : draw(chart, room);
    return body ? [...lines(chart.title, "bold"), ...body].join("\n") : [];
  });
  if (drawn.length > 0 || !kind) return drawn.join("\n\n") || undefined;
  return lines(problem ?? "There is no room for the chart. Widen the window, or export it as .html.", "yellow").join(
    "\n",
  );
}

function draw(chart: Chart, screen: Screen): string[] | undefined {
  if (chart.shape === "ranking") return bars(chart.points, screen);
  if (chart.shape === "pie") return pie(chart, screen);
  if (chart.shape === "scatter") return scatter(chart, screen);
  return (chart.style ? undefined : seriesBars(chart, screen)) ?? plots(chart, screen);
}

/** A disc, clockwise from the top. Slices differ in their fill, so that it needs no colour. */
function pie({ points }: Pie, screen: Screen): string[] | undefined {
  const fill = (index: number, count: number): string =>
    paint(screen, SLICE_COLORS[index] ?? "dim", (SLICE_FILLS[index] ?? "").repeat(count));
  const total = points.reduce((sum, { value }) => sum + (value ?? 0), 0);
  // A character is twice as high as it is wide.
  const disc = Array.from({ length: 2 * RADIUS + 1 }, (_, row) =>
    Array.from({ length: 4 * RADIUS + 3 }, (_, column) => {
      const [x, y] = [(column - 2 * RADIUS - 1) / 2, RADIUS - row];
      if (Math.hypot(x, y) > RADIUS + 0.45) return " ";
      let left = ((Math.atan2(x, y) / (2 * Math.PI) + 1) % 1) * total;
      const slice = points.findIndex(({ value }) => {
        left -= value ?? 0;
        return left < 0;
      });
      return fill(slice, 1);
    }).join(""),
  );
  const textWidth = largest(points, ({ text }) => text.length);
  const beside = screen.width - textWidth - 4 * RADIUS - 11 >= NARROWEST_PLOT;
  const labelRoom = screen.width - textWidth - (beside ? 4 * RADIUS + 11 : 5);
  if (labelRoom < NARROWEST_PLOT / 2 || screen.width < 4 * RADIUS + 3) return undefined;
  const labels = points.map(({ label }) => clip(safeLine(label), labelRoom));
  const legend = labels.map(
    (label, at) =>
      `${fill(at, 2)} ${label}${padding(label, largest(labels, widthOf))}  ${points[at]?.text.padStart(textWidth)}`,
  );
  const top = Math.floor((disc.length - legend.length) / 2);
  return (beside ? disc.map((row, at) => `${row}   ${legend[at - top] ?? ""}`) : [...disc, ...legend]).map((row) =>
    row.trimEnd(),
  );
}

function scatter({ points }: Scatter, screen: Screen): string[] | undefined {
  const [[left, right], [low, high]] = [extremes(points.map(({ x }) => x)), extremes(points.map(({ y }) => y))];
  const margin = largest([low, high], (point) => point?.text.length ?? 0);
  const [width, height] = [screen.width - margin - 2, 12];
  if (!left || !right || width < Math.max(NARROWEST_PLOT, left.text.length + right.text.length + 1)) return undefined;
  const [x, y] = [
    spread(left.value ?? 0, right.value ?? 0, width * 2),
    spread(high?.value ?? 0, low?.value ?? 0, height * 4),
  ];
  const dots = points.map((point): Dot => [x(point.x.value ?? 0), y(point.y.value ?? 0)]);
  return [
    ...withScale(braille(dots, width, height), [low, high], margin, screen),
    ...axis(left.text, right.text, margin, screen),
  ];
}

function withScale(rows: string[], [low, high]: Range, margin: number, screen: Screen): string[] {
  return rows.map((row, at) => {
    const mark = (at === 0 ? high : at === rows.length - 1 ? low : undefined)?.text;
    return `${(mark ?? "").padStart(margin)} ${paint(screen, "dim", mark ? "┤" : "│")}${paint(screen, "cyan", row)}`;
  });
}

function axis(first: string, last: string, margin: number, screen: Screen): string[] {
  const [indent, width] = [" ".repeat(margin + 1), screen.width - margin - 2];
  return [
    indent + paint(screen, "dim", `└${"─".repeat(width)}`),
    `${indent} ${first}${padding(first + last, width)}${last}`,
  ];
}

/** A short series has room for every value, and for a line that says where rows are missing. */
function seriesBars({ lines: [line, ...others] }: Series, screen: Screen): string[] | undefined {
  if (!line || others.length > 0) return undefined;
  const points = line.points.flatMap((point, index): Point[] => {
    const follows = point.step - (line.points[index - 1]?.step ?? point.step) <= 1;
    return follows ? [point] : [{ label: "⋮", text: "no rows", value: null }, point];
  });
  return points.length > MOST_BARS ? undefined : bars(points, screen);
}

/** Bars start at zero, and negative ones run to its left. */
function bars(points: Point[], screen: Screen): string[] | undefined {
  const labels = points.map(({ label }) => clip(safeLine(label), Math.floor(screen.width * 0.4)));
  const labelWidth = largest(labels, widthOf);
  const textWidth = largest(points, ({ text }) => text.length);
  const room = screen.width - labelWidth - textWidth - 4;
  if (room < NARROWEST_PLOT) return undefined;

  const peak = largest(points, ({ value }) => Math.abs(value ?? 0)) || 1;
  const [below = 0, above = 0] = [-1, 1].map((sign) => largest(points, ({ value }) => (sign * (value ?? 0)) / peak));
  // One column is spare, as the left side is rounded up to whole ones.
  const scale = (room - 1) / (below + above || 1);
  const left = Math.ceil(below * scale);
  return points.map(({ text, value }, index) => {
    const label = labels[index] ?? "";
    const length = ((value ?? 0) / peak) * scale;
    const [negative, positive] = length < 0 ? [leftward(-length), ""] : ["", rightward(length)];
    return [
      `${label}${padding(label, labelWidth)}  `,
      value === null ? paint(screen, "dim", text.padStart(textWidth)) : text.padStart(textWidth),
      ` ${padding(negative, left)}${paint(screen, "red", negative)}`,
      paint(screen, "dim", "│"),
      paint(screen, "cyan", positive),
    ].join("");
  });
}

function rightward(length: number): string {
  // Only zero gets no bar at all.
  const eighths = length === 0 ? 0 : Math.max(1, Math.round(length * 8));
  return "█".repeat(Math.floor(eighths / 8)) + EIGHTHS[eighths % 8];
}

/** Fonts have no eighths that cling to the right, but for the thinnest. */
function leftward(length: number): string {
  const halves = Math.round(length * 2);
  return halves === 0 ? "▕" : (halves % 2 === 1 ? "▐" : "") + "█".repeat(Math.floor(halves / 2));
}

/** One plot a line, between its exact highest and lowest values, over one time axis. */
function plots({ lines, sharedScale, style }: Series, screen: Screen): string[] | undefined {
  const all = lines.flatMap(({ points }) => points).sort((a, b) => a.step - b.step);
  const ranges = lines.map(({ points }) => extremes(sharedScale ? all : points));
  const margin = largest(ranges.flat(), (point) => point?.text.length ?? 0);
  const width = screen.width - margin - 2;
  const [first, last] = [all[0], all.at(-1)];
  const [from = "", to = ""] = [first, last].map((point) => clip(safeLine(point?.label ?? ""), 30));
  if (!first || !last || width < Math.max(NARROWEST_PLOT, widthOf(from + to) + 1)) return undefined;

  const height = lines.length === 1 ? 8 : 4;
  const indent = " ".repeat(margin + 1);
  const body = lines.flatMap((line, index) => {
    const [low, high] = ranges[index] ?? [];
    const x = spread(first.step, last.step, width * 2);
    const y = spread(high?.value ?? 0, low?.value ?? 0, height * 4);
    const below = ([across, down]: Dot): Dot[] =>
      Array.from({ length: height * 4 - down }, (_, at) => [across, down + at]);
    const dots = style === "area" ? dotsOf(line, x, y).flatMap(below) : dotsOf(line, x, y);
    const rows = withScale(braille(dots, width, height), [low, high], margin, screen);
    return lines.length === 1 ? rows : [indent + clip(safeLine(line.name), width), ...rows];
  });
  const periods = last.step - first.step + 1;
  const broken = lines.some(({ points }) => points.filter(({ value }) => value !== null).length < periods);
  const notes = [sharedScale && lines.length > 1 && "All are on one scale.", broken && "Some periods have no value."];
  return [
    ...body,
    ...axis(from, to, margin, screen),
    ...notes.flatMap((note) => (note ? wrap(note, screen.width) : [])).map((line) => paint(screen, "dim", line)),
  ];
}

type Range = [low: Point | undefined, high: Point | undefined];

function extremes(points: Point[]): Range {
  const ordered = points.filter(({ value }) => value !== null).sort((a, b) => (a.value ?? 0) - (b.value ?? 0));
  return [ordered[0], ordered.at(-1)];
}

type Scale = (value: number) => number;
type Dot = [x: number, y: number];

/** Maps a range on to so many dots. It halves first, since the distance between two doubles can overflow. */
function spread(from: number, to: number, dots: number): Scale {
  return (value) => Math.round((from === to ? 0.5 : (value / 2 - from / 2) / (to / 2 - from / 2)) * (dots - 1));
}

/** Every point is drawn, and joined only to the period just before it. */
function dotsOf({ points }: Line, x: Scale, y: Scale): Dot[] {
  return points.flatMap(({ step, value }, index) => {
    if (value === null) return [];
    const before = points[index - 1];
    const [toX, toY] = [x(step), y(value)];
    const [fromX, fromY] =
      before?.step === step - 1 && before.value !== null ? [x(before.step), y(before.value)] : [toX, toY];
    const count = Math.max(1, toX - fromX, Math.abs(toY - fromY));
    return Array.from(
      { length: count + 1 },
      (_, at): Dot => [
        Math.round(fromX + ((toX - fromX) * at) / count),
        Math.round(fromY + ((toY - fromY) * at) / count),
      ],
    );
  });
}

/** A braille character is two dots wide and four high; these are its bits, row by row. */
const BRAILLE_BITS = [0x01, 0x08, 0x02, 0x10, 0x04, 0x20, 0x40, 0x80];

function braille(dots: Dot[], width: number, height: number): string[] {
  const cells = new Uint8Array(width * height);
  for (const [x, y] of dots) {
    const at = (y >> 2) * width + (x >> 1);
    cells[at] = (cells[at] ?? 0) | (BRAILLE_BITS[(y % 4) * 2 + (x % 2)] ?? 0);
  }
  const text = Array.from(cells, (bits) => (bits ? String.fromCharCode(0x2800 + bits) : " ")).join("");
  return Array.from({ length: height }, (_, row) => text.slice(row * width, (row + 1) * width).trimEnd());
}
