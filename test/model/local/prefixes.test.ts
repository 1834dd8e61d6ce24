import { mkdir, readdir, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folder } from "../../../src/files/folders.js";
import { trimFolder } from "../../../src/model/local/prefixes.js";

it("keeps the states that were used last, as many as fit", async () => {
  const path = folder("cache", "prompts");
  await mkdir(path, { recursive: true });
  for (const [name, used] of Object.entries({ a: 300, b: 100, c: 200 })) {
    await writeFile(join(path, name), "0123456789");
    await utimes(join(path, name), used, used);
  }
  await trimFolder(path, 25);
  expect(await readdir(path)).toEqual(["a", "c"]);
});
