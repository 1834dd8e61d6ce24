import fc from "fast-check";
import { expect, test } from "vitest";
import { historyMessages, type Recollection } from "../../src/agent/history.js";
import { estimateTokens } from "../../src/model/model.js";

const turns = (count: number): Recollection[] =>
  Array.from({ length: count }, (_, n) => ({
    kind: "question",
    question: `Q${n}`,
    answer: `A${n}`,
    sql: `SELECT ${n}`,
  }));

test("six turns are kept whole, and those before are summed up without their answers", () => {
  const [summary, , ...recent] = historyMessages(turns(8), 4000).map(({ text }) => text);
  expect(summary).toBe("A summary of our earlier turns:\n- Q0 → SELECT 0\n- Q1 → SELECT 1");
  expect(recent).toEqual([2, 3, 4, 5, 6, 7].flatMap((n) => [`Q${n}`, `A${n}\n\n(From: SELECT ${n})`]));
});

test("of a long chat the oldest turns go, and the summary says how many", () => {
  const summary = historyMessages(turns(1000), 500)[0].text;
  const [, dropped] = /less the first (\d+):/.exec(summary) ?? [];
  expect(summary.split("\n")[1]).toBe(`- Q${dropped}`);
  expect(summary).toMatch(/- Q993 → SELECT 993$/);
});

test("any history fits its room, and user and model take turns", () => {
  const text = fc.tuple(fc.string({ unit: "grapheme", minLength: 1 }), fc.nat(200)).map(([s, n]) => s.repeat(n + 1));
  const turn = fc.record({ kind: fc.constant("question" as const), question: text, answer: text, sql: text });
  fc.assert(
    fc.property(fc.array(turn, { maxLength: 30 }), fc.integer({ min: 128, max: 4000 }), (past, room) => {
      const messages = historyMessages(past, room);
      expect(estimateTokens(messages.map(({ text }) => text).join(""))).toBeLessThanOrEqual(room);
      expect(messages.map(({ role }) => role[0]).join("")).toMatch(/^(ua)*$/);
    }),
  );
});
