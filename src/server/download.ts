import type { ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Batches } from "../render/cells.js";
import { toCsv } from "../render/csv.js";
import type { Env } from "./api.js";
import { LIMITS } from "./limits.js";

export const Format = z.enum(["csv", "xlsx"]);
type Format = z.infer<typeof Format>;

export const MEDIA_TYPES: Record<Format, string> = {
  csv: "text/csv",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
};

/** So much is read before anything is sent, so that most failures can still have a status. */
const HELD_BACK = 2 ** 20;
const LONGEST_NAME = 80;

/** Sends rows as a file. Run it within `api.downloads`. */
export async function sendRows(
  c: Context<Env>,
  format: Format,
  name: string,
  read: (consume: (batches: Batches) => Promise<void>) => Promise<void>,
): Promise<Response> {
  const { outgoing } = c.env;
  const begin = (more: Record<string, string> = {}): ServerResponse =>
    outgoing.setTimeout(LIMITS.stallMs).writeHead(200, {
      "Content-Type": MEDIA_TYPES[format] + (format === "csv" ? "; charset=utf-8" : ""),
      "Content-Disposition": disposition(name, format),
      "Cache-Control": "no-store",
      ...more,
    });
  await read((batches) => (format === "csv" ? sendCsv(batches, begin) : sendXlsx(batches, begin)));
  return RESPONSE_ALREADY_SENT;
}

/** Excel reads UTF-8 only after a byte order mark, which trips other programs. A file that is known to be ASCII gets none. */
async function sendCsv(batches: Batches, begin: () => ServerResponse): Promise<void> {
  const parts = toCsv(batches);
  let start = "";
  while (start.length < HELD_BACK) {
    const { done, value } = await parts.next();
    if (done) return void begin().end(/\P{ASCII}/u.test(start) ? `\ufeff${start}` : start);
    start += value;
  }
  const outgoing = begin();
  outgoing.write(`\ufeff${start}`);
  await pipeline(parts, outgoing);
}

async function sendXlsx(batches: Batches, begin: (more: Record<string, string>) => ServerResponse): Promise<void> {
  const { bytes, warnings } = await (await import("../render/xlsx.js")).toXlsx([{ name: "Result", batches }]);
  // Headers are short, and ASCII.
  const told = encodeURIComponent(JSON.stringify(warnings.slice(0, 3)));
  begin({ "Content-Length": String(bytes.length), ...(warnings.length > 0 && { "Pgtalk-Warnings": told }) }).end(bytes);
}

/** Letters and digits alone are safe in a header and on every file system. */
function disposition(name: string, format: Format): string {
  const words = name.normalize().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ["result"];
  const stem = [...words.join("-")].slice(0, LONGEST_NAME).join("");
  const plain = stem.replace(/\P{ASCII}/gu, "_");
  return `attachment; filename="${plain}.${format}"; filename*=UTF-8''${encodeURIComponent(stem)}.${format}`;
}
