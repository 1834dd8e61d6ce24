import { execFile } from "node:child_process";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { gatewayFor, openDatabase } from "../../../src/gateway/database.js";
import { embeddedEndpoint } from "../../../src/gateway/embedded/embedded.js";

const ENDLESS = "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b";
const home = process.env.PGTALK_HOME ?? "";
const dataDir = join(home, "kept");

// Making a database takes seconds, so these tests share one.
const sql = vi.fn(
  () => `CREATE TABLE notes (id int);
    CREATE FUNCTION bottomless() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN bottomless(); END'`,
);
const endpoint = () => embeddedEndpoint({ sql, dataDir, label: "test" });
beforeAll(async () => (await openDatabase(endpoint())).close());
afterAll(() => vi.unstubAllEnvs());

async function open() {
  const db = await openDatabase(endpoint());
  onTestFinished(() => db.close());
  return db;
}

test("a kept database is not filled again, and answers exactly after any error", async () => {
  const db = await open();
  expect(sql).toHaveBeenCalledTimes(1);
  await expect(db.query("SELECT 1 / 0")).rejects.toMatchObject({ sqlstate: "22012" });
  await expect(db.query("SELECT * FROM nowhere")).rejects.toMatchObject({ code: "unknown_table" });
  await expect(db.query("SELECT bottomless()")).rejects.toThrow(/stack depth/);
  const long = "é".repeat(3_000_000);
  expect((await db.query("SELECT 2033735037361704962, repeat('é', 3000000)")).rows).toEqual([
    ["2033735037361704962", long],
  ]);
});

test("a link that ends leaves no transaction or setting behind", async () => {
  const embedded = endpoint();
  onTestFinished(() => embedded.close());
  for (const end of [(client) => client.end(), (client) => client.connection.stream.destroy()]) {
    const { client } = await embedded.open();
    await client.query("SET work_mem = '7MB'");
    await client.query("BEGIN; INSERT INTO notes VALUES (1)");
    await end(client);
    const next = await embedded.open();
    const { rows } = await next.client.query("SELECT count(*), current_setting('work_mem') FROM notes WHERE id = 1");
    expect(rows).toEqual([{ count: "0", current_setting: "4MB" }]);
    await next.client.end();
  }
});

test("a statement past its timeout is stopped, and only what was committed remains", async () => {
  const db = await open();
  const ids: unknown[] = [];
  const insert = (id: number, last: (tx) => Promise<unknown>) =>
    gatewayFor(db, { timeoutMs: 2000 }).transaction(async (tx) => {
      const counted = { sql: "SELECT n_tup_ins FROM pg_stat_xact_user_tables" };
      const [before, added, after] = await tx.run(
        counted,
        { sql: `INSERT INTO notes VALUES (${id}) RETURNING pg_current_xact_id()` },
        counted,
      );
      expect(Number(after.cells[0][0]) - Number(before.cells[0][0])).toBe(1);
      ids.push(added.cells[0][0]);
      await last(tx);
    });
  await insert(2, (tx) => tx.commit());
  await expect(insert(3, (tx) => tx.run({ sql: ENDLESS }))).rejects.toMatchObject({ code: "statement_timeout" });

  expect((await db.query("SELECT id FROM notes WHERE id IN (2, 3)")).rows).toEqual([[2]]);
  await insert(4, (tx) => tx.commit());
  const asked = ids.map((id) => ({ sql: `SELECT pg_xact_status('${id}')` }));
  const statuses = await gatewayFor(db).transaction((tx) => tx.run(...asked));
  expect(statuses.map(({ cells }) => cells[0][0])).toEqual(["committed", "aborted", "committed"]);
});

test("a result that is too large is refused, and the database lives", async () => {
  const db = await open();
  await expect(db.query("SELECT repeat('x', 60000000)")).rejects.toMatchObject({ code: "result_too_large" });
  expect((await db.query("SELECT 1")).rows).toEqual([[1]]);
});

test.each([
  ["America/Chicago", "1970-01-01 06:00:00-06"],
  ["UTC+3", "1970-01-01 09:00:00-03"],
])("with TZ=%s times are local, and an idle database lets the process exit", async (TZ, noon) => {
  const dist = new URL("../../../dist/gateway/", import.meta.url);
  const script = `import { openDatabase } from "${dist}database.js";
    import { embeddedEndpoint } from "${dist}embedded/embedded.js";
    const db = await openDatabase(embeddedEndpoint({ sql: "", dataDir: process.argv[1], label: "test" }));
    console.log((await db.query("SELECT to_timestamp(43200)")).rows[0][0]);`;
  const args = ["--input-type=module", "-e", script, dataDir];
  expect((await promisify(execFile)(process.execPath, args, { env: { TZ } })).stdout).toBe(`${noon}\n`);
});

test("a start can be aborted, and closing removes a temporary database", async () => {
  const temporary = join(home, "tmp");
  mkdirSync(temporary);
  vi.stubEnv("TMPDIR", temporary);
  const embedded = embeddedEndpoint({ sql: ENDLESS, label: "test" });
  const controller = new AbortController();
  const outcome = embedded.open(controller.signal).catch((reason) => reason);
  await expect.poll(() => readdirSync(temporary, { recursive: true }).length, { timeout: 60_000 }).toBeGreaterThan(1);
  controller.abort("enough");
  expect(await outcome).toBe("enough");
  await embedded.close();
  expect(readdirSync(temporary)).toEqual([]);
  await expect(embedded.open()).rejects.toMatchObject({ code: "database_closed" });
  expect(readdirSync(temporary)).toEqual([]);
});
