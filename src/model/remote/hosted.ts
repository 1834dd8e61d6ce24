import { createHash } from "node:crypto";
import { ModelError } from "../../errors.js";
import type { Model, ModelContext, ModelRequest } from "../model.js";
import type { NamedOptions } from "../open.js";
import { sendThrough } from "./ai-sdk.js";
import { openCompatible } from "./chat-completions.js";
import type { Server } from "./faults.js";
import { parseUrl } from "./http.js";
import { type Attempt, DEFAULT_REPLY_TOKENS, remoteModel } from "./remote.js";
import { contextOf, HOSTED_MODELS } from "./sizes.js";

/** The output limit of these providers counts reasoning too, which the caller's limit is not meant to. */
const REASONING_TOKENS = 12_000;

const setting = (name: string) => process.env[name]?.trim() || undefined;

/** OpenAI itself by its Responses API, or any other server by Chat Completions. */
export async function openOpenAi(options: NamedOptions, context: ModelContext): Promise<Model> {
  const address = options.baseUrl || setting("OPENAI_BASE_URL") || "https://api.openai.com/v1";
  const base = parseUrl(address, options.baseUrl ? "The base URL" : "OPENAI_BASE_URL");
  const official = base.origin === "https://api.openai.com";
  // The key in the environment is for OpenAI, or for the server that the environment names beside it.
  const key = options.apiKey ?? (official || address === setting("OPENAI_BASE_URL") ? setting("OPENAI_API_KEY") : "");
  const usual = HOSTED_MODELS.openai[options.size ?? "big"];
  if (!official) return openCompatible({ base, key }, usual, options, context);

  const id = options.model ?? usual;
  const server = maker("OpenAI", "OPENAI_API_KEY", key, id);
  const { createOpenAI } = await import("@ai-sdk/openai");
  const model = createOpenAI({ apiKey: key, baseURL: `${base.origin}/v1` }).responses(id);
  const send = (request: ModelRequest, attempt: Attempt) =>
    sendThrough(model, withRoomToReason(request), attempt, server, {
      promptCacheKey: createHash("sha256").update(request.system).digest("hex").slice(0, 32),
    });
  const contextTokens = options.contextTokens ?? contextOf(id);
  return remoteModel({ name: `openai ${id}`, contextTokens, callsTools: true, server, send }, context);
}

export async function openAnthropic(options: NamedOptions, context: ModelContext): Promise<Model> {
  const address = options.baseUrl || setting("ANTHROPIC_BASE_URL");
  const base = parseUrl(
    address ?? "https://api.anthropic.com",
    options.baseUrl ? "The base URL" : "ANTHROPIC_BASE_URL",
  );
  const where = address ? ` at ${base.origin}` : "";
  const key = options.apiKey ?? setting("ANTHROPIC_API_KEY");
  const id = options.model ?? HOSTED_MODELS.anthropic[options.size ?? "big"];
  const server = maker(`Anthropic${where}`, "ANTHROPIC_API_KEY", key, id);
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  // Anthropic's own clients take the address without /v1, and the AI SDK with it.
  const baseURL = `${base.origin}${base.pathname.replace(/(\/v1)?\/*$/, "")}/v1`;
  const model = createAnthropic({ apiKey: key, baseURL }).messages(id);
  const send = (request: ModelRequest, attempt: Attempt) =>
    sendThrough(model, withRoomToReason(request), attempt, server);
  const contextTokens = options.contextTokens ?? contextOf(id);
  return remoteModel({ name: `anthropic ${id}${where}`, contextTokens, callsTools: true, server, send }, context);
}

function maker(label: string, variable: string, key: string | undefined, id: string): Server {
  if (!key) throw new ModelError("model_key_missing", `${label} needs an API key. Set ${variable}.`);
  const advice = {
    model_auth: `Check ${variable}, or the apiKey option if it is set.`,
    model_not_found: `Check that "${id}" is spelt rightly and that the account may use it, or name another model.`,
  };
  return { label, key, advice };
}

function withRoomToReason(request: ModelRequest): ModelRequest {
  return { ...request, maxTokens: (request.maxTokens ?? DEFAULT_REPLY_TOKENS) + REASONING_TOKENS };
}
