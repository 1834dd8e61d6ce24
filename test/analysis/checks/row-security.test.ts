import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ask, withoutTools } from "../../agent/script.js";
import { testDatabase } from "../../support/database.js";

const { db } = await testDatabase(`${readFileSync(new URL("../../fixtures/live.sql", import.meta.url), "utf8")};
  CREATE VIEW own_orders WITH (security_invoker) AS SELECT id FROM orders; GRANT SELECT ON own_orders TO live_app`);
const nobody = { role: "live_app" };
const tenant = { ...nobody, settings: { "app.account_id": 1 } };
const warningsOf = async (sql: string, options) =>
  (await ask(db, "Look.", [{ sql }, "Done."], options)).result.warnings;
const HOW_TO_SET = expect.stringMatching(/row security.*--set app\.account_id=VALUE/);

test.each([
  "SELECT count(*) FROM orders",
  "SELECT id FROM orders WHERE state = 'open'",
  "WITH o AS (SELECT * FROM own_orders) SELECT max(id) FROM o",
  "SELECT (SELECT count(*) FROM products), (SELECT count(*) FROM orders)",
])("with no tenant, %s warns of row security and says how to set one", async (sql) => {
  expect(await warningsOf(sql, nobody)).toEqual([HOW_TO_SET]);
});

test("a model without tools gives the same warning", async () => {
  const { result } = await ask(
    db,
    "How many orders?",
    withoutTools(() => "SELECT count(*) FROM orders"),
    nobody,
  );
  expect(result).toMatchObject({ results: [{ rows: [[0]] }], warnings: [HOW_TO_SET] });
});

test("a tenant who finds nothing is told that rows may be hidden", async () => {
  expect(await warningsOf("SELECT id FROM orders WHERE id = 2", tenant)).toEqual([
    "Rows of orders may be hidden from this role by row security.",
  ]);
});

test.each([
  ["a tenant who finds rows", "SELECT count(*) FROM orders", tenant],
  ["a table with no policy", "SELECT id FROM products WHERE id < 0", nobody],
  ["a view whose owner bypasses it", "SELECT id FROM open_orders WHERE id < 0", nobody],
  ["a role that bypasses it", "SELECT id FROM orders WHERE id < 0", {}],
])("there is no warning for %s", async (_, sql, options) => {
  expect(await warningsOf(sql, options)).toEqual([]);
});
