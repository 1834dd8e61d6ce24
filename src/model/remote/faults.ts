import { ModelError, messageOf } from "../../errors.js";

/** What the messages about a server need to know of it. */
export interface Server {
  /** As the subject of a sentence: "OpenAI", "Ollama at http://…". */
  label: string;
  /** Kept out of every message. */
  key?: string | undefined;
  /** What to do about a fault, where there is something more exact to say than the usual. */
  advice?: Partial<Record<Code, string>>;
}

/** A server's refusal, in the shape of the AI SDK's APICallError so that both are read alike. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly statusCode: number,
    readonly responseBody = "",
    readonly responseHeaders: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

export const brokenOff = () => new Refusal("the reply broke off before its end", 502);

/** A refusal from any of the shapes that servers give an error. In mid-stream there is no status, so it is inferred. */
export function refusalOf(body: unknown, status?: number, headers?: Record<string, unknown>): Refusal {
  type Report = { error?: unknown; response?: unknown; message?: unknown; detail?: unknown; code?: unknown };
  const whole = typeof body === "string" ? body : JSON.stringify(body);
  let report = body as Report | undefined;
  while (report?.error ?? report?.response) report = (report.error ?? report.response) as Report;
  const message = [report, report?.message, report?.detail].find((part) => typeof part === "string") ?? whole;
  const inferred = /rate_limit/.test(whole) ? 429 : /invalid_request/.test(whole) ? 400 : 500;
  return new Refusal(message, status ?? (typeof report?.code === "number" ? report.code : inferred), whole, headers);
}

const FAULTS = {
  model_auth: ["refused the API key", "Check the key."],
  model_quota: ["says that the quota or credit is used up", "Check the account's billing, or use another provider."],
  model_rate_limited: ["is limiting requests", "Try again later."],
  model_context_exceeded: [
    "found the request too long",
    "Ask something shorter, start a new chat, or set contextTokens to what the model holds.",
  ],
  model_no_tools: ["cannot call tools with this model", "Turn tool calling on in the server, or use another model."],
  model_not_found: ["has no such model", "Check the model's name, and the base URL if one is set."],
  model_unavailable: ["is failing", "Try again later."],
  model_unreachable: ["cannot be reached", "Check the network, and that the server is running at that address."],
  model_failed: ["gave no reply", "Check the model and its settings."],
} as const;

type Code = keyof typeof FAULTS;

const QUOTA = /insufficient_quota|exceeded your current quota|credit balance|billing_(error|hard_limit)|usage limits/i;
const TOO_LONG =
  /context[ _](length|size|window)|(prompt|input) (is )?too long|maximum model length|request.too.large/i;
const NO_TOOLS =
  /(not support|unsupported|unrecognized|unknown (field|param))[^.]{0,40}\b(tool|function.call)|\b(tools?|function calling)\b[^.]{0,30}(not|n't) (supported|enabled|permitted)|enable-auto-tool-choice|requires --jinja|support tool use/i;
const NO_MODEL = /model_not_found|model\b.{0,100}(not found|does not exist)|(invalid|unknown) model|no models loaded/i;
const DROPPED = /^(ECONNRESET|EPIPE|ETIMEDOUT|EAI_AGAIN|UND_ERR_SOCKET)$/;

export interface Fault {
  error: ModelError;
  /** Set if the fault may pass: what to tell the user while waiting. */
  passing?: string | undefined;
  retryAfterMs?: number | undefined;
}

/** Says what a failed call means. The original is not kept as a cause: it can hold the key and the whole prompt. */
export function diagnose(thrown: unknown, server: Server): Fault {
  if (thrown instanceof ModelError) return { error: thrown };
  const { statusCode, responseBody = "", responseHeaders = {} } = Object(thrown) as Partial<Refusal>;
  const network = networkCode(thrown);
  const status = statusCode !== undefined && statusCode >= 300 ? statusCode : undefined;
  const code = status ? classify(status, `${messageOf(thrown)} ${responseBody}`) : network && "model_unreachable";
  const [what, advice] = FAULTS[code || "model_failed"];
  const said = redact(status ? `HTTP ${status}: ${messageOf(thrown)}` : (network ?? messageOf(thrown)), server.key);
  const passes = code === "model_rate_limited" || code === "model_unavailable" || DROPPED.test(network ?? "");
  return {
    error: new ModelError(
      code || "model_failed",
      `${server.label} ${what} (${said}). ${(code && server.advice?.[code]) || advice}`,
    ),
    passing: passes ? `${server.label} ${what}` : undefined,
    retryAfterMs: retryAfter(responseHeaders),
  };
}

function classify(status: number, text: string): Code {
  if (status === 401 || /invalid_api_key/.test(text)) return "model_auth";
  if (status === 402 || QUOTA.test(text)) return "model_quota";
  if (status === 413 || TOO_LONG.test(text)) return "model_context_exceeded";
  if (status === 429) return "model_rate_limited";
  if (NO_TOOLS.test(text)) return "model_no_tools";
  if (status === 404 || NO_MODEL.test(text)) return "model_not_found";
  if (status === 403) return "model_auth";
  return status >= 500 || status === 408 || status === 409 ? "model_unavailable" : "model_failed";
}

function networkCode(thrown: unknown): string | undefined {
  for (let error = thrown; error instanceof Error; error = error.cause) {
    const { code } = error as NodeJS.ErrnoException;
    if (typeof code === "string" && /^(E[A-Z]+$|EAI_|UND_ERR_|HPE_|ERR_(TLS|SSL))|CERT|SIGNATURE/.test(code))
      return code;
  }
  return undefined;
}

function retryAfter(headers: Record<string, unknown>): number | undefined {
  const header = String(headers["retry-after"]);
  const waits = [Number(headers["retry-after-ms"]), Number(header) * 1000, Date.parse(header) - Date.now()];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

/** Servers echo keys, whole or in part. */
function redact(text: string, key: string | undefined): string {
  return (key ? text.replaceAll(key, "***") : text)
    .replace(/\bsk-[\w*-]{6,}/g, "***")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .slice(0, 400)
    .replace(/[. ]+$/, "");
}
