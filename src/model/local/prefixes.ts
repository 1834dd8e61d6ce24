import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { LlamaContextSequence, Token } from "node-llama-cpp";
import { makePrivateFolder } from "../../files/files.js";
import { folder } from "../../files/folders.js";

const CAP_BYTES = 2 * 2 ** 30;

/** Where the state after `tokens` is kept. `identity` holds all else that the state depends on, its format included. */
export function prefixFile(identity: string, tokens: Token[]): string {
  const hash = createHash("sha256").update(identity).update(Uint32Array.from(tokens));
  return folder("cache", "prompts", `${hash.digest("hex").slice(0, 32)}.state`);
}

/** Puts a saved state in the sequence, if there is one. One that will not load is dropped. */
export async function restorePrefix(sequence: LlamaContextSequence, file: string): Promise<void> {
  if (!existsSync(file)) return;
  await sequence.clearHistory();
  try {
    // The risk is a state from another model, which the file's name rules out.
    await sequence.loadStateFromFile(file, { acceptRisk: true });
    await utimes(file, new Date(), new Date());
  } catch {
    await rm(file, { force: true }).catch(() => {});
  }
}

/** Saves the sequence's state. A full or read-only disk only makes the next start slower. */
export async function savePrefix(sequence: LlamaContextSequence, file: string): Promise<void> {
  const part = `${file}.${randomUUID()}.part`;
  try {
    await makePrivateFolder(dirname(file));
    await sequence.saveStateToFile(part);
    await chmod(part, 0o600);
    await rename(part, file);
    await trimFolder(dirname(file), CAP_BYTES);
  } catch {
    await rm(part, { force: true }).catch(() => {});
  }
}

/** Removes the files that were used longest ago, until the rest fit. */
export async function trimFolder(path: string, capBytes: number): Promise<void> {
  const files = await Promise.all(
    (await readdir(path)).map(async (name) => ({ name, ...(await stat(join(path, name))) })),
  );
  let kept = 0;
  for (const { name, size } of files.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    kept += size;
    if (kept > capBytes) await rm(join(path, name), { force: true });
  }
}
