import type { Cell, Kind } from "../../src/gateway/rows.js";
import { escapeFormula } from "../../src/render/csv.js";

/** What goes on the clipboard. A spreadsheet takes the HTML where there is some, and other programs the text. */
export interface Clipping {
  text: string;
  html?: string;
}

/** A spreadsheet keeps this many digits of a number, and turns the rest into zeros. */
const MOST_DIGITS = 15;

/** Cells with tabs between them, quoted as spreadsheets expect. One cell alone is its exact text. */
export function clippingOf(rows: Cell[][], kinds: Kind[], header?: string[]): Clipping {
  const all = header ? [header, ...rows] : rows;
  const isSingle = all.length === 1 && all[0]?.length === 1;
  const text = isSingle ? (all[0]?.[0] ?? "") : all.map((row) => row.map(field).join("\t")).join("\n");
  const needsHtml =
    rows.some((row) => row.some((cell, column) => mustStayText(cell, kinds[column]))) ||
    (isSingle && field(text) !== text);
  if (!needsHtml) return { text };
  const lines = all.map((row) => `<tr>${row.map((cell, column) => data(cell, kinds[column])).join("")}</tr>`);
  return { text, html: `<meta charset="utf-8"><table>${lines.join("")}</table>` };
}

function field(cell: Cell): string {
  const text = escapeFormula(cell ?? "");
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A spreadsheet would round a long number, and read the text `007` or `1-2` as a number or a date. */
function mustStayText(cell: Cell, kind: Kind | undefined): boolean {
  if (cell === null) return false;
  if (kind !== "number") return kind === "text" && /^\d[\d\s.,:/e-]*$/i.test(cell);
  return cell.length > MOST_DIGITS && cell.replace(/e.*|\D/g, "").replace(/^0+/, "").length > MOST_DIGITS;
}

function data(cell: Cell, kind: Kind | undefined): string {
  const markup = escapeFormula(cell ?? "")
    .replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`)
    .replace(/\r\n?|\n/g, '<br style="mso-data-placement:same-cell">');
  const styles = [
    mustStayText(cell, kind) && "mso-number-format:'\\@'",
    /^\s|\s\s|\t|\s$/.test(markup) && "white-space:pre-wrap",
  ].filter(Boolean);
  return styles.length > 0 ? `<td style="${styles.join(";")}">${markup}</td>` : `<td>${markup}</td>`;
}
