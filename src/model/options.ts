import type { LanguageModelV2, LanguageModelV3 } from "@ai-sdk/provider";

export type Provider = "openai" | "anthropic" | "ollama" | "local";

/** A language model object from any AI SDK provider. */
export type AiSdkModel = LanguageModelV2 | LanguageModelV3 | LanguageModelV4;

/** By its shape, since the package that declares it needs Node 22. */
interface LanguageModelV4 {
  readonly specificationVersion: "v4";
  readonly provider: string;
  readonly modelId: string;
  supportedUrls?: unknown;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

export interface ModelOptions {
  /** Unset: OpenAI or Anthropic if its key is in the environment, else a running Ollama, else the built-in model. */
  provider?: Provider | undefined;
  /** Unset: `big` for OpenAI and Anthropic, `small` for the built-in model. */
  size?: "big" | "small" | undefined;
  /** A name that the provider knows, or a model object. The built-in model also takes a file or a folder. */
  model?: string | AiSdkModel | undefined;
  /** The provider's server. With no provider, or `openai`, it is any server that speaks Chat Completions. */
  baseUrl?: string | undefined;
  /** Which of OpenAI's APIs to speak. Unset: `responses` to OpenAI itself, and `chat` (Chat Completions) to others. */
  api?: "chat" | "responses" | undefined;
  /** Used in place of the key in the environment. */
  apiKey?: string | undefined;
  /** How many tokens the model holds, where pgtalk cannot know or guesses wrong. The built-in model ignores it. */
  contextTokens?: number | undefined;
}

/** The options, once the model is known to be a name. */
export type NamedOptions = Omit<ModelOptions, "model"> & { model?: string | undefined };
