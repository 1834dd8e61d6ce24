import { type Options, parse } from "csv-parse/sync";
import { messageOf } from "../errors.js";
import { badFile, type Grid, MAX_ROWS } from "./grid.js";

/** In order of preference: a comma is the likeliest to be there for another reason. */
const SEPARATORS = ["\t", ";", "|", ","];
const SAMPLE_ROWS = 50;
const OPTIONS: Options = {
  bom: true,
  trim: true,
  relax_column_count: true,
  relax_quotes: true,
  record_delimiter: ["\r\n", "\n", "\r"],
};

export function readCsv(file: string, bytes: Buffer): Grid {
  const delimiter = separatorOf(bytes);
  try {
    // A file of one column is given a separator that it does not hold.
    const rows = parse(bytes, { ...OPTIONS, delimiter: delimiter ?? "\x1f", to: MAX_ROWS + SAMPLE_ROWS });
    // Neither Excel's "sep=;" nor a Markdown fence is a row.
    for (const row of [rows[0], rows.findLast((row) => row.some(Boolean))]) {
      if (row && /^(sep=.?|```\w*)$/.test(row.join(""))) row.length = 0;
    }
    // An export, pgtalk's own too, puts an apostrophe before what a spreadsheet would run as a formula.
    for (const row of rows) for (const [at, cell] of row.entries()) if (/^'[=+\-@]/.test(cell)) row[at] = cell.slice(1);
    return { file, rows, mayGroupByPoints: delimiter === ";", notices: [] };
  } catch (cause) {
    const { code, records } = Object(cause) as { code?: string; records?: number };
    const unclosed = `a quotation mark in row ${(records ?? 0) + 1} is never closed.`;
    throw badFile(file, code === "CSV_QUOTE_NOT_CLOSED" ? unclosed : messageOf(cause), cause);
  }
}

/** The separator that gives the most rows of one width. Undefined for a file of one column. */
function separatorOf(bytes: Buffer): string | undefined {
  const tried = SEPARATORS.map((delimiter) => {
    const options = { ...OPTIONS, delimiter, to: SAMPLE_ROWS, skip_records_with_error: true };
    const rows = parse(bytes.subarray(0, 2 ** 18), options).filter((row) => row.some(Boolean));
    const widths = rows.map((row) => row.length);
    const count = (width: number): number => widths.filter((other) => other === width).length;
    const [width = 1] = widths.filter((each) => each > 1).sort((a, b) => count(b) - count(a) || b - a);
    const first = widths.findIndex((each) => each > 1);
    // Below a line that it does not split, it must split nearly all: "Doe, John" among other names is one cell.
    const split = widths.filter((each) => each > 1).length;
    const areDecimals = delimiter === "," && rows.slice(first).every((row) => /^-?[\d. ]+(,\d+)?$/.test(row.join()));
    const fits = first === 0 || (first > 0 && !areDecimals && split > 1 && split > 0.7 * (widths.length - first));
    return { delimiter, width, rows: fits ? count(width) : 0 };
  });
  const [best] = tried.sort((a, b) => b.rows - a.rows || Math.min(b.width, 3) - Math.min(a.width, 3));
  return best?.rows ? best.delimiter : undefined;
}
