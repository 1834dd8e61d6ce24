import type { AttachedTable } from "./attachment.js";
import { type DateOrder, hasZone, isTimeOfDay, lacksCentury, readDate } from "./dates.js";
import { badFile, cellName, type Grid, type GridCell, textOf } from "./grid.js";
import { currencyOf, type DecimalMark, hasLostDigits, readNumber } from "./numbers.js";

type Column = AttachedTable["columns"][number];

/** One column's cells, as they were written. */
export interface RawColumn {
  name: string;
  cells: GridCell[];
  /** The name of the cell at an index, and what it holds. */
  describe(index: number): string;
}

/** A column under each of two conventions. Null is an empty cell, and undefined one that does not fit. */
type Readings<Convention extends string> = Record<Convention, (string | null | undefined)[]>;

const MARKS: DecimalMark[] = [".", ","];
const ORDERS: DateOrder[] = ["day first", "month first"];
const SPREADSHEET_ERROR = /^#(N\/A|REF!|VALUE!|DIV\/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|#{4,})$/;
/** A spreadsheet stores 14 March 2025 as 45730, and saves that if the cell has lost its format. */
const NAMES_A_DATE = /(^|_)(date|day|from|until|since|due|at|on)(_|$)/;
const FITS_BIGINT = /^-?\d{1,18}$/;

export function rawColumn({ rows }: Grid, data: number[], column: number, name: string): RawColumn {
  const cells = data.map((row) => {
    const cell = rows[row]?.[column] ?? "";
    return typeof cell === "string" ? cell.trim().normalize() : cell;
  });
  const shown = (index: number): string => JSON.stringify(textOf(cells[index]).slice(0, 60));
  return {
    name,
    cells,
    describe: (index) => `cell ${cellName(data[index] ?? 0, column)} (${name}) holds ${shown(index)}`,
  };
}

/** Gives each column the one type that all its cells have, or else text. What has two readings is refused. */
export function typeColumns(grid: Grid, columns: RawColumn[]): Column[] {
  for (const column of columns) refuseDamaged(grid, column);
  const numbers = columns.map((column) => readings(column, MARKS, numberIn));
  const dates = columns.map((column) => readings(column, ORDERS, dateIn));
  // A column that could be read either way follows the file's other columns.
  const mark = onlyOne(numbers.flatMap(provenMark));
  const order = onlyOne(dates.flatMap((both) => onlyOne(fitting(both)) ?? []));
  return columns.map((column, index) => {
    const { name, cells } = column;
    const texts = cells.map((cell) => textOf(cell) || null);
    if (texts.every((text) => text === null)) return { name, type: "text", values: texts };
    if (texts.every((text) => text === null || /^(true|false)$/i.test(text))) {
      return { name, type: "boolean", values: texts.map((text) => text?.toLowerCase() ?? null) };
    }
    if (cells.every((cell) => !cell || (typeof cell === "object" && isTimeOfDay(cell.text)))) {
      return { name, type: "time", values: texts };
    }
    const typed = numberColumn(grid, column, numbers[index], mark) ?? dateColumn(grid, column, dates[index], order);
    if (!typed) explainText(grid, column);
    return typed ?? { name, type: "text", values: texts };
  });
}

function refuseDamaged({ file }: Grid, { cells, describe }: RawColumn): void {
  for (const [index, cell] of cells.entries()) {
    const damage = damageIn(cell);
    if (damage) throw badFile(file, `${describe(index)}, ${damage}`);
  }
}

export function damageIn(cell: GridCell): string | undefined {
  const text = textOf(cell);
  if (text.includes("\ufffd")) return 'which is not UTF-8. Save the file as "CSV UTF-8", or as .xlsx.';
  if (/[\0\p{Surrogate}]/u.test(text)) return "with a character that PostgreSQL cannot store. Remove it.";
  if (text === "#UNCALCULATED") return "a formula with no saved result. Open the file in a spreadsheet, and save it.";
  if (SPREADSHEET_ERROR.test(text)) return "a spreadsheet's error. Mend the cell, or empty it.";
  if (!hasLostDigits(text, typeof cell === "object")) return undefined;
  return "a long number whose last digits a spreadsheet may have dropped. Format the column as text, and enter it again.";
}

function numberIn(cell: GridCell, mark: DecimalMark): string | undefined {
  if (typeof cell === "string") return readNumber(cell, mark);
  return cell.type === "number" ? readNumber(cell.text, ".") : undefined;
}

function dateIn(cell: GridCell, order: DateOrder): string | undefined {
  return readDate(textOf(cell), order);
}

/** Undefined as soon as one cell fits neither. */
function readings<Convention extends string>(
  { cells }: RawColumn,
  conventions: Convention[],
  read: (cell: GridCell, convention: Convention) => string | undefined,
): Readings<Convention> | undefined {
  const both = Object.fromEntries(conventions.map((each) => [each, []])) as unknown as Readings<Convention>;
  for (const cell of cells) {
    for (const each of conventions) both[each].push(cell ? read(cell, each) : null);
    if (conventions.every((each) => both[each].at(-1) === undefined)) return undefined;
  }
  return both;
}

function fitting<Convention extends string>(both: Readings<Convention> | undefined): Convention[] {
  return (Object.keys(both ?? {}) as Convention[]).filter((each) => !both?.[each].includes(undefined));
}

function onlyOne<T>(all: T[]): T | undefined {
  return new Set(all).size === 1 ? all[0] : undefined;
}

/** 123.456.789 proves no decimal comma: it may be an id. */
function provenMark(both: Readings<DecimalMark> | undefined): DecimalMark[] {
  const mark = onlyOne(fitting(both));
  return mark === "." || (mark && both?.[mark].some((value) => value?.includes("."))) ? [mark] : [];
}

/** The one reading of a column. Where there are two, `preferred` decides, and without it the user must. */
function choose<Convention extends string>(
  { file }: Grid,
  { describe }: RawColumn,
  both: Readings<Convention>,
  preferred: Convention | undefined,
  advice: string,
): Convention {
  const [one, other] = Object.keys(both) as [Convention, Convention];
  const fits = fitting(both);
  const differs = both[one].findIndex((value, index) => value !== both[other][index]);
  const chosen = differs < 0 ? one : (onlyOne(fits) ?? (fits.length > 0 ? preferred : undefined));
  if (chosen) return chosen;
  const [first, second] = [one, other].map((each) => describe(both[each].indexOf(undefined)));
  if (fits.length === 0) throw badFile(file, `${first}, while ${second}, which is spelt the other way. ${advice}`);
  throw badFile(file, `${describe(differs)}, which may be ${both[one][differs]} or ${both[other][differs]}. ${advice}`);
}

function numberColumn(
  grid: Grid,
  column: RawColumn,
  both: Readings<DecimalMark> | undefined,
  fileMark: DecimalMark | undefined,
): Column | undefined {
  const { name, cells } = column;
  const texts = cells.filter((cell) => typeof cell === "string");
  const currencies = new Set(texts.flatMap((text) => currencyOf(text) ?? []));
  const mayBeIds = String(fitting(both)) === "," && fileMark !== "," && provenMark(both).length === 0;
  if (!both || currencies.size > 1 || mayBeIds) return undefined;
  const isPlain = !grid.mayGroupByPoints && !texts.some((text) => text.includes(","));
  const advice = "Write its numbers with one decimal mark, and nothing between thousands.";
  const mark = choose(grid, column, both, fileMark ?? (isPlain ? "." : undefined), advice);
  const values = both[mark] as Column["values"];
  const example = values.findIndex((value, index) => value !== null && value !== textOf(cells[index]));
  if (example >= 0 && (mark === "," || currencies.size > 0)) {
    grid.notices.push(`${column.describe(example)}, which is read as ${values[example]}.`);
  }
  if (NAMES_A_DATE.test(name) && values.every((value) => !value || /^[345]\d{4}(\.|$)/.test(value))) {
    grid.notices.push(`${column.describe(values.findIndex(Boolean))}, a number. If it is a date, format it as one.`);
  }
  return { name, type: values.every((value) => !value || FITS_BIGINT.test(value)) ? "bigint" : "numeric", values };
}

function dateColumn(
  grid: Grid,
  column: RawColumn,
  both: Readings<DateOrder> | undefined,
  fileOrder: DateOrder | undefined,
): Column | undefined {
  const { name, cells, describe } = column;
  const advice = "Write its dates as 2025-01-31, or save it as .xlsx.";
  const short = cells.findIndex((cell) => lacksCentury(textOf(cell)));
  if (short >= 0 && cells.every((cell) => !cell || lacksCentury(textOf(cell)) || isDate(cell))) {
    throw badFile(grid.file, `${describe(short)}, which does not say its century. ${advice}`);
  }
  if (!both) return undefined;
  const values = both[choose(grid, column, both, fileOrder, advice)] as Column["values"];
  const [zoned, local] = [true, false].map((has) => values.findIndex((value) => value && hasZone(value) === has));
  if (zoned === -1) return { name, type: values.some((value) => value?.includes(":")) ? "timestamp" : "date", values };
  if (local === -1) return { name, type: "timestamptz", values };
  throw badFile(grid.file, `${describe(local ?? 0)}, with no time zone, while others have one. Give all one, or none.`);
}

function isDate(cell: GridCell): boolean {
  return ORDERS.some((order) => dateIn(cell, order));
}

/** Names the cell that keeps a column from being the numbers or the dates that it mostly is. */
function explainText({ notices }: Grid, { cells, describe }: RawColumn): void {
  const isValue = (cell: GridCell): boolean => MARKS.some((mark) => numberIn(cell, mark)) || isDate(cell);
  const sample = cells.slice(0, 200).filter(Boolean);
  const nearly = sample.filter((cell) => isValue(cell) || /^-?[\d.,]+( \S{1,4}|%)$/.test(textOf(cell)));
  if (nearly.length * 2 < sample.length) return;
  const odd = cells.findIndex((cell) => cell && !isValue(cell));
  // Codes with leading zeros are text as a matter of course.
  if (odd >= 0 && !/^[0+]\d+$/.test(textOf(cells[odd]))) notices.push(`${describe(odd)}, so that column is text.`);
}
