import fc from "fast-check";
import { expect, it } from "vitest";
import { Transcript } from "../../src/model/transcript.js";

it("ends before the first stop string after the beginning, and streams just that text, however it is split", () => {
  const text = fc.string({ unit: fc.constantFrom("`", "a", ";"), maxLength: 5 });
  fc.assert(
    fc.property(text, fc.array(text), (begin, pieces) => {
      let heard = "";
      const transcript = new Transcript({ stop: ["```", ";"], onText: (piece) => (heard += piece) }, begin);
      for (const piece of pieces) transcript.add(piece);
      const expected = begin + pieces.join("").split(/```|;/)[0];
      expect([transcript.end(), heard]).toEqual([expected, expected]);
    }),
    { numRuns: 500 },
  );
});
