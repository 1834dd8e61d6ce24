import { readDate } from "./dates.js";
import { badFile, cellName, type Grid, type GridCell, textOf } from "./grid.js";
import { readNumber } from "./numbers.js";

/** Where the table is in a grid. Rows count from 0. */
export interface Layout {
  /** Undefined if the first row is data already. */
  header: number | undefined;
  data: number[];
}

const SAMPLE_ROWS = 30;
const TOTAL = /^((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計):?$/i;

/** Finds the header below any titles, and leaves out blank rows, a row of units and one of totals. */
export function layoutOf(grid: Grid): Layout {
  const { file, rows, notices } = grid;
  const filled = rows.flatMap((row, index) => (row.some(Boolean) ? index : []));
  if (filled.length === 0) throw badFile(file, "it is empty.");
  const sample = filled.slice(0, SAMPLE_ROWS).map((index) => rows[index] ?? []);
  const widest = Math.max(...sample.map(countFilled));
  const isWide = (row: GridCell[]): boolean => countFilled(row) >= Math.max(Math.min(widest, 2), widest * 0.6);
  const firstData = sample.findIndex((row, at) => isWide(row) && isLike(row, sample.length > 1 ? sample[at + 1] : row));

  // Where values show where the data starts, a row after a blank one and just above them is the header.
  const above = firstData - 1;
  const isSetOff = above > 0 && (filled[above] ?? 0) - (filled[above - 1] ?? 0) > 1;
  const mayBeHeader = (row: GridCell[] = []): boolean => isWide(row) && !row.some(isValue);
  const named = sample.findIndex((row, at) => mayBeHeader(row) && (firstData < 0 || at < firstData));
  // So is one that spans the data, below a title of several cells that does not.
  const extent = (at: number): number => sample[at]?.findLastIndex(Boolean) ?? -1;
  const spansData = extent(named) < extent(above) && extent(above) === extent(firstData);
  let at = (isSetOff || spansData) && mayBeHeader(sample[above]) ? above : named;
  // Months or sizes can head columns too.
  if (at < 0) at = firstData < 0 ? sample.findIndex(isWide) : above;

  const header = filled[at];
  if (header === undefined) notices.push("its first row looks like data, so its columns are named by their letters.");
  else if (!isWide(sample[at] ?? [])) {
    throw badFile(
      file,
      `row ${header + 1} does not name every column of row ${(filled[at + 1] ?? 0) + 1}. Give each a name.`,
    );
  } else if (at > 0) notices.push(`the header is row ${header + 1}; what is above it is left out.`);
  return { header, data: withoutTotals(grid, withoutUnits(grid, filled.slice(at + 1))) };
}

function countFilled(row: GridCell[]): number {
  return row.filter(Boolean).length;
}

/** Undefined for what could be a column's name, as a year can. */
function valueKind(cell: GridCell | undefined): string | undefined {
  const text = textOf(cell);
  if (/^(19|20)\d\d$/.test(text)) return undefined;
  if (readNumber(text, ".") ?? readNumber(text, ",")) return "number";
  if (readDate(text, "day first") ?? readDate(text, "month first")) return "date";
  return /^\S+@\S+\.\S+$/.test(text) ? "address" : undefined;
}

function isValue(cell: GridCell): boolean {
  return valueKind(cell) !== undefined;
}

/** Whether two rows hold the same kind of value in some column, or codes of one pattern, as SKU-001 and SKU-002. */
function isLike(row: GridCell[], next: GridCell[] = []): boolean {
  const kind = (cell: GridCell | undefined): string | undefined =>
    valueKind(cell) ?? (/\D.*\d|^0\d/.test(textOf(cell)) ? textOf(cell).replace(/\d+/g, "0") : undefined);
  const pairs = row.map((cell, column) => [kind(cell), kind(next[column])]).filter(([own, below]) => own ?? below);
  return pairs.filter(([own, below]) => own === below).length * 2 >= Math.max(1, pairs.length);
}

/** A row such as `, , kg, EUR`: short words above numbers, and nothing else. */
function withoutUnits({ rows, notices }: Grid, data: number[]): number[] {
  const [first = [], second = []] = data.slice(0, 2).map((row) => rows[row]);
  const isUnit = (cell: GridCell, column: number): boolean =>
    /^\D{1,8}$/.test(textOf(cell)) && valueKind(second[column]) === "number";
  if (countFilled(first) >= countFilled(second) || !first.every((cell, column) => !cell || isUnit(cell, column)))
    return data;
  notices.push(`row ${(data[0] ?? 0) + 1} holds units, and is left out.`);
  return data.slice(1);
}

/** "Total" is also a company, so the row goes only if it holds the sum of some column. */
function withoutTotals({ rows, notices }: Grid, data: number[]): number[] {
  const [last = 0, rest] = [data.at(-1), data.slice(0, -1)];
  const label = rows[last]?.findIndex((cell) => TOTAL.test(textOf(cell))) ?? -1;
  if (label < 0 || rest.length === 0) return data;
  const adds = (column: number, mark: "." | ","): boolean => {
    const number = (row: number): number => Number(readNumber(textOf(rows[row]?.[column]), mark));
    return Math.abs(rest.reduce((sum, row) => sum + (number(row) || 0), 0) - number(last)) < 0.01;
  };
  const isSum = rows[last]?.some((_, column) => adds(column, ".") || adds(column, ","));
  const fate = isSum ? "is left out" : "is kept, since it is not the sum of the rows above";
  notices.push(`the row of totals at ${cellName(last, label)} ${fate}.`);
  return isSum ? rest : data;
}
