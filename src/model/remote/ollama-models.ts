import { ModelError } from "../../errors.js";
import type { ModelContext } from "../model.js";
import type { NamedOptions } from "../options.js";
import { diagnose, type Server } from "./faults.js";
import { call, type Endpoint, parseUrl, readJson } from "./http.js";

const SUGGESTED = "qwen2.5-coder:7b";
const PROBE_MS = 2000;
const ASK_MS = 30_000;

export interface OllamaModel {
  name: string;
  capabilities: string[];
  /** The most tokens that it can hold. */
  limit: number;
  /** Whether its template leaves a last assistant message open, for the model to go on from. */
  continues: boolean;
  /** Its own stop strings, which a request's would otherwise replace. */
  stops: string[];
  /** The largest `num_ctx` asked for so far. Ollama reloads a model whenever that changes, so it never shrinks. */
  contextSize: number;
}

interface Listed {
  name: string;
  size: number;
  remote_host?: string;
}

interface Shown {
  capabilities?: string[];
  template?: string;
  parameters?: string;
  model_info?: Record<string, unknown>;
}

const known = new Map<string, OllamaModel>();

/** Reads an address as Ollama does: "host", "host:port", ":port" or a URL. */
export function ollamaEndpoint({ baseUrl, apiKey }: NamedOptions): Endpoint {
  const address = baseUrl || process.env.OLLAMA_HOST?.trim() || "127.0.0.1";
  const bare = !address.includes("://");
  const base = parseUrl(
    bare ? `http://${address.replace(/^(?=:\d)/, "127.0.0.1")}` : address,
    baseUrl ? "The base URL" : "OLLAMA_HOST",
  );
  if (bare && !/:\d+(\/|$)/.test(address)) base.port = "11434";
  if (base.hostname === "0.0.0.0") base.hostname = "127.0.0.1";
  base.pathname = base.pathname.replace(/\/(v1|api)\/?$/, "");
  return { base, key: apiKey ?? process.env.OLLAMA_API_KEY?.trim() };
}

export function ollamaServer({ base, key }: Endpoint, model = SUGGESTED): Server {
  const advice = {
    model_auth: 'Check OLLAMA_API_KEY, or run "ollama signin" for a cloud model on a local Ollama.',
    model_unreachable: 'Start it with "ollama serve", or set OLLAMA_HOST to where it runs.',
    model_not_found: `Fetch it with "ollama pull ${model}".`,
    model_context_exceeded: "Ask something shorter, start a new chat, or raise contextTokens if the model holds more.",
  };
  return { label: `Ollama at ${base.origin}`, key, advice };
}

/** Whether an Ollama is running that should be used, when no provider is named. */
export async function ollamaCanServe(options: NamedOptions, { signal }: ModelContext): Promise<boolean> {
  const { model } = options;
  const endpoint = ollamaEndpoint(options);
  try {
    const { models } = await ask<{ models: Listed[] }>(endpoint, "tags", signal, undefined, PROBE_MS);
    if (model === undefined) return (await installed(endpoint, signal)).length > 0;
    // A name with a slash that Ollama lacks is one for the model hub.
    return !model.includes("/") || models.some(({ name }) => name === model || name === `${model}:latest`);
  } catch {
    signal?.throwIfAborted();
    return false;
  }
}

/** The model that is named, or else the best of those installed: one that calls tools, knows code, and is large. */
export async function findOllamaModel(options: NamedOptions, { signal }: ModelContext): Promise<OllamaModel> {
  const endpoint = ollamaEndpoint(options);
  const server = ollamaServer(endpoint, options.model);
  try {
    if (options.model) return await describe(endpoint, options.model, signal);
    const bySize = await installed(endpoint, signal);
    if (options.size === "small") bySize.reverse();
    const merit = ({ name, capabilities }: OllamaModel) =>
      (capabilities.includes("tools") ? 2 : 0) + (!options.size && /coder|sql/i.test(name) ? 1 : 0);
    const [best] = bySize.sort((a, b) => merit(b) - merit(a));
    if (best) return best;
    throw new ModelError("model_not_found", `${server.label} has no chat model. Run "ollama pull ${SUGGESTED}".`);
  } catch (error) {
    signal?.throwIfAborted();
    throw diagnose(error, server).error;
  }
}

/** The chat models, largest first. Those that run in Ollama's cloud are used only by name. */
async function installed(endpoint: Endpoint, signal: AbortSignal | undefined): Promise<OllamaModel[]> {
  const { models } = await ask<{ models: Listed[] }>(endpoint, "tags", signal);
  const here = models.filter((model) => !model.remote_host).sort((a, b) => b.size - a.size);
  const described = await Promise.allSettled(here.map(({ name }) => describe(endpoint, name, signal)));
  return described
    .flatMap((result) => (result.status === "fulfilled" ? result.value : []))
    .filter(({ capabilities }) => capabilities.includes("completion"));
}

async function describe(endpoint: Endpoint, name: string, signal: AbortSignal | undefined): Promise<OllamaModel> {
  const key = `${endpoint.base} ${name}`;
  const seen = known.get(key);
  if (seen) return seen;
  const shown = await ask<Shown>(endpoint, "show", signal, { model: name });
  const { template = "" } = shown;
  const info = shown.model_info ?? {};
  const model = {
    name,
    capabilities: shown.capabilities ?? ["completion", ...(template.includes(".Tools") ? ["tools"] : [])],
    limit: Number(info[`${info["general.architecture"]}.context_length`]) || 8192,
    // Other templates close that message and start a new one, whose text must not be joined to it.
    continues: template.includes(".Messages") ? /if not \$last\b/.test(template) : template.includes(".Response"),
    stops: [...(shown.parameters ?? "").matchAll(/^stop +("(?:[^"\\]|\\["\\nrt])*")$/gm)].map(([, quoted]) =>
      JSON.parse(quoted as string),
    ),
    contextSize: 8192,
  };
  known.set(key, model);
  return model;
}

async function ask<T>(endpoint: Endpoint, path: string, signal?: AbortSignal, body?: object, ms = ASK_MS): Promise<T> {
  const deadline = AbortSignal.timeout(ms);
  try {
    return await readJson(await call(endpoint, `api/${path}`, AbortSignal.any([deadline, signal ?? deadline]), body));
  } catch (error) {
    throw deadline.aborted ? Object.assign(new Error("no answer"), { code: "ETIMEDOUT" }) : error;
  }
}
