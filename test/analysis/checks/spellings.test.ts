import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Block } from "../../../src/analysis/block.js";
import { ask } from "../../agent/script.js";
import { testDatabase } from "../../support/database.js";

const { db } = await testDatabase(`${readFileSync(new URL("../../fixtures/live.sql", import.meta.url), "utf8")};
  UPDATE customers SET prefs = prefs || '{"tags": ["new", "vip"], "seats": 5, "since": "2025-01-05T10:00"}';
  DELETE FROM addresses WHERE customer_id IN (3, 4);
  CREATE VIEW people AS SELECT id, name, deleted_at FROM customers;
  CREATE VIEW live_people AS SELECT * FROM customers WHERE deleted_at IS NULL;
  CREATE VIEW buyers AS SELECT c.name, o.id AS order_id FROM live_people c LEFT JOIN orders o ON o.customer_id = c.id;
  CREATE VIEW takings AS SELECT sum(o.total_cents) AS cents, sum(i.quantity) AS units
    FROM orders o JOIN order_items i ON i.order_id = o.id;
  CREATE SCHEMA "Lager";
  CREATE TABLE "Lager"."Käufer" ("käuferId" int PRIMARY KEY, name text, "isDeleted" smallint DEFAULT 0, tags text[]);
  CREATE TABLE "Lager".beleg (jahr int, nr int, "käuferId" int REFERENCES "Lager"."Käufer", amount_minor bigint,
    am timestamp, bis date, art text CHECK (art IN ('bar', 'karte', 'scheck')), PRIMARY KEY (jahr, nr)) PARTITION BY LIST (jahr);
  CREATE TABLE "Lager".beleg_alle PARTITION OF "Lager".beleg DEFAULT;
  CREATE TABLE "Lager".posten (jahr int, nr int, pos int, menge int, weg timestamp, PRIMARY KEY (jahr, nr, pos),
    FOREIGN KEY (jahr, nr) REFERENCES "Lager".beleg);
  COMMENT ON COLUMN "Lager".posten.weg IS 'Soft delete: set when the line is struck out';
  CREATE TABLE notes (id int PRIMARY KEY, date_deleted date);
  INSERT INTO notes VALUES (1, NULL), (2, '2025-01-01');
  INSERT INTO "Lager"."Käufer" VALUES (1, 'Ä', 0, '{a}'), (2, 'Ö', NULL, '{}'), (3, 'Ü', 1, '{b}');
  INSERT INTO "Lager".beleg VALUES (2024, 1, 1, 1250, '2024-12-31 10:00', '2024-12-31', 'bar'),
    (2025, 1, 1, 4300, '2025-01-31 10:00', '2025-02-20', 'karte');
  INSERT INTO "Lager".posten VALUES (2024, 1, 1, 2, NULL), (2024, 1, 2, 3, '2025-01-01'), (2025, 1, 1, 7, NULL);`);

const LIVE = "c.deleted_at IS NULL";
const ITEMS = "orders o JOIN order_items i ON i.order_id = o.id";
const ORDERS = "customers c LEFT JOIN orders o ON o.customer_id = c.id";
const PLAN = `SELECT count(*) FROM customers c WHERE ${LIVE} AND`;
const JANUARY = "SELECT count(*) FROM orders WHERE placed_at < '2025-02-01'";
const EACH = `SELECT id, order_count FROM customers c WHERE ${LIVE}`;

async function contentOf(sql: string) {
  return (await db.query(sql)).rows.map((row) => String(row.map((cell) => Number(cell) || cell))).sort();
}

// biome-ignore format: one case a line
test.each([
  [`SELECT sum(o.total_cents) FILTER (WHERE i.quantity > 0) FROM ${ITEMS}`, /order_items repeats/],
  [`SELECT sum(CASE WHEN i.quantity > 0 THEN o.total_cents ELSE 0 END) FROM ${ITEMS}`, /order_items repeats/],
  [`SELECT DISTINCT o.state, sum(o.total_cents) OVER (PARTITION BY o.state) FROM ${ITEMS}`, /order_items repeats/],
  [`SELECT sum(o.total_cents) FROM ${ITEMS} AND i.quantity < o.total_cents`, /repeats each row of orders/],
  ["WITH q AS (SELECT order_id, product_id, sum(quantity) n FROM order_items GROUP BY 1, 2) SELECT o.state, sum(o.total_cents) FROM orders o JOIN q ON q.order_id = o.id GROUP BY 1", /with q repeats/],
  [`SELECT sum(order_count) FROM customers c, jsonb_array_elements_text(c.prefs->'tags') t WHERE ${LIVE}`, /repeats each row of customers/],
  ["SELECT cents FROM takings", /order_items.* repeats/],
  [`SELECT round(avg(o.total_cents::numeric), 2) FROM order_items i RIGHT JOIN public.orders o ON i.order_id = o.id`, /order_items repeats/],
  ['SELECT sum(amount_minor) FROM "Lager".beleg JOIN "Lager".posten USING (jahr, nr) WHERE weg IS NULL OR menge > 0', /posten repeats/],
  ["SELECT (count(canceled_at) / count(*))::numeric * 100 FROM orders", /remainder/, "SELECT 33.5"],
  ['SELECT (bis - am::date) / 8 FROM "Lager".beleg WHERE jahr = 2025', /remainder/, "SELECT 2.5"],
  ["SELECT count(*) FROM orders WHERE placed_at BETWEEN '2025-01-01 00:00:00' AND '2025-01-31 00:00:00'", /2025-01-31/, JANUARY],
  ["SELECT count(*) FROM orders WHERE placed_at >= '2025-01-01' AND placed_at < '2025-01-31'", /2025-01-31/, JANUARY],
  ["SELECT count(*) FROM orders WHERE (placed_at AT TIME ZONE 'UTC') BETWEEN '2025-01-01' AND '2025-01-31'", /2025-01-31/, JANUARY],
  ["SELECT count(*) FROM orders WHERE coalesce(placed_at, canceled_at) <= '2025-01-31'::date", /2025-01-31/, JANUARY],
  ["SELECT count(*) FROM orders WHERE placed_at BETWEEN make_date(2025, 1, 1) AND make_date(2025, 1, 31)", /last day/, JANUARY],
  ["SELECT count(*) FROM orders WHERE placed_at <= date_trunc('month', DATE '2025-01-09') + interval '1 month' - interval '1 day'", /last day/, JANUARY],
  ["WITH p AS (SELECT DATE '2025-01-01' a, DATE '2025-01-31' b) SELECT count(*) FROM orders, p WHERE placed_at BETWEEN a AND b", /last day/, JANUARY],
  ["WITH f AS (SELECT min(placed_at) AS at FROM orders GROUP BY id) SELECT count(*) FROM f WHERE at <= '2025-01-31'", /2025-01-31/, JANUARY],
  ['SELECT "käuferId", count(*) FROM "Lager"."Käufer" LEFT JOIN "Lager".beleg b USING ("käuferId") WHERE "isDeleted" IS DISTINCT FROM 1 GROUP BY 1', /gives 1/, "VALUES (1, 2), (2, 0)"],
  [`SELECT c.id, count(1) FROM orders o RIGHT JOIN customers c ON o.customer_id = c.id WHERE ${LIVE} GROUP BY 1`, /gives 1/, EACH],
  [`WITH j AS (SELECT c.id, o.id AS oid FROM ${ORDERS} WHERE ${LIVE}) SELECT id, count(*) FROM j GROUP BY id`, /gives 1/, EACH],
  ["SELECT name, count(*) FROM buyers GROUP BY name", /gives 1/, "SELECT name, order_count FROM live_people"],
  [`SELECT DISTINCT c.id, count(*) OVER (PARTITION BY c.id) FROM ${ORDERS} WHERE ${LIVE}`, /gives 1/, EACH],
  [`SELECT c.id, count(*) FROM ${ORDERS} WHERE ${LIVE} AND (o.total_cents >= 0 OR o.id IS NULL) GROUP BY 1`, /gives 1/, EACH],
  [`SELECT DISTINCT c.id FROM ${ORDERS} WHERE ${LIVE} AND o.canceled_at IS NOT NULL`, /outer join/, "SELECT id FROM live_people"],
  [`SELECT DISTINCT c.id FROM orders o RIGHT JOIN customers c ON o.customer_id = c.id WHERE ${LIVE} AND o.state = 'open'`, /outer join/, "SELECT id FROM live_people"],
  [`SELECT DISTINCT c.id FROM customers c LEFT JOIN (SELECT * FROM orders) o ON o.customer_id = c.id WHERE o.state = 'open' AND ${LIVE}`, /outer join/, "SELECT id FROM live_people"],
  [`SELECT DISTINCT c.id FROM ${ORDERS} JOIN order_items i ON i.order_id = o.id WHERE ${LIVE}`, /LEFT JOIN/, "SELECT id FROM live_people"],
  [`SELECT count(*) FROM orders JOIN customers c USING (id) WHERE ${LIVE}`, /keys join on orders.customer_id/],
  [`SELECT count(*) FROM orders o JOIN customers c ON c.account_id = o.account_id WHERE ${LIVE}`, /o.customer_id = c.id/, "SELECT 195"],
  [`SELECT count(*) FROM orders o JOIN customers c ON c.id = o.id AND c.account_id <> o.account_id WHERE ${LIVE}`, /customer_id/],
  [`SELECT count(*) FROM orders o, customers c WHERE ${LIVE}`, /o.customer_id = c.id/, "SELECT 195"],
  [`SELECT count(*) FROM customers c WHERE ${LIVE} AND NOT EXISTS (SELECT FROM orders o WHERE o.id = c.id)`, /keys join on orders.customer_id/],
  ['SELECT count(*) FROM "Lager".beleg b JOIN "Lager".posten p ON p.nr = b.nr WHERE weg IS NULL', /p.jahr = b.jahr/, "SELECT 2"],
  [`${PLAN} lower(prefs->>'plan') = 'premium'`, /'premium'.*'pro'/],
  [`${PLAN} prefs['plan'] = '"premium"'`, /'premium'.*'pro'/],
  [`${PLAN} prefs->>'tier' = 'pro'`, /keys.*plan/],
  [`${PLAN} prefs ? 'tier'`, /No row has/],
  [`${PLAN} prefs @> '{"tags": ["gold"]}'`, /No row has/],
  [`${PLAN} prefs @@ '$.plan == "premium"'`, /No row has/],
  [`${PLAN} country = ANY ('{Spain,Norwegen}')`, /= 'Norwegen'/],
  [`WITH p AS (SELECT prefs->>'plan' AS plan FROM customers c WHERE ${LIVE}) SELECT count(*) FROM p WHERE plan = 'premium'`, /'premium'.*'pro'/],
  [`${PLAN} coalesce(prefs->>'plan', 'free') = 'gold'`, /'gold'/],
  [`${PLAN} (prefs->>'newsletter')::boolean`, /always NULL.*keys of prefs/],
  ["SELECT count(*) FROM orders WHERE placed_at NOT BETWEEN '2025-01-01' AND '2025-01-31'", /::date/, "SELECT count(*) FROM orders WHERE placed_at >= '2025-02-01'"],
  ["SELECT sum(total_cents) AS total_dollars FROM orders", /total_dollars holds cents/],
  ["SELECT '$' || sum(total_cents) FROM orders", /holds cents/],
  ["SELECT sum(total_cents)::money FROM orders", /holds cents/],
  ["SELECT count(*) FROM people", /marked as deleted/, "SELECT 48"],
  ['SELECT count(*) FROM "Lager"."Käufer"', /marked as deleted/, "SELECT 2"],
  ['SELECT sum(menge) FROM "Lager".posten', /weg IS NULL/, "SELECT 9"],
  ["SELECT count(*) FROM customers WHERE (id = 25) OR (id = 26)", /marked as deleted/, "SELECT 1"],
  ["SELECT count(c.id) FROM accounts a LEFT JOIN customers c ON c.id = 25 AND c.account_id = a.id OR c.id = 26 AND c.account_id = a.id", /marked as deleted/, "SELECT 1"],
])("%s is doubted", async (sql, warning, right?) => {
  const { result, told } = await ask(db, "Regarde.", [{ sql }, "Voilà."]);
  expect([result.queries, result.warnings]).toEqual([[sql], [expect.stringMatching(warning)]]);
  if (right) expect(await contentOf(/^Suggested: (.*)/m.exec(told()[0])?.[1])).toEqual(await contentOf(right));
});

// biome-ignore format: one case a line
test.each([
  `SELECT sum(o.total_cents) FILTER (WHERE i.product_id = 2) FROM ${ITEMS}`,
  `SELECT sum(CASE WHEN i.product_id = 2 THEN o.total_cents ELSE 0 END) FROM ${ITEMS}`,
  `SELECT sum(o.total_cents) FROM ${ITEMS} WHERE i.product_id IN (1, 2)`,
  `SELECT sum(o.total_cents) FROM ${ITEMS} JOIN products p ON p.id = i.product_id WHERE p.name ILIKE 'desk'`,
  `SELECT sum(o.total_cents) OVER (PARTITION BY i.product_id) FROM ${ITEMS}`,
  `SELECT sum(o.total_cents) FROM orders o JOIN addresses a ON a.customer_id = o.customer_id AND a.id <= 50`,
  "WITH q AS (SELECT order_id, sum(quantity) n FROM order_items GROUP BY 1) SELECT sum(o.total_cents), sum(n) FROM orders o JOIN q ON q.order_id = o.id",
  "SELECT sum(o.total_cents) FROM orders o LEFT JOIN LATERAL (SELECT city FROM addresses a WHERE a.customer_id = o.customer_id LIMIT 1) a ON true",
  "SELECT d, sum(o.total_cents) FROM generate_series(timestamptz '2025-01-01', '2025-01-20', '1 day') d LEFT JOIN orders o ON o.placed_at >= d - interval '6 days' AND o.placed_at < d GROUP BY 1",
  "SELECT units FROM takings",
  "SELECT avg(t) FROM (SELECT total_cents t, row_number() OVER (ORDER BY total_cents) r, count(*) OVER () n FROM orders) s WHERE r IN ((n + 1) / 2, (n + 2) / 2)",
  "SELECT total_cents FROM orders ORDER BY 1 LIMIT 1 OFFSET (SELECT count(*) / 3 FROM orders)",
  "WITH b AS (SELECT total_cents / 50000 AS band FROM orders) SELECT band, count(*) FROM b GROUP BY band",
  "SELECT (total_cents / 7000)::int FROM orders",
  "SELECT (count(*) + 11) / 12 FROM orders",
  "SELECT count(*) FROM orders WHERE placed_at >= '2025-01-01' AND placed_at <= '2025-02-01'",
  "SELECT count(*) FROM orders WHERE placed_at < '2025-01-31'",
  "SELECT count(*) FROM orders WHERE placed_at BETWEEN '2025-01-01' AND '2025-01-31 23:59:59'",
  "SELECT count(*) FROM orders WHERE date_trunc('day', placed_at) BETWEEN '2025-01-01' AND '2025-01-31'",
  "SELECT count(*) FROM orders WHERE placed_at <= timestamptz '2025-01-31 02:00' - interval '1 day'",
  `SELECT c.country, count(*) FROM customers c LEFT JOIN addresses a ON a.customer_id = c.id AND a.is_default WHERE ${LIVE} GROUP BY 1`,
  `SELECT c.country, count(*) FROM customers c LEFT JOIN (SELECT DISTINCT customer_id FROM orders) o ON o.customer_id = c.id WHERE ${LIVE} GROUP BY 1`,
  `SELECT c.country, count(*) FROM ${ORDERS} WHERE ${LIVE} AND o.id IS NULL GROUP BY 1`,
  "SELECT count(*) FROM buyers WHERE order_id IS NULL",
  "SELECT name, count(order_id) FROM buyers GROUP BY 1",
  `SELECT DISTINCT c.id FROM ${ORDERS} WHERE ${LIVE} AND o.id IS NOT NULL`,
  `SELECT c.id FROM customers c LEFT JOIN (${ITEMS}) ON o.customer_id = c.id WHERE ${LIVE}`,
  "SELECT count(*) FROM orders o LEFT JOIN accounts a ON a.id = o.account_id WHERE a.name = 'North'",
  `SELECT count(*) FROM orders o, customers c WHERE ${LIVE} AND c.id = o.customer_id AND c.account_id = o.account_id`,
  `SELECT count(*) FROM accounts a CROSS JOIN customers c WHERE ${LIVE}`,
  `SELECT count(*) FROM orders o JOIN customers c ON c.account_id = o.account_id AND c.id <> o.customer_id WHERE ${LIVE}`,
  `SELECT count(*) FROM customers c JOIN addresses a ON a.customer_id = c.id JOIN orders o ON o.customer_id = a.customer_id AND o.account_id = c.account_id WHERE ${LIVE}`,
  'SELECT count(*) FROM "Lager".beleg b JOIN "Lager".posten p ON (p.jahr, p.nr) = (b.jahr, b.nr) WHERE weg IS NULL',
  `WITH t AS (SELECT id FROM customers c WHERE ${LIVE}) SELECT id FROM t WHERE (SELECT count(*) FROM orders o WHERE o.customer_id = t.id) > 3`,
  `${PLAN} prefs->'tags' @> '"vip"'`,
  `${PLAN} prefs->'tags' ? 'vip' AND prefs @> '{"seats": 5}'`,
  `${PLAN} prefs #>> '{tags,0}' = 'new'`,
  `${PLAN} (prefs->>'since')::date = '2025-01-05'`,
  `${PLAN} upper(prefs->>'plan') = 'PRO' AND lower(country) <> 'chile'`,
  `${PLAN} country = ANY ('{Spain,Chile}')`,
  "SELECT count(nullif(state, 'n/a')) FROM orders",
  "SELECT count(*) FROM orders WHERE state IN ('canceled', 'cancelled')",
  `SELECT count(*) FROM "Lager".beleg WHERE art = 'scheck'`,
  `SELECT count(*) FROM "Lager"."Käufer" WHERE 'a' = ANY (tags) AND "isDeleted" = 0`,
  `${PLAN} coalesce(prefs->>'tier', 'none') = 'none' AND (prefs->>'seats')::int > 1`,
  "SELECT '$' || sum(total_cents) * 0.01 AS dollars, sum(total_cents) AS usd_cents FROM orders",
  "SELECT count(*) FROM live_people",
  "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 5) SELECT sum(n) / 5, sum(o.total_cents) FROM t JOIN orders o ON o.id = n",
  "SELECT state, sum(total_cents) FROM orders o JOIN accounts a ON a.id = o.account_id GROUP BY GROUPING SETS ((state), ())",
  "SELECT count(x.n) FROM ROWS FROM (generate_series(1, 2), unnest('{1}'::int[])) WITH ORDINALITY x(n, m, k), (VALUES (1)) v, accounts TABLESAMPLE SYSTEM (100)",
  "SELECT count(*) FROM (orders o JOIN accounts a(account_id) USING (account_id) AS u) j WHERE placed_at <= '9999-12-31'",
  "(TABLE products) EXCEPT (SELECT * FROM products ORDER BY price_cents DESC FETCH FIRST 1 ROW WITH TIES)",
])("%s is not doubted", async (sql) => {
  const { result, told } = await ask(db, "Regarde.", [{ sql }, "Voilà."]);
  expect([result.queries, told()[0]]).toEqual([[sql], expect.not.stringMatching(/Check:|error/)]);
});

test("a check that fails costs neither the answer nor the other checks", async () => {
  const failing = vi.spyOn(Block.prototype, "groupKeys", "get").mockImplementation(() => {
    throw new RangeError("Maximum call stack size exceeded");
  });
  onTestFinished(() => failing.mockRestore());
  const warnings = await warningsOf("Regarde.", { sql: "SELECT count(*) FROM customers" }, "Voilà.");
  expect(warnings).toEqual([expect.stringContaining("marked as deleted")]);
});

test("a statement that is nested very deeply is answered", async () => {
  const sql = `SELECT count(*)${" + 1".repeat(1500)} FROM ${ITEMS} GROUP BY 1 / 2${" + 1".repeat(1500)}`;
  expect((await ask(db, "Regarde.", [{ sql }, "Voilà."])).result.queries).toEqual([sql]);
});

async function warningsOf(question: string, ...script) {
  return (await ask(db, question, [...script, script.at(-1)])).result.warnings;
}

// biome-ignore format: one case a line
test.each([
  ["How many customers, including deleted ones?", "customers", 0],
  ["How many customers, whether deleted or not?", "customers", 0],
  ["Wie viele Kunden gibt es, einschließlich der gelöschten?", "customers", 0],
  ["¿Cuántos clientes hay, incluidos los eliminados?", "customers", 0],
  ["包括已删除的客户一共有多少？", "customers", 0],
  ["How many customers are not deleted?", "customers", 1],
  ["How many customers, not including deleted ones?", "customers", 1],
  ["How many notes are there to date?", "notes", 1],
])("%s may count deleted %s only if it asks for them too", async (question, table, count) => {
  expect(await warningsOf(question, { sql: `SELECT count(*) FROM ${table}` }, "Done.")).toHaveLength(count);
});

describe("cents", () => {
  const TOTAL = "SELECT sum(total_cents) FROM orders";

  // biome-ignore format: one case a line
  test.each([
    [TOTAL, "Le total est de 149 700,00 €.", false],
    [TOTAL, "Le total est de 14 970 000 €.", true],
    [TOTAL, "总额为149,700元。", false],
    [TOTAL, "总额为14,970,000元。", true],
    [TOTAL, "Totalt 14 970 000 kr.", true],
    ["SELECT to_char(sum(total_cents), 'FM999999999') FROM orders", "$14,970,000", true],
    ["SELECT percentile_disc(1) WITHIN GROUP (ORDER BY price_cents) FROM products", "$9,995", true],
    ["SELECT greatest(max(price_cents), 0) FROM products", "$9,995", true],
    ['SELECT sum(amount_minor) FROM "Lager".beleg', "£5,550", true],
    ['SELECT sum(amount_minor) FROM "Lager".beleg', "£55.50", false],
  ])("of %s, told as %s, are wrong: %s", async (sql, says, isWrong) => {
    expect(await warningsOf("Regarde.", { sql }, says)).toEqual(isWrong ? [expect.stringContaining("in cents")] : []);
  });

  test.each([
    ["Orders over a thousand dollars?", "total_cents > 1000"],
    ["Orders over $1k?", "1000 < total_cents"],
    ["Bestellungen über 1.000 €?", "total_cents > 1000"],
    ["Orders between $20 and $1,000?", "total_cents BETWEEN 20 AND 1000"],
  ])("are not whole units in %s, with %s", async (question, test) => {
    const sql = `SELECT count(*) FROM orders WHERE ${test}`;
    expect(await warningsOf(question, { sql }, "Some.")).toContainEqual(expect.stringContaining("with 100000"));
  });
});

// biome-ignore format: one case a line
test.each([
  ["outlives a count of something else", "SELECT count(*) FROM orders WHERE state = 'paid'", "SELECT count(*) FROM products", 1],
  ["outlives a count of the whole", "SELECT count(*) FROM orders WHERE state = 'paid'", "SELECT count(*) FROM orders", 1],
  ["ends once it is mended under another name", "SELECT count(canceled_at) / count(*) FROM orders", "SELECT count(canceled_at) * 1.0 / count(*) AS share FROM orders", 0],
])("the doubt about a zero %s", async (_, first, second, count) => {
  expect(await warningsOf("Look.", { sql: first }, { sql: second }, "Done.")).toHaveLength(count);
});

test.each([
  [
    "another tenant's",
    "SELECT id FROM holds WHERE note = 'stok'",
    { role: "live_app", settings: { "app.account_id": 1 } },
    /stock/,
  ],
  ["a platform's", "SELECT id FROM auth.users WHERE email = 'login'", {}, /example\.com/],
])("a filter that finds nothing does not bring up %s values", async (_, sql, options, value) => {
  const { told } = await ask(db, "Look.", [{ sql }, "None."], options);
  expect(told()[0]).toMatch(/No row has/);
  expect(told()[0]).not.toMatch(value);
});
