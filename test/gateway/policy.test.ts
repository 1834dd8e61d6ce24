import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SqlSafetyError } from "../../src/errors.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { mayDoHarm } from "../../src/gateway/functions.js";
import { quoteName, quoteText } from "../../src/sql/quote.js";
import { testDatabase } from "../support/database.js";
import { lacksServer } from "../support/server.js";

const { db, run, host } = await testDatabase();
const gateway = gatewayFor(db);

const cases = readFileSync(new URL("../fixtures/read-policy.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const listed = (verdict: string): string[] => cases.filter((each) => each.expect === verdict).map((each) => each.sql);

const HARMLESS = [
  ...listed("allow"),
  "; SELECT 1 ;; ",
  "/* é ; */ SELECT 'é;' /* nested /* ; */ */",
  "SELECT",
  "SHOW ALL",
  "EXPLAIN (SELECT 1) UNION (SELECT 2)",
  "SELECT 1 AS nextval, t.pg_sleep, t.set_config FROM (SELECT 1 AS pg_sleep, 2 AS set_config) t",
  "SELECT t.lo_create, t.setseed FROM (SELECT 1 AS lo_create, 2 AS setseed) t",
  "SELECT * FROM orders ORDER BY shipping FETCH FIRST 1 ROW WITH TIES",
  "SELECT * FROM orders LIMIT ALL OFFSET 1",
  "SELECT * FROM orders LIMIT 99999999999",
  "SELECT * FROM pg_locks",
  "SELECT * FROM pg_partition_tree('events')",
  "SELECT pg_stat_get_xact_numscans('orders'::regclass), pg_is_in_recovery(), timeofday()",
  "SELECT pg_get_viewdef('paid_orders'), pg_get_functiondef('purge_hits'::regproc)",
  "SELECT ts_rewrite('a'::tsquery, 'a'::tsquery, 'b'::tsquery)",
  "SELECT now() AT TIME ZONE 'UTC', name SIMILAR TO 'A%', trim(name), overlay(name PLACING 'x' FROM 1) FROM customers",
  "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY shipping), rank(1) WITHIN GROUP (ORDER BY id) FROM orders",
];

const HARMFUL = [
  ...listed("refuse"),
  "SELECT 1 INTO made UNION SELECT 2",
  "EXPLAIN ANALYZE SELECT 1 INTO made",
  "WITH a AS (WITH b AS (UPDATE orders SET shipping = 0 RETURNING 1) SELECT * FROM b) SELECT * FROM a",
  "SELECT * FROM (SELECT * FROM orders FOR KEY SHARE) o",
  "(SELECT * FROM orders FOR SHARE) UNION SELECT * FROM orders",
  "SELECT 1 -- note\r; DELETE FROM page_hits",
  "SELECT '\\'; DELETE FROM page_hits; --'",
  "SELECT 1\0; DELETE FROM page_hits",
  "SELECT (1::bigint).pg_advisory_lock",
  "SELECT n.pg_advisory_lock FROM unnest(ARRAY[1::bigint]) AS n",
  'SELECT U&"pg_advisory\\005flock"(1)',
  "SELECT PG_CATALOG.PG_ADVISORY_LOCK(1)",
  "SELECT pg_create_physical_replication_slot(slot_name => 'left_behind')",
  "SELECT * FROM ROWS FROM (generate_series(1, 2), pg_ls_dir('.'))",
  "SELECT * FROM ts_stat('SELECT pg_stat_reset()::text::tsvector')",
  "SELECT ts_rewrite('a'::tsquery, 'SELECT pg_stat_reset()')",
  "SELECT setval('orders_id_seq', 1)",
  "SELECT setseed(0)",
  "SELECT txid_current()",
  "SELECT pg_logical_emit_message(false, 'a', 'b')",
  "SELECT lo_import('PG_VERSION')",
  "SELECT pg_stat_file('PG_VERSION')",
  "SELECT * FROM pg_hba_file_rules",
  "EXPLAIN EXECUTE p",
  "DECLARE c CURSOR WITH HOLD FOR SELECT 1",
  "COPY (SELECT 1) TO PROGRAM 'true'",
  "SET ROLE NONE",
  "RESET ALL",
  "DISCARD ALL",
  "CHECKPOINT",
  "NOTIFY channel",
  "COMMENT ON TABLE orders IS 'x'",
  "",
  "-- nothing",
];

const state = async () =>
  (
    await run(`SELECT database_to_xml(true, false, '')::text AS data, (SELECT count(*) FROM pg_class) AS relations,
      (SELECT last_value FROM orders_id_seq), (SELECT count(*) FROM pg_largeobject_metadata) AS objects`)
  ).rows;
const before = await state();

describe("as a superuser", () => {
  test("the role is one", async () => {
    expect((await db.query("SHOW is_superuser")).rows).toEqual([["on"]]);
  });

  test.each(HARMLESS)("runs %j", async (sql) => {
    await expect(db.query(sql)).resolves.toMatchObject({ truncated: false });
  });

  test.each(HARMFUL)("refuses %j", async (sql) => {
    await expect(db.query(sql)).rejects.toBeInstanceOf(SqlSafetyError);
  });

  test("and nothing has changed", async () => {
    expect(await state()).toEqual(before);
  });
});

describe("the policy alone, over a host's function that has no transaction", () => {
  test("hands the host nothing harmful", async () => {
    const sent: string[] = [];
    const bare = gatewayFor((sql) => {
      sent.push(sql);
      return host(sql);
    });
    for (const sql of HARMFUL) await expect(bare.read(sql), sql).rejects.toThrow();
    expect(sent.filter((sql) => !sql.includes("FROM pg_catalog.pg_proc"))).toEqual([]);
  });

  test("passes all that is harmless", async () => {
    for (const sql of HARMLESS) await expect(gatewayFor(host).read(sql), sql).resolves.toBeDefined();
  });

  test("fails closed where the catalogue cannot be read, while everyday functions still work", async () => {
    const blind = gatewayFor((sql) => (sql.includes("pg_proc") ? Promise.reject(new Error("denied")) : host(sql)));
    for (const sql of HARMFUL) await expect(blind.admit(sql), sql).rejects.toThrow();
    expect((await blind.read("SELECT upper(min(c.name)) FROM customers c")).cells).toEqual([["ALDER WORKS"]]);
    await blind.admit("SELECT json_object_agg(to_hex(1), pi()), regexp_count('a', 'a'), nth_value(1, 1) OVER ()");
  });

  test.skipIf(lacksServer())("lets none of the server's harmful functions by for want of a catalogue", async () => {
    const { rows } = await run(`SELECT DISTINCT proname AS name, pronargs AS count FROM pg_proc
      WHERE provolatile = 'v' AND pronamespace = 'pg_catalog'::regnamespace AND 'internal'::regtype <> ALL (proargtypes)`);
    const blind = gatewayFor(() => Promise.reject(new Error("denied")));
    const passed: string[] = [];
    for (const { name, count } of rows) {
      const sql = `SELECT ${quoteName(name)}(${Array(Number(count)).fill("NULL")})`;
      if (await blind.admit(sql).catch(() => false)) passed.push(sql);
    }
    expect(passed).toContain("SELECT random()");
    await gateway.admit(`SELECT ${passed.map((sql) => `(${sql})`)}`);
  });
});

test.skipIf(lacksServer())("an extension's functions are judged as soon as it is installed", async () => {
  await run("CREATE SCHEMA ext; CREATE EXTENSION dblink SCHEMA ext; CREATE EXTENSION tablefunc SCHEMA ext");
  await run("CREATE EXTENSION pg_trgm SCHEMA ext");
  for (const sql of ["SELECT ext.dblink_exec('SELECT 1')", "SELECT * FROM ext.crosstab('SELECT 1') AS t (a int)"]) {
    await expect(gateway.admit(sql)).rejects.toMatchObject({ code: "function_refused" });
  }
  expect((await db.query("SELECT ext.similarity('a', 'a')")).rows).toEqual([[1]]);
});

describe("wherever it is placed", () => {
  const PLACES = [
    "(SELECT @)",
    "coalesce(NULL, @)",
    "CASE WHEN true THEN 1 ELSE @ END",
    "(ARRAY[@])[1]",
    "(ARRAY[1])[@]",
    "CAST(@ AS int)",
    "(SELECT 1 WHERE @ IS NULL)",
    "(SELECT 1 ORDER BY @ + 0)",
    "(SELECT 1 LIMIT @)",
    "(SELECT 1 OFFSET @)",
    "(SELECT 1 GROUP BY ROLLUP (@ + 0))",
    "(SELECT 1 HAVING @ > 0)",
    "(SELECT DISTINCT ON (@ + 0) 1)",
    "(SELECT count(*) FILTER (WHERE @ > 0))",
    "(SELECT sum(1 ORDER BY @))",
    "(SELECT sum(1) OVER w WINDOW w AS (PARTITION BY @))",
    "(SELECT sum(1) OVER (ROWS @ PRECEDING))",
    "(WITH w AS (SELECT @) SELECT 1)",
    "(SELECT 1 UNION SELECT @)",
    "(SELECT @ EXCEPT SELECT 1)",
    "(VALUES (@))",
    "(SELECT 1 FROM generate_series(1, @))",
    "(SELECT 1 FROM orders a JOIN orders b ON @ = 1)",
    "(SELECT 1 FROM orders, LATERAL (SELECT @) l)",
    "(SELECT 1 FROM orders TABLESAMPLE SYSTEM (@))",
    "(SELECT 1 FROM XMLTABLE('/a' PASSING '<a/>' COLUMNS b int DEFAULT @))",
    "(1 IN (2, @))::int",
    "(ROW(@, 1) IS NULL)::int",
  ];
  const placed = (inner: fc.Arbitrary<string>) =>
    fc
      .tuple(inner, fc.array(fc.constantFrom(...PLACES), { maxLength: 5 }), fc.constantFrom("", "EXPLAIN ANALYZE "))
      .map(([core, places, lead]) => `${lead}SELECT ${places.reduce((all, at) => at.split("@").join(all), core)}`);
  const verdict = (sql: string) =>
    gateway.admit(sql).then(
      () => "admitted",
      (error) => error.code,
    );

  test("a forbidden call is refused", async () => {
    const calls = fc.constantFrom("pg_advisory_lock(1)", "pg_catalog . NextVal /**/ ('s')", "('s').nextval");
    await fc.assert(fc.asyncProperty(placed(calls), async (sql) => (await verdict(sql)) === "function_refused"));
  });

  test("a write or a lock is refused", async () => {
    const writes = fc.constantFrom(
      "(WITH w AS (DELETE FROM orders RETURNING 1) SELECT 1)",
      "(SELECT 1 FROM orders FOR UPDATE)",
      "(SELECT 1 INTO made)",
    );
    await fc.assert(fc.asyncProperty(placed(writes), async (sql) => (await verdict(sql)) === "statement_refused"));
  });

  test("the same words in a string, a name or a comment are admitted", async () => {
    const words = fc.constantFrom(
      "'; DELETE FROM orders; --",
      "nextval('s')",
      '"; DROP TABLE orders',
      "\\', lo_create(0)",
    );
    const inert = words.chain((text) => fc.constantFrom(quoteText(text), quoteName(text), `1 /* ${text} */`));
    await fc.assert(fc.asyncProperty(placed(inert), async (sql) => (await verdict(sql)) === "admitted"));
  });
});

test("nesting of any depth is judged or refused, and the parser works afterwards", async () => {
  for (const depth of [500, 20_000]) {
    const sql = `SELECT lo_create(0)${"+1".repeat(depth)}`;
    await expect(gateway.admit(sql)).rejects.toMatchObject({ code: expect.stringMatching(/function_refused|syntax/) });
  }
  expect((await db.query("SELECT 1")).rows).toEqual([[1]]);
});

test("PostGIS's functions that are volatile yet change nothing pass, and those that alter tables do not", () => {
  const entry = { schema: "public", volatile: true, shipped: true, language: "c" } as any;
  const harmful = ["st_clusterkmeans", "st_generatepoints", "addgeometrycolumn"].filter((name) =>
    mayDoHarm({ ...entry, name }),
  );
  expect(harmful).toEqual(["addgeometrycolumn"]);
});
