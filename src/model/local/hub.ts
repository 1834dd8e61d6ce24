import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { ModelError, messageOf, PgtalkError } from "../../errors.js";
import type { ModelContext } from "../model.js";
import { proxiedFetch } from "../proxy.js";

export interface HubFile {
  repo: string;
  path: string;
  size: number;
  /** The hub lists this for large files only. */
  sha256?: string | undefined;
}

const TRIES = 4;
const STALL_MS = 300_000;

/** The files at the top of a model's repository, and in those of its folders whose names match `folders`. */
export async function listFiles(repo: string, folders: RegExp, { signal }: ModelContext): Promise<HubFile[]> {
  type Entry = { type: string; path: string; size: number; lfs?: { oid: string } };
  const list = (folder: string): Promise<Entry[]> =>
    persist(repo, signal, async (attempt) => {
      const response = await get(repo, `api/models/${repo}/tree/main${folder}`, {}, attempt.signal);
      return ((await response.json()) as Entry[]).filter(({ path }) => /^\w[\w.+-]*(\/\w[\w.+-]*)?$/.test(path));
    });
  const top = await list("");
  const wanted = top.filter(({ type, path }) => type === "directory" && folders.test(path));
  return [top, ...(await Promise.all(wanted.map(({ path }) => list(`/${path}`))))]
    .flat()
    .filter(({ type }) => type === "file")
    .map(({ path, size, lfs }) => ({ repo, path, size, sha256: lfs?.oid }));
}

/** Fetches a file, going on from where an earlier try stopped. `target` exists only once it is whole and checked. */
export async function download(file: HubFile, target: string, { onEvent, signal }: ModelContext): Promise<void> {
  if (existsSync(target)) return;
  const part = `${target}.part`;
  const label = `Downloading ${file.repo}`;
  await persist(file.repo, signal, async (attempt) => {
    const output = await open(part, "a", 0o600);
    try {
      let done = (await output.stat()).size;
      if (done < file.size) {
        const range: Record<string, string> = done > 0 ? { range: `bytes=${done}-` } : {};
        const response = await get(file.repo, `${file.repo}/resolve/main/${file.path}`, range, attempt.signal);
        if (response.status !== 206) done = 0;
        await output.truncate(done);
        let told = 0;
        for await (const chunk of response.body ?? []) {
          await output.appendFile(chunk);
          done += chunk.length;
          attempt.advanced();
          if (file.sha256 && (done - told >= file.size / 500 || done === file.size)) {
            onEvent?.({ type: "progress", label, done, total: file.size });
            told = done;
          }
        }
        if (done < file.size) throw new Error("the transfer ended early");
      }
      if (done > file.size || (file.sha256 && file.sha256 !== (await sha256(part, signal)))) {
        await rm(part);
        throw new ModelError("model_download_failed", `${file.path} of ${file.repo} arrived damaged. Try again.`);
      }
      await output.sync();
    } finally {
      await output.close();
    }
  });
  await rename(part, target);
}

async function sha256(path: string, signal: AbortSignal | undefined): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 1 << 22 })) hash.update(chunk);
  return hash.digest("hex");
}

async function get(repo: string, path: string, headers: Record<string, string>, signal: AbortSignal) {
  const endpoint = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const token = process.env.HF_TOKEN?.trim();
  // fetch drops the token when the hub redirects to another host.
  const response = await proxiedFetch(`${endpoint}/${path}`, {
    headers: token ? { ...headers, authorization: `Bearer ${token}` } : headers,
    signal,
  });
  if (response.ok) return response;
  await response.body?.cancel();
  const refusal = `The model hub will not give ${repo} (HTTP ${response.status}). Check the name, and HF_TOKEN if the model is private or gated.`;
  if (response.status === 401) throw new ModelError("model_auth", refusal);
  if (response.status === 403 || response.status === 404) throw new ModelError("model_not_found", refusal);
  throw new Error(`HTTP ${response.status}`);
}

/** Tries again after a fault of the network or the hub. Only tries that fetched nothing count towards the bound. */
async function persist<T>(
  repo: string,
  signal: AbortSignal | undefined,
  work: (attempt: { signal: AbortSignal; advanced(): void }) => Promise<T>,
): Promise<T> {
  for (let tries = 1, idle = 1; ; tries++, idle++) {
    const stall = new AbortController();
    const timer = setTimeout(() => stall.abort(new Error("the hub stopped sending")), STALL_MS);
    try {
      return await work({
        signal: signal ? AbortSignal.any([signal, stall.signal]) : stall.signal,
        advanced() {
          timer.refresh();
          idle = 1;
        },
      });
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof PgtalkError) throw error;
      if (idle >= TRIES || tries >= TRIES * 5) {
        const token = process.env.HF_TOKEN?.trim();
        const reason = messageOf((error as Error).cause ?? error);
        throw new ModelError(
          "model_download_failed",
          `Could not download ${repo}: ${token ? reason.replaceAll(token, "***") : reason}. Check the network, the free disk space and HF_ENDPOINT, then try again: the download resumes.`,
        );
      }
    } finally {
      clearTimeout(timer);
    }
    await sleep(250 * idle, undefined, { signal }).catch(() => signal?.throwIfAborted());
  }
}
