import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { checkHealth } from "../../../src/advice/health/health.js";
import { gatewayFor } from "../../../src/gateway/database.js";
import { connect } from "../../../src/index.js";
import { freePort, startCluster } from "../../support/cluster.js";
import { lacks } from "../../support/needs.js";
import { postgresBin } from "../../support/programs.js";
import { direct, lacksServer } from "../../support/server.js";

const FAULTS = readFileSync(new URL("faults.sql", import.meta.url), "utf8");
const CONFIG = `autovacuum_naptime = 1d
autovacuum_max_workers = 1
shared_preload_libraries = pg_stat_statements
max_prepared_transactions = 2
max_connections = 20
wal_receiver_status_interval = 1\n`;
const AT_ONCE = { blockedSeconds: 0, idleSeconds: 0, preparedSeconds: 0 };
const eventually = (work) => vi.waitFor(work, { timeout: 30_000, interval: 30 });
const bin18 = process.env.TEST_POSTGRES_18_BIN;

describe.skipIf(lacksServer() || lacks(bin18, "PostgreSQL 18: set TEST_POSTGRES_18_BIN")).each([
  ["the installed PostgreSQL", postgresBin],
  ["PostgreSQL 18", () => bin18],
])("on %s", (_, bin) => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  let db;
  beforeAll(async () => {
    cluster = await startCluster({
      bin: bin(),
      prepare: async (data) => appendFileSync(join(data, "postgresql.conf"), CONFIG),
    });
    db = await connect(cluster.url);
  });
  afterAll(async () => {
    await db?.close();
    await cluster?.stop();
  });

  const examine = (thresholds = {}, scope = {}, on = db) => checkHealth(gatewayFor(on, scope), { thresholds });
  const found = async (check: RegExp, ...how: any[]) =>
    (await examine(...how)).findings.filter((each) => check.test(each.check));
  const named = (findings) => findings.map(({ check, object }) => `${check} ${object.replace(/^public\./, "")}`).sort();

  /** A session flushes its counters as it exits, and the next test must not meet it. */
  async function psql(script: string, url = cluster.url) {
    const file = join(cluster.folder, "script.sql");
    writeFileSync(file, script);
    await cluster.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", file, url);
    await eventually(async () =>
      expect(await direct(url, "SELECT FROM pg_stat_activity WHERE application_name = 'psql'")).toEqual([]),
    );
  }
  const fix = (findings, url?) => psql([...new Set(findings.map((finding) => finding.fix))].join("\n"), url);

  async function session(sql: string) {
    const client = new pg.Client(cluster.url).on("error", () => {});
    await client.connect();
    onTestFinished(() => client.end());
    await client.query(sql);
    return { pid: (client as any).processID, client };
  }
  async function waiter(sql: string) {
    const { pid, client } = await session("SELECT");
    const done = client.query(sql).catch((error) => error);
    await eventually(async () =>
      expect(await direct(cluster.url, `SELECT FROM pg_locks WHERE pid = ${pid} AND NOT granted`)).toHaveLength(1),
    );
    return { pid, done };
  }

  test("risky settings are mended where they were set, and then all is well", async () => {
    await psql("ALTER DATABASE postgres SET enable_indexscan = off; CREATE EXTENSION pg_stat_statements");
    const fresh = async () => {
      const other = await connect(cluster.url);
      return examine({}, {}, other).finally(() => other.close());
    };
    const { findings } = await fresh();
    expect(findings).toMatchObject([{ severity: "critical", object: "fsync" }, { object: "enable_indexscan" }]);
    await fix(findings);
    await eventually(async () => expect(await fresh()).toEqual({ summary: "All is well.", findings: [], skipped: [] }));
    await psql("ALTER SYSTEM RESET fsync; SELECT pg_reload_conf()");
  });

  test("every planted fault is found, no decoy is, and the printed fixes cure them", async () => {
    await psql(FAULTS);
    await psql(`VACUUM ANALYZE bad_child, covered, child_1, bad_dead, bad_bloated, roomy, bad_unvacuumed;
      DELETE FROM bad_dead WHERE id > 6000; INSERT INTO bad_stale SELECT generate_series(1, 20000);
      CREATE INDEX bad_cancelled ON items (e); UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'bad_cancelled'::regclass;
      \\set ON_ERROR_STOP 0
      CREATE UNIQUE INDEX CONCURRENTLY bad_not_unique ON bad_dead ((id / 10));`);
    const all = /^(?!heavy)/;
    const faults = async () => (await found(all)).filter(({ object }) => object !== "fsync");
    const findings = await faults();
    const expected = {
      duplicate_index: `bad_twin bad_twin_of_key bad_shortest bad_shorter bad_same_predicate bad_by_lower bad_twin_of_clustered
        bad_partitioned_twin bad_twin_of_part bad_idle_twin`,
      invalid_index: "bad_cancelled bad_leftover bad_not_unique bad_incomplete bad_incomplete_key",
      unindexed_foreign_key: "bad_child bad_partitioned_child",
      sequence_exhaustion:
        "bad_serial bad_identity bad_default bad_descending bad_capped bad_restarted bad_cycling_too_late bad_referred",
      dead_rows: "bad_dead",
      bloat: "bad_bloated",
      stale_statistics: "bad_stale bad_analyzed_empty bad_analyzed_small",
      risky_setting: "bad_unvacuumed",
    };
    const planted = Object.entries(expected).flatMap(([check, names]) =>
      names.split(/\s+/).map((name) => `${check} ${name}`),
    );
    expect(named(findings)).toEqual([...planted, 'duplicate_index "bad_""Twin""\nthree"'].sort());
    for (const { fix } of findings.filter(({ fix }) => /TYPE bigint|FULL|^(DROP|CREATE) INDEX (?!CONC)/m.test(fix))) {
      expect(fix).toMatch(/lock_timeout|SKIP_LOCKED/);
    }
    expect(named(await found(all, {}, { tables: ["bad_child", "referrer"] }))).toEqual([
      "risky_setting fsync",
      "sequence_exhaustion bad_referred",
      "unindexed_foreign_key bad_child",
    ]);

    // An index is unused only on old statistics, and not while another check speaks of it.
    const young = await examine();
    expect(young.skipped).toEqual([{ check: "unused_index", reason: expect.stringContaining("too young") }]);
    await psql("CREATE INDEX wider ON covered (x, y)");
    expect(named(await found(/unused/, { unusedDays: 1e-9 }))).not.toContain("unused_index idle");
    await psql("DROP INDEX wider");
    const unused = await found(/unused/, { unusedDays: 1e-9 });
    expect(named(unused)).toEqual(["unused_index idle"]);

    await fix([...findings, ...unused]);
    expect(await faults()).toEqual([]);
    await psql("DROP INDEX idle_original");
    expect(await found(/unused/, { unusedDays: 0 })).toMatchObject([{ object: "public.idle_cover" }]);
    expect(await direct(cluster.url, "SELECT count(*) FROM pg_indexes WHERE tablename = 'child_2'")).toEqual([["1"]]);
  });

  test("a bloated index, and counters that were lost or came late", async () => {
    await psql(`CREATE DATABASE counted;
      \\connect counted
      CREATE TABLE parent (id int PRIMARY KEY);
      CREATE TABLE lost AS SELECT generate_series(1, 25000) AS id;
      ALTER TABLE lost ADD FOREIGN KEY (id) REFERENCES parent NOT VALID;
      CREATE TABLE thinned AS SELECT generate_series(1, 3000) AS id;
      CREATE INDEX airy ON thinned (id) WITH (fillfactor = 10);
      ALTER INDEX airy RESET (fillfactor);`);
    const url = cluster.url.replace(/postgres$/, "counted");
    await psql(
      `SELECT pg_stat_reset();
      CREATE TABLE vacuumed AS SELECT generate_series(1, 24000) AS id; DELETE FROM vacuumed WHERE id % 2 = 0;
      CREATE TABLE emptied AS SELECT generate_series(1, 12000) AS id; VACUUM ANALYZE vacuumed, emptied, thinned;
      DELETE FROM emptied WHERE id > 1200`,
      url,
    );
    const counted = await connect(url);
    onTestFinished(() => counted.close());
    const faults = () => found(/dead|stale|foreign|bloat/, { bloatBytes: 400_000 }, {}, counted);
    const findings = await faults();
    expect(named(findings)).toEqual([
      "bloat airy",
      "dead_rows emptied",
      "stale_statistics lost",
      "unindexed_foreign_key lost",
    ]);
    expect(findings[0].evidence).toContain("10,800 dead rows beside 1,200 live");
    // As a driver sends them: each as one query.
    for (const { fix } of findings) await direct(url, fix);
    expect(await faults()).toEqual([]);
    await psql("DROP DATABASE counted WITH (FORCE)");
  });

  test("an index is not unused when it is younger than the period", async () => {
    await psql("CREATE INDEX newcomer ON covered (x)");
    const [[days]] = await direct(
      cluster.url,
      "SELECT extract(epoch FROM now() - last_analyze) / 86400 FROM pg_stat_user_tables WHERE relname = 'bad_stale'",
    );
    const { findings, skipped } = await examine({ unusedDays: Number(days) });
    expect(named(findings.filter(({ check }) => check === "unused_index"))).toEqual(["unused_index idle_cover"]);
    expect(skipped).toEqual([{ check: "unused_index", reason: expect.stringContaining("that public.newcomer") }]);
    // No table is made after it, but one is analyzed.
    await psql("ANALYZE parent, items");
    expect(named(await found(/unused/, { unusedDays: 1e-9 }))).toContain("unused_index newcomer");
  });

  test("a queue behind a migration is traced to its head, without queueing, and without literals", async () => {
    const head = await session(
      "BEGIN; UPDATE items SET t = 'secret' WHERE id = 1; LOCK covered, roomy, bad_dead; ALTER SEQUENCE cycling CACHE 2",
    );
    const migration = await waiter("ALTER TABLE items ADD COLUMN w text DEFAULT 'secret'");
    const reader = await waiter("SELECT FROM items");
    const { findings, skipped } = await examine(AT_ONCE);
    const blocked = findings.filter(({ check }) => check === "blocked_session");
    expect(blocked.map(({ object }) => object)).toEqual([`pid ${migration.pid}`, `pid ${reader.pid}`]);
    expect(blocked[1].evidence).toMatch(
      new RegExp(`blocked by pid ${migration.pid}.*The cause: pid ${head.pid} .*SET t = \\?`, "s"),
    );
    expect(named(findings)).toContain(`idle_in_transaction pid ${head.pid}`);
    expect(JSON.stringify(findings)).not.toContain("secret");
    expect(skipped.filter(({ check }) => check !== "unused_index")).toEqual([
      { check: "sequence_exhaustion", reason: expect.stringContaining("public.cycling") },
    ]);
    await fix([blocked[1]]);
    await Promise.all([migration.done, reader.done]);
    expect(await found(/blocked|idle/, AT_ONCE)).toEqual([]);
  });

  test("a fix spares a later transaction, and a running build is not called invalid", async () => {
    const { pid, client } = await session("BEGIN; UPDATE items SET b = 1");
    const stale = await found(/idle/, AT_ONCE);
    await client.query("COMMIT; BEGIN; UPDATE items SET b = 2");
    await fix(stale);
    const build = await waiter("CREATE INDEX CONCURRENTLY building ON items (w)");
    const running = client.query("SELECT pg_sleep(600)").catch((error) => error.code);
    await eventually(async () => expect((await found(/long/, { longSeconds: 0 }))[0]?.evidence).toContain("pg_sleep"));
    const findings = await found(/long|invalid/, { ...AT_ONCE, longSeconds: 0 });
    expect(named(findings)).toEqual([`long_transaction pid ${pid}`]);
    await fix(findings);
    expect(await running).toBe("57014");
    await build.done;
  });

  test("vacuum is held back by a snapshot and by a prepared transaction, which also blocks", async () => {
    const { pid } = await session("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    await psql("BEGIN; UPDATE items SET b = 3; PREPARE TRANSACTION 'it''s'; DELETE FROM bad_dead");
    const blocked = await waiter("UPDATE items SET b = 4");
    expect(await found(/vacuum/, AT_ONCE)).toEqual([]);
    await psql("VACUUM bad_dead");
    const findings = await found(/vacuum|dead|prepared|blocked/, AT_ONCE);
    expect(named(findings)).toEqual(
      [
        `blocked_session pid ${blocked.pid}`,
        "dead_rows bad_dead",
        "prepared_transaction it's",
        "vacuum_behind it's",
        `vacuum_behind pid ${pid}`,
      ].sort(),
    );
    await fix(findings.filter(({ check }) => check !== "dead_rows"));
    await blocked.done;
    await fix(findings.filter(({ check }) => check === "dead_rows"));
    expect(await found(/vacuum|dead|prepared|blocked/, AT_ONCE)).toEqual([]);
  });

  test("a role is told what it could not examine, and the grants that it is given cure that", async () => {
    await psql("CREATE ROLE watcher; REVOKE SELECT ON pg_replication_slots FROM PUBLIC");
    const { skipped, findings } = await examine({}, { role: "watcher" });
    expect(skipped.map(({ check }) => check)).toEqual(
      expect.arrayContaining([
        "idle_in_transaction",
        "replication_slot",
        "sequence_exhaustion",
        "bloat",
        "heavy_statement",
      ]),
    );
    expect(named(findings)).toContain("risky_setting fsync");
    await psql(
      `${skipped.flatMap(({ reason }) => reason.match(/GRANT .*?;/g) ?? []).join("\n")} GRANT SELECT ON pg_replication_slots TO PUBLIC`,
    );
    expect((await examine({}, { role: "watcher" })).skipped).toMatchObject([{ check: "unused_index" }]);
  });

  test("the heaviest statements come without their comments", async () => {
    await psql("SELECT pg_stat_statements_reset(); SELECT /* secret */ pg_sleep(0.02); SELECT pg_sleep(0.03)");
    const findings = await found(/heavy/, { heavyMs: 40 });
    expect(findings).toMatchObject([
      { severity: "info", evidence: expect.stringMatching(/^2 calls .*: SELECT pg_sleep\(\$1\)$/) },
    ]);
  });

  test("connections near the limit", async () => {
    for (let count = 0; count < 13; count++) await session("SELECT");
    const findings = await found(/connections/);
    expect(findings).toMatchObject([{ object: "max_connections", evidence: expect.stringContaining("of the 17") }]);
    await fix(findings);
    await eventually(async () => expect(await found(/connections/)).toEqual([]));
  });

  test("transaction and multixact ids past a lowered limit, in every database", async () => {
    const multixact = "BEGIN; SELECT FROM parent FOR KEY SHARE; SAVEPOINT s; SELECT FROM parent FOR UPDATE; COMMIT;";
    await psql(multixact.repeat(50));
    const low = { freezeAges: 1e-7 };
    const findings = await found(/wraparound/, low);
    const databases = ["postgres", "template0", "template1"];
    expect(named(findings)).toEqual(
      ["multixact", "transaction"].flatMap((kind) => databases.map((name) => `${kind}_wraparound ${name}`)),
    );
    await fix(findings);
    expect(await found(/wraparound/, low)).toEqual([]);
  });

  test("a paused standby and an abandoned slot; the standby spares unused indexes", async () => {
    const [data, port] = [join(cluster.folder, "standby"), await freePort()];
    await cluster.run("pg_basebackup", "-d", cluster.url, "-D", data, "-R", "-c", "fast", "--no-sync", "--no-manifest");
    await cluster.run("pg_ctl", "-D", data, "-l", `${data}.log`, "-o", `-p ${port}`, "-w", "start");
    const url = cluster.url.replace(String(cluster.port), String(port));
    const standby = await connect(url);
    onTestFinished(async () => {
      await standby.close();
      await cluster.run("pg_ctl", "-D", data, "-m", "immediate", "stop");
    });
    await eventually(async () =>
      expect(await direct(cluster.url, "SELECT state FROM pg_stat_replication")).toEqual([["streaming"]]),
    );
    expect(await found(/unused/, { unusedDays: 0 })).toEqual([]);

    await direct(url, "SELECT pg_wal_replay_pause()");
    await psql(
      "SELECT pg_create_physical_replication_slot('abandoned', true); SELECT pg_logical_emit_message(true, 'x', repeat('x', 2000000))",
    );
    const low = { lagBytes: 1e6 };
    const findings = await found(/replication/, low);
    expect(named(findings)).toEqual(["replication_lag walreceiver", "replication_slot abandoned"]);
    const there = await examine(low, {}, standby);
    there.findings = there.findings.filter(({ check }) => check !== "duplicate_index");
    expect(named(there.findings)).toEqual(["replication_lag this standby", "risky_setting fsync"]);
    expect(there.skipped.map(({ reason }) => reason).join()).not.toContain("failed");

    await fix([there.findings[1]], url);
    await fix(findings);
    await eventually(async () => expect(await found(/replication/, low)).toEqual([]));
    expect(await found(/replication/, low, {}, standby)).toEqual([]);
  });

  test("an autovacuum that is throttled while tables wait", async () => {
    await psql(`DELETE FROM bad_child; ALTER SYSTEM SET autovacuum_naptime = 1; ALTER SYSTEM SET autovacuum_vacuum_cost_limit = 1;
      ALTER SYSTEM SET autovacuum_vacuum_cost_delay = 100; SELECT pg_reload_conf()`);
    const throttled = () => found(/vacuum/, { longSeconds: 0 });
    await eventually(async () => expect(await throttled()).toMatchObject([{ object: "autovacuum_vacuum_cost_limit" }]));
    expect(await found(/vacuum/)).toEqual([]);
    await fix(await throttled());
    // Before 16, a worker takes the new pace only with its next table.
    await psql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'autovacuum worker'");
    await eventually(async () => expect(await found(/vacuum|dead/, { longSeconds: 0 })).toEqual([]));
  });
});
