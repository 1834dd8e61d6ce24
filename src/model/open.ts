import type { LanguageModelV2, LanguageModelV3 } from "@ai-sdk/provider";
import { UsageError } from "../errors.js";
import type { Model, ModelContext } from "./model.js";

export type Provider = "openai" | "anthropic" | "ollama" | "local";

/** A language model object from any AI SDK provider. */
export type AiSdkModel = LanguageModelV2 | LanguageModelV3;

export interface ModelOptions {
  provider?: Provider | undefined;
  size?: "big" | "small" | undefined;
  model?: string | AiSdkModel | undefined;
  baseUrl?: string | undefined;
  apiKey?: string | undefined;
  contextTokens?: number | undefined;
}

export async function openModel(options: ModelOptions, context: ModelContext = {}): Promise<Model> {
  const { model, size, provider = "local" } = options;
  if (provider !== "local" || typeof model === "object") {
    throw new UsageError("unknown_provider", "Only the built-in model is available.");
  }
  const { openLocal } = await import("./local/local.js");
  return openLocal({ model, size }, context);
}
