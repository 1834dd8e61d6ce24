import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { expect, test } from "vitest";

const DOWNWARD =
  "cli server mcp eval app agent render language edit advice analysis privacy notes schema model store config demo gateway attachments sql files";
const IMPORT = /(?:(?:import|export) (type )?[^;"]*from |import\()"(\.[^"]+)\.js"/g;

const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
const imports = files.flatMap((from) =>
  [...readFileSync(join("src", from), "utf8").matchAll(IMPORT)].map(([, isType, path]) => ({
    from,
    to: `${join(from, "..", path)}.ts`,
    isType,
  })),
);
const folderOf = (file: string) => (file.includes(sep) ? file.split(sep)[0] : "");
const depthOf = (file: string) => DOWNWARD.split(" ").indexOf(folderOf(file));

test("every folder has its layer, and imports point down only", () => {
  expect(imports.length).toBeGreaterThan(500);
  expect(files.filter((file) => folderOf(file) && depthOf(file) < 0)).toEqual([]);
  expect(imports.filter(({ from, to }) => folderOf(to) && depthOf(to) < depthOf(from))).toEqual([]);
});

test("no file imports itself by way of others, not even for a type", () => {
  const done = new Set<string>();
  const circlesFrom = (file: string, path: string[]): string[] => {
    if (path.includes(file)) return [[...path.slice(path.indexOf(file)), file].join(" → ")];
    if (done.has(file)) return [];
    done.add(file);
    return imports.filter(({ from }) => from === file).flatMap(({ to }) => circlesFrom(to, [...path, file]));
  };
  expect(files.flatMap((file) => circlesFrom(file, []))).toEqual([]);
});

test("the CLI, the web server and the MCP server reach the database and the model only through app/", () => {
  const direct = imports.filter(({ from, isType }) => /^(cli|server|mcp)$/.test(folderOf(from)) && !isType);
  const plain = /^(cli|server|mcp|eval|app|render|config|files|notes|store|)$/;
  const formats = [join("gateway", "rows.ts"), join("gateway", "connection", "connection-string.ts")];
  expect(direct.filter(({ to }) => !plain.test(folderOf(to)) && !formats.includes(to))).toEqual([]);
});
