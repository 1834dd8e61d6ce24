import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { addDefinition, addExample } from "../../src/notes/add.js";
import { readNotes, relevantNotes } from "../../src/notes/notes.js";
import { ask, withoutTools } from "../agent/script.js";
import { testDatabase } from "../support/database.js";

const { db } = await testDatabase("CREATE TABLE customers (id int)");
const home = process.env.PGTALK_HOME ?? "";
const sample = readFileSync(new URL("../fixtures/formats/notes-1.md", import.meta.url), "utf8");
const NOTES = {
  always: [],
  definitions: [
    "An active customer ordered in the last 90 days.",
    "Revenue is the sum of order_lines.total, without shipping.",
    "Churn: No order for a year.",
    "Abbreviations: AOV: Average order value",
  ],
  examples: [
    { question: "Which parcels are late?", sql: "SELECT id\nFROM tickets WHERE body LIKE '%late%'" },
    { question: "Revenue by month", sql: "SELECT * FROM revenue_by_month" },
  ],
};

function fileOf(content?: string | Buffer) {
  const path = join(home, `${randomUUID()}.md`);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

test.each([
  ["as it is", sample],
  ["with a BOM and CRLF", `\uFEFF${sample.replaceAll("\n", "\r\n")}`],
  [
    "with other fences, bullets and case",
    sample.replaceAll("```sql", "~~~SQL title=a").replaceAll("```", "~~~").replace(/^- /gm, "* "),
  ],
  ["with unlabelled fences and no last newline", sample.replaceAll("```sql", "```").trimEnd()],
  ["with a comment, and code that is no SQL", `${sample}\n<!-- draft -->\n\n\`\`\`sh\nls\n\`\`\`\n`],
  ["with a question as a top heading", sample.replace("## Which", "# Which")],
])("the file is read %s", async (_, text) => {
  expect(await readNotes(fileOf(text))).toEqual(NOTES);
});

test("indented words are a definition, and a long run of lines is taken line by line", async () => {
  const lines = Array.from({ length: 100 }, (_, n) => `Code ${n} means this.`);
  expect(await readNotes(fileOf(`    VIP means tagged vip.\n\n${lines.join("\n")}`))).toEqual({
    always: [],
    definitions: ["VIP means tagged vip.", ...lines],
    examples: [],
  });
});

test.each([
  ["no such file", fileOf()],
  ["EISDIR", home],
  ["over the limit", fileOf("x".repeat(1_000_001))],
  ["not UTF-8", fileOf(Buffer.from(`\uFEFF${sample}`, "utf16le"))],
])("a file that cannot be read is refused: %s", async (why, path) => {
  await expect(readNotes(path)).rejects.toMatchObject({ code: "invalid_notes", message: expect.stringContaining(why) });
});

test("only what bears on a question is chosen", () => {
  expect(relevantNotes(NOTES, "How many active customers?")).toEqual({
    always: [],
    definitions: [NOTES.definitions[0]],
    examples: [],
  });
  expect(relevantNotes(NOTES, "any late parcel?")).toEqual({
    always: [],
    definitions: [],
    examples: [NOTES.examples[0]],
  });
  expect(relevantNotes(NOTES, "What is the time?")).toEqual({ always: [], definitions: [], examples: [] });
});

test.each([
  ["with tools", () => "Done."],
  ["without tools", withoutTools(() => "SELECT 1")],
])("a model %s is shown those parts, and no others", async (_, script) => {
  const { requests } = await ask(db, "Late parcels of active customers", script, { notes: fileOf(sample) });
  const sent = JSON.stringify(requests.filter((request, at) => (requests.length === 1 ? at === 0 : !request.tools)));
  expect(sent).toContain("last 90 days");
  expect(sent).toContain("LIKE '%late%'");
  expect(sent).not.toContain("Churn");
});

const RULES = `# Notes

## always:

- Leave out test accounts.

### Money

Use euros:

\`\`\`sql
SELECT cents / 100.0
\`\`\`

## Churn

No order for a year.`;

test("all that stands under Always is a rule, down to the next heading of its level", async () => {
  expect(await readNotes(fileOf(RULES))).toEqual({
    always: ["Leave out test accounts.", "Money: Use euros: SELECT cents / 100.0"],
    definitions: ["Churn: No order for a year."],
    examples: [],
  });
});

test.each([
  ["with tools", () => "Done."],
  ["without tools", withoutTools(() => "SELECT 1")],
])("rules from notes given as text, and instructions, reach every prompt of a model %s", async (_, script) => {
  const { requests } = await ask(db, "Hello", script, { notes: { text: RULES }, instructions: "Answer in French." });
  for (const { messages } of requests) expect(messages[0].content).toMatch(/test accounts.*Answer in French/s);
  expect(JSON.stringify(requests)).not.toContain("Churn");
});

test.each([
  [{ notes: RULES }, "Give the text itself as { text }"],
  [{ notes: {} }, "{ text }"],
  [{ instructions: [1] }, "must be text"],
  [{ instructions: "x".repeat(20_001) }, "over the limit"],
])("wrong notes or instructions are refused: %#", async (options, message) => {
  await expect(ask(db, "Hello", [], options)).rejects.toThrow(message);
});

test("adding keeps the team's text and line endings", async () => {
  const before = `\uFEFF${sample.trimEnd().replaceAll("\n", "\r\n")}`;
  const path = fileOf(before);
  await addDefinition(path, "A VIP\nis tagged vip.");
  await addDefinition(path, "Quarters start in April.");
  const added = "\n\n## Definitions\n\n- A VIP is tagged vip.\n- Quarters start in April.\n";
  expect(readFileSync(path, "utf8")).toBe(before + added.replaceAll("\n", "\r\n"));
  await expect(addDefinition(path, " ")).rejects.toMatchObject({ code: "invalid_notes" });
  await expect(addDefinition(join(path, "below"), "x")).rejects.toMatchObject({ code: "notes_unwritable" });
});

test("whatever is added is read back as it was written", async () => {
  const pieces = [
    "word",
    "#",
    "```",
    "~~~",
    "-",
    "---",
    "1.",
    "2)",
    "<b>",
    ">",
    "[a]: b",
    "[ ]",
    "*",
    "\\",
    "\\*",
    "|",
    "?",
    "é",
  ];
  const words = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(fc.boolean(), words), { minLength: 1, maxLength: 4 }), async (additions) => {
      const path = fileOf();
      const expected: typeof NOTES = { always: [], definitions: [], examples: [] };
      for (const [isExample, parts] of additions) {
        const example = { question: parts.join(" "), sql: `SELECT '\n${parts.join("\n")}\n'` };
        await (isExample ? addExample(path, example) : addDefinition(path, example.question));
        if (isExample) expected.examples.push(example);
        else expected.definitions.push(example.question);
      }
      expect(await readNotes(path)).toEqual(expected);
    }),
    { numRuns: 200 },
  );
});
