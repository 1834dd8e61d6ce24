import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Session } from "../../src/app/session.js";
import { admitWrite } from "../../src/gateway/write-policy.js";
import { testDatabase } from "../support/database.js";

const { gateway, snapshot } = await (await Session.open((await testDatabase()).db)).context();
const verdict = (sql: string) =>
  admitWrite(gateway, sql, ({ schemaname, relname = "" }) => snapshot?.find(schemaname, relname)?.columns).then(
    () => "admitted",
    (error) => `${error.code}: ${error.message}`,
  );

const EMPTY = [
  "true",
  "1 = 1",
  "'a' <> 'b'",
  "NOT false",
  "now() > '2000-01-01'",
  "id = id",
  "o.id >= id",
  "id IN (1, id)",
  "id IS NOT NULL",
  "ctid IS NOT NULL",
  "id IS NOT DISTINCT FROM id",
  "id = 1 OR true",
  "id = 1 OR 2 > 1",
  "id = 1 OR id <> 1",
  "id < 5 OR id >= 5",
  "NOT (id = 1 AND false)",
  "status::text LIKE '%'",
  "(id = id) IS TRUE",
  "CASE WHEN id = 1 THEN true ELSE true END",
  "coalesce(true, id = 1)",
  "EXISTS (SELECT 1)",
  "EXISTS (SELECT id FROM customers WHERE id = 1)",
  "id IN (SELECT id FROM orders)",
  "(SELECT count(*) FROM orders WHERE id = 1) > 0",
];
const REAL = [
  "id = 7",
  "o.status = 'paid'",
  "id > 0",
  "id IN (1, 2)",
  "id = customer_id",
  "id = 1 OR id = 2",
  "status::text LIKE 'p%'",
  "NOT (id = 1)",
  "shipping = shipping::int",
  "placed_on < now() - interval '1 year'",
  "(id, customer_id) = (1, 2)",
  "ctid = '(0,1)'",
  "customer_id IN (SELECT id FROM customers WHERE country = 'France')",
  "customer_id = (SELECT max(id) FROM customers)",
  "id IN (SELECT id FROM orders ORDER BY placed_on LIMIT 1)",
  "id IN (SELECT order_id FROM order_lines)",
  "NOT EXISTS (SELECT FROM order_lines WHERE order_id = o.id)",
  "EXISTS (SELECT FROM order_lines l WHERE l.order_id = id AND quantity > 1)",
];

describe("the write policy", () => {
  test.each(EMPTY)("refuses WHERE %s", async (where) => {
    expect(await verdict(`DELETE FROM orders o WHERE ${where}`)).toMatch(/^unscoped_write: DELETE on orders .*WHERE/);
  });

  test.each([
    ...REAL.map((where) => `DELETE FROM orders o WHERE ${where}`),
    "MERGE INTO orders o USING tickets t ON t.id = o.id WHEN MATCHED THEN DELETE",
    "MERGE INTO orders o USING tickets t ON true WHEN MATCHED AND o.id = 1 THEN DELETE",
    "MERGE INTO tickets USING orders o ON false WHEN NOT MATCHED THEN INSERT VALUES (o.id)",
    "UPDATE customers SET comment = '' WHERE email IS NOT NULL",
    'UPDATE "Legacy App"."User" SET "order" = 1 WHERE "isActive"',
    "UPDATE orders SET shipping = 0 FROM customers c WHERE c.id = customer_id AND c.country = 'France'",
    "INSERT INTO tickets VALUES (1, 1, gen_random_uuid()) ON CONFLICT (id) DO UPDATE SET body = with_vat(1)",
    "WITH c AS (INSERT INTO customers (name) VALUES ('x') RETURNING id) INSERT INTO tickets SELECT 9, id FROM c",
  ])("admits %s", async (sql) => {
    expect(await verdict(sql)).toBe("admitted");
  });

  test.each([
    ["UPDATE orders SET shipping = 0", /^unscoped_write.*it has no WHERE/],
    ["DELETE FROM orders -- WHERE id = 1", /^unscoped_write/],
    ["UPDATE orders SET shipping = (SELECT 1 FROM tickets WHERE id = 1)", /^unscoped_write/],
    ["DELETE FROM orders USING customers c WHERE c.id = 1", /^unscoped_write/],
    ["DELETE FROM orders USING customers WHERE country = 'France'", /^unscoped_write/],
    ["DELETE FROM orders WHERE CURRENT OF place", /^unscoped_write/],
    ["WITH d AS (DELETE FROM tickets) DELETE FROM orders WHERE id = 1", /^unscoped_write: DELETE on tickets/],
    ["DROP TABLE orders", /^statement_refused: DROP is refused: an edit may only/],
    ["TRUNCATE orders", /^statement_refused: TRUNCATE/],
    ["ALTER TABLE orders ADD x int", /^statement_refused: ALTER TABLE/],
    ["CREATE TABLE x AS SELECT 1", /^statement_refused/],
    ["WITH d AS (DELETE FROM orders WHERE id = 1 RETURNING *) SELECT * INTO x FROM d", /^statement_refused/],
    ["MERGE INTO orders USING tickets ON true WHEN MATCHED THEN DELETE", /^unscoped_write: MERGE.*its ON/],
    ["MERGE INTO orders o USING tickets t ON t.id = 1 WHEN MATCHED THEN UPDATE SET shipping = 0", /^unscoped_write/],
    ["MERGE INTO orders USING tickets ON false WHEN NOT MATCHED BY SOURCE THEN DELETE", /^unscoped_write/],
    ["DO $$ BEGIN DELETE FROM orders; END $$", /^statement_refused/],
    ["CALL close_books()", /^statement_refused/],
    ["SELECT purge_hits()", /^statement_refused: An edit needs/],
    ["DELETE FROM orders WHERE id = 1; COMMIT", /^multiple_statements/],
    ["DELETE FROM pg_class WHERE relname = 'orders'", /^statement_refused.*server's own/],
    ["INSERT INTO tickets VALUES (setval('orders_id_seq', 1))", /^function_refused: setval/],
    ["UPDATE tickets SET body = pg_read_file('PG_VERSION') WHERE id = 1", /^function_refused/],
    ["DELETE FROM orders WHERE id = 1 RETURNING set_config('work_mem', '1MB', false)", /^function_refused/],
  ])("refuses %s", async (sql, reason) => {
    expect(await verdict(sql)).toMatch(reason);
  });

  test("lets an empty condition spoil an OR but not an AND, wherever the write stands", async () => {
    const place = fc.constantFrom(
      (where) => `UPDATE orders o SET shipping = 0 WHERE ${where}`,
      (where) => `WITH d AS (DELETE FROM orders o WHERE ${where} RETURNING id) SELECT count(*) FROM d`,
      (where) => `WITH k AS (SELECT 1), d AS (DELETE FROM orders o WHERE ${where}) INSERT INTO page_hits VALUES ('/')`,
    );
    await fc.assert(
      fc.asyncProperty(place, fc.constantFrom(...EMPTY), fc.constantFrom(...REAL), async (write, empty, real) => {
        expect(await verdict(write(`(${real}) OR (${empty})`))).toMatch(/^unscoped_write/);
        expect(await verdict(write(`(${empty}) AND (${real})`))).toBe("admitted");
      }),
    );
  });
});
