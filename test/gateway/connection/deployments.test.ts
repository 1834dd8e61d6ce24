import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serverEndpoint } from "../../../src/gateway/connection/server.js";
import { connect } from "../../../src/gateway/database.js";
import { findPostgres, startCluster } from "../../support/cluster.js";
import { lacks } from "../../support/needs.js";
import { startPgbouncer } from "../../support/pgbouncer.js";
import { findProgram } from "../../support/programs.js";
import { PASSWORD, startSecureCluster } from "../../support/secure-cluster.js";
import { direct } from "../../support/server.js";

const ENDLESS = "SELECT count(*) AS endless FROM generate_series(1, 100000) a, generate_series(1, 100000) b";
const app = ({ port }, more = "") => `host=localhost port=${port} user=app password=${PASSWORD} dbname=shop ${more}`;

async function open(connection: string) {
  const db = await connect(connection);
  onTestFinished(() => db.close());
  return db;
}

/** Aborts an endless query once the server runs it, and waits for the server to stop. */
async function expectCancel(db, cluster) {
  const sql = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'app' AND state = 'active' AND query ~ 'endless'";
  const running = async () => (await direct(cluster.url, sql))[0][0];
  const controller = new AbortController();
  const outcome = db.query(ENDLESS, { signal: controller.signal, timeoutMs: 600_000 }).catch((reason) => reason);
  await expect.poll(running, { timeout: 60_000 }).toBe("1");
  controller.abort("enough");
  expect(await outcome).toBe("enough");
  await expect.poll(running, { timeout: 10_000 }).toBe("0");
  expect((await db.query("SELECT 1")).rows).toEqual([[1]]);
}

describe.skipIf(lacks(findPostgres() && findProgram("openssl"), "initdb and openssl"))("a primary", () => {
  let primary;
  beforeAll(async () => {
    primary = await startSecureCluster();
  });
  afterAll(() => primary?.stop());

  test("that restarts between two statements answers the second", async () => {
    const db = await open(app(primary));
    const started = async () => (await db.query("SELECT pg_postmaster_start_time()")).rows;
    const [before] = await Promise.all([started(), started(), started()]);
    await primary.restart();
    expect(await started()).not.toEqual(before);
  });

  describe.skipIf(lacks(findProgram("pgbouncer"), "pgbouncer"))("behind PgBouncer in transaction mode", () => {
    let bouncer;
    beforeAll(async () => {
      bouncer = await startPgbouncer(primary);
    });
    afterAll(() => bouncer?.stop());

    test("answers many statements at once through one server connection", async () => {
      const db = await open(app(bouncer, `sslmode=verify-full sslrootcert=${primary.folder}/ca.crt`));
      const results = await Promise.all([1, 2, 3, 4].map((n) => db.query(`SELECT ${n}, pg_backend_pid()`)));
      expect(results.map(({ rows }) => rows[0][0])).toEqual([1, 2, 3, 4]);
      expect(new Set(results.map(({ rows }) => rows[0][1])).size).toBe(1);
    });

    test("takes the search path from a URL's schema, and leaves it to no other client", async () => {
      const url = `postgres://app:${encodeURIComponent(PASSWORD)}@localhost:${bouncer.port}/shop?pgbouncer=true`;
      const path = async (more: string, options = {}) =>
        (await (await open(url + more)).query("SELECT current_setting('search_path')", options)).rows[0][0];
      expect(await path("&schema=My%20App")).toBe('"My App"');
      expect(await path("&currentSchema=a,b")).toBe("a,b");
      expect(await path("&schema=a", { settings: { search_path: "b" } })).toBe("b");
      expect(await path("")).toBe('"$user", public');
    });

    test("cancels", async () => {
      await expectCancel(await open(app(bouncer)), primary);
    });

    test("is left with no setting or prepared statement", async () => {
      const { client } = await (await serverEndpoint(app(bouncer))).open();
      onTestFinished(() => client.end());
      const sql = `SELECT pg_backend_pid(), (SELECT count(*) FROM pg_prepared_statements), name, setting
        FROM pg_settings ORDER BY name`;
      const before = (await client.query(sql)).rows;
      const db = await open(app(bouncer));
      expect((await db.query("SELECT pg_backend_pid(), current_setting('statement_timeout')")).rows).toEqual([
        [before[0].pg_backend_pid, "15s"],
      ]);
      await expect(db.query("SELECT 1 / 0")).rejects.toMatchObject({ sqlstate: "22012" });
      expect((await client.query(sql)).rows).toEqual(before);
    });

    test("reports a wrong password", async () => {
      await expect(connect(app(bouncer, "password=wrong"))).rejects.toMatchObject({
        code: "login_failed",
        message: expect.stringMatching(/authentication failed/),
      });
    });
  });

  describe("with a hot standby", () => {
    let standby;
    beforeAll(async () => {
      await direct(primary.url, "CREATE TABLE replicated AS SELECT 42 AS answer");
      writeFileSync(join(primary.data, "pg_hba.conf"), "host replication postgres 127.0.0.1/32 trust\n", { flag: "a" });
      await primary.restart();
      standby = await startCluster({
        async prepare(data) {
          const own = readFileSync(join(data, "postgresql.conf"));
          rmSync(data, { recursive: true });
          await primary.run("pg_basebackup", "-d", primary.url, "-D", data, "-R", "-N", "-c", "fast");
          writeFileSync(join(data, "postgresql.conf"), own);
        },
      });
    });
    afterAll(() => standby?.stop());

    test("is read from the standby", async () => {
      const db = await open(standby.url);
      expect((await db.query("SELECT answer, pg_is_in_recovery() FROM replicated")).rows).toEqual([[42, true]]);
      const attachments = [{ name: "guesses.csv", content: "answer\n41\n42" }];
      const { rows } = await db.query("SELECT answer FROM guesses JOIN replicated USING (answer)", { attachments });
      expect(rows).toEqual([[42]]);
    });

    test.each([
      ["any", "standby primary", "standby"],
      ["read-write", "standby primary", "primary"],
      ["primary", "standby primary", "primary"],
      ["read-only", "primary standby", "standby"],
      ["standby", "primary standby", "standby"],
      ["prefer-standby", "primary standby", "standby"],
      ["prefer-standby", "primary", "primary"],
    ])("target_session_attrs=%s among %s picks the %s", async (wanted, order, picked) => {
      const servers = { primary, standby };
      const hosts = order.split(" ").map((name) => `127.0.0.1:${servers[name].port}`);
      const db = await open(`postgres://postgres@${hosts}/postgres?target_session_attrs=${wanted}`);
      expect((await db.query("SELECT inet_server_port()")).rows).toEqual([[servers[picked].port]]);
    });
  });
});

const bin18 = process.env.TEST_POSTGRES_18_BIN;
describe.skipIf(lacks(bin18, "PostgreSQL 18: set TEST_POSTGRES_18_BIN to its bin folder"))("PostgreSQL 18", () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startSecureCluster(bin18);
  });
  afterAll(() => cluster?.stop());

  test.each(["postgres", "direct"])("answers and cancels with sslnegotiation=%s", async (negotiation) => {
    const tls = `sslmode=verify-full sslrootcert=${cluster.folder}/ca.crt channel_binding=require`;
    const db = await open(app(cluster, `${tls} sslnegotiation=${negotiation}`));
    const { rows } = await db.query("SELECT current_setting('server_version_num')::int / 10000, 2033735037361704962");
    expect(rows).toEqual([[18, "2033735037361704962"]]);
    await expectCancel(db, cluster);
  });
});
