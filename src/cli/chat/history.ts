import { messageOf, StorageError } from "../../errors.js";
import { readText, writePrivate } from "../../files/files.js";
import { folder } from "../../files/folders.js";

const VERSION = 1;
const MOST_LINES = 1000;
const LONGEST_LINE = 10_000;
const HOLDS_PASSWORD = /:\/\/[^\s/]*:\S*@|\bpassword\s*=?\s*'|\bpassword=/i;

const path = (): string => folder("data", "history.json");

/** The lines typed in earlier chats, newest first. */
export async function readHistory(): Promise<string[]> {
  try {
    const { version, lines } = JSON.parse((await readText(path())) ?? `{"version":${VERSION},"lines":[]}`);
    if (version === VERSION && Array.isArray(lines) && lines.every((line) => typeof line === "string")) return lines;
    throw new Error(`it is not a version ${VERSION} history`);
  } catch (error) {
    const reason = error instanceof SyntaxError ? "it is not JSON" : messageOf(error);
    throw new StorageError("history_damaged", `${path()} cannot be read: ${reason}. Remove it to keep history again.`);
  }
}

/** Reads the file anew, so that the lines of another open chat are kept. As in a shell, a leading space opts out. */
export async function addToHistory(line: string): Promise<void> {
  if (line.startsWith(" ") || line.length > LONGEST_LINE || HOLDS_PASSWORD.test(line)) return;
  const lines = [...new Set([line, ...(await readHistory())])].slice(0, MOST_LINES);
  await writePrivate(path(), `${JSON.stringify({ version: VERSION, lines }, null, 2)}\n`);
}
