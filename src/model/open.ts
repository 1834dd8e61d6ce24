import { UsageError } from "../errors.js";
import type { Model, ModelContext } from "./model.js";
import type { ModelOptions, NamedOptions, Provider } from "./options.js";

const PROVIDERS = ["openai", "anthropic", "ollama", "local"];

/** Chooses a model and makes it ready. What is slow in that is done once in a process. */
export async function openModel(given: ModelOptions, context: ModelContext = {}): Promise<Model> {
  validate(given);
  context.signal?.throwIfAborted();
  if (typeof given.model === "object") {
    return (await import("./remote/ai-sdk.js")).openAiSdkModel(given.model, given, context);
  }
  const apiKey = given.apiKey?.trim() || (given.baseUrl && process.env.PGTALK_API_KEY?.trim()) || undefined;
  const options = { ...given, model: given.model || undefined, apiKey };
  switch (options.provider ?? (await chooseProvider(options, context))) {
    case "openai":
      return (await import("./remote/hosted.js")).openOpenAi(options, context);
    case "anthropic":
      return (await import("./remote/hosted.js")).openAnthropic(options, context);
    case "ollama":
      return (await import("./remote/ollama.js")).openOllama(options, context);
    case "local":
      return (await import("./local/local.js")).openLocal(options, context);
  }
}

/** @internal */
export async function chooseProvider(options: NamedOptions, context: ModelContext): Promise<Provider> {
  const { baseUrl, apiKey, model = "" } = options;
  if (baseUrl) return "openai";
  if (apiKey) return apiKey.startsWith("sk-ant-") ? "anthropic" : "openai";
  // Someone who names a file means their data to stay on this machine, whatever keys are set.
  if (/\.gguf$|^\.{0,2}[\\/]|^[a-z]:\\/i.test(model)) return "local";
  if (model.startsWith("claude-")) return "anthropic";
  if (process.env.OPENAI_API_KEY?.trim()) return "openai";
  if (process.env.ANTHROPIC_API_KEY?.trim() || process.env.ANTHROPIC_AUTH_TOKEN?.trim()) return "anthropic";
  const { ollamaCanServe } = await import("./remote/ollama-models.js");
  return (await ollamaCanServe(options, context)) ? "ollama" : "local";
}

function validate({ provider, size, model, api, contextTokens }: ModelOptions): void {
  const refuse = (message: string) => {
    throw new UsageError("invalid_option", message);
  };
  if (provider !== undefined && !PROVIDERS.includes(provider)) {
    refuse(`There is no provider "${provider}". Choose one of ${PROVIDERS.join(", ")}.`);
  }
  if (size !== undefined && size !== "big" && size !== "small") refuse(`The size is big or small, not "${size}".`);
  if (api !== undefined && api !== "chat" && api !== "responses") refuse(`The API is chat or responses, not "${api}".`);
  if (model !== undefined && typeof model !== "string" && !(model?.doStream ?? model?.doGenerate)) {
    refuse("The model must be a name, or a language model object from an AI SDK provider.");
  }
  if (contextTokens !== undefined && !(Number.isInteger(contextTokens) && contextTokens >= 1024)) {
    refuse(`contextTokens must be a whole number of 1024 or more, not ${contextTokens}.`);
  }
}
