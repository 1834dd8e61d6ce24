import writeWorkbook, { type Cell as SheetCell } from "write-excel-file/node";
import { StorageError } from "../errors.js";
import type { Cell, Kind } from "../gateway/rows.js";
import type { Batches } from "./cells.js";
import { largest, widthOf } from "./width.js";

/** Excel's own limits, but for `cells`: the library builds a workbook in memory. */
const MOST = { rows: 1_048_575, characters: 32_767, digits: 15, cells: 2_000_000 };
/** Before March 1900, Excel's calendar is a day off. */
const FIRST_DAY = "1900-03-01";
const LOCAL_TIME = /^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(\.\d{1,3})?)?$/;
/** What XML cannot hold, or would change, and text that looks like the escape for it. */
const UNWRITABLE = /(?![\t\n])[\p{Cc}\ufffd-\uffff\ufdd0-\ufdef]|_(?=x[\da-f]{4}_)/giu;

/** A workbook with a sheet for each result. `warnings` name the columns where a number had to stay text. */
export async function toXlsx(
  results: { name: string; batches: Batches }[],
): Promise<{ bytes: Buffer; warnings: string[] }> {
  const inexact = new Set<string>();
  const sheets = [];
  let room = MOST.cells;
  for (const { name, batches } of results) {
    const data: SheetCell[][] = [];
    const widths: number[] = [];
    for await (const { columns, kinds, cells } of batches) {
      if (data.length === 0) {
        data.push(columns.map((column) => ({ value: textCell(column, column), fontWeight: "bold" })));
        const first = [columns, ...cells.slice(0, 100)];
        widths.push(...columns.map((_, at) => largest(first, (row) => widthOf(row[at]?.slice(0, 60) ?? "")) + 2));
      }
      room -= cells.length * columns.length;
      if (data.length - 1 + cells.length > MOST.rows) throw tooMuch(`${MOST.rows.toLocaleString("en")} rows`);
      if (room < 0) throw tooMuch(`${MOST.cells.toLocaleString("en")} cells`);
      const convert = (cell: Cell, at: number): SheetCell => {
        if (cell === null) return null;
        const typed = typedCell(cell, kinds[at]);
        if (typed === undefined && kinds[at] === "number") inexact.add(columns[at] ?? "");
        return typed ?? textCell(cell, columns[at] ?? "");
      };
      for (const row of cells) data.push(row.map(convert));
    }
    sheets.push({ sheet: name, data, columns: widths.map((width) => ({ width })), stickyRowsCount: 1 });
  }
  const warnings = [...inexact].map(
    (column) =>
      `Excel cannot hold some numbers of ${column} exactly, so those are text, which its sums skip. Round them in the query.`,
  );
  return { bytes: await writeWorkbook(sheets).toBuffer(), warnings };
}

/** Undefined for what must stay text, as a time with a zone must: Excel has none. */
function typedCell(cell: string, kind: Kind | undefined): SheetCell {
  if (kind === "boolean") return cell === "t";
  if (kind === "number") return numberCell(cell);
  const [, day = "", time, fraction = ""] = (kind === "time" && LOCAL_TIME.exec(cell)) || [];
  if (day < FIRST_DAY) return undefined;
  const format = `yyyy-mm-dd${time ? " hh:mm:ss" : ""}${fraction && ".000"}`;
  return { value: new Date(`${day}T${time ?? "00:00:00"}${fraction}Z`), format };
}

function numberCell(cell: string): SheetCell {
  const value = Number(cell);
  const [, whole = "", fraction = "", exponent] = /^-?(\d+)(?:\.(\d+))?(e.*)?$/.exec(cell) ?? [];
  const digits = (whole + fraction.replace(/0+$/, "")).replace(/^0+/, "").length;
  // A double comes back as it went in, though Excel displays only 15 digits of it.
  const isDouble = fraction !== "" && Number(value.toPrecision(digits || 1)) === value && String(value) === cell;
  if (!whole || !Number.isFinite(value) || (value === 0 && digits > 0)) return undefined;
  if (digits > MOST.digits && !isDouble) return undefined;
  // Without a format, 7.00 is displayed as 7, and an id of 12 digits as 1.23457E+11.
  if (exponent || fraction.length > 9 || (!fraction && digits < 12)) return value;
  return { value, format: fraction ? `0.${"0".repeat(fraction.length)}` : "0" };
}

/** A text cell is never a formula, whatever it starts with. */
function textCell(cell: string, column: string): string {
  if (cell.length > MOST.characters)
    throw tooMuch(`${MOST.characters.toLocaleString("en")} characters in a cell of ${column}`);
  return cell.replace(UNWRITABLE, (char) => `_x${char.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`);
}

function tooMuch(what: string): StorageError {
  return new StorageError("export_failed", `The result has more than ${what}, the limit for .xlsx. Export it as .csv.`);
}
