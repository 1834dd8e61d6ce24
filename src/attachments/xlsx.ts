import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import readWorkbook from "read-excel-file/node";
import { messageOf, PgtalkError } from "../errors.js";
import { badFile, type Grid, type GridCell, MAX_BYTES, type Typed, tooLarge } from "./grid.js";

const COVER = /^(read ?me|cover|about|instructions|contents)$/i;
const WORKSHEET = /worksheets\/[^/]+\.xml$/;
const MAX_CELLS = 20_000_000;
const MAX_UNPACKED = 4 * MAX_BYTES;
/** Excel's day 0. A time of day alone is stored as a time on it. */
const NO_DAY = /^1899-12-3[01]T/;

/** Reads the sheet of that name, or else the first that is visible, holds anything and is no cover. */
export async function readXlsx(file: string, bytes: Buffer, sheetName: string | undefined): Promise<Grid> {
  try {
    const parts = unpack(file, bytes);
    for (const [name, part] of Object.entries(parts)) if (WORKSHEET.test(name)) checkExtent(file, part);
    const hidden = tagsIn(parts["xl/workbook.xml"], "sheet").map((tag) => /\bstate="(veryH|h)idden"/.test(tag));
    const all = await readWorkbook<Typed>(Buffer.from(zipSync(asDisplayed(parts), { level: 0 })), { parseNumber });
    const filled = all.filter(({ data }, index) => data.length > 0 && !hidden[index]);
    const named = all.find(({ sheet }) => sheet.toLowerCase() === sheetName?.toLowerCase());
    const chosen = sheetName === undefined ? (filled.find(({ sheet }) => !COVER.test(sheet)) ?? filled[0]) : named;
    if (!chosen && sheetName !== undefined) {
      throw badFile(file, `it has no sheet "${sheetName}". It has ${all.map(({ sheet }) => sheet).join(", ")}.`);
    }
    const others = filled.filter((sheet) => sheet !== chosen && !named).map(({ sheet }) => sheet);
    const notice = `the sheet ${chosen?.sheet} is attached, and not ${others.join(", ")}. For another, attach "${file}#${others[0]}".`;
    const rows = (chosen?.data ?? []).map((row) => row.map(cellOf));
    return { file, rows, mayGroupByPoints: false, notices: others.length > 0 ? [notice] : [] };
  } catch (cause) {
    if (cause instanceof PgtalkError) throw cause;
    throw badFile(file, `it is no .xlsx workbook, is damaged, or has a password (${messageOf(cause)}).`, cause);
  }
}

function unpack(file: string, bytes: Buffer): Record<string, Uint8Array> {
  let size = 0;
  return unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (!/\.(xml|rels)$/.test(name)) return false;
      size += originalSize;
      if (size > MAX_UNPACKED) throw tooLarge(file, `unpacked, it is over the limit of ${MAX_UNPACKED / 2 ** 20} MB`);
      return true;
    },
  });
}

/** The library fills a sheet out to its farthest value, so one stray cell could take all memory. */
function checkExtent(file: string, sheet: Uint8Array): void {
  let [rows, columns] = [0, 0];
  for (const [, letters = "", row] of Buffer.from(sheet)
    .toString("latin1")
    .matchAll(/c r="([A-Z]+)(\d+)"[^>/]*>/g)) {
    rows = Math.max(rows, Number(row));
    columns = Math.max(
      columns,
      [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0),
    );
    if (rows * columns > MAX_CELLS) {
      throw tooLarge(
        file,
        `a sheet reaches to cell ${letters}${row}, over the limit of ${MAX_CELLS.toLocaleString("en")} cells`,
      );
    }
  }
}

/**
 * The library reads #N/A, and a formula that was never calculated, as an empty cell, and 501 in the format 00000 as 501.
 * Each would change a value, so such cells are first made the text that Excel displays.
 */
function asDisplayed(parts: Record<string, Uint8Array>): Record<string, Uint8Array> {
  const styles = parts["xl/styles.xml"];
  const codes = new Map(
    tagsIn(styles, "numFmt").map((tag) => [attribute(tag, "numFmtId"), attribute(tag, "formatCode")]),
  );
  const cellStyles = /<(?:\w+:)?cellXfs\b[\s\S]*?cellXfs>/.exec(styles ? strFromU8(styles) : "")?.[0] ?? "";
  const masks = tagsIn(strToU8(cellStyles), "xf").map((tag) =>
    codes.get(attribute(tag, "numFmtId"))?.replace(/\\/g, ""),
  );

  const displayed = (cell: string, prefix = "", attributes = "", inner = ""): string => {
    const value = /<(?:\w+:)?v>([^<]+)</.exec(inner)?.[1];
    const type = attribute(attributes, "t") ?? "n";
    const mask = masks[Number(attribute(attributes, "s"))] ?? "";
    let text: string | undefined;
    if (type === "e") text = value;
    else if (type === "n" && !value && /<(\w+:)?f\b/.test(inner)) text = "#UNCALCULATED";
    else if (type === "n" && /^0[0 -]*0$/.test(mask) && /^\d+$/.test(value ?? "")) text = masked(value ?? "", mask);
    return text
      ? `<${prefix}c r="${attribute(attributes, "r")}" t="str"><${prefix}v>${text}</${prefix}v></${prefix}c>`
      : cell;
  };
  const cells = /<(\w+:)?c( [^>]*[^/>])>([\s\S]*?)<\/(?:\w+:)?c>/g;
  return Object.fromEntries(
    Object.entries(parts).map(([name, part]) => [
      name,
      WORKSHEET.test(name) ? Buffer.from(Buffer.from(part).toString().replace(cells, displayed)) : part,
    ]),
  );
}

/** 501 in the format 00000-0 is 00050-1. */
function masked(value: string, mask: string): string {
  const places = mask.replace(/\D/g, "").length;
  const digits = [...value.padStart(places, "0")];
  return digits.splice(0, digits.length - places).join("") + mask.replace(/0/g, () => digits.shift() ?? "");
}

function tagsIn(xml: Uint8Array | undefined, name: string): string[] {
  return (xml && strFromU8(xml).match(new RegExp(`<(\\w+:)?${name} [^>]*>`, "g"))) ?? [];
}

function attribute(tag: string, name: string): string | undefined {
  const start = tag.indexOf(` ${name}="`) + name.length + 3;
  return start < name.length + 3 ? undefined : tag.slice(start, tag.indexOf('"', start));
}

/** Excel computes in binary and shows 15 digits: it stores 19.99 as 19.989999999999998. Whole numbers are kept whole. */
function parseNumber(stored: string): Typed {
  return { type: "number", text: /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(15))) };
}

function cellOf(value: unknown): GridCell {
  if (typeof value === "boolean") return { type: "boolean", text: String(value) };
  if (!(value instanceof Date)) return (value as GridCell | null) ?? "";
  // A time is a binary fraction of a day, which the library rounds down: 09:30 can arrive as 09:29:59.999.
  const time = new Date(value.getTime() + (value.getUTCMilliseconds() === 999 ? 1 : 0)).toISOString();
  return { type: "time", text: time.replace(NO_DAY, "").replace(/(T00:00:00)?\.000Z$|Z$/, "") };
}
