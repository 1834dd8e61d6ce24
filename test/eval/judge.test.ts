import { expect, onTestFinished, test } from "vitest";
import { judge } from "../../src/eval/judge.js";
import { testDatabase } from "../support/database.js";
import { startModelServer } from "../support/model-server.js";
import { ZOO } from "./fixtures.js";

const notes = Array.from({ length: 20 }, (_, n) => `CREATE TABLE memo_${n} (body text);`);
const { db } = await testDatabase(`${ZOO} ${notes.join("")}`);
const COUNT = "SELECT count(*) FROM animal";
const CANNOT = "The database cannot answer this.";

async function judged(cases: object[], script, { baseline = false, ...options } = {} as any) {
  const model = await startModelServer(script);
  onTestFinished(model.close);
  const whole = cases.map((each) => ({ id: "1", database: "zoo", question: "How many animals?", ...each }));
  const verdicts = await judge(db, whole as any, { baseUrl: model.url, model: "m", ...options }, baseline);
  return { verdicts, verdict: verdicts[0], requests: model.requests };
}

test.each([
  ["right, by any gold query", ["SELECT nope", "SELECT 9", "SELECT 3"], [{ sql: COUNT }, "3."], "right"],
  ["wrong, by its last result", [COUNT], [{ sql: COUNT }, { sql: "SELECT 'x' FROM animal" }, "Done."], "wrong"],
  ["declined, though there is an answer", [COUNT], [CANNOT], "declined"],
  ["right to decline", [], [CANNOT], "right"],
  ["wrong not to decline", [], [{ sql: COUNT }, "3."], "wrong"],
  ["failed, when the model is stuck", [COUNT], () => ({ sql: "SELECT 1 / 0" }), "failed"],
  ["not the model's fault, when no gold query runs", ["SELECT nope"], [{ sql: COUNT }, "3."], "gold_failed"],
  ["unjudged, since a gold query may not write", ["DELETE FROM animal"], [{ sql: COUNT }, "3."], "gold_failed"],
])("an answer is %s", async (_, gold, script, outcome) => {
  expect((await judged([{ gold }], script)).verdict.outcome).toBe(outcome);
});

test("gold rows that are cut short are the case's fault", async () => {
  const { verdict } = await judged([{ gold: ["TABLE animal"] }], [{ sql: COUNT }, "3."], { maxRows: 2 });
  expect(verdict).toMatchObject({ outcome: "gold_failed", detail: expect.stringContaining("cut short") });
});

test("keeps each turn's SQL, warnings and usage, and passes on hints and earlier turns", async () => {
  const { verdicts, requests } = await judged(
    [{ gold: [COUNT] }, { question: "And birds?", hint: "A bird has two legs.", gold: ["SELECT 1"] }],
    [{ sql: COUNT }, "3.", { sql: `${COUNT} WHERE legs = 2` }, "There are 77.", "There are 77."],
  );
  expect(verdicts).toMatchObject([
    { outcome: "right", sql: COUNT, warnings: [], usage: { calls: 2, inputTokens: 200, outputTokens: 20 } },
    { outcome: "right", warnings: [expect.stringContaining("77")], usage: { calls: 3 } },
  ]);
  expect(JSON.stringify(requests[2].messages)).toMatch(/How many animals.*And birds.*A bird has two legs/);
});

test("a model that cannot be reached ends the run, and is not scored", async () => {
  await expect(judged([{ gold: [COUNT] }], [])).rejects.toMatchObject({ name: "ModelError" });
});

test("the baseline has the DDL, no stored value, no tools, and one try with no repair", async () => {
  const { verdicts, requests } = await judged(
    [{ gold: [COUNT] }, { gold: [COUNT] }],
    [`\`\`\`sql\n${COUNT}\n\`\`\``, "```sql\nSELECT count(*) FROM animals\n```"],
    { baseline: true },
  );
  expect(verdicts).toMatchObject([
    { outcome: "right", usage: { calls: 1 } },
    { outcome: "failed", sql: "SELECT count(*) FROM animals", usage: { calls: 1 } },
  ]);
  expect(requests[0].tools).toBeUndefined();
  expect(requests[0].messages[0].content).toContain("CREATE TABLE animal (");
  expect(JSON.stringify(requests)).not.toContain("yak");
});

test("a case with tables is judged by the first 15, with no model", async () => {
  const question = "Which memo has the longest body?";
  const lists = [["public.memo_0", "memo_1"], ["animal"], ["plant"]];
  const { verdicts } = await judged(
    lists.map((tables) => ({ question, tables })),
    [],
  );
  expect(verdicts.map(({ outcome, detail }) => [outcome, detail])).toEqual([
    ["right", undefined],
    ["wrong", "animal came at 21."],
    ["gold_failed", "There is no table plant."],
  ]);
});
