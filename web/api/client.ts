import { reportLost } from "./connection.js";
import { clearToken, expired, token } from "./token.js";

/** The `error` of a response. Some have more fields, such as PostgreSQL's `hint` and `position`. */
export interface ErrorBody {
  name: string;
  code: string;
  message: string;
  [detail: string]: unknown;
}

export class ApiError extends Error {
  /** 0 if there was no response. */
  readonly status: number;
  readonly code: string;
  readonly details: Record<string, unknown>;

  constructor(status: number, { name, code, message, ...details }: ErrorBody) {
    super(message);
    this.status = status;
    this.name = name;
    this.code = code;
    this.details = details;
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}

/** The server could not be reached. This also raises the banner, and starts looking for the server. */
export function offline(): ApiError {
  reportLost();
  const message = "pgtalk cannot be reached. Check your connection, or whether the server is running.";
  return new ApiError(0, { name: "NetworkError", code: "offline", message });
}

/** `fetch` with the token. Any status but a success throws an `ApiError`, and 401 ends the login. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const sent = token.value;
  const headers = new Headers(init.headers);
  // Results then hold PostgreSQL's own text for each value, which JSON's numbers and nulls would blur.
  headers.set("Pgtalk-Values", "text");
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  const response = await orOffline(fetch(path, { ...init, headers }), init.signal);
  if (response.ok) return response;
  if (response.status === 401 && sent && sent === token.value) {
    expired.value = true;
    clearToken();
  }
  throw await errorOf(response);
}

export function jsonRequest(method: string, body: unknown, signal?: AbortSignal, accept = "*/*"): RequestInit {
  if (body === undefined) return { method, signal, headers: { Accept: accept } };
  return {
    method,
    signal,
    headers: { Accept: accept, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
}

export async function send<T>(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  const response = await request(path, jsonRequest(method, body, signal));
  const text = await orOffline(response.text(), signal);
  return (text ? JSON.parse(text) : undefined) as T;
}

export function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return send("GET", path, undefined, signal);
}

export function post<T>(path: string, body: unknown = {}, signal?: AbortSignal): Promise<T> {
  return send("POST", path, body, signal);
}

/** Saves a response as a file. With a body it is a POST. A plain link could not carry the token. */
export async function download(path: string, fileName: string, body?: unknown, signal?: AbortSignal): Promise<Headers> {
  const response = await request(path, jsonRequest(body === undefined ? "GET" : "POST", body, signal));
  const href = URL.createObjectURL(await orOffline(response.blob(), signal));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  // Safari reads the blob some time after the click.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return response.headers;
}

function orOffline<T>(transfer: Promise<T>, signal?: AbortSignal | null): Promise<T> {
  return transfer.catch((error: unknown) => {
    throw signal?.aborted ? error : offline();
  });
}

async function errorOf(response: Response): Promise<ApiError> {
  const { status } = response;
  const body = (await response.json().catch(() => undefined)) as { error?: ErrorBody } | undefined;
  if (typeof body?.error?.message === "string") return new ApiError(status, body.error);
  // What follows came from a proxy, and not from pgtalk.
  if (status >= 502 && status <= 504) return offline();
  const message = status === 413 ? "That is too large to send." : `The server answered with status ${status}.`;
  return new ApiError(status, { name: "HttpError", code: "http_error", message });
}
