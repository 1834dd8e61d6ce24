import { createHash, randomUUID } from "node:crypto";
import { open, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import type { LlamaContextSequence, Token } from "node-llama-cpp";
import { makePrivateFolder } from "../../files/files.js";
import { folder } from "../../files/folders.js";

const CAP_BYTES = 2 * 2 ** 30;

const states = (...inside: string[]) => folder("cache", "prompts", ...inside);

/** Names the state after `tokens`. `identity` holds all else that the state depends on, its format included. */
export function prefixKey(identity: string, tokens: Token[]): string {
  return createHash("sha256").update(identity).update(Uint32Array.from(tokens)).digest("hex").slice(0, 32);
}

/** Puts a saved state in the sequence, and says whether there was one. One that is damaged is dropped. */
export async function restorePrefix(sequence: LlamaContextSequence, key: string): Promise<boolean> {
  const name = (await readdir(states()).catch(() => [])).find((name) => name.startsWith(`${key}-`));
  if (!name) return false;
  const file = states(name);
  try {
    // llama.cpp aborts the process on a file that is cut short, so each has its size in its name.
    if (name !== `${key}-${(await stat(file)).size}.state`) throw new Error("The state is cut short.");
    await sequence.clearHistory();
    // The risk is a state from another model, which the key rules out.
    await sequence.loadStateFromFile(file, { acceptRisk: true });
    await utimes(file, new Date(), new Date());
    return true;
  } catch {
    await rm(file, { force: true }).catch(() => {});
    return false;
  }
}

/** Saves the sequence's state. A full or read-only disk only makes the next start slower. */
export async function savePrefix(sequence: LlamaContextSequence, key: string): Promise<void> {
  const part = states(`${randomUUID()}.part`);
  try {
    await makePrivateFolder(states());
    const { fileSize } = await sequence.saveStateToFile(part);
    const file = await open(part, "r+");
    await Promise.all([file.chmod(0o600), file.sync()]).finally(() => file.close());
    await rename(part, states(`${key}-${fileSize}.state`));
    await trimFolder(states(), CAP_BYTES);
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
