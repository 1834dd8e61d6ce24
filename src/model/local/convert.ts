import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { type GGUFTypedMetadata, GGUFValueType, serializeGgufMetadata } from "@huggingface/gguf";
import { ModelError, messageOf } from "../../errors.js";
import type { ModelContext } from "../model.js";
import { cannotConvert, describeModel } from "./metadata.js";
import { BLOCK, ENCODINGS } from "./quantise.js";
import { listTensors, type Tensor } from "./safetensors.js";

const ALIGNMENT = 32;
/** Below this many weights, four bits each cost too much sense and save too little time. */
const SMALL_MODEL = 1e9;

const NAMES: Record<string, string> = {
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  lm_head: "output",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  "self_attn.q_proj": "attn_q",
  "self_attn.k_proj": "attn_k",
  "self_attn.v_proj": "attn_v",
  "self_attn.o_proj": "attn_output",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
};

interface Planned extends Tensor {
  count: number;
  encoding: (typeof ENCODINGS)[keyof typeof ENCODINGS];
}

/** Turns a folder of Llama safetensors into one quantised GGUF file, in flat memory. */
export async function convert(source: string, target: string, name: string, context: ModelContext): Promise<void> {
  const { metadata, headSize } = await describeModel(source, name);
  const tensors = await listTensors(source)
    .then(plan)
    .catch((error) => {
      throw cannotConvert(name, error);
    });

  async function* content() {
    const head = Buffer.concat([
      serializeGgufMetadata(
        {
          version: { type: GGUFValueType.UINT32, value: 3 },
          tensor_count: { type: GGUFValueType.UINT64, value: BigInt(tensors.length) },
          ...metadata,
        } as unknown as GGUFTypedMetadata,
        { alignment: 1 },
      ),
      ...tensorTable(tensors),
    ]);
    yield Buffer.concat([head, Buffer.alloc(padding(head.length))]);
    const total = sum(tensors.map(byteSize));
    let done = 0;
    for (const tensor of tensors) {
      yield* encode(tensor, headSize);
      yield Buffer.alloc(padding(byteSize(tensor)));
      done += byteSize(tensor);
      context.onEvent?.({ type: "progress", label: `Converting ${name}`, done, total });
    }
  }

  const part = `${target}.part`;
  try {
    await pipeline(content, createWriteStream(part, { mode: 0o600, flush: true }), { signal: context.signal });
  } catch (error) {
    await rm(part, { force: true });
    context.signal?.throwIfAborted();
    throw new ModelError("model_load_failed", `Could not convert ${name}: ${messageOf(error)}.`, { cause: error });
  }
  await rename(part, target);
}

function plan(tensors: Tensor[]): Planned[] {
  const countOf = ({ shape }: Tensor) => shape.reduce((a, b) => a * b, 1);
  const small = sum(tensors.map(countOf)) < SMALL_MODEL;
  return tensors.map((tensor) => {
    const [, layer, part = ""] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(tensor.name) ?? [];
    if (!NAMES[part] || (tensor.shape.at(-1) ?? 1) % BLOCK) throw new Error(`${tensor.name} is not a Llama's tensor`);
    const kind = tensor.shape.length === 1 ? "F32" : small || !layer ? "Q8_0" : "Q4_0";
    const name = `${layer ? `blk.${layer}.` : ""}${NAMES[part]}.weight`;
    return { ...tensor, name, count: countOf(tensor), encoding: ENCODINGS[kind] };
  });
}

function* tensorTable(tensors: Planned[]): Generator<Uint8Array> {
  const u32 = (value: number) => new Uint8Array(Uint32Array.of(value).buffer);
  const u64 = (value: number) => new Uint8Array(BigUint64Array.of(BigInt(value)).buffer);
  let offset = 0;
  for (const tensor of tensors) {
    const { name, shape, encoding } = tensor;
    yield* [u64(name.length), Buffer.from(name), u32(shape.length), ...shape.toReversed().map(u64)];
    yield* [u32(encoding.id), u64(offset)];
    offset += byteSize(tensor) + padding(byteSize(tensor));
  }
}

async function* encode(tensor: Planned, headSize: number): AsyncGenerator<Buffer> {
  const width = tensor.shape.at(-1) as number;
  const step = headSize * width;
  const rotated = /attn_[qk]\./.test(tensor.name);
  for (let from = 0; from < tensor.count; from += step) {
    const values = await tensor.read(from, Math.min(step, tensor.count - from));
    yield tensor.encoding.encode(rotated ? interleave(values, width) : values);
  }
}

/** Transformers pairs each row of a head's first half with one of its second; llama.cpp wants the pairs adjacent. */
function interleave(head: Float32Array, width: number): Float32Array {
  const out = new Float32Array(head.length);
  const half = head.length / 2;
  for (let at = 0; at < half; at += width) {
    out.set(head.subarray(at, at + width), 2 * at);
    out.set(head.subarray(half + at, half + at + width), 2 * at + width);
  }
  return out;
}

const byteSize = ({ count, encoding }: Planned) => (count / BLOCK) * encoding.blockBytes;
const padding = (size: number) => (ALIGNMENT - (size % ALIGNMENT)) % ALIGNMENT;
const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
