/** GGML's tensor types: each one's id, its bytes for a block of 32 values, and its encoder. */
export const ENCODINGS = {
  F32: { id: 0, blockBytes: 128, encode: (values: Float32Array) => Buffer.from(values.buffer) },
  Q4_0: { id: 2, blockBytes: 18, encode: toQ4 },
  Q8_0: { id: 8, blockBytes: 34, encode: toQ8 },
};

export const BLOCK = 32;

function toQ4(values: Float32Array): Buffer {
  const out = Buffer.alloc((values.length / BLOCK) * 18);
  for (let from = 0, to = 0; from < values.length; from += BLOCK, to += 18) {
    const scale = extreme(values, from) / -8;
    const inverse = scale && 1 / scale;
    out.writeUInt16LE(toHalf(scale), to);
    for (let i = 0; i < 16; i++) {
      const low = Math.min(15, ((values[from + i] as number) * inverse + 8.5) | 0);
      const high = Math.min(15, ((values[from + i + 16] as number) * inverse + 8.5) | 0);
      out[to + 2 + i] = low | (high << 4);
    }
  }
  return out;
}

function toQ8(values: Float32Array): Buffer {
  const out = Buffer.alloc((values.length / BLOCK) * 34);
  for (let from = 0, to = 0; from < values.length; from += BLOCK, to += 34) {
    const scale = Math.abs(extreme(values, from)) / 127;
    const inverse = scale && 1 / scale;
    out.writeUInt16LE(toHalf(scale), to);
    for (let i = 0; i < BLOCK; i++) out[to + 2 + i] = Math.round((values[from + i] as number) * inverse);
  }
  return out;
}

/** The value in a block that is furthest from zero. */
function extreme(values: Float32Array, from: number): number {
  let found = 0;
  for (let i = from; i < from + BLOCK; i++) {
    if (Math.abs(values[i] as number) > Math.abs(found)) found = values[i] as number;
  }
  return found;
}

/** The bits of the nearest 16-bit float. Node 20 has no Float16Array. */
function toHalf(value: number): number {
  const size = Math.min(Math.abs(value), 65504);
  const exponent = Math.max(-14, 31 - Math.clz32(size * 2 ** 14) - 14);
  const bits = ((exponent + 14) << 10) + Math.round((size * 2 ** 24) / (1 << (exponent + 14)));
  return value < 0 ? bits | 0x8000 : bits;
}

export function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const size = (exponent ? ((bits & 1023) + 1024) * (1 << (exponent - 1)) : bits & 1023) / 2 ** 24;
  return bits & 0x8000 ? -size : size;
}
