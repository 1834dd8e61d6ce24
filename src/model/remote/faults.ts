import { ModelError, messageOf, PgtalkError } from "../../errors.js";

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
  type Report = {
    error?: unknown;
    response?: unknown;
    message?: unknown;
    detail?: unknown;
    code?: unknown;
    metadata?: { raw?: unknown };
  };
  const whole = typeof body === "string" ? body : JSON.stringify(body);
  let report = (Array.isArray(body) ? body[0] : body) as Report | undefined;
  while (report?.error ?? report?.response) report = (report.error ?? report.response) as Report;
  // OpenRouter's own message is "Provider returned error", with the provider's in `raw`.
  const parts = [report, report?.metadata?.raw, report?.message, report?.detail];
  const message = parts.find((part) => typeof part === "string") ?? whole;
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
  model_refused: ["declined to answer", "Put the question another way."],
  model_unavailable: ["is failing", "Try again later."],
  model_unreachable: [
    "cannot be reached",
    "Check the network and any proxy, and that the server is running at that address.",
  ],
  model_failed: ["gave no reply", "Check the model and its settings."],
} as const;

type Code = keyof typeof FAULTS;

const QUOTA = /insufficient_quota|exceeded your current quota|credit balance|billing_(error|hard_limit)|usage limits/i;
const TOO_LONG =
  /context[ _](length|size|window)|(prompt|input) (is )?too long|maximum model length|request.too.large|max_model_len|n_ctx|exceeds the maximum number of tokens|reduce the length of the messages|exceed context limit/i;
const NO_TOOLS =
  /(not support|unsupported|unrecognized|unknown (field|param))[^.]{0,40}\b(tool|function.call)|\b(tools?|function calling)\b[^.]{0,30}(not|n't) (supported|enabled|permitted)|enable-auto-tool-choice|requires --jinja|support tool use/i;
const NO_MODEL =
  /model_not_found|model not exist|not a valid model|model\b.{0,100}(not found|does not exist)|(invalid|unknown) model|no models loaded/i;
const WANTS_RESPONSES =
  /(use|only supported (in|on|by|with)|supported only (in|on|by|with)) (the )?['"`]?(\/?v1\/responses|responses api)/i;
/** Groq checks the model's tool call itself, and refuses the request if that does not parse. */
const BAD_CALL = /tool_use_failed|output_parse_failed/;
const FILTERED = /"content_filter"|ResponsibleAIPolicyViolation|flagged_input/;
const DROPPED = /^(ECONNRESET|EPIPE|ETIMEDOUT|EAI_AGAIN|UND_ERR_SOCKET)$/;

export interface Fault {
  error: PgtalkError;
  /** Set if the fault may pass: what to tell the user while waiting. */
  passing?: string | undefined;
  retryAfterMs?: number | undefined;
}

/** Says what a failed call means. The original is not kept as a cause: it can hold the key and the whole prompt. */
export function diagnose(thrown: unknown, server: Server): Fault {
  if (thrown instanceof PgtalkError) return { error: thrown };
  const { statusCode, responseBody = "", responseHeaders = {} } = Object(thrown) as Partial<Refusal>;
  const text = `${messageOf(thrown)} ${responseBody}`;
  const network = networkCode(thrown);
  const status = statusCode !== undefined && statusCode >= 300 ? statusCode : undefined;
  const code = status ? classify(status, text) : network ? "model_unreachable" : "model_failed";
  const [what, usual] = FAULTS[code];
  const advice = WANTS_RESPONSES.test(text)
    ? 'This model needs the Responses API: use --api responses, or the option api: "responses".'
    : (server.advice?.[code] ?? contextAdvice(code, thrown) ?? usual);
  const said = redact(status ? `HTTP ${status}: ${messageOf(thrown)}` : (network ?? messageOf(thrown)), server.key);
  const passes = code === "model_rate_limited" || code === "model_unavailable" || DROPPED.test(network ?? "");
  return {
    error: new ModelError(code, `${server.label} ${what} (${said}). ${advice}`),
    passing: BAD_CALL.test(text)
      ? `${server.label} could not read its model's tool call`
      : passes
        ? `${server.label} ${what}`
        : undefined,
    retryAfterMs: retryAfter(responseHeaders, text),
  };
}

/** The size of the context, where a refusal states it, as vLLM's, llama.cpp's and LM Studio's do. */
export function contextIn(refusal: unknown): number | undefined {
  const stated =
    /(?:context length (?:is|of)(?: only)?|maximum model length of|max_model_len|max_total_tokens|n_ctx)[ =:("]+(\d{4,})/i;
  const size = stated.exec(`${messageOf(refusal)} ${Object(refusal).responseBody}`)?.[1];
  return size === undefined ? undefined : Number(size);
}

function contextAdvice(code: Code, refusal: unknown): string | undefined {
  const size = code === "model_context_exceeded" ? contextIn(refusal) : undefined;
  return size
    ? `Use --context-tokens ${size} (the contextTokens option), ask something shorter, or start a new chat.`
    : undefined;
}

function classify(status: number, text: string): Code {
  // A bad call is quoted in the refusal, and may hold any words.
  if (BAD_CALL.test(text) || WANTS_RESPONSES.test(text)) return "model_failed";
  if (status === 401 || /invalid_api_key|API key not valid|pass a valid API key/.test(text)) return "model_auth";
  // Gemini has the same words for a minute's quota as for a day's, and tells them apart in the quota's id.
  if (status === 429 && /PerMinute|retryDelay|retry in \d/.test(text) && !/PerDay|limit: 0\b/.test(text))
    return "model_rate_limited";
  if (status === 402 || QUOTA.test(text)) return "model_quota";
  if (status === 413 || TOO_LONG.test(text)) return "model_context_exceeded";
  if (status === 429) return "model_rate_limited";
  if (FILTERED.test(text)) return "model_refused";
  if (NO_TOOLS.test(text)) return "model_no_tools";
  if (status === 404 || NO_MODEL.test(text)) return "model_not_found";
  if (status === 403) return "model_auth";
  // 498 is Groq's, for a lack of capacity.
  return status >= 500 || [408, 409, 498].includes(status) ? "model_unavailable" : "model_failed";
}

function networkCode(thrown: unknown): string | undefined {
  for (let error = thrown; error instanceof Error; error = error.cause) {
    const { code } = error as NodeJS.ErrnoException;
    const proxy = /^Proxy \D*\((\d+)\)/.exec(error.message)?.[1];
    if (proxy) return `the proxy answered HTTP ${proxy}`;
    if (typeof code === "string" && /^(E[A-Z]+$|EAI_|UND_ERR_|HPE_|ERR_(TLS|SSL))|CERT|SIGNATURE/.test(code))
      return code;
  }
  return undefined;
}

function retryAfter(headers: Record<string, unknown>, text: string): number | undefined {
  const header = String(headers["retry-after"]);
  // Gemini sends no header.
  const inBody = /(?:retryDelay\W+|retry in )([\d.]+)s/.exec(text)?.[1];
  const waits = [
    Number(headers["retry-after-ms"]),
    Number(header) * 1000,
    Date.parse(header) - Date.now(),
    Number(inBody) * 1000,
  ];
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
