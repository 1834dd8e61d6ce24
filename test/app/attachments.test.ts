import { expect, test } from "vitest";
import { converse, edit, undo } from "../../src/index.js";
import { ask, scripted, toolText } from "../agent/script.js";
import { testDatabase } from "../support/database.js";

const { db, host } = await testDatabase(`
  CREATE TABLE customers (id int PRIMARY KEY, email text);
  INSERT INTO customers VALUES (1, 'known@example.com')`);
const lines = ["known", "second", "third", "fourth"].map((name, at) => `${name}@example.com,${at + 71}`);
const attachments = [{ name: "New leads.csv", content: ["E-mail,Score", ...lines].join("\n") }];
const STRANGERS =
  "SELECT e_mail FROM new_leads WHERE e_mail NOT IN (SELECT email FROM customers) ORDER BY score DESC LIMIT 1";

test.each([
  ["a Database", db],
  ["a QueryFn", host],
])(
  "through %s a model is shown a file's columns and first rows, and its SQL is reported as written",
  async (_, source) => {
    const { system, result } = await ask(source, "Who is no customer?", [{ sql: STRANGERS }, "Done."], { attachments });
    expect(system()).toMatch(/new_leads \(e_mail text.*score bigint.*4 rows.*\('third@example.com', 73\)/);
    expect(system()).not.toContain("fourth");
    expect([result.queries, result.results[0].rows]).toEqual([[STRANGERS], [["fourth@example.com"]]]);
  },
);

test.each([{ private: ["new_leads.e_mail"] }, { private: ["customers.email"] }, { noRows: true }])(
  "with %j none of its addresses reaches the model",
  async (options) => {
    const calls = ["TABLE new_leads", "EXPLAIN VERBOSE TABLE new_leads", "SELECT e_mail::int FROM new_leads"];
    const script = [...[...calls, "SELECT current_query() FROM new_leads"].map((sql) => ({ sql })), "Done."];
    for (const source of [db, host]) {
      const { requests } = await ask(source, "Look.", script, { attachments, ...options });
      expect(JSON.stringify(requests)).not.toMatch(/(second|third|fourth)@/);
      expect(JSON.stringify(requests).includes("private, 72")).toBe(!options.noRows);
    }
  },
);

test("an edit takes its values from the file, names the rows that it missed, and can be undone", async () => {
  const sql = "UPDATE customers c SET email = l.score FROM new_leads l WHERE l.e_mail = c.email";
  const model = await scripted([{ sql }, "Done."]);
  const done = await edit(db, "Set these.", { ...model.options, attachments });
  expect([done.queries, (await db.query("SELECT email FROM customers")).rows]).toEqual([[sql], [["71"]]]);
  expect(done.warnings.join()).toMatch(/3 rows of New leads.csv matched nothing in customers: row 3 \(second@/);
  await undo(db, done.undoId);

  const twice = [{ name: "New leads.csv", content: `${attachments[0].content}\nknown@example.com,1` }];
  await expect(edit(db, { sql }, { attachments: twice })).rejects.toMatchObject({ code: "conflicting_rows" });
  expect((await db.query("SELECT email FROM customers")).rows).toEqual([["known@example.com"]]);
});

test("a misspelt column of it is mended as any other is", async () => {
  expect(await toolText(db, "SELECT max(scores) FROM new_leads", { attachments })).toContain("74");
});

test("it is no part of a later question that does not attach it", async () => {
  const model = await scripted(() => "Done.");
  const chat = await converse(db, model.options);
  await chat.ask("Look.", { attachments });
  await chat.ask("Look.");
  expect(model.requests.at(-1).messages[0].content).not.toContain("new_leads");
});

test("a file that is named as a table of the database hides nothing, and a write must say which it means", async () => {
  const options = { attachments: [{ name: "customers.csv", content: "id\n5\n6" }] };
  const both = "SELECT (SELECT count(*) FROM customers), count(*) FROM customers_file";
  expect((await db.query(both, options)).rows).toEqual([[1, 2]]);
  const model = await scripted([
    { sql: "DELETE FROM customers WHERE id IN (SELECT id FROM customers WHERE id > 0)" },
    { sql: "DELETE FROM customers_file WHERE id = 5" },
    "Done.",
  ]);
  expect(await (await converse(db, { ...model.options, ...options })).edit("Delete these.")).toMatchObject({
    applied: false,
  });
  expect(model.told().join()).toMatch(/customers.csv is customers_file.*can only be read/s);
  expect(model.events).toContainEqual({ type: "notice", text: expect.stringContaining("is the table customers_file") });
});
