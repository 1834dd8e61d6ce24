import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Progress } from "../../src/eval/progress.js";
import { reportOf } from "../../src/eval/report.js";
import { folder } from "../../src/files/folders.js";

test("reads version 1 of its file, and goes on past a line that a kill cut short", async () => {
  const progress = new Progress("run");
  await progress.add(0, []);
  const [name] = readdirSync(folder("cache", "eval"));
  const saved = readFileSync(new URL("../fixtures/formats/eval-progress-1.jsonl", import.meta.url), "utf8");
  writeFileSync(folder("cache", "eval", name), `${saved}[1,[{"id":"zo`);
  await progress.add(2, []);

  const done = await progress.load();
  expect(name).toMatch(/\.v1\.jsonl$/);
  expect([...done.keys()]).toEqual([0, 2]);
  expect(reportOf([...done.values()].flat(), "model", false)).toMatchObject({
    categories: { counts: { correct: 1 } },
    usage: { calls: 2, inputTokens: 200, outputTokens: 20 },
    seconds: 0.5,
  });
  expect((await new Progress("another run").load()).size).toBe(0);
});
