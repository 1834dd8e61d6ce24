import { beforeAll, describe, expect, test } from "vitest";
import { shopSql } from "../../src/demo/shop.js";
import { direct, freshDatabase, lacksServer } from "../support/server.js";

test("only the dates change from day to day", () => {
  const undated = (today: string) => shopSql(today).replace(/'\d{4}-\d\d-\d\d'/g, "");
  expect(undated("2028-02-29")).toBe(undated("2027-01-01"));
});

describe.skipIf(lacksServer())("the shop", () => {
  let url: string;
  beforeAll(async () => {
    url = await freshDatabase(shopSql("2028-02-29"));
  });

  test.each(["true", "status NOT IN ('cancelled', 'refunded')", "status = 'delivered'"])(
    "has the same five best sellers, with no tie, among orders where %s",
    async (counted) => {
      const rows = await direct(
        url,
        `SELECT p.name, sum(quantity) FROM order_items JOIN products p ON p.id = product_id JOIN orders o ON o.id = order_id
         WHERE ${counted} GROUP BY 1 ORDER BY 2 DESC LIMIT 6`,
      );
      const best = ["A4 Copy Paper", "Ballpoint Pen", "Sticky Notes", "Coffee Beans", "Spiral Notebook"];
      expect(rows.slice(0, 5).map(([name]) => name)).toEqual(best);
      expect(new Set(rows.map(([, units]) => units)).size).toBe(6);
    },
  );

  test("has an order 7 that was paid for and can be refunded", async () => {
    const sql = "SELECT status, amount = total FROM orders o JOIN payments ON order_id = o.id WHERE o.id = 7";
    expect(await direct(url, sql)).toEqual([["delivered", "t"]]);
  });

  test("has dates up to today, and none later", async () => {
    const sql = `SELECT (SELECT max(order_date) FROM orders), (SELECT max(signup_date) FROM customers),
      greatest((SELECT max(payment_date) FROM payments), (SELECT max(review_date) FROM reviews))`;
    expect(await direct(url, sql)).toEqual([["2028-02-29", "2028-02-29", "2028-02-29"]]);
  });

  test.each([
    [
      "order whose total is not its items'",
      "orders o WHERE total IS DISTINCT FROM (SELECT sum(quantity * unit_price) FROM order_items WHERE order_id = o.id)",
    ],
    [
      "order whose payment belies its status",
      `orders o LEFT JOIN payments ON order_id = o.id
       WHERE amount IS DISTINCT FROM CASE WHEN status NOT IN ('pending', 'cancelled') THEN total END`,
    ],
    [
      "order before its customer's signup",
      "orders JOIN customers c ON c.id = customer_id WHERE order_date < signup_date",
    ],
    ["payment before its order", "orders o JOIN payments ON order_id = o.id WHERE payment_date < order_date"],
    [
      "review of something not bought",
      `reviews r WHERE NOT EXISTS (SELECT FROM orders o JOIN order_items i ON order_id = o.id
       WHERE o.customer_id = r.customer_id AND i.product_id = r.product_id AND order_date < review_date)`,
    ],
    [
      "table without statistics",
      "pg_tables WHERE schemaname = 'public' AND tablename NOT IN (SELECT tablename FROM pg_stats)",
    ],
  ])("has no %s", async (_, from) => {
    expect(await direct(url, `SELECT count(*) FROM ${from}`)).toEqual([["0"]]);
  });
});
