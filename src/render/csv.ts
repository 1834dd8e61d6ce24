import type { Cell } from "../gateway/rows.js";
import type { Batches } from "./cells.js";

const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
const NEGATIVE_NUMBER = /^-\d+(?:\.\d+)?(?:e[+-]?\d+)?$/;

/** RFC 4180. As in PostgreSQL's own COPY, NULL is an empty field and the empty string is `""`. */
export async function* toCsv(batches: Batches): AsyncGenerator<string> {
  let isFirst = true;
  for await (const { columns, cells } of batches) {
    yield (isFirst ? [columns, ...cells] : cells).map((row) => `${row.map(field).join(",")}\r\n`).join("");
    isFirst = false;
  }
}

/** Text that a spreadsheet would run as a formula gains a leading `'`. */
export function escapeFormula(text: string): string {
  return FORMULA.test(text) && !NEGATIVE_NUMBER.test(text) ? `'${text}` : text;
}

function field(cell: Cell): string {
  if (cell === null) return "";
  const text = escapeFormula(cell);
  // Some spreadsheets also split at semicolons and tabs, and COPY stops reading at a bare `\.`.
  return /^$|^\\\.$|[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
