import { open, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { fromHalf } from "./quantise.js";

const WIDTHS: Record<string, number> = { BF16: 2, F16: 2, F32: 4 };

export interface Tensor {
  name: string;
  shape: number[];
  /** Reads `count` values, starting at the one numbered `from`. */
  read(from: number, count: number): Promise<Float32Array>;
}

/** The tensors of every shard in a folder. */
export async function listTensors(source: string): Promise<Tensor[]> {
  const shards = (await readdir(source)).filter((file) => /^model.*\.safetensors$/.test(file)).sort();
  if (shards.length === 0) throw new Error("it has no model.safetensors");
  return (await Promise.all(shards.map((shard) => tensorsOf(join(source, shard))))).flat();
}

async function tensorsOf(path: string): Promise<Tensor[]> {
  type Header = Record<string, { dtype: string; shape: number[]; data_offsets: [number, number] }>;
  const length = Number(Buffer.from(await readBytes(path, 0, 8)).readBigUInt64LE());
  const { __metadata__, ...header }: Header = JSON.parse(new TextDecoder().decode(await readBytes(path, 8, length)));
  return Object.entries(header).map(([name, { dtype, shape, data_offsets }]) => {
    const width = WIDTHS[dtype];
    if (!width) throw new Error(`${name} holds ${dtype} values, not BF16, F16 or F32`);
    const start = 8 + length + data_offsets[0];
    return {
      name,
      shape,
      read: async (from, count) => toFloats(await readBytes(path, start + from * width, count * width), dtype),
    };
  });
}

async function readBytes(path: string, position: number, length: number): Promise<ArrayBuffer> {
  if (position + length > (await stat(path)).size) throw new Error(`${path} is cut short, or is not safetensors`);
  const file = await open(path);
  try {
    return (await file.read(new Uint8Array(length), 0, length, position)).buffer.buffer;
  } finally {
    await file.close();
  }
}

function toFloats(bytes: ArrayBuffer, dtype: string): Float32Array {
  if (dtype === "F32") return new Float32Array(bytes);
  const halves = new Uint16Array(bytes);
  if (dtype === "F16") return new Float32Array(halves).map(fromHalf);
  // A bfloat16 is the upper half of a float32.
  const words = new Uint32Array(halves.length);
  for (let i = 0; i < halves.length; i++) words[i] = (halves[i] as number) << 16;
  return new Float32Array(words.buffer);
}
