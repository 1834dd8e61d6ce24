import { createHash } from "node:crypto";
import { ModelError } from "../../errors.js";
import type { Model, ModelContext } from "../model.js";
import type { NamedOptions } from "../options.js";
import { openThroughSdk } from "./ai-sdk.js";
import { openCompatible } from "./chat-completions.js";
import type { Server } from "./faults.js";
import { type Endpoint, keyHeaders, parseUrl, urlOf } from "./http.js";
import { HOSTED_MODELS } from "./sizes.js";
import { fetchEvents } from "./streams.js";

/** Azure's portal gives the address of a route, where others give the base. */
const ROUTE = /\/(responses|chat\/completions)\/*$/;

const setting = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** OpenAI itself by its Responses API, and any other server by Chat Completions, unless `api` chooses. */
export async function openOpenAi(options: NamedOptions, context: ModelContext): Promise<Model> {
  const address = options.baseUrl || setting("OPENAI_BASE_URL") || "https://api.openai.com/v1";
  const base = parseUrl(address, options.baseUrl ? "The base URL" : "OPENAI_BASE_URL");
  const official = /^https:\/\/(\w+\.)?api\.openai\.com$/.test(base.origin);
  const api = options.api ?? (official || ROUTE.exec(base.pathname)?.[1] === "responses" ? "responses" : "chat");
  base.pathname = official ? "/v1" : base.pathname.replace(ROUTE, "");
  // The key in the environment is for OpenAI, or for the server that the environment names beside it.
  const key = options.apiKey ?? (official || address === setting("OPENAI_BASE_URL") ? setting("OPENAI_API_KEY") : "");
  const usual = HOSTED_MODELS.openai[options.size ?? "big"];
  const id = options.model ?? usual;
  const endpoint = { base, key };
  const server = official ? maker("OpenAI", "OPENAI_API_KEY", key, id) : compatibleServer(endpoint, options, api);
  if (api === "chat") return openCompatible({ endpoint, server, usual }, options, context);

  const { createOpenAI } = await import("@ai-sdk/openai");
  const url = Object.assign(urlOf(base, "responses"), { username: "", password: "" });
  // The SDK can neither keep a query in the address, nor send Azure's header, nor send no key.
  const headers = { "user-agent": "pgtalk", "content-type": "application/json" };
  const model = createOpenAI({
    apiKey: "unused",
    baseURL: base.origin,
    fetch: (_, init) => fetchEvents(url, { ...init, headers: { ...headers, ...keyHeaders(endpoint) } }),
  }).responses(id);
  const name = `openai ${id}${official ? "" : ` at ${base.origin}`}`;
  const cacheKey = (system: string): string => createHash("sha256").update(system).digest("hex").slice(0, 32);
  return openThroughSdk({ model, name, server, reasons: true, cacheKey }, options, context);
}

export async function openAnthropic(options: NamedOptions, context: ModelContext): Promise<Model> {
  const address = options.baseUrl || setting("ANTHROPIC_BASE_URL");
  const base = parseUrl(
    address ?? "https://api.anthropic.com",
    options.baseUrl ? "The base URL" : "ANTHROPIC_BASE_URL",
  );
  const where = address ? ` at ${base.origin}` : "";
  // A gateway takes a bearer token. If both are set, the token is for the gateway and the key for Anthropic itself.
  const apiKey =
    options.apiKey ?? (address && setting("ANTHROPIC_AUTH_TOKEN") ? undefined : setting("ANTHROPIC_API_KEY"));
  const authToken = apiKey ? undefined : setting("ANTHROPIC_AUTH_TOKEN");
  const id = options.model ?? HOSTED_MODELS.anthropic[options.size ?? "big"];
  const server = maker(
    `Anthropic${where}`,
    authToken ? "ANTHROPIC_AUTH_TOKEN" : "ANTHROPIC_API_KEY",
    apiKey ?? authToken,
    id,
  );
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  // Anthropic's own clients take the address without /v1, and the AI SDK with it.
  const baseURL = `${base.origin}${base.pathname.replace(/(\/v1)?\/*$/, "")}/v1`;
  const model = createAnthropic({
    apiKey,
    authToken,
    baseURL,
    fetch: (url, init) => fetchEvents(String(url), init),
  }).messages(id);
  return openThroughSdk({ model, name: `anthropic ${id}${where}`, server, reasons: true }, options, context);
}

function maker(label: string, variable: string, key: string | undefined, id: string): Server {
  if (!key) throw new ModelError("model_key_missing", `${label} needs an API key. Set ${variable}.`);
  const advice = {
    model_auth: `Check ${variable}, or the apiKey option if it is set.`,
    model_not_found: `Check that "${id}" is spelt rightly and that the account may use it, or name another model.`,
  };
  return { label, key, advice };
}

function compatibleServer({ base, key }: Endpoint, { baseUrl }: NamedOptions, api: NamedOptions["api"]): Server {
  const advice = {
    model_auth: baseUrl
      ? "Give this server's key as the apiKey option or PGTALK_API_KEY: OPENAI_API_KEY is not sent to a base URL."
      : "Check OPENAI_API_KEY and OPENAI_BASE_URL.",
    model_not_found: `Check the model's name, and the base URL, which usually ends in /v1.${api === "responses" ? " If the server lacks the Responses API, use --api chat." : ""}`,
  };
  return { label: `The server at ${base.origin}`, key, advice };
}
