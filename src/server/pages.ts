import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import type { Context, Hono } from "hono";
import { accepts } from "hono/accepts";
import type { Env } from "./api.js";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

/** Each file has a copy in each of these encodings. The smaller comes first. */
const SUFFIXES: Record<string, string> = { br: ".br", gzip: ".gz" };
const INDEX = "/index.html";

/** What crawlers and browsers ask for unbidden, such as /robots.txt. A report's name, further down, may have a dot. */
const FILE_AT_ROOT = /^\/[^/]*\.[^/]*$/;

/**
 * Serves the built pages. Any path that could be a page gets the app, whose router takes it from there.
 * A request only ever names a key of a map, and never a path on disk.
 */
export function servePages(hono: Hono<Env>): void {
  let files: Map<string, Uint8Array<ArrayBuffer>> | undefined;
  hono.get("*", (c) => {
    files ??= readPages();
    const { path } = c.req;
    const name = path.startsWith("/assets/") || FILE_AT_ROOT.test(path) ? path : INDEX;
    const encoding = encodingFor(c);
    const [type, body] = [TYPES[extname(name)], files.get(name + (SUFFIXES[encoding] ?? ""))];
    if (!type || !body) return c.notFound();
    return c.body(body, 200, {
      "Content-Type": type,
      // An asset's name holds the hash of its content.
      "Cache-Control": name === INDEX ? "no-cache" : "public, max-age=31536000, immutable",
      Vary: "Accept-Encoding",
      ...(encoding && { "Content-Encoding": encoding }),
    });
  });
}

function encodingFor(c: Context): string {
  return accepts(c, {
    header: "Accept-Encoding",
    supports: Object.keys(SUFFIXES),
    default: "",
    match: (offers, { supports }) =>
      supports.find((name) => offers.some(({ type, q }) => type === name && q > 0)) ?? "",
  });
}

/** All at once, so that an upgrade on disk cannot leave a running server with half of each version. */
function readPages(): Map<string, Uint8Array<ArrayBuffer>> {
  const folder = dirname(createRequire(import.meta.url).resolve("#pages"));
  const assets = readdirSync(join(folder, "assets")).map((file) => `/assets/${file}`);
  const names = [INDEX, ...Object.values(SUFFIXES).map((suffix) => INDEX + suffix), ...assets];
  return new Map(names.map((name) => [name, readFileSync(join(folder, name))]));
}
