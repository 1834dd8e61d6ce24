import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { explain } from "../../../src/advice/plan/explain.js";
import { tuningForModel } from "../../../src/advice/tune/for-model.js";
import { tune } from "../../../src/advice/tune/tune.js";
import { connect, gatewayFor } from "../../../src/gateway/database.js";
import { newUser } from "../../cli/pgtalk.js";
import { lacks } from "../../support/needs.js";
import { startPgbouncer } from "../../support/pgbouncer.js";
import { findProgram } from "../../support/programs.js";
import { PASSWORD, startSecureCluster } from "../../support/secure-cluster.js";
import { direct, freshDatabase, lacksServer } from "../../support/server.js";

const FIXTURE = readFileSync(new URL("../../fixtures/tune.sql", import.meta.url), "utf8");
const LOOKUP = "SELECT * FROM orders WHERE customer_id = 5";
const LEFTOVERS = `SELECT (SELECT count(*) FROM pg_class WHERE relpersistence = 't' OR relname LIKE 'pgtalk%'),
  (SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL)`;

/** `orders (customer_id)` for each advised index. */
const shapes = ({ indexes }) => indexes.map(({ sql }) => /ON (?:public\.)?(.*);/.exec(sql)?.[1]);

/** The tests that every version must pass. `setUp` gives the URL of a database that holds the fixture. */
function onEveryVersion(setUp: () => Promise<string>) {
  const reader = `reader_${randomBytes(4).toString("hex")}`;
  const on = {} as { url: string; db: any };
  const gateway = (options = {}) => gatewayFor(on.db, options);
  beforeAll(async () => {
    on.url = await setUp();
    await direct(on.url, "VACUUM");
    await direct(
      on.url,
      `CREATE ROLE ${reader}; GRANT USAGE ON SCHEMA archive TO ${reader}; GRANT SELECT ON ALL TABLES IN SCHEMA public, archive TO ${reader}`,
    );
    on.db = await connect(on.url);
  });
  afterAll(async () => {
    await on.db?.close();
    await direct(on.url, `DROP OWNED BY ${reader}; DROP ROLE ${reader}`).catch(() => {});
  });

  test("plans a write or a statement with parameters, and runs neither", async () => {
    const update = await explain(gateway(), "UPDATE orders SET total = 0 WHERE customer_id = $1", { analyze: true });
    expect([update.measured, update.steps.map(({ title }) => title)]).toEqual([
      false,
      ["Update rows of orders", "Read all of orders"],
    ]);
    expect(update.summary[0]).toMatch(
      /estimated 100% of the time goes to reading all of orders .* chosen by customer_id/,
    );
    const asReader = await explain(gateway({ role: reader }), "DELETE FROM orders WHERE shop = 1");
    expect(asReader.summary.at(-1)).toContain("the plan for finding its rows");
    expect((await explain(gateway(), "SELECT * FROM events WHERE day = $1")).steps.at(-1)?.title).toBe(
      "Read all of events_new",
    );
    const joined = await explain(gateway(), "SELECT * FROM events e JOIN shops s ON s.id = e.device");
    expect(joined.steps[0]?.title).toBe("Join events to shops");

    for (const sql of [
      "EXPLAIN UPDATE orders SET total = 0",
      "EXPLAIN (COSTS off) DELETE FROM orders WHERE total = $1",
    ]) {
      expect(String((await on.db.query(sql)).rows)).toContain("Seq Scan on orders");
    }
    for (const sql of [
      "(ANALYZE off, ANALYZE) DELETE FROM shops",
      "ANALYSE UPDATE shops SET id = 0",
      "CREATE TABLE t AS SELECT",
    ]) {
      await expect(on.db.query(`EXPLAIN ${sql}`)).rejects.toMatchObject({ code: "statement_refused" });
    }
    await expect(explain(gateway(), "SELECT 1 / 0 FROM orders WHERE id = $1")).rejects.toThrow("division by zero");
    expect((await on.db.query("SELECT name FROM pg_prepared_statements")).rows).toEqual([]);
  });

  test.each([
    "SELECT sum(CASE WHEN status = $1 THEN $2 ELSE $3 END) FROM orders WHERE placed_at > now() - interval $4",
    "SELECT date_trunc($1, placed_at), extract($2 FROM min(placed_at)) FROM orders GROUP BY date_trunc($3, placed_at)",
    "SELECT concat($1, id) FROM orders WHERE placed_at::date > current_date - $2 AND id = ANY (ARRAY[$3, $4]) AND $5 IS NULL",
  ])("plans what pg_stat_statements made of a statement: %s", async (sql) => {
    expect((await explain(gateway(), sql)).steps.at(-1)?.title).toContain("orders");
  });

  test("times a query when asked, and gives a repeated subquery its due", async () => {
    const sql = "SELECT (SELECT sum(total) FROM orders WHERE customer_id = c.id) FROM customers c WHERE id <= 4";
    for (const analyze of [false, true]) {
      const { measured, steps } = await explain(gateway(), sql, { analyze });
      expect([measured, steps.at(-1)]).toMatchObject([analyze, { title: "Read all of orders", runs: 4 }]);
      if (!analyze) expect(steps.at(-1)?.share).toBeGreaterThan(0.95);
    }
  });

  test.each([
    [
      `${LOOKUP}; ${LOOKUP} AND shop = 3; UPDATE orders SET total = 0 WHERE customer_id = $1`,
      ["orders (customer_id, shop)"],
    ],
    ["SELECT * FROM orders WHERE shop = 3 ORDER BY placed_at DESC LIMIT 2", ["orders (shop, placed_at)"]],
    ["SELECT * FROM orders ORDER BY shop, total DESC LIMIT 5", ["orders (shop, total DESC)"]],
    [
      "WITH w AS (SELECT * FROM waiting) SELECT * FROM w ORDER BY placed_at LIMIT 5",
      ["orders (placed_at) WHERE status = 'pending'::text"],
    ],
    ["SELECT * FROM waiting", ["orders (status) WHERE status = 'pending'::text"]],
    ["SELECT sum(total) FROM orders WHERE shop = $1", ["orders (shop) INCLUDE (total)"]],
    [
      "SELECT o.* FROM customers c JOIN orders o ON o.customer_id = c.id WHERE lower(email) = 'user5@example.com'",
      ["customers (lower((email)::text))", "orders (customer_id)"],
    ],
    ["SELECT * FROM customers WHERE email LIKE 'User777%'", ["customers (email text_pattern_ops)"]],
    [
      `SELECT * FROM posts WHERE tags @> '{t5}' OR meta @> '{"ref": "r7"}'`,
      ["posts USING gin (meta jsonb_path_ops)", "posts USING gin (tags)"],
    ],
    [
      "SELECT * FROM posts WHERE to_tsvector('simple', body) @@ 'word7'",
      ["posts USING gin (to_tsvector('simple'::regconfig, body))"],
    ],
    ["SELECT * FROM posts WHERE meta ->> 'ref' = 'r7'", ["posts ((meta ->> 'ref'::text))"]],
    [
      'SELECT * FROM orders WHERE total = 7; SELECT * FROM orders WHERE "Odd ""Name""" = 7',
      ['orders ("Odd ""Name""")', "orders (total)"],
    ],
    ["SELECT * FROM events WHERE device = 7", ["events_new (device)", "events_old (device)"]],
    ["DELETE FROM customers WHERE id = 3", ["orders (customer_id)"]],
  ])("advises for %s, and has no more to say once that is built", async (script, expected) => {
    const tuning = await tune(gateway({ role: reader }), script);
    expect(shapes(tuning).sort()).toEqual(expected);
    expect(tuning.indexes[0]).toMatchObject({ measured: false, method: "statistics", beforeMs: null });

    const statements = [
      ...new Set([
        ...tuning.indexes.map(({ sql }) => sql),
        ...tuning.indexes.flatMap(({ attachSql }) => attachSql ?? []),
      ]),
    ];
    const names = statements.map((sql) => /INDEX (?:CONCURRENTLY )?(.*) ON/.exec(sql)?.[1]);
    onTestFinished(
      async () => void (await direct(on.url, `DROP INDEX ${tuning.indexes[0].attachSql ? names.at(-1) : names}`)),
    );
    for (const sql of statements) await direct(on.url, sql);
    if (expected[0].includes("lower")) await direct(on.url, "ANALYZE customers");
    const after = await tune(gateway(), script);
    expect(after.indexes).toEqual([]);
    expect(String(after.statements.flatMap(({ summary }) => summary))).not.toContain("reading all of");
  });

  test.each([
    ["SELECT * FROM orders WHERE id = 5", /No index is needed: it reads few rows/],
    ["SELECT * FROM shops WHERE id = 5", /Nothing is needed/],
    ["SELECT * FROM orders WHERE status = 'done'", /too many of the rows/],
    ["SELECT * FROM orders WHERE lower(status) = 'done'", /too many of the rows/],
    [
      "SELECT * FROM customers WHERE joined_at::date = '2024-02-02'",
      /customers_joined cannot be used. Rewrite it as a range/,
    ],
    ["SELECT * FROM orders WHERE id::text = '5'", /orders_pkey cannot be used.*cast to integer/],
    ["SELECT * FROM orders WHERE date_trunc('day', placed_at) = '2024-02-02'", /Rewrite it as a range/],
    ["SELECT * FROM orders WHERE total = (random() * 9)::int", /volatile function/],
    ["SELECT * FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)", /NOT EXISTS/],
    ["SELECT * FROM orders ORDER BY id OFFSET 25000 LIMIT 10", /keyset/],
    ["SELECT * FROM posts WHERE body LIKE '%d777'", /leading wildcard.*pg_trgm/],
    ["SELECT * FROM posts WHERE 't5' = ANY (tags)", /tags @> ARRAY/],
    ["SELECT * FROM orders WHERE customer_id % $1 = $2 AND total + $3 = $4", /arithmetic/],
    ["SELECT count(*) FROM fresh", /ANALYZE public.fresh;/],
  ])("advises no index for %s", async (sql, words) => {
    const tuning = await tune(gateway(), sql);
    expect([tuning.indexes, tuningForModel(tuning)]).toEqual([[], expect.stringMatching(words)]);
  });

  test("measures on copies, through schemas, views, partitions and writes, for a role that can only read", async () => {
    const events: any[] = [];
    const script = `
      SELECT * FROM public.waiting ORDER BY placed_at LIMIT 5;
      SELECT archive.orders.id FROM archive.orders, public.orders WHERE amount = 3 AND archive.orders.id = public.orders.id;
      SELECT count(*) FROM events WHERE device = $1;
      UPDATE orders SET id = nextval('orders_id_seq') WHERE customer_id = 9;
      SELECT * FROM guarded WHERE customer_id = 9;
      SELECT * FROM secrets WHERE id = 7;
      SELECT * FROM orders WHERE customer_id = 9 AND status LIKE $1;
      SELECT nothing FROM orders;`;
    const tuning = await tune(gateway({ role: reader }), script, {
      measure: true,
      emit: (event) => events.push(event),
    });
    expect(tuning.statements.map(({ measured, notes, error }) => measured || (error?.message ?? notes[0]))).toEqual([
      ...[true, true, true, true],
      expect.stringContaining("security barrier"),
      expect.stringContaining("row security"),
      expect.stringContaining("no typical value"),
      expect.stringContaining('"nothing" does not exist'),
    ]);
    const tables = tuning.indexes.map(({ table, measured }) => `${table} ${measured}`);
    expect(tables).toEqual(
      expect.arrayContaining(["public.orders true", "public.events_new true", "public.secrets false"]),
    );
    expect(tuning.indexes[0]).toMatchObject({
      method: "measured",
      beforeMs: expect.any(Number),
      afterMs: expect.any(Number),
    });
    expect(events[0].text).toMatch(/will copy [\d,]+ kB to temporary tables \(.*archive\.orders/);
    expect(events.at(-1)).toMatchObject({ type: "progress", done: 1, total: 1 });
    expect(await direct(on.url, `${LEFTOVERS}, last_value FROM orders_id_seq`)).toEqual([["0", "0", "30000"]]);
  });
  return { on, gateway, reader };
}

describe.skipIf(lacksServer())("on the default server", () => {
  const { on, gateway, reader } = onEveryVersion(() => freshDatabase(FIXTURE));
  const until = (sql: string, undo: string) => {
    onTestFinished(async () => void (await direct(on.url, undo)));
    return direct(on.url, sql);
  };

  test("shows a model no literal of a statement, a view or a predicate", async () => {
    const sql = "SELECT * FROM waiting WHERE total <> 4242 ORDER BY placed_at LIMIT 5";
    const tuning = await tune(gateway(), `${sql}; SELECT 'x4242'::int`);
    const text = tuningForModel(tuning);
    expect(text).toContain("(placed_at) WHERE status = ?::text");
    expect(text).not.toMatch(/4242|pending/);
  });

  test("keeps to the tables that may be used", async () => {
    await expect(tune(gateway({ tables: ["waiting"] }), LOOKUP)).rejects.toMatchObject({ code: "statement_refused" });
    expect((await tune(gateway({ tables: ["waiting"] }), "TABLE waiting")).indexes).toEqual([]);
  });

  test("finds statistics that a sample proves stale", async () => {
    await until(
      "CREATE TABLE jobs WITH (autovacuum_enabled = off) AS SELECT 0 AS state FROM generate_series(1, 9000)",
      "DROP TABLE jobs",
    );
    await direct(on.url, "ANALYZE jobs");
    await direct(on.url, "UPDATE jobs SET state = 1 WHERE ctid < '(20,0)'; SELECT pg_stat_force_next_flush()");
    const advice = async () => (await tune(gateway(), "SELECT * FROM jobs WHERE state = 1")).analyze;
    await expect.poll(advice, { timeout: 20_000 }).toMatchObject([{ sql: "ANALYZE public.jobs;" }]);
    await direct(on.url, "ANALYZE jobs");
    expect(await advice()).toEqual([]);
  });

  test("advises ANALYZE for a new value and for a table analyzed while empty, and not for a load just before it", async () => {
    const load = (table: string, state: string, rows = 9000) =>
      `INSERT INTO ${table} SELECT ${state} FROM generate_series(1, ${rows}) n`;
    await until(
      `${["early", "loaded", "added"].map((name) => `CREATE TABLE ${name} (state int) WITH (autovacuum_enabled = off);`).join("")}
      ANALYZE early; ${load("early", "n")}; CREATE INDEX ON early (state);
      ${load("loaded", "n % 9")}; ${load("added", "n % 9")}; ANALYZE loaded, added;
      ${load("added", "9", 600)}; ${load("added", "n % 9", 900)}`,
      "DROP TABLE early, loaded, added",
    );
    const script = ["early", "loaded", "added"].map((name) => `SELECT * FROM ${name} WHERE state = 9;`).join("");
    const { analyze } = await tune(gateway(), script);
    expect(analyze.map(({ sql }) => sql)).toEqual(["ANALYZE public.added;", "ANALYZE public.early;"]);
  });

  test("uses HypoPG and pg_trgm where they are installed, and resets HypoPG", async () => {
    await until("CREATE EXTENSION hypopg SCHEMA archive; CREATE EXTENSION pg_trgm", "DROP EXTENSION hypopg, pg_trgm");
    const tuning = await tune(
      gateway(),
      `${LOOKUP}; SELECT * FROM events WHERE device = 7; SELECT * FROM posts WHERE body LIKE '%d777'`,
    );
    expect(shapes(tuning)).toEqual([
      "orders (customer_id)",
      "events_new (device)",
      "events_old (device)",
      "posts USING gin (body gin_trgm_ops)",
    ]);
    expect(tuning.indexes.map(({ method }) => method)).toEqual(["hypopg", "hypopg", "hypopg", "statistics"]);
    expect(String((await on.db.query(`EXPLAIN ${LOOKUP}`)).rows)).toContain("Seq Scan");
  });

  test("past the cap it samples, keeping the rows that are looked up and those that join to them", async () => {
    // The division fails on the copies unless they have this customer, and all of the customer's orders.
    const [[count]] = await direct(on.url, "SELECT count(*) FROM orders WHERE customer_id = 4711");
    const sql = `SELECT 1 / (count(*) / ${count}) FROM customers c JOIN orders o ON o.customer_id = c.id WHERE email = 'User4711@example.com'`;
    const { copied, statements, notices } = await tune(gateway(), sql, { measure: true, maxCopyBytes: 2 ** 20 });
    expect([copied?.bytes, copied?.sampled.sort()]).toEqual([2 ** 20, ["public.customers", "public.orders"]]);
    expect([statements[0].measured, notices]).toEqual([true, [expect.stringContaining("sample")]]);
  });

  test("a baseline that runs out of time counts as over", async () => {
    const sql = "SELECT sum((SELECT max(total) FROM orders WHERE customer_id = c.id)) FROM customers c WHERE id < 4000";
    const { indexes } = await tune(gateway({ timeoutMs: 1000 }), sql, { measure: true });
    expect(indexes).toMatchObject([{ beforeMs: 1000, beforeIsOver: true, afterIsOver: false }]);
  });

  test("a function that writes is stopped on the copy too", async () => {
    await until(
      "CREATE FUNCTION mark() RETURNS bigint LANGUAGE sql AS 'SELECT nextval(''orders_total_idx'')'",
      "DROP FUNCTION mark",
    );
    const { statements } = await tune(gateway(), "SELECT mark() FROM orders WHERE customer_id = 4711", {
      measure: true,
    });
    expect(statements[0].notes[0]).toContain("tried to change data");
    expect(await direct(on.url, "SELECT is_called FROM orders_total_idx")).toEqual([["f"]]);
  });

  test("without the right to temporary tables it says so, and estimates", async () => {
    const database = new URL(on.url).pathname.slice(1);
    await until(
      `REVOKE TEMPORARY ON DATABASE ${database} FROM PUBLIC`,
      `GRANT TEMPORARY ON DATABASE ${database} TO PUBLIC`,
    );
    const { indexes, notices } = await tune(gateway({ role: reader }), LOOKUP, { measure: true });
    expect([indexes[0].measured, notices]).toEqual([false, [expect.stringContaining("GRANT TEMPORARY")]]);
  });

  test("the command prints advice, and says what is wrong with its input", async () => {
    const user = await newUser(on.url);
    const [text, none, cap] = await Promise.all([
      user.run(["tune", "-"], { input: `${LOOKUP};\nDROP TABLE orders;` }),
      user.json(["tune"]),
      user.json(["tune", LOOKUP, "--measure", "--max-copy", "lots"]),
    ]);
    expect(text.stdout).toMatch(
      /Skipped: DROP is refused.*\nCREATE INDEX CONCURRENTLY orders_customer_id_idx ON .*Not measured.*Cost to writes/s,
    );
    expect(none.value.error.message).toContain("CREATE EXTENSION pg_stat_statements");
    expect([cap.status, cap.value.error.code]).toEqual([2, "invalid_option"]);
  });

  test.each(["SIGINT", "SIGKILL"] as const)("%s in mid-statement leaves nothing behind", async (signal) => {
    const sql = "SELECT pg_sleep(100) AS napping FROM orders WHERE customer_id = 4711";
    const { child, ended } = (await newUser(on.url)).start(["tune", sql, "--measure", "--timeout", "100"]);
    const timing = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    await vi.waitUntil(async () => (await direct(on.url, timing)).length > 0, { timeout: 30_000 });
    child.kill(signal);
    await ended;
    await expect.poll(() => direct(on.url, LEFTOVERS), { timeout: 20_000 }).toEqual([["0", "0"]]);
  });
});

const newest = process.env.TEST_POSTGRES_18_BIN;
const ready = newest && findProgram("pgbouncer") && findProgram("openssl");

describe.skipIf(lacks(ready, "pgbouncer, openssl and PostgreSQL 18 (TEST_POSTGRES_18_BIN)"))("on PostgreSQL 18", () => {
  let cluster;
  afterAll(() => cluster?.stop());
  const { on, gateway } = onEveryVersion(async () => {
    cluster = await startSecureCluster(newest);
    await direct(cluster.url, "ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements");
    await cluster.restart();
    const url = cluster.url.replace(/postgres$/, "shop");
    await direct(url, `${FIXTURE}; CREATE EXTENSION pg_stat_statements`);
    return url;
  });

  test("with no script it takes the heaviest statements, and shows none of their values", async () => {
    await direct(on.url, "SELECT pg_stat_statements_reset()");
    const often =
      "SELECT * FROM orders WHERE customer_id = 4242 AND placed_at > now() - interval '90 years' /* ann */;";
    await direct(on.url, `${often.repeat(20)} SELECT * FROM orders WHERE id = 4242`);
    const tuning = await tune(gateway(), undefined, { measure: true });
    expect(tuning.statements.find(({ load }) => load?.calls === 20)).toMatchObject({ measured: true });
    expect(shapes(tuning)).toEqual([expect.stringMatching(/^orders \((customer_id|placed_at)/)]);
    expect(tuning.statements.map(({ sql }) => sql).join()).not.toMatch(/4242|ann/);
  });

  test("behind a pooler, for a role that is read-only by default, nothing stays on the server's connection", async () => {
    await direct(on.url, "GRANT SELECT ON orders TO app; ALTER ROLE app SET default_transaction_read_only = on");
    const bouncer = await startPgbouncer(cluster);
    const db = await connect(`host=localhost port=${bouncer.port} user=app password=${PASSWORD} dbname=shop`);
    onTestFinished(() => db.close().finally(bouncer.stop));
    const { indexes } = await tune(gatewayFor(db), "SELECT * FROM orders WHERE customer_id = $1", { measure: true });
    expect(indexes).toMatchObject([{ measured: true }]);
    const state =
      "SELECT count(*), pg_my_temp_schema()::int, current_setting('temp_buffers') FROM pg_prepared_statements";
    expect((await db.query(state)).rows).toEqual([[0, 0, "8MB"]]);
  });

  test("on a standby it says why it cannot measure, and estimates", async () => {
    writeFileSync(join(cluster.data, "standby.signal"), "");
    await cluster.restart();
    const { indexes, notices } = await tune(gateway(), "DELETE FROM orders WHERE customer_id = $1", { measure: true });
    expect([indexes, notices]).toMatchObject([[{ measured: false }], [expect.stringContaining("standby")]]);
  });
});
