import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { closedUrl } from "./model/fixtures.js";
import { lacks } from "./support/needs.js";
import { serverUrl } from "./support/server.js";

// These are about what `npm run build` makes, in a project that has only what installing pgtalk brings.

const project = join(process.env.PGTALK_HOME as string, "project");
const installed = join(project, "node_modules", "pgtalk");
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const shipped = (path: string) =>
  !path.endsWith(".js") || manifest.files.includes(path) || /^dist\/(chunks|web)\//.test(path);
cpSync("dist", join(installed, "dist"), { recursive: true, filter: (path) => shipped(path.replaceAll("\\", "/")) });
cpSync("package.json", join(installed, "package.json"));
for (const name of [...Object.keys(manifest.dependencies), "@types/node", "ai-sdk-provider-4"]) {
  mkdirSync(dirname(join(project, "node_modules", name)), { recursive: true });
  symlinkSync(resolve("node_modules", name), join(project, "node_modules", name), "junction");
}

const node = (...args: string[]) =>
  promisify(execFile)(process.execPath, args, { cwd: project }).then(
    ({ stdout }) => stdout,
    ({ stdout, stderr }) => stdout + stderr,
  );

test("the types compile, name no bundled package, and take a model of the AI SDK's versions 2 to 4", async () => {
  writeFileSync(
    join(project, "use.mts"),
    `import type { LanguageModelV2, LanguageModelV3 } from "@ai-sdk/provider";
    import type { LanguageModelV4 } from "ai-sdk-provider-4";
    import { answer, connect } from "pgtalk";
    declare const model: LanguageModelV2 | LanguageModelV3 | LanguageModelV4;
    const { queries } = await answer(await connect(), "How many?", { model });
    queries satisfies string[];
    // @ts-expect-error
    await answer(await connect(), "How many?", { model: { specificationVersion: "v4" } });`,
  );
  const flags = "--noEmit --strict --module nodenext --target es2023 --types node".split(" ");
  expect(await node(resolve("node_modules/typescript/bin/tsc"), ...flags, "use.mts")).toBe("");
});

test("the library runs, loads a bundled provider and the proxy's client, and its errors keep their names", async () => {
  const script = `import * as pgtalk from "pgtalk";
    const stop = () => { throw new Error("no rows here"); };
    process.env.HTTP_PROXY = "${await closedUrl()}";
    const options = { provider: "anthropic", apiKey: "key", baseUrl: "http://llm.test" };
    const error = await pgtalk.answer(stop, "How many?", options).catch((error) => error);
    console.log(error.name, error.code, error instanceof pgtalk.ModelError, Object.entries(pgtalk).every(([name, value]) => !name.endsWith("Error") || name === value.name));`;
  expect(await node("--input-type=module", "--eval", script)).toBe("ModelError model_unreachable true true\n");
});

test("the CLI loads neither pg nor the SQL parser until a command needs them", async () => {
  const listen = `data:text/javascript,import { createRequire } from "node:module";
    process.on("exit", () => console.log(Object.keys(createRequire(process.cwd() + "/").cache).filter((path) => !path.endsWith(".json"))));`;
  expect(await node("--import", listen, join(installed, manifest.bin.pgtalk), "--version")).toBe(
    `${manifest.version}\n[]\n`,
  );
});

test.skipIf(lacks(serverUrl, "a PostgreSQL server"))(
  "the server finds its pages, whose libraries are credited",
  async () => {
    expect(manifest.files).toContain("dist/web");
    const server = spawn(process.execPath, [join(installed, manifest.bin.pgtalk), "serve", "--port", "0", "--json"], {
      cwd: project,
      env: { ...process.env, DATABASE_URL: serverUrl },
    });
    onTestFinished(() => void server.kill());
    const { url } = JSON.parse(String((await once(server.stdout, "data"))[0]));
    const [script] = /\/assets\/main-\w+\.js/.exec(await (await fetch(url)).text()) ?? [];
    expect(await (await fetch(url + script)).text()).toContain("What would you like to know?");
    expect(readFileSync(join(installed, "dist", "THIRD-PARTY-LICENSES.md"), "utf8")).toMatch(/^## preact /m);
  },
);
