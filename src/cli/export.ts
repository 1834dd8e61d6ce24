import { statSync } from "node:fs";
import { dirname, extname } from "node:path";
import { messageOf, StorageError, UsageError } from "../errors.js";
import { writePrivate } from "../files/files.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Rows } from "../gateway/rows.js";
import { toCsv } from "../render/csv.js";
import { toJson } from "../render/json.js";
import { toMarkdown } from "../render/markdown.js";
import type { Turn } from "../store/turn.js";
import { counted, showStatus, tell } from "./screen.js";

export const FORMATS = ["md", "html", "csv", "json"];

/** As much as fits in memory, twice over, as rows and as text. */
const IN_FULL = { maxRows: 1_000_000, maxBytes: 64 * 2 ** 20 };

/** The format that a file's name asks for. Call it before the work whose result the file is to hold. */
export function formatOf(path: string): string {
  const format = extname(path).slice(1).toLowerCase();
  const refuse = (why: string): never => {
    throw new UsageError("invalid_output", `Cannot write ${path}: ${why}.`);
  };
  const isFolder = (place: string): boolean => statSync(place, { throwIfNoEntry: false })?.isDirectory() === true;
  if (!FORMATS.includes(format)) refuse("its name must end in .md, .html, .csv or .json");
  if (!isFolder(dirname(path))) refuse(`there is no folder ${dirname(path)}`);
  if (isFolder(path)) refuse("it is a folder");
  return format;
}

interface Export {
  turns: readonly Turn[];
  title: string;
  /** With one, a result that was cut short is fetched again. */
  gateway?: Gateway;
}

/** Writes the turns as Markdown or HTML, or their last result as CSV or JSON. */
export async function exportTo(path: string, { turns, title, gateway }: Export): Promise<void> {
  const format = formatOf(path);
  if (turns.length === 0) throw new StorageError("nothing_to_export", "There is nothing to export yet.");
  const rows = format === "csv" || format === "json" ? await lastResult(turns, gateway) : undefined;
  let content: string;
  if (rows) content = format === "csv" ? toCsv(rows) : toJson(rows);
  else if (format === "md") content = toMarkdown([...turns], title);
  else content = await (await import("../render/html.js")).toHtml([...turns], title);
  await writePrivate(path, content).catch((cause: unknown) => {
    throw new StorageError("export_failed", `Cannot write ${path}: ${messageOf(cause)}.`, { cause });
  });
  const count = rows && counted(rows.cells.length, "row");
  tell(`Wrote ${count ? `${count} to ` : ""}${path}.`);
  if (rows?.truncated) tell(`Warning: ${path} is cut short after ${count}: the result has more.`, "yellow");
}

async function lastResult(turns: readonly Turn[], gateway: Gateway | undefined): Promise<Rows> {
  const result = turns.flatMap((turn) => turn.results).at(-1);
  if (!result) throw new StorageError("nothing_to_export", "No query has run, so there are no rows to export.");
  if (!result.truncated || !gateway) return result;
  tell("The result was cut short, so its query is run again to get it in full.");
  showStatus("Running");
  return gateway.with({ ...IN_FULL, maxRows: Math.max(IN_FULL.maxRows, gateway.bounds.maxRows) }).read(result.sql);
}
