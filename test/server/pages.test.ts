import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync, gunzipSync } from "node:zlib";
import { Hono } from "hono";
import { expect, test } from "vitest";
import { servePages } from "../../src/server/pages.js";

/** Pure functions of text and rows, which the pages and the server must agree on. */
const SHARED = /^src\/(render\/|sql\/|group-by|language\/chart-request|advice\/(quantities|tune\/describe))/;

const hono = new Hono<any>();
servePages(hono);
const html = readFileSync("dist/web/index.html", "utf8");

test.each(["/", "/chats/0f3a", "/reports/q3.final", "/no/such/page"])("%s gets the app, never cached", async (path) => {
  const response = await hono.request(path);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    "content-type": "text/html; charset=utf-8",
    "cache-control": "no-cache",
  });
  expect(await response.text()).toBe(html);
});

test.each(["/assets/main-OLD.js", "/assets/..%2f..%2findex.js", "/index.html.gz", "/robots.txt"])(
  "%s is not found",
  async (path) => {
    expect((await hono.request(path)).status).toBe(404);
  },
);

test("assets have their types, are cached for good, and come in the smallest encoding that is accepted", async () => {
  const types = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };
  const encodings = [
    ["gzip, deflate, br", "br", brotliDecompressSync],
    ["br;q=0, gzip", "gzip", gunzipSync],
    ["identity", null, Buffer.from],
  ] as const;
  const assets = [...html.matchAll(/"(\/assets\/[^"]+\.(\w+))"/g)];
  expect(new Set(assets.map(([, , extension]) => extension))).toEqual(new Set(Object.keys(types)));
  for (const [, path, extension] of assets) {
    for (const [accepted, encoding, decode] of encodings) {
      const response = await hono.request(path, { headers: { "accept-encoding": accepted } });
      expect(response.headers.get("content-type")).toContain(types[extension]);
      expect(response.headers.get("cache-control")).toContain("immutable");
      expect(response.headers.get("content-encoding")).toBe(encoding);
      expect(decode(await response.arrayBuffer()).toString()).toBe(readFileSync(join("dist/web", path), "utf8"));
    }
  }
});

test("the pages take only types from src/, apart from a few pure functions, and write no HTML but the server's charts", () => {
  const files = readdirSync("web", { recursive: true, encoding: "utf8" }).filter((file) => /\.tsx?$/.test(file));
  const read = (file: string) => readFileSync(join("web", file), "utf8");
  const code = files.map(read).join("\n");
  const imported = [...code.matchAll(/^import (?!type )[^;]*"[./]+(src\/[^"]+)"/gm)].map(([, path]) => path);
  expect(imported).toContain("src/render/sql-tokens.js");
  expect(imported.filter((path) => !SHARED.test(path))).toEqual([]);
  expect(files.filter((file) => /innerHTML|insertAdjacentHTML/i.test(read(file)))).toEqual([
    join("grid", "chart-view.tsx"),
  ]);
});
