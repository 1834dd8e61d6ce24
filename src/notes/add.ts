import { messageOf, StorageError, UsageError } from "../errors.js";
import { appendWhole, readText } from "../files/files.js";
import type { Example } from "./notes.js";

/** The file that the CLI uses when none is named, in the working directory. */
export const DEFAULT_NOTES = "pgtalk.md";

export function addDefinition(path: string, definition: string): Promise<void> {
  return append(path, (text) => {
    const inSection =
      text
        .match(/^#+ .*/gm)
        ?.at(-1)
        ?.trim() === "## Definitions";
    const gap = /(^|\n)- .*\s*$/.test(text) ? "" : "\n";
    return `${inSection ? gap : "\n## Definitions\n\n"}- ${oneLine(definition)}\n`;
  });
}

export function addExample(path: string, { question, sql }: Example): Promise<void> {
  const fence = "`".repeat(Math.max(2, ...(sql.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return append(path, () => `\n## ${oneLine(question)}\n\n${fence}sql\n${sql.trim()}\n${fence}\n`);
}

/** Text that starts like a heading, a list, a fence, a link or a tag would be read back as one. */
function oneLine(text: string): string {
  const line = text.replace(/\s+/g, " ").trim();
  if (!line) throw new UsageError("invalid_notes", "There is nothing to add to the notes.");
  return line.replace(/^(?=[-+*_#<>[`~])|(?<=^\d+)(?=[.)]( |$))|(?=\\[!-/:-@[-`{-~])|(?<= )(?=#+$)/g, "\\");
}

/** Only ever appends, so that the team's own text, line endings and permissions stay as they are. */
async function append(path: string, addition: (text: string) => string): Promise<void> {
  try {
    const text = (await readText(path)) ?? "";
    const opening = text === "" ? "# Notes for pgtalk\n" : text.endsWith("\n") ? "" : "\n";
    await appendWhole(path, (opening + addition(text)).replace(/\r?\n/g, text.includes("\r\n") ? "\r\n" : "\n"));
  } catch (cause) {
    if (cause instanceof UsageError) throw cause;
    throw new StorageError("notes_unwritable", `Cannot add to ${path}: ${messageOf(cause)}`, { cause });
  }
}
