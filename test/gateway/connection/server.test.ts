import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { inspect, promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectionFromEnv } from "../../../src/gateway/connection/environment.js";
import { serverEndpoint } from "../../../src/gateway/connection/server.js";
import { findPostgres, freePort } from "../../support/cluster.js";
import { lacks } from "../../support/needs.js";
import { findProgram, postgresBin } from "../../support/programs.js";
import { PASSWORD, startSecureCluster } from "../../support/secure-cluster.js";

const run = promisify(execFile);
const WHO = `SELECT concat_ws(' ', current_user, current_database(),
  CASE WHEN ssl THEN 'tls' WHEN inet_server_addr() IS NULL THEN 'socket' ELSE 'plain' END)
  FROM pg_stat_ssl WHERE pid = pg_backend_pid()`;
const ENCODED = encodeURIComponent(PASSWORD);
const hasIPv6 = Object.values(networkInterfaces()).some((list) => list?.some(({ address }) => address === "::1"));

describe.skipIf(lacks(findPostgres() && findProgram("openssl"), "initdb and openssl"))("a server", () => {
  let cluster;
  let closedPort;
  beforeAll(async () => {
    cluster = await startSecureCluster();
    closedPort = await freePort();
  });
  afterAll(() => cluster?.stop());

  const fill = (text: string, home = "") =>
    text
      .replaceAll("$PORT", cluster.port)
      .replaceAll("$CLOSED", closedPort)
      .replaceAll("$DIR", cluster.folder)
      .replaceAll("$HOME", home);

  /** The environment of a user whose home holds `files`. A file's content may be "<name" for one of the cluster's. */
  function user({ env = {}, files = {} }: any = {}) {
    const home = mkdtempSync(join(cluster.folder, "home-"));
    for (const [name, text] of Object.entries<string>(files)) {
      mkdirSync(dirname(join(home, name)), { recursive: true });
      const content = text.startsWith("<") ? readFileSync(join(cluster.folder, text.slice(1))) : fill(text);
      writeFileSync(join(home, name), content, { mode: 0o600 });
    }
    const usual = { PGHOST: "localhost", PGPORT: "$PORT", PGUSER: "app", PGDATABASE: "shop", PGPASSWORD: PASSWORD };
    const all = Object.entries<string>({ ...usual, HOME: home, PGSYSCONFDIR: home, ...env });
    return Object.fromEntries(all.filter(([, value]) => value).map(([name, value]) => [name, fill(value, home)]));
  }

  async function ask(connection: string, env, sql = WHO) {
    const { client } = await (await serverEndpoint(fill(connection, env.HOME), env)).open();
    try {
      return (await client.query({ text: sql, rowMode: "array" })).rows[0][0];
    } finally {
      await client.end();
    }
  }

  const psql = (connection: string, env) =>
    run(join(postgresBin(), "psql"), ["-XAtw", "-d", fill(connection, env.HOME), "-c", WHO], { env }).then(
      ({ stdout }) => stdout.trim(),
      () => "refused",
    );

  const passfile = (text: string, name = ".pgpass") => ({ env: { PGPASSWORD: "" }, files: { [name]: text } });
  const service =
    "# ours\r\n[other]\r\nuser=nobody\r\n\r\n[shop]\r\nuser=tls_only\r\ndbname=postgres\r\n[last]\r\nport=x";
  const ownCertificate = { ".postgresql/postgresql.crt": "<client.crt", ".postgresql/postgresql.key": "<client.key" };
  const lockedKey = { files: { key: "<locked.key" } };
  const byLockedKey = "user=by_certificate sslcert=$DIR/client.crt sslkey=$HOME/key";

  test.each<[string, string, any?]>([
    ["", "app shop tls"],
    ["postgres", "app postgres tls"],
    ["host=localhost dbname=shop", "app shop tls"],
    [`postgresql://tls_only:${ENCODED}@127.0.0.1:$PORT/postgres`, "tls_only postgres tls", { env: { PGPASSWORD: "" } }],
    ["host=$DIR sslmode=verify-full", "app shop socket"],
    ["postgresql:///shop?host=$DIR", "app shop socket"],
    ["host=localhost,localhost port=$CLOSED,$PORT", "app shop tls"],
    ["user=by_md5", "by_md5 shop tls"],
    ["user=by_cleartext", "by_cleartext shop tls"],
    ["service=shop", "tls_only postgres tls", { files: { ".pg_service.conf": service } }],
    [
      "dbname=shop",
      "tls_only shop tls",
      { files: { s: service }, env: { PGSERVICE: "shop", PGSERVICEFILE: "$HOME/s" } },
    ],
    ["service=shop user=app", "app postgres tls", { files: { "pg_service.conf": service } }],
    [
      "",
      "app shop tls",
      passfile(`#*:*:*:*:no\r\n*:1:*:*:no\r\n\\*:*:*:*:no\r\nlocalhost:$PORT:shop:app:${PASSWORD}\r\n`),
    ],
    ["passfile=$HOME/own", "app shop tls", passfile("*:*:*:a\\pp:p\\@ss#w/rd%:ignored", "own")],
    ["host=$DIR", "app shop socket", passfile(`$DIR:*:*:*:${PASSWORD}`)],
    ["sslmode=disable", "app shop plain"],
    ["", "app shop plain", { env: { PGSSLMODE: "disable" } }],
    ["sslmode=allow", "app shop plain"],
    ["sslmode=allow user=tls_only", "tls_only shop tls"],
    ["sslmode=prefer user=plain_only", "plain_only shop plain"],
    ["sslmode=prefer sslrootcert=$DIR/other.crt", "app shop plain"],
    ["sslmode=require", "app shop tls"],
    ["sslmode=verify-ca sslrootcert=$DIR/ca.crt host=127.0.0.1", "app shop tls"],
    ["sslmode=verify-full sslrootcert=$DIR/ca.crt", "app shop tls"],
    ["sslmode=verify-full sslrootcert=$DIR/ca.crt sslcrl=$DIR/none-revoked.crl", "app shop tls"],
    ["sslmode=verify-full hostaddr=127.0.0.1", "app shop tls", { files: { ".postgresql/root.crt": "<ca.crt" } }],
    ["channel_binding=require", "app shop tls"],
    ["user=by_certificate", "by_certificate shop tls", { files: ownCertificate }],
    [`${byLockedKey} sslpassword=open-sesame`, "by_certificate shop tls", lockedKey],
  ])("lets in %j as %j, as it does psql (%#)", async (connection, expected, setting) => {
    const env = user(setting);
    expect(await ask(connection, env)).toBe(expected);
    expect(await psql(connection, env)).toBe(expected);
  });

  test.each<[string, string, any?]>([
    ["postgres:///shop?pgbouncer=true&connection_limit=1&pool_timeout=0&schema=public", "app shop tls"],
    ["postgres:///shop?sslmode=require&supa=base-pooler.x&workaround=supabase-pooler.vercel", "app shop tls"],
    ["postgres:///shop?sslmode=no-verify", "app shop tls", { files: { ".postgresql/root.crt": "<other.crt" } }],
    ["postgres:///shop?sslaccept=strict&sslcert=$DIR/ca.crt", "app shop tls"],
    ["postgres:///shop?sslaccept=accept_invalid_certs&sslcert=$DIR/other.crt", "app shop tls"],
    ["postgresql+asyncpg:///shop?ssl=require", "app shop tls"],
    ["jdbc:postgresql://localhost:$PORT/postgres?user=app&ssl=false", "app postgres plain"],
  ])("lets in %j, which is written for another client", async (connection, expected, setting) => {
    expect(await ask(connection, user(setting))).toBe(expected);
  });

  test.each<[string, string, RegExp, any?]>([
    ["sslaccept=strict", "tls_failed", /TLS failed/],
    ["sslidentity=client.p12", "invalid_connection", /does not support sslidentity/],
    ["sslmode=no-verify user=plain_only", "login_failed", /pg_hba.conf/],
    ["password=wrong-secret", "login_failed", /password authentication failed/],
    ["password=wrong-secret user=tls_only", "login_failed", /password authentication failed/],
    ["password=wrong-secret user=plain_only", "login_failed", /password authentication failed/],
    ["", "password_required", /PGPASSWORD or in .*\.pgpass/, passfile(`elsewhere:*:*:*:${PASSWORD}`)],
    ["dbname=nope", "unknown_database", /"nope" does not exist/],
    ["port=$CLOSED", "server_unreachable", /server is running/],
    ["host=$HOME", "server_unreachable", /server is running/],
    ["service=nope", "invalid_connection", /no service "nope"/],
    ["service=a", "invalid_connection", /Line 2 of/, { files: { ".pg_service.conf": "[a]\nwrong-secret" } }],
    ["sslmode=disable user=tls_only", "login_failed", /pg_hba.conf/],
    ["sslmode=require user=plain_only", "login_failed", /pg_hba.conf/],
    ["sslmode=require sslrootcert=$DIR/other.crt", "tls_failed", /sslrootcert/],
    ["sslmode=verify-ca", "tls_failed", /needs a root certificate/],
    ["sslmode=verify-ca", "tls_failed", /is empty/, { files: { ".postgresql/root.crt": "" } }],
    ["sslmode=verify-full sslrootcert=$DIR/ca.crt host=127.0.0.1", "tls_failed", /DNS:localhost, not for 127.0.0.1/],
    ["sslmode=verify-full sslrootcert=$DIR/ca.crt sslcrl=$DIR/server-revoked.crl", "tls_failed", /revoked/],
    ["channel_binding=require sslmode=disable", "login_failed", /channel_binding=require/],
    ["channel_binding=require user=by_md5", "login_failed", /channel_binding=require/],
    ["channel_binding=require user=postgres", "login_failed", /channel_binding=require/],
    ["user=by_certificate", "login_failed", /client certificate/],
    [`${byLockedKey} sslpassword=wrong-secret`, "tls_failed", /sslpassword/, lockedKey],
    ["target_session_attrs=standby", "wrong_server_kind", /read-write primary/],
  ])("turns away %j with %s, as it does psql (%#)", async (connection, code, message, setting) => {
    const env = user(setting);
    const error = await ask(connection, env).catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(inspect(error, { depth: null, showHidden: true })).not.toMatch(/wrong-secret|ss#w/);
    expect(await psql(connection, env)).toBe("refused");
  });

  test("takes an awkward password from DB_PASSWORD", async () => {
    const connection = connectionFromEnv({ DB_USER: "tls_only", DB_PASSWORD: PASSWORD }) ?? "";
    expect(await ask(connection, user({ env: { PGPASSWORD: "" } }))).toBe("tls_only shop tls");
  });

  test("is found at its socket when no host is named, which .pgpass calls localhost", async () => {
    const env = user({ env: { PGHOST: "", PGPASSWORD: "" }, files: { ".pgpass": `localhost:*:*:*:${PASSWORD}` } });
    expect(await ask("", env)).toBe("app shop socket");
  });

  test.skipIf(!hasIPv6)("is reached over IPv6", async () => {
    expect(await ask("postgres://[::1]:$PORT", user(), "SELECT host(inet_server_addr())")).toBe("::1");
  });

  test("gets no password from a file that others can read", async () => {
    const env = user(passfile(`*:*:*:*:${PASSWORD}`));
    chmodSync(join(env.HOME, ".pgpass"), 0o644);
    await expect(ask("", env)).rejects.toThrow(/chmod 600/);
  });

  test("is told the application's name, the options and the time zone", async () => {
    const sql = `SELECT concat_ws(' ', current_setting('application_name'), current_setting('work_mem'),
      current_setting('timezone'))`;
    expect(await ask("options='-c work_mem=7MB'", user({ env: { PGTZ: "Asia/Tokyo" } }), sql)).toBe(
      "pgtalk 7MB Asia/Tokyo",
    );
    expect(await ask("application_name=report", user(), "SHOW application_name")).toBe("report");
  });

  test("must use a login method that require_auth allows", async () => {
    expect(await ask("require_auth=scram-sha-256", user())).toBe("app shop tls");
    expect(await ask("require_auth=!password,!md5", user())).toBe("app shop tls");
    await expect(ask("require_auth=scram-sha-256 user=by_cleartext", user())).rejects.toThrow(/"password"/);
    await expect(ask("require_auth=!none user=postgres", user())).rejects.toThrow(/"none"/);
  });

  test("is checked against Node's authorities with sslrootcert=system, and an idle link lets Node exit", async () => {
    await expect(ask("sslrootcert=system", user())).rejects.toMatchObject({ code: "tls_failed" });
    const script = `import { connect } from "${new URL("../../../dist/gateway/database.js", import.meta.url)}";
      console.log((await (await connect("sslrootcert=system")).query("SELECT 6 * 7")).rows[0][0]);`;
    const env = user({ env: { NODE_EXTRA_CA_CERTS: "$DIR/ca.crt" } });
    expect((await run(process.execPath, ["--input-type=module", "-e", script], { env })).stdout).toBe("42\n");
  });

  test.each(["sslmode=require", "sslmode=disable", "host=$DIR"])("cancels a statement with %s", async (connection) => {
    const env = user();
    const { client, cancel } = await (await serverEndpoint(fill(connection), env)).open();
    const outcome = client.query("SELECT pg_sleep(600)").catch((error) => error.code);
    const sleeping = () => ask("", env, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    await expect.poll(sleeping, { timeout: 60_000 }).toBe("1");
    await cancel();
    expect(await outcome).toBe("57014");
    await client.end();
  });

  test("leaves the password in no object that can be inspected", async () => {
    const endpoint = await serverEndpoint(`password=${PASSWORD} user=by_cleartext`, user());
    const link = await endpoint.open();
    expect(inspect([endpoint, link], { depth: null, showHidden: true })).not.toContain(PASSWORD);
    await link.client.end();
  });
});
