import type { Rows } from "../../src/gateway/rows.js";
import { piecesOf, startOf } from "./marks.js";
import { readable } from "./shown-rows.js";

/** A cell in the grid holds this many characters of its value. */
export const LONGEST_CELL = 300;
export const NARROWEST = 56;
export const WIDEST = 1200;

const PADDING = 27;
const SORT_ARROW = 16;
const MARK_PADDING = 8;
const MOST_SLACK = 48;
/** The longest text is not always the widest, so the first rows are measured too. */
const SAMPLE = 12;
/** Text is cut to between these widths. Numbers and times are not, since a part of one reads as another. */
const TEXT = { least: 160, usual: 280, most: 720 };

/** The width in which each column shows all of its name and its values. */
export function naturalWidths({ columns, kinds, cells }: Rows): number[] {
  const longest = columns.map(() => "");
  for (const row of cells) {
    for (let column = 0; column < row.length; column++) {
      const cell = row[column];
      if (cell && cell.length > (longest[column] as string).length) longest[column] = cell;
    }
  }
  const style = getComputedStyle(document.documentElement);
  const size = Number.parseFloat(style.fontSize) * 0.8125;
  const pen = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
  const measure = (value: string): number =>
    piecesOf(startOf(value, LONGEST_CELL)).reduce(
      // The grid's digits all have one width.
      (sum, { text, name }) => sum + pen.measureText(text.replace(/\d/g, "0")).width + (name ? MARK_PADDING : 0),
      0,
    );
  pen.font = `600 ${size}px ${style.getPropertyValue("--font")}`;
  const names = columns.map((name) => measure(name) + SORT_ARROW);
  pen.font = `${size}px ${style.getPropertyValue("--font")}`;
  return names.map((name, column) => {
    const sample = [longest[column], ...cells.slice(0, SAMPLE).map((row) => row[column])];
    const widths = sample.map((cell) => measure(readable(cell, kinds[column]) || "(NULL)") * 1.04);
    return Math.min(WIDEST, Math.max(NARROWEST, Math.ceil(Math.max(name, ...widths)) + PADDING));
  });
}

/** Cuts the widest text columns first, as far as brings all columns into the room. */
export function fitWidths(natural: number[], { kinds }: Rows, room: number): number[] {
  const cutTo = (most: number): number[] =>
    natural.map((width, column) => (/^(number|time)$/.test(kinds[column] ?? "") ? width : Math.min(width, most)));
  for (let most = TEXT.most; most >= TEXT.least; most -= 4) {
    const widths = cutTo(most);
    const spare = widths.reduce((left, width) => left - width, room);
    if (spare >= 0) return widths.map((width) => width + Math.min(MOST_SLACK, Math.floor(spare / widths.length)));
  }
  return cutTo(Math.max(TEXT.least, Math.min(TEXT.usual, room * 0.6)));
}
