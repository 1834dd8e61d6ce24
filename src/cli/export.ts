import { createReadStream, createWriteStream, fstatSync, statSync } from "node:fs";
import { dirname, extname } from "node:path";
import { pipeline } from "node:stream/promises";
import { readInFull } from "../app/export.js";
import type { Session } from "../app/session.js";
import { messageOf, PgtalkError, StorageError, UsageError } from "../errors.js";
import { writePrivate } from "../files/files.js";
import type { Rows } from "../gateway/rows.js";
import type { Batches } from "../render/cells.js";
import { toCsv } from "../render/csv.js";
import { toJson } from "../render/json.js";
import { toMarkdown } from "../render/markdown.js";
import { safeText } from "../render/terminal.js";
import type { Result, Turn } from "../store/turn.js";
import { type Context, queryOptions } from "./context.js";
import { clearStatus, counted, showStatus, tell } from "./screen.js";

export const FORMATS = ["md", "html", "csv", "json", "xlsx"];
const STDOUT = ["-", "/dev/stdout"];

/** The format that a file's name asks for. Call it before the work whose result the file is to hold. */
export function formatOf(path: string, { json }: Partial<Context> = {}): string {
  const format = extname(path).slice(1).toLowerCase();
  const refuse = (why: string): never => {
    throw new UsageError("invalid_output", `Cannot write ${path}: ${why}.`);
  };
  if (isStdout(path)) return json ? refuse("with --json, stdout holds the JSON") : "csv";
  const isFolder = (place: string): boolean => statSync(place, { throwIfNoEntry: false })?.isDirectory() === true;
  if (!FORMATS.includes(format)) refuse("its name must end in .md, .html, .csv, .json or .xlsx");
  if (!isFolder(dirname(path))) refuse(`there is no folder ${dirname(path)}`);
  if (isFolder(path)) refuse("it is a folder");
  return format;
}

export function isStdout(path: string | undefined): boolean {
  return STDOUT.includes(path ?? "");
}

/** Whether the format holds rows alone, and not a chat. */
export function holdsRows(format: string): boolean {
  return format !== "md" && format !== "html";
}

interface Export {
  turns: readonly Turn[];
  title: string;
  /** With these, a result that was cut short is fetched again. */
  source?: { session: Session; context: Context };
}

/** Writes the turns as Markdown or HTML, or the rows of the last as CSV, JSON or a workbook. */
export async function exportTo(path: string, { turns, title, source }: Export): Promise<void> {
  const format = formatOf(path);
  if (turns.length === 0) throw new StorageError("nothing_to_export", "There is nothing to export yet.");
  if (!holdsRows(format)) {
    const render = format === "md" ? toMarkdown : (await import("../render/html.js")).toHtml;
    await write(path, [render([...turns], title)]);
    return tell(`Wrote ${path}.`);
  }
  const results = turns.findLast((turn) => turn.results.length > 0)?.results ?? [];
  const [last, earlier] = [results.at(-1), results.slice(0, -1)];
  if (!last) throw new StorageError("nothing_to_export", "No query has run, so there are no rows to export.");
  if (last.truncated && source) {
    tell("The result was cut short, so its query is run again to get it in full.");
    await exportQuery(path, last.sql, source, earlier);
  } else await exportRows(path, [last], earlier);
}

/** Runs a read into a file, with no cap on rows. Gives their number. */
export function exportQuery(
  path: string,
  sql: string,
  { session, context }: NonNullable<Export["source"]>,
  earlier: Result[] = [],
): Promise<number> {
  showStatus("Running");
  return readInFull(session, sql, queryOptions(context), (batches) => exportRows(path, batches, earlier));
}

export async function exportRows(path: string, batches: Batches, earlier: Result[]): Promise<number> {
  const format = formatOf(path);
  const warnings: string[] = [];
  let count = 0;
  async function* counting(): AsyncGenerator<Rows> {
    for await (const batch of batches) {
      count += batch.cells.length;
      if (batch.truncated) warnings.push(`${path} is cut short after ${counted(count, "row")}: the result has more.`);
      if (!isStdout(path)) showStatus(`Writing ${count.toLocaleString("en")} rows`);
      yield batch;
    }
  }
  if (format === "xlsx") {
    const others = earlier.map((result, at) => ({
      name: `Query ${at + 1}${result.truncated ? " (cut short)" : ""}`,
      batches: [result],
    }));
    const workbook = await (await import("../render/xlsx.js")).toXlsx([
      { name: "Result", batches: counting() },
      ...others,
    ]);
    await write(path, [workbook.bytes]);
    warnings.push(...workbook.warnings);
  } else {
    await (format === "csv" ? writeCsv(path, toCsv(counting())) : write(path, toJson(counting())));
    if (earlier.length > 0)
      tell(`It holds the last of ${earlier.length + 1} queries. An .xlsx, .md or .html file holds each.`);
  }
  if (!isStdout(path)) tell(`Wrote ${counted(count, "row")} to ${path}.`);
  for (const warning of warnings) tell(`Warning: ${warning}`, "yellow");
  return count;
}

/** Excel reads UTF-8 only after a byte order mark, which trips other programs. So only a file that needs one gets it. */
async function writeCsv(path: string, parts: AsyncIterable<string>): Promise<void> {
  if (isPipe(path)) return write(path, parts);
  let firstAccent: number | undefined;
  async function* marked(): AsyncGenerator<string> {
    let index = 0;
    for await (const part of parts) {
      if (/\P{ASCII}/u.test(part)) firstAccent ??= index;
      yield index++ === 0 && firstAccent === 0 ? `\ufeff${part}` : part;
    }
  }
  async function* markedLate(): AsyncGenerator<string | Uint8Array> {
    yield "\ufeff";
    yield* createReadStream(path);
  }
  await write(path, marked());
  if (firstAccent) await write(path, markedLate());
}

function isPipe(path: string): boolean {
  return isStdout(path) || statSync(path, { throwIfNoEntry: false })?.isFile() === false;
}

/** A file is replaced whole or not at all. A pipe is written to as it is. */
async function write(
  path: string,
  parts: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
): Promise<void> {
  async function* shown(): AsyncGenerator<string | Uint8Array> {
    for await (const part of parts) {
      clearStatus();
      yield process.stdout.isTTY ? safeText(String(part).replaceAll("\r\n", "\n")) : part;
    }
  }
  try {
    // Node's stdout takes a short write to a file for a whole one.
    const stdout = (): NodeJS.WritableStream =>
      fstatSync(1).isFile() ? createWriteStream("", { fd: 1, autoClose: false }) : process.stdout;
    if (isStdout(path)) await pipeline(shown(), stdout(), { end: fstatSync(1).isFile() });
    else await (isPipe(path) ? pipeline(parts, createWriteStream(path)) : writePrivate(path, parts));
  } catch (cause) {
    // Only the file's own failures are the export's: the query's, and Ctrl-C, pass through.
    if (cause instanceof PgtalkError || !("syscall" in Object(cause))) throw cause;
    throw new StorageError("export_failed", `Cannot write ${path}: ${messageOf(cause)}.`, { cause });
  }
}
