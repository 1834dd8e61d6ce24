import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, extname } from "node:path";
import { buffer } from "node:stream/consumers";
import { messageOf, UsageError } from "../errors.js";
import type { AttachedTable, Attachment } from "./attachment.js";
import { damageIn, rawColumn, typeColumns } from "./columns.js";
import {
  badFile,
  cellName,
  columnLetters,
  type Grid,
  MAX_BYTES,
  MAX_COLUMNS,
  MAX_ROWS,
  textOf,
  tooLarge,
} from "./grid.js";
import { layoutOf } from "./header.js";

/** PostgreSQL cuts a longer name, and a suffix may yet be added. */
const NAME_BYTES = 58;

/** Reads a CSV file or a sheet of a workbook. `notices` say what was left out or interpreted. */
export async function readAttachment(attachment: Attachment): Promise<{ table: AttachedTable; notices: string[] }> {
  const given = typeof attachment === "string" ? attachment : attachment?.name;
  if (typeof given !== "string" || (typeof attachment === "object" && !isContent(attachment.content))) {
    throw new UsageError("invalid_option", "An attachment is a file's path, or { name, content }.");
  }
  const [, path = given, sheet] = /^(.*\.xls[xm])#(.+)$/is.exec(given) ?? [];
  const [file, extension] = [basename(path), extname(path)];
  if (/^\.(xls|xlsb|ods|numbers|json|pdf|parquet|zip|gz)$/i.test(extension)) {
    throw badFile(file, `pgtalk does not read ${extension} files. Save it as .xlsx or .csv.`);
  }
  const bytes = typeof attachment === "string" ? await readBytes(path) : Buffer.from(attachment.content);
  checkSize(file, bytes.length);
  const grid = /^\.xls[xm]$/i.test(extension)
    ? await (await import("./xlsx.js")).readXlsx(file, bytes, sheet)
    : (await import("./csv.js")).readCsv(file, bytes);
  const name = snakeCase(`${basename(file, extension)} ${sheet ?? ""}`) || "attachment";
  return { table: tableOf(grid, name), notices: grid.notices.map((notice) => `${file}: ${notice}`) };
}

function isContent(content: unknown): boolean {
  return typeof content === "string" || content instanceof Uint8Array;
}

async function readBytes(path: string): Promise<Buffer> {
  try {
    checkSize(basename(path), (await stat(path)).size);
    // A pipe has no size to go by.
    return await buffer(createReadStream(path, { end: MAX_BYTES }));
  } catch (cause) {
    if (cause instanceof UsageError) throw cause;
    const reasons: Record<string, string> = { ENOENT: "there is no such file.", EISDIR: "it is a folder." };
    throw badFile(path, reasons[Object(cause).code] ?? messageOf(cause), cause);
  }
}

function checkSize(file: string, bytes: number): void {
  if (bytes > MAX_BYTES) throw tooLarge(file, `it is over the limit of ${MAX_BYTES / 2 ** 20} MB`);
}

function tableOf(grid: Grid, name: string): AttachedTable {
  const { file, rows } = grid;
  const overRows = (): UsageError =>
    tooLarge(file, `it has more than the limit of ${MAX_ROWS.toLocaleString("en")} rows`);
  if (rows.length > MAX_ROWS + 40) throw overRows();
  const { header, data } = layoutOf(grid);
  if (data.length > MAX_ROWS) throw overRows();
  const titles = rows[header ?? data[0] ?? 0] ?? [];
  if (titles.length > MAX_COLUMNS) throw tooLarge(file, `it has more than the limit of ${MAX_COLUMNS} columns`);
  if (data.length === 0) grid.notices.push("it has a header, and no rows.");
  checkWidths(grid, data, titles.length);

  const taken = new Set<string>();
  const columns = titles.flatMap((cell, index) => {
    const title = header === undefined ? "" : textOf(cell);
    const damage = damageIn(title);
    if (damage) throw badFile(file, `cell ${cellName(header ?? 0, index)} holds ${JSON.stringify(title)}, ${damage}`);
    if (!title && !data.some((row) => rows[row]?.[index])) return [];
    const base = snakeCase(title) || `column_${columnLetters(index).toLowerCase()}`;
    let unique = base;
    for (let count = 2; taken.has(unique); count++) unique = `${base}_${count}`;
    taken.add(unique);
    return rawColumn(grid, data, index, unique);
  });
  return { name, file, columns: typeColumns(grid, columns), rowNumbers: data.map((row) => row + 1) };
}

/** A separator in a value without quotes shifts every cell after it. */
function checkWidths({ file, rows, notices }: Grid, data: number[], width: number): void {
  const long = data.find((row) => (rows[row]?.findLastIndex(Boolean) ?? 0) >= width);
  if (long !== undefined) {
    const cell = cellName(long, rows[long]?.findLastIndex(Boolean) ?? 0);
    throw badFile(
      file,
      `cell ${cell} lies beyond the header's last column. Put a value that holds the separator in quotes.`,
    );
  }
  const usual = rows[data[0] ?? 0]?.length ?? 0;
  const short = data.find((row) => (rows[row]?.length ?? 0) < Math.min(usual, width));
  if (short !== undefined) notices.push(`row ${short + 1} has too few cells; the rest are taken as empty.`);
}

/** "Unit price (€)" and "unitPrice" are both unit_price. Letters of any script stay. */
function snakeCase(text: string): string {
  const spaced = text
    .normalize("NFKC")
    .replace(/['’]/g, "")
    .replace(/(\p{Ll}{2})(\p{Lu})/gu, "$1 $2");
  const letters = [...(spaced.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join("_")].slice(0, NAME_BYTES);
  while (Buffer.byteLength(letters.join("")) > NAME_BYTES) letters.pop();
  return letters.join("");
}
