import { execFile } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { promisify } from "node:util";
import { beforeEach, expect, it } from "vitest";
import { writePrivate } from "../../src/files/files.js";
import { folder } from "../../src/files/folders.js";

const path = (name = "file") => folder("data", name);
const MODULE = JSON.stringify(new URL("../../dist/files/files.js", import.meta.url));

beforeEach(async () => {
  rmSync(folder("data"), { recursive: true, force: true });
  await writePrivate(path(), "old");
});

// Past `ulimit -f` the kernel does as on a full disk: one write is cut short, and the next fails.
it
  .skipIf(process.platform === "win32")
  .each([
    'writePrivate(path, "x".repeat(5000))',
    "writePrivate(path, new Uint8Array(5000))",
    'writePrivate(path, ["x".repeat(100), "x".repeat(5000)])',
    'appendWhole(path, "x".repeat(5000))',
  ])("%s fails on a short write, and leaves the old file and nothing else", async (call) => {
  const script = `const { writePrivate, appendWhole } = await import(${MODULE}), path = process.argv[1];
    await ${call}.catch((error) => console.log(error.code));`;
  const node = [process.execPath, "--input-type=module", "-e", script, path()];
  const { stdout } = await promisify(execFile)("sh", ["-c", 'ulimit -f 2; exec "$@"', "sh", ...node]);
  expect([stdout, readFileSync(path(), "utf8"), readdirSync(folder("data"))]).toEqual(["EFBIG\n", "old", ["file"]]);
});

it("leaves the old file if its stream fails", async () => {
  async function* parts() {
    yield "new";
    throw new Error("cut off");
  }
  await expect(writePrivate(path(), parts())).rejects.toThrow("cut off");
  expect([readFileSync(path(), "utf8"), readdirSync(folder("data"))]).toEqual(["old", ["file"]]);
});

it.skipIf(process.platform === "win32")("writes a stream through a symbolic link, which stays one", async () => {
  symlinkSync(path(), path("link"));
  await writePrivate(path("link"), ["né", Buffer.from("w")]);
  expect([readFileSync(path(), "utf8"), lstatSync(path("link")).isSymbolicLink()]).toEqual(["néw", true]);
});
