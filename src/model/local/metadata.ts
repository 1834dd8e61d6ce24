import { join } from "node:path";
import { GGUFValueType } from "@huggingface/gguf";
import { ModelError, messageOf } from "../../errors.js";
import { readText } from "../../files/files.js";

interface Config {
  model_type: string;
  hidden_size: number;
  intermediate_size: number;
  max_position_embeddings: number;
  num_attention_heads: number;
  num_key_value_heads?: number;
  num_hidden_layers: number;
  rms_norm_eps: number;
  rope_theta?: number;
  rope_scaling?: unknown;
  vocab_size: number;
  bos_token_id: number;
  eos_token_id: number;
}

interface Tokenizer {
  added_tokens: { id: number; content: string; special: boolean }[];
  pre_tokenizer?: { pretokenizers?: { type: string }[] };
  model: { vocab: Record<string, number>; merges: (string | string[])[] };
}

const TOKEN = { normal: 1, control: 3, userDefined: 4, unused: 5 };
const { ARRAY, BOOL, FLOAT32, INT32, STRING, UINT32 } = GGUFValueType;

export function cannotConvert(name: string, error: unknown): ModelError {
  return new ModelError(
    "model_unsupported",
    `pgtalk cannot convert ${name}: ${messageOf(error)}. Name a GGUF build of the model instead.`,
    { cause: error },
  );
}

/** The GGUF metadata of a Llama model in Hugging Face's layout, and the size of its attention heads. */
export async function describeModel(source: string, name: string) {
  try {
    const config = await readJson<Config>(source, "config.json");
    if (config.model_type !== "llama") throw new Error(`its architecture is ${config.model_type}, not llama`);
    if (config.rope_scaling) throw new Error("it scales its positions");
    const headSize = config.hidden_size / config.num_attention_heads;
    const metadata = {
      "general.architecture": { type: STRING, value: "llama" },
      "general.name": { type: STRING, value: name },
      "general.quantization_version": { type: UINT32, value: 2 },
      "llama.block_count": { type: UINT32, value: config.num_hidden_layers },
      "llama.context_length": { type: UINT32, value: config.max_position_embeddings },
      "llama.embedding_length": { type: UINT32, value: config.hidden_size },
      "llama.feed_forward_length": { type: UINT32, value: config.intermediate_size },
      "llama.attention.head_count": { type: UINT32, value: config.num_attention_heads },
      "llama.attention.head_count_kv": {
        type: UINT32,
        value: config.num_key_value_heads ?? config.num_attention_heads,
      },
      "llama.attention.layer_norm_rms_epsilon": { type: FLOAT32, value: config.rms_norm_eps },
      "llama.rope.freq_base": { type: FLOAT32, value: config.rope_theta ?? 10_000 },
      "llama.rope.dimension_count": { type: UINT32, value: headSize },
      "llama.vocab_size": { type: UINT32, value: config.vocab_size },
      ...(await describeTokenizer(source, config)),
    };
    return { metadata, headSize };
  } catch (error) {
    throw cannotConvert(name, error);
  }
}

async function describeTokenizer(source: string, config: Config) {
  const tokenizer = await readJson<Tokenizer>(source, "tokenizer.json");
  // llama.cpp knows pre-tokenizers by name, and the wrong one would garble prompts in silence.
  if (tokenizer.pre_tokenizer?.pretokenizers?.map(({ type }) => type).join() !== "Digits,ByteLevel") {
    throw new Error("its tokenizer is not of SmolLM's kind");
  }
  const template =
    (await readText(join(source, "chat_template.jinja"))) ??
    (await readJson<{ chat_template?: unknown }>(source, "tokenizer_config.json")).chat_template;
  if (typeof template !== "string") throw new Error("it has no chat template");

  const tokens = Array.from({ length: config.vocab_size }, (_, id) => `[PAD${id}]`);
  const kinds = tokens.map(() => TOKEN.unused);
  for (const [text, id] of Object.entries(tokenizer.model.vocab)) {
    tokens[id] = text;
    kinds[id] = TOKEN.normal;
  }
  for (const { id, content, special } of tokenizer.added_tokens) {
    tokens[id] = content;
    kinds[id] = special ? TOKEN.control : TOKEN.userDefined;
  }
  const merges = tokenizer.model.merges.map((pair) => [pair].flat().join(" "));
  return {
    "tokenizer.ggml.model": { type: STRING, value: "gpt2" },
    "tokenizer.ggml.pre": { type: STRING, value: "smollm" },
    "tokenizer.ggml.tokens": { type: ARRAY, subType: STRING, value: tokens },
    "tokenizer.ggml.token_type": { type: ARRAY, subType: INT32, value: kinds },
    "tokenizer.ggml.merges": { type: ARRAY, subType: STRING, value: merges },
    "tokenizer.ggml.bos_token_id": { type: UINT32, value: config.bos_token_id },
    "tokenizer.ggml.eos_token_id": { type: UINT32, value: config.eos_token_id },
    "tokenizer.ggml.add_bos_token": { type: BOOL, value: false },
    "tokenizer.ggml.add_space_prefix": { type: BOOL, value: false },
    "tokenizer.chat_template": { type: STRING, value: template },
  };
}

async function readJson<T>(source: string, file: string): Promise<T> {
  const text = await readText(join(source, file));
  if (text === undefined) throw new Error(`it has no ${file}`);
  return JSON.parse(text);
}
