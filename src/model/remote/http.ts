import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { UsageError } from "../../errors.js";
import { Refusal, refusalOf } from "./faults.js";

export interface Endpoint {
  base: URL;
  key?: string | undefined;
}

/** `setting` names where the address came from. The address is not echoed, as it may hold a password. */
export function parseUrl(address: string, setting: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new UsageError("invalid_option", `${setting} must be a URL that starts with http:// or https://.`);
}

/**
 * A GET, or a POST of `body` as JSON. This is node:http because fetch takes longer to load than a local server takes
 * to answer, and gives up on one that needs five minutes for a long prompt.
 */
export async function call(endpoint: Endpoint, path: string, signal?: AbortSignal, body?: object) {
  const url = new URL(endpoint.base);
  url.pathname = `${url.pathname.replace(/\/+$/, "")}/${path}`;
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const headers = {
    "user-agent": "pgtalk",
    ...(body && { "content-type": "application/json" }),
    ...(endpoint.key && { authorization: `Bearer ${endpoint.key}` }),
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    signal?.throwIfAborted();
    const sending = request(url, { method: body ? "POST" : "GET", headers }, resolve).on("error", reject);
    // Node's own `signal` option raises an uncaught error on the socket if the whole response has already arrived.
    const hangUp = () => sending.destroy();
    signal?.addEventListener("abort", hangUp);
    sending.on("close", () => signal?.removeEventListener("abort", hangUp)).end(body && JSON.stringify(body));
  });
  const { statusCode = 500, statusMessage } = response;
  if (statusCode < 300) return response;
  const said = await text(response);
  throw refusalOf(parse(said) ?? (said || statusMessage), statusCode, response.headers);
}

export async function readJson<T>(response: IncomingMessage): Promise<T> {
  return checked(await text(response));
}

/** Each object of a stream of server-sent events or of JSON lines. "[DONE]" comes as itself. */
export async function* readStream<T>(response: IncomingMessage, alive: () => void): AsyncGenerator<T | "[DONE]"> {
  const read = (lines: string[]) =>
    lines
      .filter((line) => line.trim() !== "" && !/^(event|id|retry)?:/.test(line))
      .map((line) =>
        line
          .replace(/^data:/, "")
          .replace(/^error:(.*)/s, '{"error":$1}')
          .trim(),
      )
      .filter((data) => data !== "");
  const decode = (data: string) => (data === "[DONE]" ? data : checked<T>(data));
  let rest = "";
  for await (const chunk of response.setEncoding("utf8")) {
    alive();
    const lines = `${rest}${chunk}`.split("\n");
    rest = lines.pop() ?? "";
    for (const data of read(lines)) yield decode(data);
  }
  for (const data of read([rest])) yield decode(data);
}

function checked<T>(json: string): T {
  const value = parse(json) as { error?: unknown } | undefined;
  if (typeof value !== "object" || value === null) {
    throw new Refusal(`it sent something other than JSON, so the base URL may be wrong: ${json}`, 200);
  }
  if (value.error) throw refusalOf(value);
  return value as T;
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
