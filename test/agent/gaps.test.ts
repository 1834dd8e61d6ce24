import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { writePlan } from "../../src/agent/plan.js";
import { Session } from "../../src/app/session.js";
import { connect } from "../../src/index.js";
import { freshDatabase, lacksServer } from "../support/server.js";

const TAKE = "UPDATE orders SET total_cents = total_cents - 500 WHERE id = 1";
const GIVE = "UPDATE orders SET total_cents = total_cents + 500 WHERE id = 2";
const order = (customer: number | string, cents: number | string) =>
  `INSERT INTO orders (account_id, customer_id, state, total_cents, placed_at) VALUES (1, ${customer}, 'open', ${cents}, now())`;
const holds = (orderId: number) => `INSERT INTO holds SELECT id + 9, ${orderId}, name FROM products`;

describe.skipIf(lacksServer())("a write that failed", () => {
  let db;
  let context;
  beforeAll(async () => {
    db = await connect(await freshDatabase(readFileSync("test/fixtures/live.sql", "utf8")));
    context = await (await Session.open(db)).context();
  });
  afterAll(() => db.close());

  /** A statement that ends in … is cut off. The others run alone, and are rolled back. */
  async function gapsAfter(statements: string[]) {
    const add = async ({ text }) => {
      await context.gateway.transaction((tx) => tx.run({ sql: text }));
      return { affected: 1, summary: "" };
    };
    const send = async (task) => {
      for (const sql of statements) await (sql.endsWith("…") ? task.noteLost(sql.slice(0, -1), "") : task.write(sql));
      return { answer: "", results: [], warnings: [] };
    };
    return (await writePlan({ context } as any, { isImmediate: false, add, discard() {} }, send)).gaps.length;
  }

  it.each([
    ["UPDATE orders SET total = total - 500 WHERE id = 1", TAKE, GIVE],
    ["UPDATE orders o SET total_cents = NULL WHERE o.id IN (1)", TAKE, GIVE],
    ["UPDATE orders SET total_cents = NULL WHERE id = 1", TAKE, "UPDATE orders SET state = '' WHERE customer_id = 1"],
    ["UPDATE orders SET total_cents = NULL WHERE id = 1", TAKE, "DELETE FROM orders WHERE id = 1"],
    ["UPDATE orders SET total_cents = NULL WHERE id = 1", TAKE, "UPDATE products SET name = '' WHERE id = 1"],
    ["UPDATE orders SET total_cents = 0 WHERE order_id = 1", TAKE, "UPDATE orders SET state = '' WHERE id > 1"],
    ["UPDATE orders SET total_cents = total_cents - WHERE id = 1", TAKE, GIVE],
    ["UPDAT orders SET total_cents = total_cents - 500 WHERE id = 1", TAKE, GIVE],
    ["UPDATE orders SET total_cents = total_cents - 500 WHER id = 1", TAKE, GIVE],
    ["UPDATE orders SET total_cents = total_cents - 500", TAKE, GIVE],
    ["UPDATE orderz SET total_cents = 0 WHERE id = 1", TAKE, "UPDATE products SET name = '' WHERE id = 1"],
    ["UPDATE orders SET state = 'done WHERE id = 1", "UPDATE orders SET state = 'done' WHERE id = 1", GIVE],
    [`${TAKE}…`, TAKE, "UPDATE orders SET total_cents = total_cents - 500 WHERE id = 12"],
    [`WITH a AS (UPDATE orders SET x = 1 WHERE id = 1 RETURNING id) SELECT * FROM a`, TAKE, GIVE],
    ["TRUNCATE holds", "DELETE FROM holds WHERE id > 0", "DELETE FROM addresses WHERE id = 1"],
    [
      "INSERT INTO products VALUES (6, 'S6', 'Vase', -5)",
      "INSERT INTO products (sku, id, name, price_cents) VALUES ('S6', 6, 'Vase', 5)",
      "INSERT INTO products VALUES (7, 'S7', 'Vase', 5)",
    ],
    ["INSERT INTO orders (customer_id, total_cents) VALUES (6, 100)", order(6, 100), order(7, 100)],
    [order(6, "'lots'"), order(6, 100), order(7, 100)],
    ["INSERT INTO holds SELECT id + 9, 1, nope FROM products", holds(1), holds(2)],
    [`${order(6, 100)}…`, order(6, 100), order(7, 100)],
    [order(999, 100), "ROLLBACK", order(6, 100)],
    ["UPDATE orders SET total_cents = total_c…", "ROLLBACK", GIVE],
    ["…", "ROLLBACK", TAKE],
    ["ALTER TABLE orders ADD note text", "ROLLBACK", TAKE],
  ])("%s is mended by %s, and not by %s", async (failed, mend, other) => {
    expect([await gapsAfter([failed, other]), await gapsAfter([failed, other, mend])]).toEqual([1, 0]);
  });

  it.each([
    [`BEGIN; ${TAKE}; ${GIVE}; COMMIT`, TAKE, GIVE],
    ["UPDATE orders SET total_cents = NULL WHERE id IN (1, 2)", TAKE, GIVE],
    [
      "INSERT INTO holds VALUES (8, 1, 'a'), (9, NULL, 'b')",
      "INSERT INTO holds VALUES (8, 1, 'a')",
      "INSERT INTO holds VALUES (9, 1, 'b')",
    ],
  ])("%s is mended only once all its parts are", async (failed, first, second) => {
    expect([await gapsAfter([failed, first]), await gapsAfter([failed, first, second])]).toEqual([1, 0]);
  });

  it.each(["SELEC 'update'", "SELECT 1 FROM orders FOR UPDATE", "SET ROLE x", "DESCRIBE orders"])(
    "%s is none, and leaves no gap",
    async (sql) => {
      expect(await gapsAfter([sql, TAKE])).toBe(0);
    },
  );
});
