import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, open, readdir, readFile, realpath, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";

type Chunk = string | Uint8Array;

/** All of a file, or a stream of its parts. Each part is one write, so keep them to some kilobytes or more. */
export type Content = Chunk | Iterable<Chunk> | AsyncIterable<Chunk>;

/** How Windows, some network file systems and a folder that may not be listed refuse to flush a folder. */
const CANNOT_FLUSH = ["EACCES", "EINVAL", "EISDIR", "ENOTSUP", "EPERM"];

export async function makePrivateFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
}

/**
 * Replaces a file in one step, readable by its owner alone, and resolves once it would survive a loss of power.
 * If the disk is full or the stream throws, the old file stays. (write-file-atomic takes a short write for a whole one.)
 */
export async function writePrivate(path: string, content: Content): Promise<void> {
  await makePrivateFolder(dirname(path));
  const target = await realpath(path).catch(() => path);
  const part = join(dirname(target), `.pgtalk-${randomBytes(6).toString("hex")}.part`);
  const file = await open(part, "wx", 0o600);
  try {
    const chunks = typeof content === "string" || content instanceof Uint8Array ? [content] : content;
    for await (const chunk of chunks) await file.appendFile(chunk);
    // Under sudo, the file must not pass to root.
    await stat(target)
      .then(({ uid, gid }) => file.chown(uid, gid))
      .catch(() => {});
    await file.sync();
    await file.close();
    await rename(part, target);
  } catch (error) {
    await file.close().catch(() => {});
    await rm(part, { force: true });
    throw error;
  }
  await flushFolder(dirname(target));
}

/** Adds all of `text` to a file or none of it. `mode` is for a file that is new. */
export async function appendWhole(path: string, text: string, mode?: number): Promise<void> {
  const file = await open(path, "a", mode);
  try {
    const { size } = await file.stat();
    await file.appendFile(text).catch(async (error: unknown) => {
      await file.truncate(size);
      throw error;
    });
  } finally {
    await file.close();
  }
}

/** A file's new name is on disk only once its folder is. */
export async function flushFolder(path: string): Promise<void> {
  try {
    const folder = await open(path);
    await folder.sync().finally(() => folder.close());
  } catch (error) {
    if (!CANNOT_FLUSH.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}

/** The names in a folder; none if there is no such folder. */
export function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT" || error.code === "ENOTDIR") return [];
    throw error;
  });
}

/** A UTF-8 file's text, in parts. */
export function streamText(path: string): AsyncIterable<string> {
  return createReadStream(path, "utf8");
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
