import { expect, test } from "vitest";
import { withCasts } from "../../../src/advice/plan/normalized.js";
import { readForm } from "../../../src/advice/plan/read-form.js";
import { scriptEntries } from "../../../src/advice/tune/workload.js";
import { checkTemporary } from "../../../src/gateway/sandbox-policy.js";
import { parse } from "../../../src/sql/parse.js";

test.each([
  ["UPDATE t a SET x = $1, y = nextval('s') FROM u WHERE a.id = $2", "SELECT FROM t a, u WHERE a.id = $1"],
  ["update t set x = a is distinct from b where y = 'from'", "SELECT FROM t WHERE y = 'from'"],
  [
    "UPDATE t SET n = (SELECT 1 FROM u WHERE u.t = t.id)",
    "SELECT (SELECT s FROM (SELECT 1 FROM u WHERE u.t = t.id) s) FROM t",
  ],
  ["DELETE FROM ONLY t USING u WHERE t.id = u.id RETURNING t.id", "SELECT t.id FROM ONLY t, u WHERE t.id = u.id"],
  ["INSERT INTO t (a) SELECT a FROM u JOIN v ON true ON CONFLICT DO NOTHING", "(SELECT a FROM u JOIN v ON true)"],
  ["INSERT INTO t (a) VALUES ($1)", "SELECT FROM t WHERE false"],
  ["MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE", "SELECT FROM t JOIN u ON t.id = u.id"],
  [
    "WITH d AS (DELETE FROM t WHERE x < 1 RETURNING *) INSERT INTO old SELECT * FROM d",
    "WITH d AS (SELECT * FROM t WHERE x < 1) (SELECT * FROM d)",
  ],
  ["SELECT 'for update' FROM t LIMIT 1 FOR UPDATE OF t SKIP LOCKED", "SELECT 'for update' FROM t LIMIT 1"],
])("the rows of %s are found by a query", (sql, query) => {
  expect(readForm(sql).replace(/\s+/g, " ").trim()).toBe(query);
});

test("casts stand in for typed constants, and strings are left alone", () => {
  const sql =
    "SELECT extract($1 FROM at), 'date $2', at AT TIME ZONE $3, timestamp with time zone $4 - interval $5 day";
  expect(withCasts(sql)).toBe(
    "SELECT date_part($1, at), 'date $2', at AT TIME ZONE $3, $4::timestamp with time zone - $5::interval",
  );
});

test("a script is read as people save it, and a broken statement costs only itself", async () => {
  const script =
    "\uFEFF\\timing on\r\nBEGIN;\r\n-- it's; slow\r\nSELECT 'a;\nb\\n';;\nSELECT 'oops;\nSELECT $$;$$ \\g\nSELECT 4;\nCOMMIT";
  expect((await scriptEntries(script)).map(({ sql }) => sql)).toEqual([
    "SELECT 'a;\nb\\n'",
    "SELECT 'oops",
    "SELECT $$;$$",
    "SELECT 4",
  ]);
  await expect(scriptEntries("SELECT 1;".repeat(201))).rejects.toThrow("over 200 statements");
  await expect(scriptEntries("-- nothing")).rejects.toThrow("no statement");
});

test.each([
  "CREATE INDEX ON orders (id)",
  "CREATE TABLE public.t (id int)",
  "CREATE TABLE pg_temp.t PARTITION OF public.events DEFAULT",
  "INSERT INTO orders SELECT * FROM pg_temp.orders",
  "WITH d AS (DELETE FROM orders RETURNING *) INSERT INTO pg_temp.orders SELECT * FROM d",
  "INSERT INTO pg_temp.orders SELECT * FROM orders FOR UPDATE",
  "ALTER TABLE pg_temp.orders INHERIT public.orders",
  "ANALYZE",
  "ANALYZE pg_temp.orders, orders",
  "DROP TABLE orders",
])("a measurement may not run %s", async (sql) => {
  const statement = await parse(sql);
  expect(() => checkTemporary(statement)).toThrow(/temporary tables|refused/);
});
