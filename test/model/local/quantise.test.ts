import fc from "fast-check";
import { expect, it } from "vitest";
import { ENCODINGS, fromHalf } from "../../../src/model/local/quantise.js";

it("reads 16-bit floats", () => {
  expect([0x3c00, 0xc000, 0x7bff, 0x0001, 0x0400].map(fromHalf)).toEqual([1, -2, 65504, 2 ** -24, 2 ** -14]);
});

it.each([
  ["Q4_0", 1 / 8, (block, i) => ((block[2 + (i % 16)] >> (i < 16 ? 0 : 4)) & 15) - 8],
  ["Q8_0", 1 / 254, (block, i) => block.readInt8(2 + i)],
] as const)("keeps each weight of a %s block within a step of its value", (kind, step, level) => {
  const weights = fc.array(fc.integer({ min: -1000, max: 1000 }), { minLength: 32, maxLength: 32 });
  fc.assert(
    fc.property(weights, fc.integer({ min: -18, max: 4 }), (whole, power) => {
      const values = Float32Array.from(whole, (value) => value * 2 ** power);
      const block = ENCODINGS[kind].encode(values);
      const scale = fromHalf(block.readUInt16LE(0));
      const errors = values.map((value, i) => Math.abs(level(block, i) * scale - value));
      expect(Math.max(...errors)).toBeLessThanOrEqual(Math.max(...values.map(Math.abs)) * (step + 0.001) + 4e-6);
    }),
  );
});
