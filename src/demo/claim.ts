import { rm, stat, writeFile } from "node:fs/promises";
import { uptime } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lock } from "proper-lockfile";
import { makePrivateFolder, readText } from "../files/files.js";

const STALE_MS = 4000;
const RETRY_MS = 200;

/**
 * Takes a folder for this process alone, and gives the function that hands it back; undefined if another has it.
 *
 * The lock goes stale when its holder stops refreshing it, which a suspended process does just as a killed one.
 * The holder's process id tells the two apart.
 */
export async function claim(folder: string): Promise<(() => Promise<void>) | undefined> {
  await makePrivateFolder(folder);
  const owner = join(folder, "owner");
  const options = { lockfilePath: join(folder, "lock"), stale: STALE_MS, onCompromised: () => {} };

  for (let waited = 0; waited < 1.5 * STALE_MS && !(await ownerLives(owner)); waited += RETRY_MS) {
    try {
      const unlock = await lock(folder, options);
      await writeFile(owner, String(process.pid));
      return async () => {
        await rm(owner, { force: true });
        // It fails only if the lock is gone already.
        await unlock().catch(() => {});
      };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
      await sleep(RETRY_MS);
    }
  }
  return undefined;
}

async function ownerLives(path: string): Promise<boolean> {
  const pid = Number(await readText(path));
  // Ids are used again: after a reboot, and by each run of a container.
  if (!(pid > 0) || pid === process.pid) return false;
  try {
    return (await stat(path)).mtimeMs > Date.now() - uptime() * 1000 && process.kill(pid, 0);
  } catch {
    return false;
  }
}
