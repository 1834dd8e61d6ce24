import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { ModelError, messageOf } from "../../errors.js";
import { writePrivate } from "../../files/files.js";
import { folder } from "../../files/folders.js";
import type { ModelContext } from "../model.js";

export type Runtime = typeof import("node-llama-cpp");

const here = createRequire(import.meta.url);
export const RUNTIME_VERSION: string = here("#package.json").peerDependencies["node-llama-cpp"];

const home = () => folder("cache", `node-llama-cpp-${RUNTIME_VERSION}`);

/** Where node-llama-cpp is: beside pgtalk, or else where `installRuntime` put it. */
export function findRuntime(): string {
  for (const from of [here, createRequire(join(home(), "package.json"))]) {
    try {
      return pathToFileURL(from.resolve("node-llama-cpp")).href;
    } catch {}
  }
  throw new ModelError(
    "runtime_missing",
    `The built-in model needs node-llama-cpp. Run "npm install node-llama-cpp@${RUNTIME_VERSION}", or use another provider: set OPENAI_API_KEY or ANTHROPIC_API_KEY, or start Ollama.`,
  );
}

/** Fetches node-llama-cpp into the cache folder with npm, with only the builds that this machine can use. */
export async function installRuntime(onEvent?: ModelContext["onEvent"], signal?: AbortSignal): Promise<void> {
  const target = home();
  const { alone } = await import("./lock.js");
  await alone(target, { onEvent, signal }, async () => {
    if (existsSync(target)) return;
    onEvent?.({ type: "notice", text: `Installing node-llama-cpp ${RUNTIME_VERSION} into ${target}.` });
    const part = `${target}.part`;
    const packages = ["node-llama-cpp", ...builds().map((build) => `@node-llama-cpp/${build}`)];
    const dependencies = Object.fromEntries(packages.map((name) => [name, RUNTIME_VERSION]));
    try {
      await writePrivate(join(part, "package.json"), JSON.stringify({ private: true, dependencies }));
      // The prefix is given because `npm run` and `npx` hand their own down. On Windows npm is a batch file.
      const flags = ["--prefix=.", "--global=false", "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
      await promisify(execFile)("npm", ["install", ...flags, "--loglevel=error"], {
        cwd: part,
        signal,
        shell: process.platform === "win32",
      });
      await rename(part, target);
    } catch (error) {
      await rm(part, { recursive: true, force: true });
      signal?.throwIfAborted();
      throw new ModelError(
        "runtime_install_failed",
        `npm could not install node-llama-cpp. Check that npm is on the PATH and reaches its registry.\n${messageOf(error).trim()}`,
        { cause: error },
      );
    }
  });
}

function builds(): string[] {
  const { platform, arch, env } = process;
  if (platform === "darwin") return [arch === "arm64" ? "mac-arm64-metal" : "mac-x64"];
  const windows = platform === "win32";
  const base = `${windows ? "win" : platform}-${arch === "arm" ? "armv7l" : arch}`;
  if (arch !== "x64") return [base];
  const driver = (dll: string, device: string) =>
    existsSync(windows ? join(env.SystemRoot ?? "C:\\Windows", "System32", dll) : device);
  return [
    base,
    ...(driver("nvcuda.dll", "/dev/nvidiactl") ? [`${base}-cuda`, `${base}-cuda-ext`] : []),
    ...(driver("vulkan-1.dll", "/dev/dri/renderD128") ? [`${base}-vulkan`] : []),
  ];
}
