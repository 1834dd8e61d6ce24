import { expect, test } from "vitest";
import { readAttachment } from "../../src/attachments/read.js";
import { SheetMatches } from "../../src/edit/sheet-matches.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { admitWrite } from "../../src/gateway/write-policy.js";
import { testDatabase } from "../support/database.js";

const { db } = await testDatabase(`
  CREATE TABLE items (id int PRIMARY KEY, sku text UNIQUE, price numeric, note text);
  INSERT INTO items VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3);
  CREATE VIEW cheap AS SELECT * FROM items WHERE price < 100;
  CREATE TABLE offers (item_id int, price numeric)`);
const ONE_UNKNOWN = "price,sku\n10,a\n\n20,typo\n30,c";

async function warnings(content: string, ...statements: string[]) {
  const gateway = gatewayFor(db).attach([(await readAttachment({ name: "Sheet.csv", content })).table]);
  const admitted = await Promise.all(statements.map((sql) => admitWrite(gateway, sql, () => undefined)));
  const matches = new SheetMatches();
  await gateway.transaction(async (tx) => {
    for (const statement of admitted) {
      await matches.check(tx, statement);
      await tx.run({ sql: statement.body });
    }
  });
  return matches.warnings();
}

const JOINS = [
  "UPDATE items SET price = s.price FROM sheet s WHERE s.sku = items.sku",
  "UPDATE ONLY public.items AS i SET note = DEFAULT, price = CASE WHEN s.price IS DISTINCT FROM 0 THEN s.price END FROM sheet s WHERE s.sku = i.sku RETURNING *",
  "UPDATE items i SET (price, note) = (s.price, 'é') FROM items j JOIN sheet s USING (sku) WHERE j.id = i.id -- end",
  "UPDATE items i SET (price, note) = (SELECT s.price, 'x') FROM (SELECT * FROM sheet) s WHERE s.sku = i.sku",
  "WITH a (sku, p) AS (SELECT trim(sku), price FROM sheet), b AS (SELECT DISTINCT * FROM a) UPDATE items SET price = p FROM b WHERE b.sku = items.sku",
  "WITH done AS (UPDATE items SET price = s.price FROM sheet s WHERE s.sku = items.sku RETURNING id) SELECT count(*) FROM done",
];

test.each([
  ...JOINS,
  "UPDATE items SET price = s.price FROM (SELECT sku, max(price) AS price FROM sheet GROUP BY 1) s WHERE s.sku = items.sku",
  "UPDATE items SET price = (SELECT price FROM sheet WHERE sheet.sku = items.sku) WHERE id > 0 AND sku <> ''",
  "UPDATE items SET note = 'x' WHERE id > 0 AND lower(sku) IN (SELECT DISTINCT lower(sku) FROM sheet)",
  "DELETE FROM items USING sheet WHERE sheet.sku = items.sku",
  "DELETE FROM items WHERE (sku, price * 10) = ANY (SELECT sku, price FROM sheet)",
  "DELETE FROM items WHERE sku NOT IN (SELECT sku FROM sheet)",
  "DELETE FROM items i WHERE EXISTS (SELECT FROM sheet s WHERE s.sku = i.sku)",
  "DELETE FROM items i WHERE NOT EXISTS (SELECT 1 FROM sheet s WHERE s.sku = i.sku)",
  "INSERT INTO offers SELECT id, s.price FROM sheet s JOIN items USING (sku) ON CONFLICT DO NOTHING",
])("the row that matches nothing is named, in %s", async (sql) => {
  expect(await warnings(ONE_UNKNOWN, sql)).toEqual([
    expect.stringMatching(/^1 row of Sheet.csv matched nothing.* (items|public.items|offers): row 4 \((typo|20)\)\.$/),
  ]);
});

test.each([...JOINS, "UPDATE cheap SET price = s.price FROM sheet s WHERE s.sku = cheap.sku"])(
  "two rows that disagree on one row are refused, and two that agree are not, in %s",
  async (sql) => {
    await expect(warnings("sku,price\na,5\nb,6\na,7", sql)).rejects.toMatchObject({
      code: "conflicting_rows",
      message: expect.stringContaining("Rows 2 and 4 of Sheet.csv would set price of one row"),
    });
    expect(await warnings("sku,price\na,5.5\nb,6\na,5.50", sql.replace("DISTINCT *", "*"))).toEqual([]);
  },
);

test("rows that disagree are refused even where their numbers cannot be followed", async () => {
  const sql = "UPDATE items SET price = s.price FROM (TABLE sheet UNION SELECT 'z', 1) s WHERE s.sku = items.sku";
  await expect(warnings("sku,price\na,5\na,7", sql)).rejects.toMatchObject({ code: "conflicting_rows" });
  expect(await warnings("sku,price\na,5", sql)).toEqual([expect.stringContaining("could not be worked out")]);
});

test("a LIMIT that takes any of the matching rows gets a warning, and one with an order does not", async () => {
  const update = (order: string) =>
    `UPDATE items SET price = (SELECT price FROM sheet s WHERE s.sku = items.sku ${order} LIMIT 1)
     WHERE sku IN (SELECT sku FROM sheet)`;
  expect(await warnings("sku,price\na,5\na,7", update(""))).toEqual([expect.stringContaining("whether two disagree")]);
  expect(await warnings("sku,price\na,5\na,7", update("ORDER BY price"))).toEqual([]);
});

test("a row that a later statement inserts has not been missed", async () => {
  const insert = "INSERT INTO items SELECT 9, sku, price FROM sheet WHERE sku NOT IN (SELECT sku FROM items)";
  expect(await warnings(ONE_UNKNOWN, JOINS[0], insert)).toEqual([]);
});
