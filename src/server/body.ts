import type { IncomingMessage } from "node:http";
import { RequestError } from "./failure.js";
import { LIMITS } from "./limits.js";

/** A request's body. One that is too large is refused by its declared length, or else as soon as it passes the limit. */
export function readBytes(incoming: IncomingMessage, mostBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = (): void =>
      reject(new RequestError(413, "body_too_large", `The request is over the limit of ${mostBytes / 2 ** 20} MB.`));
    const cutOff = (): void => reject(new RequestError(400, "invalid_request", "The request was cut off."));
    if (Number(incoming.headers["content-length"]) > mostBytes) return refuse();
    if (incoming.destroyed) return cutOff();
    const chunks: Buffer[] = [];
    let bytes = 0;
    const take = (chunk: Buffer): void => {
      bytes += chunk.length;
      if (bytes <= mostBytes) return void chunks.push(chunk);
      incoming.off("data", take);
      refuse();
    };
    incoming.on("data", take).on("error", cutOff);
    incoming.on("end", () => resolve(Buffer.concat(chunks)));
  });
}

const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** Whatever its `Content-Type`, which curl gets wrong by default. No body is an empty object. */
export async function readJson(
  incoming: IncomingMessage,
  parse: (text: string) => unknown = JSON.parse,
): Promise<unknown> {
  const bytes = await readBytes(incoming, LIMITS.bodyBytes);
  try {
    return bytes.length === 0 ? {} : parse(UTF8.decode(bytes));
  } catch {
    // The parser's own message quotes the body, which may hold a password.
    throw new RequestError(400, "invalid_request", "The request's body must be JSON, in UTF-8.");
  }
}
