import { mkdir, readFile } from "node:fs/promises";
import { dirname } from "node:path";

export async function makePrivateFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
}

/** Replaces a file in one step, flushed to disk, readable by its owner alone. */
export async function writePrivate(path: string, content: string | Buffer): Promise<void> {
  const { default: writeAtomic } = await import("write-file-atomic");
  await makePrivateFolder(dirname(path));
  await writeAtomic(path, content, { mode: 0o600 });
}

/** A UTF-8 file's text without its byte order mark, or undefined if there is no such file. */
export async function readText(path: string): Promise<string | undefined> {
  try {
    return new TextDecoder().decode(await readFile(path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}
