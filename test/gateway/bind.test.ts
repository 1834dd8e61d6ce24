import { describe, expect, test } from "vitest";
import type { AttachedTable } from "../../src/attachments/attachment.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { testDatabase } from "../support/database.js";

const { db, host } = await testDatabase(
  "CREATE TABLE items (sku text PRIMARY KEY, price numeric); INSERT INTO items VALUES ('007', 1)",
);
const AWKWARD = ['a "b" \\ {c}, d', "NULL", "", "'); DROP TABLE items; --", "😀\n", null];
const prices: AttachedTable = {
  name: "prices",
  file: "Prices.csv",
  columns: [
    { name: "sku", type: "text", values: ["007", "008"] },
    { name: "order", type: "numeric", values: ["12345678901234567890.10", null] },
  ],
  rowNumbers: [2, 3],
};
const notes: AttachedTable = {
  name: "notes",
  file: "notes.csv",
  columns: [{ name: "note", type: "text", values: AWKWARD }],
  rowNumbers: AWKWARD.map((_, index) => index + 2),
};

describe.each([
  ["a Database", db],
  ["a QueryFn", host],
])("through %s", (_, source) => {
  const gateway = gatewayFor(source).attach([prices, notes]);

  test.each([
    'SELECT p."order" FROM items JOIN prices p USING (sku);',
    '/* é */ WITH RECURSIVE known AS (SELECT * FROM prices WHERE sku IN (SELECT sku FROM items)) SELECT "order" FROM known',
    '(WITH"a"AS (TABLE prices) SELECT "order" FROM a) ORDER BY 1 LIMIT 1',
    '(SELECT max("order") FROM prices) UNION (SELECT 1 FROM notes WHERE false) -- end',
  ])("an attached table is read by %s", async (sql) => {
    expect((await gateway.read(sql)).cells).toEqual([["12345678901234567890.10"]]);
  });

  test("its values arrive unchanged", async () => {
    expect((await gateway.with({ maxRows: 10 }).read("TABLE notes")).cells.flat()).toEqual(AWKWARD);
  });

  test("the planner knows how many rows it has", async () => {
    for (const sql of ["TABLE notes", "EXPLAIN (ANALYZE) TABLE notes"]) {
      expect(await gateway.plan(await gateway.admit(sql))).toMatchObject({ "Plan Rows": 6 });
    }
    expect((await gateway.read("EXPLAIN TABLE notes")).cells[0]?.[0]).toContain("rows=6");
  });

  test("an error points into the statement as it was written", async () => {
    const sql = "WITH a AS (SELECT '😀') SELECT nope FROM prices";
    await expect(gateway.read(sql)).rejects.toMatchObject({ code: "unknown_column", position: 31 });
  });

  test.each([
    ["SELECT $1 FROM prices", /parameter/],
    ["WITH prices AS (TABLE prices) TABLE prices", /another name/],
  ])("%s is refused", async (sql, message) => {
    await expect(gateway.read(sql)).rejects.toThrow(message);
  });
});

test("a transaction binds it after a command's own parameters", async () => {
  const sql = 'UPDATE items SET price = "order" + $1 FROM prices p WHERE p.sku = items.sku RETURNING price';
  const [outcome] = await gatewayFor(db)
    .attach([prices])
    .transaction((tx) => tx.run({ sql, values: ["1"] }));
  expect(outcome?.cells).toEqual([["12345678901234567891.10"]]);
});
