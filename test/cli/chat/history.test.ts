import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { addToHistory, readHistory } from "../../../src/cli/chat/history.js";
import { writePrivate } from "../../../src/files/files.js";
import { folder } from "../../../src/files/folders.js";

const path = folder("data", "history.json");
const sample = readFileSync(new URL("../../fixtures/formats/history-1.json", import.meta.url), "utf8");
const LINES = ["/sql SELECT 1\nFROM orders", "How many orders came in today?"];

it("reads version 1, and writes the same with the newest line first and none twice", async () => {
  await writePrivate(path, `\uFEFF${sample.replaceAll("\n", "\r\n")}`);
  expect(await readHistory()).toEqual(LINES);
  await addToHistory(LINES[1]);
  expect(await readHistory()).toEqual(LINES.toReversed());
  await addToHistory(LINES[0]);
  expect(readFileSync(path, "utf8")).toBe(sample);
});

it.each([
  " kept quiet",
  "is postgresql://me:pw@db/shop up?",
  "host=db password=pw",
  "/sql ALTER ROLE me PASSWORD 'pw'",
])("does not keep %j", async (line) => {
  await writePrivate(path, sample);
  await addToHistory(line);
  expect(await readHistory()).toEqual(LINES);
});

it.each(['{"half', "null", '{"version":2,"lines":[]}'])("reports %s, and leaves it as it is", async (content) => {
  await writePrivate(path, content);
  await expect(addToHistory("q")).rejects.toMatchObject({ code: "history_damaged" });
  expect(readFileSync(path, "utf8")).toBe(content);
});
