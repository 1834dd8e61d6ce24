import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type { ReadableStream } from "node:stream/web";
import { UsageError } from "../../errors.js";
import { proxiedFetch, proxyFor } from "../proxy.js";
import { brokenOff, Refusal, refusalOf } from "./faults.js";

export interface Endpoint {
  base: URL;
  key?: string | undefined;
}

export interface HttpResponse {
  status: number;
  statusText: string | undefined;
  headers: Record<string, unknown>;
  body: Readable;
}

interface HttpRequest {
  method: string;
  headers: Record<string, string>;
  body: string | undefined;
  signal: AbortSignal | undefined;
}

/** `setting` names where the address came from. The address is not echoed, as it may hold a password. */
export function parseUrl(address: string, setting: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new UsageError("invalid_option", `${setting} must be a URL that starts with http:// or https://.`);
}

/** The address of one route. The base's query stays, as Azure keeps its `api-version` there. */
export function urlOf(base: URL, path: string): URL {
  return Object.assign(new URL(base), { pathname: `${base.pathname.replace(/\/+$/, "")}/${path}` });
}

/** Azure's dated API takes a key in a header of its own, and a Microsoft Entra token, which is a JWT, as a bearer. */
export function keyHeaders({ base, key }: Endpoint): Record<string, string> {
  if (!key) {
    const login = decodeURIComponent(`${base.username}:${base.password}`);
    return login === ":" ? {} : { authorization: `Basic ${Buffer.from(login).toString("base64")}` };
  }
  const azure = base.searchParams.has("api-version") || /\.azure(\.(com|us|cn)|-api\.net)$/.test(base.hostname);
  return azure && !key.startsWith("eyJ") ? { "api-key": key } : { authorization: `Bearer ${key}` };
}

/** A GET, or a POST of `json`. A status of 300 or more is thrown as a `Refusal`. */
export async function call(
  endpoint: Endpoint,
  path: string,
  signal?: AbortSignal,
  json?: object,
): Promise<HttpResponse> {
  const url = Object.assign(urlOf(endpoint.base, path), { username: "", password: "" });
  const headers = {
    "user-agent": "pgtalk",
    ...(json && { "content-type": "application/json" }),
    ...keyHeaders(endpoint),
  };
  const request = { method: json ? "POST" : "GET", headers, body: json && JSON.stringify(json), signal };
  const response = await (proxyFor(url) ? sendByProxy(url, request) : sendDirectly(url, request));
  if (response.status < 300) return response;
  const said = await text(response.body);
  throw refusalOf(parseJson(said) ?? (said || (response.statusText ?? "")), response.status, response.headers);
}

/** fetch takes longer to load than a local server takes to answer, and gives up on one that needs five minutes. */
async function sendDirectly(url: URL, { method, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const incoming = await new Promise<IncomingMessage>((resolve, reject) => {
    signal?.throwIfAborted();
    const sending = request(url, { method, headers }, resolve).on("error", reject);
    // Node's own `signal` option raises an uncaught error on the socket if the whole response has already arrived.
    const hangUp = () => sending.destroy();
    signal?.addEventListener("abort", hangUp);
    sending.on("close", () => signal?.removeEventListener("abort", hangUp)).end(body);
  });
  const { statusCode: status = 500, statusMessage: statusText } = incoming;
  return { status, statusText, headers: incoming.headers, body: incoming };
}

async function sendByProxy(url: URL, request: HttpRequest): Promise<HttpResponse> {
  const { status, statusText, headers, body } = await proxiedFetch(url, { ...request, redirect: "manual" });
  return {
    status,
    statusText,
    headers: Object.fromEntries(headers),
    body: body ? Readable.fromWeb(body as ReadableStream) : Readable.from([]),
  };
}

export async function readJson<T>({ body }: HttpResponse): Promise<T> {
  return checked(await text(body));
}

/** The object that a server sent, unless that is an error. */
export function checked<T>(json: string): T {
  const value = parseJson(json) as { error?: unknown } | undefined;
  if (value === undefined && /^\s*[{[]/.test(json)) throw brokenOff();
  if (typeof value !== "object" || value === null) {
    throw new Refusal(`it sent something other than JSON, so the base URL may be wrong: ${json}`, 200);
  }
  // Gemini wraps an error in a list.
  if ((Array.isArray(value) ? value[0] : value)?.error) throw refusalOf(value);
  return value as T;
}

export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
