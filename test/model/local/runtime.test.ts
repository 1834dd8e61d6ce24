import { execFile } from "node:child_process";
import { cp, mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";

const INSTALLS = `#!/bin/sh
echo "$@" > arguments
mkdir -p node_modules/node-llama-cpp && touch node_modules/node-llama-cpp/index.js`;

it("says that node-llama-cpp is missing, installs it into the cache folder, and then finds it there", async () => {
  // A copy of pgtalk with no node-llama-cpp beside it, and an npm that first fails, then works.
  const root = process.env.PGTALK_HOME as string;
  const app = join(root, "app");
  await mkdir(join(app, "node_modules"), { recursive: true });
  for (const path of ["dist", "package.json"]) await cp(path, join(app, path), { recursive: true });
  for (const name of ["env-paths", "proper-lockfile"]) {
    await symlink(resolve("node_modules", name), join(app, "node_modules", name));
  }
  const env = { ...process.env, NODE_PATH: "", PATH: `${root}${delimiter}${process.env.PATH}` };
  async function run(code) {
    const script = `import("./dist/model/local/runtime.js").then(${code}).then(console.log, (e) => console.log(e.code))`;
    return (await promisify(execFile)(process.execPath, ["-e", script], { cwd: app, env })).stdout.trim();
  }

  await writeFile(join(root, "npm"), "#!/bin/sh\nexit 1", { mode: 0o700 });
  expect(await run("(r) => r.findRuntime()")).toBe("runtime_missing");
  expect(await run("(r) => r.installRuntime()")).toBe("runtime_install_failed");
  expect(await readdir(join(root, "cache"))).toEqual([]);

  await writeFile(join(root, "npm"), INSTALLS);
  const found = await run(
    "async (r) => { try { r.findRuntime() } catch { await r.installRuntime() } return r.findRuntime() }",
  );
  const [installed] = await readdir(join(root, "cache"));
  expect(found).toContain(`/cache/${installed}/node_modules/node-llama-cpp/`);
  expect(await readFile(join(root, "cache", installed, "arguments"), "utf8")).toContain("--omit=optional");
});
