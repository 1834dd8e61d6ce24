import { expect, test } from "vitest";
import { explanationOf } from "../../src/sql/explain.js";
import { parse } from "../../src/sql/parse.js";
import { insertion, SqlText } from "../../src/sql/text.js";

test.each([
  ["EXPLAIN SELECT 1", "SELECT 1", false],
  ["explain /* é */ analyze verbose SELECT 1;", "SELECT 1", true],
  ["EXPLAIN (ANALYZE, FORMAT JSON) (SELECT 1)", "(SELECT 1)", true],
  ["EXPLAIN (ANALYZE off) SELECT 1", "SELECT 1", false],
  ["EXPLAIN (ANALYZE 0) SELECT 1", "SELECT 1", false],
  ["EXPLAIN (ANALYZE 1) SELECT 1", "SELECT 1", true],
  ["EXPLAIN (SELECT 1) UNION SELECT 2", "(SELECT 1) UNION SELECT 2", false],
])("%s explains %s, at the same position", async (sql, query, runs) => {
  expect(explanationOf(await parse(sql))).toMatchObject({ query: " ".repeat(sql.indexOf(query)) + query, runs });
});

test("clauses are found past strings, brackets and other scripts, and the rest stays as written", async () => {
  const sql = "SELECT '名 from', extract(year FROM d) FROM t WHERE a IS DISTINCT FROM (SELECT 1 LIMIT 1) LIMIT 2";
  await parse(sql);
  const text = new SqlText(sql);
  const { from, where }: any = text.clauses("SELECT ".length);
  expect([text.slice(from), text.slice(where)]).toEqual(["FROM t", "WHERE a IS DISTINCT FROM (SELECT 1 LIMIT 1)"]);
  expect(text.spliced(insertion(from.end, ", é"))).toBe(sql.replace("FROM t", "FROM t, é"));
});
