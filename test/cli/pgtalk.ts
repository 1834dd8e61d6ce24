import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { startModelServer } from "../support/model-server.js";

export const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
/** The command, for a shell. */
export const PGTALK = `"${process.execPath}" "${MAIN}"`;

/** A user with an empty folder and home, a database and a scripted model, all gone when the test ends. */
export async function newUser(url: string | undefined, script: Parameters<typeof startModelServer>[0] = []) {
  const folder = mkdtempSync(join(tmpdir(), "pgtalk-cli-"));
  const model = await startModelServer(script);
  onTestFinished(async () => {
    await model.close();
    rmSync(folder, { recursive: true, force: true });
  });
  const home = join(folder, "home");
  const env = { PGTALK_HOME: home, PGTALK_BASE_URL: model.url, OLLAMA_HOST: model.url, DATABASE_URL: url ?? "" };

  function start(args: string[], { input = "" as string | Buffer, env: more = {} } = {}) {
    const { FORCE_COLOR, ...inherited } = process.env;
    const child = spawn(process.execPath, [MAIN, ...args], { cwd: folder, env: { ...inherited, ...env, ...more } });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.on("error", () => {}).end(input);
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { child, ended: ended.then(([stdout, stderr, [status]]) => ({ stdout, stderr, status })) };
  }
  const run = (...given: Parameters<typeof start>) => start(...given).ended;

  return {
    env,
    model,
    start,
    run,
    /** Parsing all of stdout shows that it holds one object and nothing else. */
    async json(args: string[], options?: Parameters<typeof start>[1]) {
      const { stdout, ...rest } = await run([...args, "--json"], options);
      return { ...rest, value: JSON.parse(stdout) };
    },
    chat: (lines: string[], ...args: string[]) => run(args, { input: lines.join("\n") }),
    write: (name: string, content: string | Buffer) => writeFileSync(join(folder, name), content),
    configure(config: object) {
      mkdirSync(join(home, "config"), { recursive: true });
      writeFileSync(join(home, "config", "config.json"), JSON.stringify(config));
    },
    path: (name: string) => join(folder, name),
    read: (name: string) => readFileSync(join(folder, name), "utf8"),
    /** The text of every file that pgtalk has stored. */
    stored: () =>
      readdirSync(home, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
        .join("\n"),
  };
}
