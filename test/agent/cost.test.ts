import { expect, test, vi } from "vitest";
import { testDatabase } from "../support/database.js";
import { ask, toolText } from "./script.js";

const { db, host } = await testDatabase(`
  CREATE TABLE visits AS SELECT n AS id, n % 100 AS page FROM generate_series(1, 50000) n;
  CREATE TABLE clicks AS TABLE visits;
  CREATE TABLE unindexed AS SELECT timestamp '2025-01-01' + id * interval '10 minutes' AS at FROM visits;
  CREATE TABLE indexed AS TABLE unindexed; CREATE INDEX ON indexed (at);
  ANALYZE`);
const CROSS = "SELECT count(*) FROM visits, clicks";

test.each([
  [CROSS, /Nested Loop joins \w+ \(about 50,000 rows\) to \w+ \(about 50,000 rows\) row by row; a join condition/],
  [`EXPLAIN ANALYZE SELECT * FROM visits, clicks`, /Nested Loop/],
  [`${CROSS} WHERE visits.id < clicks.id`, /on a condition that no index or hash can serve/],
  ["SELECT sum((SELECT max(id) FROM clicks c WHERE c.id = v.id)) FROM visits v", /A subquery on clicks runs again/],
  ["SELECT count(*) FROM generate_series(1, 2000000000)", /Most of it is the .* generated rows/],
])("%s is not started, and the model is told why", async (sql, reason) => {
  for (const source of [db, host]) {
    const text = await toolText(source, sql);
    expect(text).toMatch(/not started: its planned cost is [\d,]+, over the limit of 5,000,000/);
    expect(text).toMatch(reason);
  }
});

test("the model tries again", async () => {
  const joined = "SELECT count(*) FROM visits JOIN clicks USING (id)";
  const { result } = await ask(db, "How many?", [{ sql: CROSS }, { sql: joined }, "50,000."]);
  expect(result).toMatchObject({ queries: [joined], warnings: [] });
});

test("what the limit on rows makes cheap runs, as does the plan of what is costly", async () => {
  expect(await toolText(db, "SELECT * FROM visits, clicks")).toContain("cut short");
  expect(await toolText(db, { tool: "explain_query", input: { sql: CROSS } })).toContain("Nested Loop");
});

test.each([
  [true, "count\n50000"],
  [false, "not started"],
])("a person who answers %s decides", async (allowed, told) => {
  const sql = "SELECT count(*) FROM visits";
  const allowCostly = vi.fn(async () => allowed);
  expect(await toolText(db, sql, { maxCost: 10, allowCostly })).toContain(told);
  expect(allowCostly.mock.calls).toEqual([
    [{ sql, cost: expect.any(Number), reason: expect.stringContaining("visits") }],
  ]);
});

test("an abort does not wait for that answer", async () => {
  const stop = new AbortController();
  const allowCostly = () => new Promise(() => stop.abort("enough"));
  await expect(toolText(db, CROSS, { allowCostly, signal: stop.signal })).rejects.toBe("enough");
});

test("a host that runs only SELECT still answers", async () => {
  const strict = (sql: string) => (sql.startsWith("EXPLAIN") ? Promise.reject(new Error("SELECT only")) : host(sql));
  expect(await toolText(strict, "SELECT count(*) FROM visits")).toContain("50000");
});

const spine = (table: string, to: string, step: string) => `
  SELECT d, count(t.at) FROM generate_series((SELECT min(at) FROM ${table}), ${to}, '${step}') d
  LEFT JOIN ${table} t ON t.at >= d AND t.at < d + interval '${step}' GROUP BY d ORDER BY d`;

test.each([
  ["twelve months", spine("unindexed", "'2025-12-01'", "1 month"), "ran"],
  ["a year's days over an index", spine("indexed", "'2025-12-31'", "1 day"), "ran"],
  ["a year's days with no index", spine("unindexed", "'2025-12-31'", "1 day"), "not started"],
  ["a year's minutes", spine("indexed", "'2025-12-31'", "1 minute"), "not started"],
  ["one day beside a missing join", `${CROSS}, generate_series(now(), now(), '1 day')`, "not started"],
])("a series of dates is priced by its real length: %s", async (_, sql, outcome) => {
  const text = await toolText(db, sql, { maxCost: 50_000 });
  expect(text.includes("not started") ? "not started" : /^2025-01-01/m.test(text) && "ran").toBe(outcome);
});
