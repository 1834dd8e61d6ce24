import { addAbortSignal } from "node:stream";
import { UsageError } from "../errors.js";

/** Far more than any question or statement may have, so this only stops an endless pipe. */
const MOST_BYTES = 2 ** 20;

/** A command's words as one text; for "-", what comes on stdin. */
export async function textOf(words: string[], signal: AbortSignal): Promise<string> {
  return (await untrimmedTextOf(words, signal)).trim();
}

/** For a script, whose lines are counted. */
export async function untrimmedTextOf(words: string[], signal: AbortSignal): Promise<string> {
  const text = words.length === 1 && words[0] === "-" ? await readStdin(signal) : words.join(" ");
  if (text.includes("\0")) throw new UsageError("invalid_input", "The input is not UTF-8 text. Save it as UTF-8.");
  if (text.trim() === "") throw new UsageError("invalid_input", "The input is empty.");
  return text;
}

async function readStdin(signal: AbortSignal): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of addAbortSignal(signal, process.stdin)) {
    size += chunk.length;
    if (size > MOST_BYTES) throw new UsageError("invalid_input", `The input is over the limit of ${MOST_BYTES} bytes.`);
    chunks.push(chunk);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new UsageError("invalid_input", "The input is not UTF-8 text. Save it as UTF-8.");
  }
}
