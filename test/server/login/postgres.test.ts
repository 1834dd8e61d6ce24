import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { skipAhead } from "../../support/clock.js";
import { freePort } from "../../support/cluster.js";
import { lacks } from "../../support/needs.js";
import { startPgbouncer } from "../../support/pgbouncer.js";
import { findProgram } from "../../support/programs.js";
import { PASSWORD, startSecureCluster } from "../../support/secure-cluster.js";
import { testServer } from "../../support/serve.js";
import { direct } from "../../support/server.js";
import { lacksCluster, logIn, passwordOf } from "../../support/team.js";

const CROWD = Array.from({ length: 12 }, (_, at) => `clerk_${at}`);
const LONGEST = "n".repeat(63);
const ODD = "o'dd name@x host=elsewhere";
const ROLES = ["support", "analyst", "hasty", "narrow", "changed", "barred", "dropped", "trusted", LONGEST, ODD];
const MINUTE = 60_000;

const missing = lacksCluster() || lacks(findProgram("openssl") && findProgram("pgbouncer"), "OpenSSL and PgBouncer");

describe.skipIf(missing)("the postgres login", async () => {
  if (missing) return it("needs a cluster");
  const cluster = await startSecureCluster();
  afterAll(() => cluster.stop());
  const hba = join(cluster.data, "pg_hba.conf");
  appendFileSync(hba, "host all all 127.0.0.1/32 scram-sha-256\n");
  const admin = cluster.url.replace(/postgres$/, "shop");
  await direct(
    admin,
    `${[...ROLES, ...CROWD].map((role) => `CREATE ROLE "${role}" LOGIN PASSWORD $$${passwordOf(role)}$$;`).join("")}
    CREATE TABLE notes (desk text, body text);
    INSERT INTO notes VALUES ('north', 'for the north'), ('south', 'for the south');
    ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON notes USING (desk = current_setting('app.desk', true));
    GRANT SELECT ON notes TO support;
    GRANT analyst TO support;
    ALTER ROLE support SET app.desk = 'north';
    ALTER ROLE hasty SET statement_timeout = '500ms';
    ALTER ROLE narrow CONNECTION LIMIT 1;
    SELECT pg_reload_conf()`,
  );
  const address = `127.0.0.1:${cluster.port}/shop`;
  const serve = (given = {}) =>
    testServer(admin, {
      login: "postgres",
      store: cluster.url,
      dbUrl: `postgresql://${address}`,
      proxies: 1,
      ...given,
    });
  const [one, two] = [await serve(), await serve()];

  let made = 0;
  const newAddress = () => `192.0.2.${++made}`;
  const attempt = (user: string, password: string, { server = one, from = newAddress() } = {}) =>
    server.as().post("/api/login", { user, password }, { headers: { "x-forwarded-for": from } });
  const rows = async (person, sql: string) => (await person.post("/api/sql", { sql })).body.rows;
  const statusOf = async (token: string, server = one) => (await server.as(token).get("/api/me")).status;
  const statuses = (replies: { status: number }[], status: number) => replies.filter((r) => r.status === status).length;

  it("runs statements on the role's own connection, in any process", async () => {
    const { token } = await logIn(one, "support");
    expect(await rows(two.as(token), "SELECT session_user, body FROM notes")).toEqual([["support", "for the north"]]);
    expect((await (await logIn(one, "analyst")).post("/api/sql", { sql: "TABLE notes" })).status).toBe(403);
    expect(await rows(await logIn(one, "hasty"), "SHOW statement_timeout")).toEqual([["500ms"]]);
    expect(await rows(await logIn(one, ODD), "SELECT session_user")).toEqual([[ODD]]);
  });

  it("refuses every bad login in the same words", async () => {
    const replies = await Promise.all([
      attempt("support", "wrong"),
      attempt("nobody", "wrong"),
      attempt("support", ""),
      attempt("", ""),
      attempt("postgres", "anything, as it is trusted"),
      attempt(`${LONGEST}x`, passwordOf(LONGEST)),
      attempt("support\0options\0-c role=analyst", passwordOf("support")),
      attempt("by_cleartext", `${PASSWORD}\0more`),
    ]);
    expect(new Set(replies.map(({ status, body }) => `${status} ${JSON.stringify(body)}`)).size).toBe(1);
    expect(replies[0]).toMatchObject({ status: 401, body: { error: { code: "login_failed" } } });
    expect(one.log.join("\n")).toMatch(/postgres@.*asks this role for no password/);
    for (const user of ["by_md5", "by_cleartext"]) expect((await attempt(user, PASSWORD)).status).toBe(200);
  });

  it("lends a person nothing of the server's own account", async () => {
    const passfile = join(cluster.folder, "passwords");
    writeFileSync(passfile, `*:*:*:*:${passwordOf("support")}`, { mode: 0o600 });
    const key = join(cluster.folder, "own.key");
    writeFileSync(key, readFileSync(join(cluster.folder, "client.key")), { mode: 0o600 });
    const server = await serve({
      dbUrl: `host=127.0.0.1 port=${cluster.port} dbname=shop user=support password='${passwordOf("support")}'
        passfile=${passfile} sslcert=${cluster.folder}/client.crt sslkey=${key} options='-c role=analyst -c app.desk=south'`,
    });
    for (const user of ["support", "by_certificate"]) {
      for (const password of ["", "wrong"]) expect((await attempt(user, password, { server })).status).toBe(401);
    }
    const sql =
      "SELECT current_user, desk, (SELECT client_dn FROM pg_stat_ssl WHERE pid = pg_backend_pid()) FROM notes";
    expect(await rows(await logIn(server, "support"), sql)).toEqual([["support", "north", null]]);
    await server.close();
  });

  it("keeps the password out of the token's text, the log and the store", async () => {
    const { token } = await logIn(one, "support");
    await attempt("typed in the wrong box", "wrong");
    const stored = await direct(cluster.url, "TABLE pgtalk.server_documents");
    const decoded = token.split(".").map((part) => Buffer.from(part, "base64url").toString());
    expect(stored.length).toBeGreaterThan(0);
    expect([...decoded, ...one.log, ...stored].join()).not.toMatch(/secret of|wrong box/);
  });

  it("ends for good a login whose role has changed", async () => {
    const people = await Promise.all(["changed", "barred", "dropped", "analyst"].map((user) => logIn(one, user)));
    for (const person of people) await rows(person, "SELECT 1");
    await direct(admin, "ALTER ROLE changed PASSWORD 'new'; ALTER ROLE barred NOLOGIN; DROP ROLE dropped");
    expect((await attempt("changed", passwordOf("changed"))).status).toBe(401);
    skipAhead(10_000);
    expect(await Promise.all(people.map(({ token }) => statusOf(token)))).toEqual([401, 401, 401, 200]);
    await direct(admin, "ALTER ROLE barred LOGIN");
    expect(await statusOf(people[1].token, two)).toBe(401);
  });

  it("refuses a new connection once the server asks the role for no password", async () => {
    const person = await logIn(one, "trusted");
    writeFileSync(hba, `host all trusted 127.0.0.1/32 trust\n${readFileSync(hba, "utf8")}`);
    await direct(admin, "SELECT pg_reload_conf()");
    await vi.waitFor(() => direct(`postgresql://trusted@${address}`, "SELECT"), { timeout: 10_000 });
    expect((await person.post("/api/sql", { sql: "SELECT 1" })).status).toBe(401);
    expect(await statusOf(person.token)).toBe(401);
  });

  it("logs out here or everywhere, in every process", async () => {
    const [first, second, third, other] = await Promise.all(
      ["support", "support", "support", "analyst"].map((user) => logIn(one, user)),
    );
    const all = (server) => Promise.all([first, second, third, other].map(({ token }) => statusOf(token, server)));
    expect(await all(two)).toEqual([200, 200, 200, 200]);
    await first.post("/api/logout");
    expect(await all(one)).toEqual([401, 200, 200, 200]);
    await second.post("/api/logout", { everywhere: true });
    skipAhead(1001);
    expect(await all(two)).toEqual([401, 401, 401, 200]);
    expect(await statusOf((await logIn(two, "support")).token)).toBe(200);
    skipAhead(12 * 60 * MINUTE);
    expect((await other.get("/api/me")).body.error.code).toBe("login_expired");
  });

  it("counts failures at once and across processes, and lets others in", async () => {
    const from = newAddress();
    const guesses = Array.from({ length: 16 }, (_, at) =>
      attempt("analyst", "guess", { from, server: [one, two][at % 2] }),
    );
    const replies = await Promise.all(guesses);
    expect([statuses(replies, 401), statuses(replies, 429)]).toEqual([10, 6]);
    const { status, headers } = await attempt("analyst", passwordOf("analyst"), { from });
    expect(status).toBe(429);
    expect((await attempt("support", passwordOf("support"), { from })).status).toBe(200);
    expect((await attempt("analyst", passwordOf("analyst"))).status).toBe(200);
    skipAhead(1000 * Number(headers.get("retry-after")));
    expect((await attempt("analyst", passwordOf("analyst"), { from })).status).toBe(200);
  });

  it("queues a crowd for few connections, and mixes nobody up", async () => {
    const server = await serve({ maxConnections: 3, dbUrl: `postgresql://${address}?application_name=crowd` });
    const people = await Promise.all(CROWD.map((user) => logIn(server, user)));
    const sql = `SELECT session_user, count(*) <= 3 FROM pg_stat_activity WHERE application_name = 'crowd'`;
    const seen = await Promise.all(people.map((person) => rows(person, sql)));
    expect(seen).toEqual(CROWD.map((user) => [[user, true]]));
    await server.close();
    expect(await direct(admin, "SELECT FROM pg_stat_activity WHERE application_name = 'crowd'")).toEqual([]);
  });

  it("waits at a role's own limit on connections", async () => {
    const person = await logIn(one, "narrow");
    expect(await Promise.all([1, 2].map((n) => rows(person, `SELECT ${n}`)))).toEqual([[[1]], [[2]]]);
  });

  it("replaces a connection after a minute, so that a role's new settings apply", async () => {
    const person = await logIn(one, "analyst");
    const memory = () => rows(person, "SHOW work_mem");
    expect(await memory()).toEqual([["4MB"]]);
    await direct(admin, "ALTER ROLE analyst SET work_mem = '5MB'");
    skipAhead(MINUTE);
    await memory();
    expect(await memory()).toEqual([["5MB"]]);
  });

  it("keeps a tenant's rows and chats from someone who is moved to another", async () => {
    const person = await logIn(one, "support");
    await person.post("/api/sql", { sql: "TABLE notes", session: "northern" });
    const after = async (change: string) => {
      await direct(admin, `ALTER ROLE support ${change}`);
      skipAhead(10_000);
      return [await rows(person, "SELECT desk FROM notes"), (await person.get("/api/sessions/northern")).status];
    };
    expect(await after("SET TimeZone = 'Europe/Oslo'")).toEqual([[["north"]], 200]);
    expect(await after("IN DATABASE shop SET app.desk = 'south'")).toEqual([[["south"]], 404]);
    expect(await after("IN DATABASE shop RESET app.desk")).toEqual([[["north"]], 200]);
  });

  it("ends no login while the database is closed, and tells no stranger where the store is", async () => {
    const server = await serve({ store: admin });
    const [kept, storeless] = [await logIn(one, "analyst"), await logIn(server, "analyst")];
    await direct(cluster.url, "ALTER DATABASE shop ALLOW_CONNECTIONS false");
    await direct(cluster.url, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'shop'");
    skipAhead(10_000);
    const replies = [await kept.get("/api/me"), await attempt("analyst", passwordOf("analyst"))];
    replies.push(await attempt("nobody", "wrong", { server }));
    await direct(cluster.url, "ALTER DATABASE shop ALLOW_CONNECTIONS true");
    expect(statuses(replies, 503)).toBe(3);
    expect(JSON.stringify(replies)).not.toContain(address);
    expect(server.log.join()).toContain(address);
    expect([await statusOf(kept.token), await statusOf(storeless.token, server)]).toEqual([200, 200]);
  });

  it("holds a database that is down against nobody, and warns where TLS is missing", async () => {
    const server = await serve({ dbUrl: `postgresql://127.0.0.1:${await freePort()}/shop` });
    const from = newAddress();
    const replies = await Promise.all(Array.from({ length: 11 }, () => attempt("typed", "x", { server, from })));
    expect(statuses(replies, 503)).toBe(11);
    expect(server.log.join()).toMatch(/ECONNREFUSED/);
    expect(server.log.join()).not.toMatch(/typed|Warning/);
    // Nothing is opened until someone logs in.
    const exposed = await serve({ dbUrl: "postgresql://db.invalid/shop", publicUrl: "http://pgtalk.invalid" });
    expect(exposed.log).toEqual([
      expect.stringContaining("passwords may go to db.invalid without TLS"),
      expect.stringContaining("passwords and rows will cross the network without TLS"),
    ]);
  });

  it("works through PgBouncer, which outlives a role's LOGIN", async () => {
    const bouncer = await startPgbouncer(cluster);
    onTestFinished(bouncer.stop);
    const server = await serve({ dbUrl: `postgresql://127.0.0.1:${bouncer.port}/shop` });
    expect((await attempt("app", "wrong", { server })).status).toBe(401);
    const { token } = (await attempt("app", PASSWORD, { server })).body;
    expect(await rows(server.as(token), "SELECT session_user")).toEqual([["app"]]);
    const forcing = await serve({ dbUrl: `postgresql://127.0.0.1:${bouncer.port}/as_superuser` });
    expect((await attempt("app", PASSWORD, { server: forcing })).status).toBe(401);
    expect(forcing.log.join()).toContain("logged app in as postgres");
    await direct(admin, "ALTER ROLE app NOLOGIN");
    skipAhead(10_000);
    expect(await statusOf(token, server)).toBe(401);
  });
});
