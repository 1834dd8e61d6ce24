import type { Rows } from "../gateway/rows.js";
import { chooseChart, type Line, type Point, type Series } from "./chart.js";
import { paint, type Screen, safeLine } from "./terminal.js";
import { atoms, largest, padding, widthOf, wrap } from "./width.js";

const WIDEST = 80;
const NARROWEST_PLOT = 10;
/** More bars than this are no longer a small chart. */
const MOST_BARS = 25;
const EIGHTHS = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/** A small chart of the result; undefined if its shape calls for none, or the screen has no room. */
export function renderChart(rows: Rows, screen: Screen): string | undefined {
  const chart = chooseChart(rows);
  if (!chart) return undefined;
  const room = { ...screen, width: Math.min(screen.width, WIDEST) };
  const body = chart.shape === "ranking" ? bars(chart.points, room) : (seriesBars(chart, room) ?? plots(chart, room));
  return (
    body && [...wrap(safeLine(chart.title), room.width).map((line) => paint(room, "bold", line)), ...body].join("\n")
  );
}

/** A short series has room for every value, and for a line that says where rows are missing. */
function seriesBars({ lines: [line, ...others] }: Series, screen: Screen): string[] | undefined {
  if (!line || others.length > 0) return undefined;
  const points = line.points.flatMap((point, index): Point[] => {
    const follows = point.step - (line.points[index - 1]?.step ?? point.step) <= 1;
    return follows ? [point] : [{ label: "⋮", text: "no rows", value: null }, point];
  });
  return bars(points, screen);
}

/** Bars start at zero, and negative ones run to its left. */
function bars(points: Point[], screen: Screen): string[] | undefined {
  if (points.length > MOST_BARS) return undefined;
  const labels = points.map(({ label }) => clip(safeLine(label), Math.floor(screen.width * 0.4)));
  const labelWidth = largest(labels, widthOf);
  const textWidth = largest(points, ({ text }) => text.length);
  const room = screen.width - labelWidth - textWidth - 4;
  if (room < NARROWEST_PLOT) return undefined;

  const peak = largest(points, ({ value }) => Math.abs(value ?? 0));
  const [below = 0, above = 0] = [-1, 1].map((sign) => largest(points, ({ value }) => (sign * (value ?? 0)) / peak));
  // One column is spare, as the left side is rounded up to whole ones.
  const scale = (room - 1) / (below + above);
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

function clip(label: string, width: number): string {
  if (widthOf(label) <= width) return label;
  let start = "";
  for (const atom of atoms(label)) {
    if (widthOf(start + atom) >= width) break;
    start += atom;
  }
  return `${start}…`;
}

/** One plot a line, between its exact highest and lowest values, over one time axis. */
function plots({ lines, sharedScale }: Series, screen: Screen): string[] | undefined {
  const all = lines.flatMap(({ points }) => points).sort((a, b) => a.step - b.step);
  const ranges = lines.map(({ points }) => extremes(sharedScale ? all : points));
  const margin = largest(ranges.flat(), (point) => point?.text.length ?? 0);
  const width = screen.width - margin - 2;
  const [first, last] = [all[0], all.at(-1)];
  if (!first || !last || width < Math.max(NARROWEST_PLOT, first.label.length + last.label.length + 1)) return undefined;

  const height = lines.length === 1 ? 8 : 4;
  const indent = " ".repeat(margin + 1);
  const body = lines.flatMap((line, index) => {
    const [low, high] = ranges[index] ?? [];
    const x = spread(first.step, last.step, width * 2);
    const y = spread(high?.value ?? 0, low?.value ?? 0, height * 4);
    const rows = braille(dotsOf(line, x, y), width, height).map((row, at) => {
      const mark = (at === 0 ? high : at === height - 1 ? low : undefined)?.text;
      return `${(mark ?? "").padStart(margin)} ${paint(screen, "dim", mark ? "┤" : "│")}${paint(screen, "cyan", row)}`;
    });
    return lines.length === 1 ? rows : [indent + clip(safeLine(line.name), width), ...rows];
  });
  const periods = last.step - first.step + 1;
  const broken = lines.some(({ points }) => points.filter(({ value }) => value !== null).length < periods);
  const notes = [sharedScale && lines.length > 1 && "All are on one scale.", broken && "Some periods have no value."];
  return [
    ...body,
    indent + paint(screen, "dim", `└${"─".repeat(width)}`),
    `${indent} ${first.label}${last.label.padStart(width - first.label.length)}`,
    ...notes.flatMap((note) => (note ? wrap(note, screen.width) : [])).map((line) => paint(screen, "dim", line)),
  ];
}

function extremes(points: Point[]): [low: Point | undefined, high: Point | undefined] {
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
