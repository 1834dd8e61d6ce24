import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ask } from "../agent/script.js";
import { testDatabase } from "../support/database.js";

const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8");
const { db } = await testDatabase(`${fixture("live.sql")}
  CREATE TABLE visits (user_id int, minutes int); CREATE TABLE clicks (user_id int, page text);
  CREATE TABLE profiles (user_id int, city text);
  INSERT INTO visits VALUES (1, 10), (2, 5); INSERT INTO clicks VALUES (1, 'a'), (1, 'b'), (2, 'a');
  INSERT INTO profiles VALUES (1, 'Oslo'), (2, NULL);
  UPDATE customers SET prefs = prefs || '{"billing": {"cycle": "monthly"}}';`);
const rowsOf = async (sql) => (await db.query(sql)).rows;

/** A model that runs the statement, or that has no tools and writes it whatever it is told, and then says `says`. */
function stubborn(sql: string, says: string, hasTools: boolean) {
  return ({ tools, messages }) => {
    if (tools && !hasTools) throw new Error("this model does not support tools");
    if (messages.some(({ role, content }) => role === "tool" || /^Result:/.test(content))) return says;
    return tools ? { sql } : `\`\`\`sql\n${sql}\n\`\`\``;
  };
}

describe.each([
  ["with tools", true],
  ["without tools", false],
])("a model %s that stands by its query", (_, hasTools) => {
  const cases = fixture("answers.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

  test.each(cases)(
    "is $verdict about $question",
    async ({ verdict, question, sql, says = "Here it is.", may_warn }) => {
      const { result } = await ask(db, question, stubborn(sql, says, hasTools));
      expect(result.queries).toEqual([sql]);
      if (verdict === "wrong") expect(result.warnings).not.toEqual([]);
      else if (hasTools && !may_warn) expect(result.warnings).toEqual([]);
      if (verdict === "right" && says.includes("$")) expect(result).toMatchObject({ answer: says, warnings: [] });
    },
  );
});

const LIVE = "c.deleted_at IS NULL";

// biome-ignore format: one case a line
test.each([
  ["SELECT sum(o.total_cents) FROM orders o JOIN order_items i ON i.order_id = o.id", /order_items repeats each row of orders/],
  ["SELECT count(o.id) FROM orders o, order_items i WHERE i.order_id = o.id", /Count DISTINCT/],
  ["SELECT avg(t) FROM (SELECT * FROM (SELECT total_cents + 0 AS t FROM order_details) a) b", /order_items inside b repeats/],
  ["SELECT sum(total_cents) FROM orders JOIN addresses USING (customer_id)", /addresses repeats/],
  ["WITH t AS (SELECT order_id, sum(quantity) AS n FROM order_items GROUP BY 1) SELECT sum(n) FROM t JOIN order_items i USING (order_id)", /repeats each row of t,/],
  ["SELECT sum(minutes) FROM visits v JOIN clicks k ON k.user_id = v.user_id", /clicks repeats each row of visits/],
  ["SELECT sum(total_cents) / count(*) FROM orders WHERE id < 8 AND id <> 3 OR id = 11", /drops the remainder/, "SELECT sum(total_cents) * 1.0 / count(*) FROM orders WHERE id < 8 AND id <> 3 OR id = 11"],
  ["WITH t AS (SELECT count(*) a, count(canceled_at) b FROM orders) SELECT 100 * b / NULLIF(a, 0) FROM t", /drops the remainder/, "SELECT 33.5"],
  ["SELECT count(*) FROM orders WHERE placed_at BETWEEN '2025-01-01' AND DATE '2025-01-31'", /placed_at < '2025-02-01'/, "SELECT count(*) FROM orders WHERE placed_at < '2025-02-01'"],
  ["SELECT count(*) FROM open_orders WHERE placed_at <= '2025-01-31'", /leaves that day out/, "SELECT count(*) FROM open_orders WHERE placed_at < '2025-02-01'"],
  ["SELECT count(*) FROM orders WHERE placed_at = '2025-01-20'", /placed_at::date/, "SELECT count(*) FROM orders WHERE placed_at::date = '2025-01-20'"],
  [`SELECT c.id, count(c.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE ${LIVE} GROUP BY 1 ORDER BY 1`, /Use count\(o.customer_id\)/, `SELECT id, order_count FROM customers c WHERE ${LIVE} ORDER BY 1`],
  [`SELECT count(DISTINCT c.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.state IN ('open', 'done') AND ${LIVE}`, /move that condition/, "SELECT 48"],
  ["SELECT count(*) FROM orders o JOIN products p ON p.id = o.customer_id", /no key connects/],
  ["WITH o AS (SELECT id AS n FROM orders) SELECT count(*) FROM o, accounts a WHERE a.id = o.n", /keys join on orders.account_id = accounts.id/],
  ["SELECT count(*) FROM products WHERE id IN (SELECT order_id FROM order_items WHERE order_id < 3 AND product_id > 0)", /no key connects/],
  [`SELECT count(*) FROM customers c WHERE ${LIVE} AND prefs @> '{"plan": "premium"}'`, /No row has customers.prefs->>'plan' = 'premium'.*'pro'/],
  [`SELECT count(*) FROM customers c WHERE ${LIVE} AND prefs #>> '{billing,cycle}' = 'Monthly'`, /prefs->'billing'->>'cycle'/, "SELECT 48"],
  ["SELECT count(*) FROM open_orders WHERE state = 'Open'", /nearest stored values are 'open'/, "SELECT count(*) FROM open_orders"],
  ["SELECT country, count(*) FROM customers GROUP BY 1 ORDER BY 1", /add deleted_at IS NULL/, `SELECT country, count(*) FROM customers c WHERE ${LIVE} GROUP BY 1 ORDER BY 1`],
  ["SELECT id FROM orders ORDER BY canceled_at DESC LIMIT 1", /add NULLS LAST/, "SELECT 200"],
  ["SELECT user_id, max(city) AS m FROM profiles GROUP BY 1 ORDER BY m DESC LIMIT 1", /add NULLS LAST/, "SELECT 1, 'Oslo'"],
  ["SELECT page FROM clicks WHERE page NOT IN (SELECT city FROM profiles) AND user_id = 2", /One NULL in city/, "SELECT 'a'"],
])("%s runs as it is, with a warning and where it can a suggestion that is right", async (sql, warning, right?) => {
  const { result, told } = await ask(db, "Sieh nach.", [{ sql }, "Bitte sehr."]);
  expect([result.queries, result.warnings]).toEqual([[sql], [expect.stringMatching(warning)]]);
  if (!right) return;
  const asNumbers = (rows) => rows.map((row) => row.map((cell) => Number(cell) || cell));
  expect(asNumbers(await rowsOf(/^Suggested: (.*)/m.exec(told()[0])?.[1]))).toEqual(asNumbers(await rowsOf(right)));
});

// biome-ignore format: one case a line
test.each([
  "SELECT sum(total_cents) FROM order_details WHERE product_id = 2",
  "SELECT product_id, sum(total_cents) FROM order_details GROUP BY 1",
  "SELECT sum(quantity), max(total_cents) FROM order_details",
  "SELECT sum(p.price_cents * i.quantity) FROM products p JOIN order_items i ON i.product_id = p.id",
  "SELECT sum(o.total_cents) FROM orders o JOIN addresses a USING (customer_id) WHERE a.is_default IS TRUE",
  "SELECT sum(o.total_cents) FROM orders o JOIN (SELECT DISTINCT order_id FROM order_items) i ON i.order_id = o.id",
  "SELECT sum(CASE WHEN o.state = 'open' THEN 1 ELSE 0 END) FROM orders o JOIN order_items i ON i.order_id = o.id",
  "SELECT sum(minutes) FROM visits v JOIN profiles p ON p.user_id = v.user_id",
  "SELECT sum(total_cents) / 100 FROM orders",
  "SELECT id / 10 * 10, count(*) FROM orders GROUP BY 1",
  "SELECT id / 60, id % 60 FROM orders",
  "SELECT count(*) FROM orders WHERE placed_at BETWEEN '2025-01-01' AND '2025-02-01'",
  "SELECT count(*) FROM orders WHERE placed_at BETWEEN '2025-01-01' AND '2025-12-31'",
  "SELECT o.state, count(*) FROM orders o LEFT JOIN accounts a ON a.id = o.account_id AND a.name = 'North' GROUP BY 1",
  `SELECT count(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE ${LIVE} AND o.id IS NULL`,
  `SELECT c.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE ${LIVE} AND (o.state = 'open' OR o.id IS NULL)`,
  "SELECT count(*) FROM orders o JOIN addresses a ON a.customer_id = o.customer_id",
  `SELECT count(*) FROM customers c WHERE ${LIVE} AND prefs->>'plan' = 'pro'`,
  "WITH c AS (SELECT * FROM customers) SELECT count(*) FROM c WHERE deleted_at IS NULL",
  "SELECT name FROM customers WHERE id = 1",
  "SELECT * FROM customers",
  "SELECT id FROM orders ORDER BY canceled_at DESC NULLS FIRST LIMIT 1",
  "SELECT id FROM orders WHERE canceled_at IS NOT NULL ORDER BY canceled_at DESC LIMIT 1",
])("%s raises no doubt", async (sql) => {
  expect((await ask(db, "Look.", [{ sql }, "Done."])).told()[0]).not.toMatch(/Check:|error/);
});

test("a question that speaks of deleted rows may count them", async () => {
  const script = [{ sql: "SELECT count(*) FROM customers" }, "50."];
  expect((await ask(db, "How many customers, deleted ones too?", script)).result.warnings).toEqual([]);
});

describe("a doubt belongs to its result", () => {
  const INFLATED = { sql: "SELECT sum(total_cents) AS n FROM order_details WHERE order_id = 1" };
  const ABSENT = { sql: "SELECT count(*) AS n FROM orders WHERE state = 'paid'" };
  const OTHER = { sql: "SELECT count(*) FROM products" };

  // biome-ignore format: one case a line
  test.each([
    ["while the answer quotes it", [INFLATED, OTHER, "11,100 cents, over 5 products."], 1],
    ["while a later query is built on it", [INFLATED, { sql: "SELECT 11100 * 2" }, "22200."], 1],
    ["if it found nothing, and was not asked again", [ABSENT, OTHER, "None of the 5."], 1],
    ["but not once the answer rests on another", [INFLATED, { sql: "SELECT total_cents FROM orders WHERE id = 1" }, "3700 cents."], 0],
    ["nor once it has been asked again", [ABSENT, { sql: "SELECT count(*) AS n FROM orders WHERE state = 'done'" }, "67."], 0],
  ])("%s", async (_, script, count) => {
    expect((await ask(db, "Look.", script)).result.warnings).toHaveLength(count);
  });
});

// biome-ignore format: one case a line
test.each([
  ["SELECT sum(total_cents) FROM orders", "Es sind 14.970.000 €.", true],
  ["SELECT sum(total_cents) FROM order_details WHERE product_id = 1 AND order_id = 1", "USD 3,700.00", true],
  ["SELECT sum(total_cents) AS value FROM orders", "About 14.97 million dollars.", true],
  ["SELECT sum(total_cents) AS value FROM orders", "$149,700", false],
  ["SELECT sum(total_cents) AS value FROM orders", "14,970,000 cents, or $149.7k.", false],
  ["SELECT sum(total_cents) / 100.0 AS value FROM orders", "$149,700.00", false],
])("of %s, whether %s tells cents as whole units: %s", async (sql, says, isWrong) => {
  const { warnings } = (await ask(db, "Look.", [{ sql }, says, says])).result;
  expect(warnings).toEqual(isWrong ? [expect.stringContaining("is in cents")] : []);
});

test.each([
  [500, [expect.stringContaining("Compare with 50000")]],
  [50000, []],
])("$500 is compared with %i cents", async (cents, warnings) => {
  const script = [{ sql: `SELECT count(*) FROM orders WHERE total_cents > ${cents}` }, "Some."];
  expect((await ask(db, "Orders over $500?", script)).result.warnings).toEqual(warnings);
});
