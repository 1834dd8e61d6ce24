import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { expect, test } from "vitest";

const DOWNWARD =
  "cli mcp eval app agent render language edit analysis privacy notes schema model store config demo gateway attachments sql files";

test("imports point down only", () => {
  const depth = (folder) => DOWNWARD.split(" ").indexOf(folder);
  const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => /[\\/].*\.ts$/.test(file));
  const upward = files.flatMap((file) => {
    const own = file.split(sep)[0];
    const imported = [...readFileSync(join("src", file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.js)"/g)]
      .map(([, path]) => join(file, "..", path).split(sep))
      .filter((parts) => parts.length > 1);
    expect(depth(own), file).toBeGreaterThanOrEqual(0);
    return imported.filter(([folder]) => depth(folder) < depth(own)).map(([folder]) => `${file} imports ${folder}`);
  });
  expect(files.length).toBeGreaterThan(100);
  expect(upward).toEqual([]);
});
