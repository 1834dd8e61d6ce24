import fc from "fast-check";
import { expect, test } from "vitest";
import { readSet, spread } from "../../src/eval/cases.js";
import { setOf } from "./fixtures.js";

const ask = (question: string, more = {}) => ({ question, gold: ["SELECT 1"], ...more });
const line = JSON.stringify(ask("Café?"));

test("groups the turns of a conversation, within one file", async () => {
  const first = { conversation: 1 };
  const folder = setOf({
    "a.jsonl": [ask("1", first), ask("2"), ask("3", first)],
    "b.jsonl": [ask("4", first)],
    "b.sql": "",
  });
  const { conversations, scripts } = await readSet(folder);
  expect(conversations.map((cases) => cases.map((each) => each.id))).toEqual([["a-1", "a-3"], ["a-2"], ["b-1"]]);
  expect([...scripts.keys()]).toEqual(["b"]);
  expect((await readSet(folder, ["b"])).conversations).toHaveLength(1);
  await expect(readSet(folder, ["c"])).rejects.toThrow("has no c.jsonl");
});

test("reads files as people save them", async () => {
  const loose = '{"id": 7, "question": " Two? ", "gold": "SELECT 2", "hint": null, "author": "x"}';
  const { conversations, scripts } = await readSet(
    setOf({ "Zoo.JSONL": `\uFEFF${line}\r\n\r\n${loose}\r\n`, "zoo.SQL": "", "._Zoo.jsonl": "\0" }),
  );
  expect(conversations.flat()).toMatchObject([
    { question: "Café?" },
    { id: "7", question: "Two?", gold: ["SELECT 2"] },
  ]);
  expect([...scripts.keys()]).toEqual(["Zoo"]);
});

test.each([
  ["broken JSON", `${line}\n{"question"`, /a\.jsonl, line 2 is not JSON/],
  ["no gold", '{"question": "Why?"}', /line 1: "gold" is wrong: it is missing/],
  ["an empty question", JSON.stringify(ask(" ")), /line 1: "question" is wrong/],
  ["a wrong type", JSON.stringify(ask("Why?", { ordered: "yes" })), /line 1: "ordered" is wrong/],
  ["an array", `[${line}]`, /line 1: .*expected object/],
  ["UTF-16", Buffer.from(`\uFEFF${line}`, "utf16le"), /not UTF-8/],
  ["Latin-1", Buffer.from(line, "latin1"), /not UTF-8/],
  ["no cases", "\n", /holds no cases/],
])("refuses a file with %s, and says where", async (_, content, message) => {
  await expect(readSet(setOf({ "a.jsonl": content }))).rejects.toMatchObject({
    code: "invalid_question_set",
    message: expect.stringMatching(message),
  });
});

test("refuses a folder that is not there", async () => {
  await expect(readSet(`${setOf({})}/none`)).rejects.toThrow("Cannot read the folder");
});

test("a limit spreads evenly", () => {
  const singles: any = Array.from({ length: 10 }, (_, index) => [index]);
  expect(spread(singles, 5).flat()).toEqual([1, 3, 5, 7, 9]);
});

test("a limit gives exactly so many cases, once each, and no turn without those before it", () => {
  const lengths = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1, maxLength: 30 });
  fc.assert(
    fc.property(lengths, fc.integer({ min: 1, max: 60 }), (sizes, limit) => {
      const all: any = sizes.map((length, id) => Array.from({ length }, (_, turn) => ({ id, turn })));
      const chosen: any[][] = spread(all, limit);
      expect(new Set(chosen.flat()).size).toBe(Math.min(limit, all.flat().length));
      for (const cases of chosen) expect(cases).toEqual(all[cases[0].id].slice(0, cases.length));
    }),
  );
});
