import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lock } from "proper-lockfile";
import { messageOf, StorageError } from "../../errors.js";
import { makePrivateFolder } from "../../files/files.js";
import type { ModelContext } from "../model.js";

/** Runs `work` while no one else, in any process, works on `path`. A killed holder's lock lapses by itself. */
export async function alone(path: string, { onEvent, signal }: ModelContext, work: () => Promise<void>): Promise<void> {
  const unwritable = (error: unknown) => {
    const message = `Cannot write to ${dirname(path)} (${messageOf(error)}). Set PGTALK_HOME to a folder that pgtalk may write to.`;
    throw new StorageError("cache_unwritable", message, { cause: error });
  };
  await makePrivateFolder(dirname(path)).catch(unwritable);
  for (let waited = false; ; waited = true) {
    signal?.throwIfAborted();
    // A lock lost while the machine slept must not crash the host: what is made here is checked, then renamed.
    const release = await lock(path, { realpath: false, stale: 20_000, onCompromised() {} }).catch((error) => {
      if (error.code !== "ELOCKED") unwritable(error);
    });
    if (release) return work().finally(() => release().catch(() => {}));
    if (!waited) onEvent?.({ type: "notice", text: "Waiting for another pgtalk that is fetching the same files." });
    await sleep(200);
  }
}
