import type { Cell, Kind, Rows } from "../gateway/rows.js";
import { cellText, rowCount } from "./cells.js";
import { paint, type Screen, type Style, safeLine } from "./terminal.js";
import { atoms, largest, longestFigure, padding, widthOf, wrap } from "./width.js";

/** A terminal shows this many characters of one cell. */
const HUGE_CELL = 2000;
/** A longer line overhangs its column in a pipe, or one huge cell would pad every row to its own size. */
const MOST_PADDING = 200;
/** Text is not squeezed below this width. */
const NARROWEST = 16;
/** A word up to this width, such as an email address or a UUID, is kept whole in a table. */
const LONGEST_WORD = 36;
const GAP = " │ ";

/** A header or a cell as safe lines, not yet wrapped. */
interface Text {
  lines: string[];
  style?: Style;
}

interface Column {
  kind: Kind;
  header: Text;
  cells: Text[];
}

/** Every row, as a table if the columns can fit the screen and else as one block a record, then the row count. */
export function renderTable(rows: Rows, screen: Screen): string {
  const columns = rows.columns.map((name, index): Column => {
    const kind = rows.kinds[index] ?? "text";
    const cells = rows.cells.map((row) => textOf(row[index] ?? null, kind, screen));
    return { kind, header: { lines: [safeLine(name)], style: "bold" }, cells };
  });
  const count = paint(screen, rows.truncated ? "yellow" : "dim", wrap(rowCount(rows), screen.width).join("\n"));
  if (columns.length === 0) return count;
  const widths = fit(columns, screen.width);
  return [...(widths ? grid(columns, widths, screen) : records(columns, screen)), count].join("\n");
}

function textOf(cell: Cell, kind: Kind, screen: Screen): Text {
  if (cell === null) return { lines: [cellText(cell)], style: "dim" };
  const whole = cell.length <= HUGE_CELL || kind === "number" || screen.width === Infinity;
  const lines = (whole ? cellText(cell) : shorten(cell)).split("\n");
  // The mark tells a stored line break from a wrap.
  return { lines: lines.map((line, index) => safeLine(index < lines.length - 1 ? `${line}\n` : line)) };
}

function shorten(cell: string): string {
  // The last atom may itself have been cut by the slice.
  const shown = [...atoms(cell.slice(0, HUGE_CELL))].slice(0, -1).join("");
  let hidden = 0;
  for (const _ of cell.slice(shown.length)) hidden++;
  return `${shown}… [${hidden} more characters]`;
}

function widest(texts: Text[], measure: (line: string) => number = widthOf): number {
  return largest(texts, ({ lines }) => largest(lines, measure));
}

/** The width of each column, taking from the widest text first; undefined if no readable table fits. */
function fit(columns: Column[], screenWidth: number): number[] | undefined {
  if (screenWidth === Infinity) {
    const padded = (line: string): number => (widthOf(line) > MOST_PADDING ? 0 : widthOf(line));
    return columns.map(({ header, cells }) => widest([header, ...cells], padded));
  }
  const natural = columns.map(({ header, cells }) => widest([header, ...cells]));
  const fits = (widths: number[]): boolean =>
    widths.reduce((sum, width) => sum + GAP.length + width, -GAP.length) <= screenWidth;
  if (fits(natural)) return natural;

  const least = columns.map(({ kind, header, cells }) =>
    Math.max(widest([header], narrowest), widest(cells, kind === "number" || kind === "time" ? widthOf : narrowest)),
  );
  for (let cap = screenWidth; cap >= 0; cap--) {
    const widths = natural.map((width, index) => Math.min(width, Math.max(cap, least[index] ?? 0)));
    if (fits(widths)) return widths;
  }
  return undefined;
}

function narrowest(line: string): number {
  return Math.max(NARROWEST, Math.min(LONGEST_WORD, largest(line.split(" "), widthOf)), longestFigure(line));
}

function grid(columns: Column[], widths: number[], screen: Screen): string[] {
  const gap = paint(screen, "dim", GAP);
  const layOut = (texts: (Text | undefined)[]): string[] => {
    const blocks = texts.map((text, index) => {
      const width = widths[index] ?? 0;
      const lines = (text?.lines ?? []).flatMap((line) => (screen.width === Infinity ? line : wrap(line, width)));
      return { lines, width, style: text?.style, right: columns[index]?.kind === "number" };
    });
    return Array.from({ length: largest(blocks, ({ lines }) => lines.length) }, (_, at) =>
      blocks
        .map(({ lines, width, style, right }, index) => {
          const line = lines[at] ?? "";
          const shown = style ? paint(screen, style, line) : line;
          if (right) return padding(line, width) + shown;
          return index === blocks.length - 1 ? shown : shown + padding(line, width);
        })
        .join(gap),
    );
  };
  const rule = (dash: string): string =>
    paint(screen, "dim", widths.map((width) => dash.repeat(width)).join(`${dash}┼${dash}`));

  const body = (columns[0]?.cells ?? []).map((_, row) => layOut(columns.map(({ cells }) => cells[row])));
  // Once a row takes several lines, only a rule shows where the next begins.
  const between = body.some((lines) => lines.length > 1) ? [rule("┈")] : [];
  return [
    ...layOut(columns.map(({ header }) => header)),
    rule("─"),
    ...body.flatMap((lines, row) => (row === 0 ? lines : [...between, ...lines])),
  ];
}

/** One block a record, like psql's expanded mode. A figure wider than the screen overhangs it. */
function records(columns: Column[], screen: Screen): string[] {
  const nameWidth = Math.min(widest(columns.map(({ header }) => header)), Math.floor(screen.width / 3));
  const valueWidth = screen.width - nameWidth - GAP.length;
  const gap = paint(screen, "dim", GAP);
  return (columns[0]?.cells ?? []).flatMap((_, row) => [
    paint(screen, "dim", `─ row ${row + 1} `.padEnd(screen.width, "─")),
    ...columns.flatMap(({ kind, header, cells }) => {
      const { lines = [], style } = cells[row] ?? {};
      const names = header.lines.flatMap((line) => wrap(line, nameWidth));
      const values = kind === "number" || kind === "time" ? lines : lines.flatMap((line) => wrap(line, valueWidth));
      return Array.from({ length: Math.max(names.length, values.length) }, (_, at) => {
        const [name, value] = [names[at] ?? "", values[at] ?? ""];
        const shown = style ? paint(screen, style, value) : value;
        return paint(screen, "bold", name) + padding(name, nameWidth) + gap + shown;
      });
    }),
  ]);
}
