import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { serverEndpoint } from "../../src/gateway/connection/server.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { resolveLimits } from "../../src/gateway/limits.js";
import { ownedDriver } from "../../src/gateway/owned-driver.js";
import { NO_SCOPE } from "../../src/gateway/scope.js";
import { ConnectionError, connect, SqlExecutionError } from "../../src/index.js";
import { quoteName, quoteText } from "../../src/sql/quote.js";
import { testDatabase, untilRunning } from "../support/database.js";
import { lacksServer } from "../support/server.js";

const { db, url, run, host } = await testDatabase();
const row = async (sql: string) => (await db.query(sql)).rows[0];

describe("values", () => {
  test("keep every digit, inside jsonb and arrays too", async () => {
    expect(
      await row("SELECT 2033735037361704962, 42::bigint, 1.50, 0.1::float8 + 0.2, ARRAY[9007199254740993, 1]"),
    ).toEqual(["2033735037361704962", 42, "1.50", 0.30000000000000004, ["9007199254740993", 1]]);
    expect(await row("SELECT profile FROM customers WHERE id = 2")).toEqual([
      { plan: "free", ref: "9007199254740993" },
    ]);
    expect(await row("SELECT balance FROM billing.customers")).toEqual(["12345678901234567890.0123456789"]);
  });

  test("of time are as the server prints them, in any zone of the process", async () => {
    vi.stubEnv("TZ", "America/Chicago");
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await row("SELECT '2026-01-01 12:00:00.123456'::timestamp, '2024-02-29'::date")).toEqual([
      "2026-01-01 12:00:00.123456",
      "2024-02-29",
    ]);
  });

  test("that JSON lacks are text, and NULL is not", async () => {
    expect(
      await row("SELECT 'NaN'::float8, 'infinity'::timestamp, '\\x00ff'::bytea, NULL, 'NULL', ARRAY[NULL, 'NULL', '']"),
    ).toEqual(["NaN", "infinity", "\\x00ff", null, "NULL", [null, "NULL", ""]]);
  });

  test("any text comes back as it was quoted, under any name", async () => {
    const text = (maxLength) => fc.string({ unit: "binary", minLength: 1, maxLength }).filter((s) => !s.includes("\0"));
    const tricky = fc.string({ unit: fc.constantFrom(..."'\"\\;$-/*\n e"), minLength: 1 });
    await fc.assert(
      fc.asyncProperty(fc.oneof(text(30), tricky), fc.oneof(text(12), tricky), async (value, name) => {
        const result = await db.query(`SELECT ${quoteText(value)} AS ${quoteName(name)}`);
        expect(result).toEqual({ columns: [name], rows: [[value]], truncated: false });
      }),
    );
  });

  test("two columns of one name stay two, also through a host", async () => {
    for (const source of [db, host]) {
      const result = await gatewayFor(source).read("SELECT 1 AS id, 2 AS id LIMIT 1");
      expect(result).toMatchObject({ columns: ["id", "id"], cells: [["1", "2"]] });
    }
  });
});

describe("limits", () => {
  test("a billion rows give the first thousand, marked as cut short, also through a host", async () => {
    for (const source of [db, host]) {
      const result = await gatewayFor(source).read(
        "WITH x AS (SELECT generate_series(1, 1e9::int) n) SELECT * FROM x -- all",
      );
      expect([result.cells.length, result.cells.at(-1), result.truncated]).toEqual([1000, ["1000"], true]);
    }
  });

  test("a result is marked as cut short exactly when it is, and keeps its order", async () => {
    const count = fc.integer({ min: 1, max: 6 });
    await fc.assert(
      fc.asyncProperty(count, count, fc.option(count), async (total, maxRows, limit) => {
        const sql = `SELECT n FROM generate_series(1, ${total}) n ORDER BY n DESC LIMIT ${limit};`;
        const all = Array.from({ length: Math.min(total, limit ?? total) }, (_, index) => [total - index]);
        expect(await db.query(sql, { maxRows })).toMatchObject({
          rows: all.slice(0, maxRows),
          truncated: all.length > maxRows,
        });
      }),
      { numRuns: 50 },
    );
  });

  test("too many bytes cut a result at a whole row, or refuse it if none fits", async () => {
    for (const source of [db, host]) {
      const small = gatewayFor(source, { maxBytes: 25_000 });
      const { cells, truncated } = await small.read("SELECT repeat('é', 5000) FROM generate_series(1, 50)");
      expect([cells.map(([cell]) => cell?.length), truncated]).toEqual([[5000, 5000], true]);
      await expect(small.read("SELECT repeat('x', 25001)")).rejects.toMatchObject({ code: "result_too_large" });
    }
  });

  test("a statement that is too long is not sent", async () => {
    const query = vi.fn();
    await expect(gatewayFor(query).read(`SELECT '${"é".repeat(50_000)}'`)).rejects.toMatchObject({
      code: "statement_too_long",
    });
    expect(query).not.toHaveBeenCalled();
  });

  test("a slow statement is stopped", async () => {
    const slow = "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b";
    await expect(db.query(slow, { timeoutMs: 100 })).rejects.toMatchObject({
      code: "statement_timeout",
      message: expect.stringContaining("0.1 s"),
    });
  });

  test.each([0, -1, 1.5, Number.NaN, Infinity, "10"])("a limit of %j is refused", async (timeoutMs: any) => {
    await expect(db.query("SELECT 1", { timeoutMs })).rejects.toMatchObject({ code: "invalid_option" });
  });
});

describe("errors", () => {
  test.each([
    ["SELECT 'é', nope FROM orders", { code: "unknown_column", sqlstate: "42703", position: 13 }],
    ["SELECT * FROM nope LIMIT 1", { code: "unknown_table", sqlstate: "42P01", position: 15 }],
    ["SELECT 'é' FRM x y", { code: "syntax_error", sqlstate: "42601", position: 16 }],
    ["SELECT 1 / 0", { code: "sql_error", sqlstate: "22012" }],
    ["SELECT $1::int", { code: "sql_error", sqlstate: "08P01" }],
  ])("%s is the server's refusal, placed in the text as it was given", async (sql, report) => {
    const error = await db.query(sql).catch((error) => error);
    expect(error).toBeInstanceOf(SqlExecutionError);
    expect(error).toMatchObject(report);
  });

  test("a statement that fails with a connection's SQLSTATE keeps its connection", async () => {
    await run(
      `CREATE FUNCTION cry() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE 'FATAL' USING ERRCODE = '57P01'; END $$`,
    );
    const backend = await row("SELECT pg_backend_pid()");
    await expect(db.query("SELECT cry()")).rejects.toMatchObject({ name: "SqlExecutionError", sqlstate: "57P01" });
    expect(await row("SELECT pg_backend_pid()")).toEqual(backend);
  });
});

describe("a host's function", () => {
  test("may give dates, bigints, buffers and objects", async () => {
    const values = { a: new Date(0), b: 2n ** 63n, c: Buffer.from([1]), d: { e: [1] }, f: null, g: false };
    const result = await gatewayFor(async (): Promise<any> => ({ columns: Object.keys(values), rows: [values] })).read(
      "SELECT",
    );
    expect(result.cells).toEqual([
      ["1970-01-01T00:00:00.000Z", "9223372036854775808", "\\x01", '{"e":[1]}', null, "f"],
    ]);
  });

  test.each([
    ["Europe/Berlin", "2024-02-29T00:00:00.000+01:00"],
    ["America/Chicago", "2024-02-29T00:00:00.000-06:00"],
  ])("keeps the day of a date that its driver read in %s", async (zone, local) => {
    vi.stubEnv("TZ", zone);
    onTestFinished(() => void vi.unstubAllEnvs());
    const rows = [new Date(2024, 1, 29), new Date("2024-02-29"), Infinity].map((day) => ({ day, days: [day] }));
    const { cells } = await gatewayFor(async (): Promise<any> => ({ columns: ["day", "days"], rows })).read("SELECT");
    expect(cells).toEqual([local, "2024-02-29T00:00:00.000Z", "Infinity"].map((day) => [day, `["${day}"]`]));
  });

  test.each([[undefined], [{ rows: [] }], [{ columns: ["a"], rows: [[1]] }], [{ columns: ["a"], rows: [null] }]])(
    "that gives %j is told of the right shape",
    async (result: any) => {
      await expect(gatewayFor(async () => result).read("SELECT 1")).rejects.toMatchObject({ code: "invalid_source" });
    },
  );

  test.each([["no"], [new Error("no")], [{ message: "no" }]])("may throw %j", async (thrown) => {
    await expect(gatewayFor(() => Promise.reject(thrown)).read("SELECT 1")).rejects.toMatchObject({
      name: "SqlExecutionError",
      message: "no",
    });
  });

  test("is not waited for after an abort", async () => {
    const stop = new AbortController();
    const hang = () => new Promise<never>(() => stop.abort("enough"));
    await expect(gatewayFor(hang, { signal: stop.signal }).read("SELECT 1")).rejects.toBe("enough");
  });
});

describe.skipIf(lacksServer())("on a server", () => {
  test("the transaction alone, with no policy, changes nothing and leaves no setting", async () => {
    const driver = await ownedDriver(await serverEndpoint(url));
    onTestFinished(() => driver.close());
    const read = (sql: string) => driver.read({ sql }, { ...resolveLimits({}), signal: undefined, scope: NO_SCOPE });
    for (const sql of [
      "DELETE FROM page_hits",
      "DROP TABLE page_hits",
      "WITH gone AS (DELETE FROM page_hits RETURNING *) SELECT count(*) FROM gone",
      "SELECT purge_hits()",
      "SELECT nextval('orders_id_seq')",
      "DO $$ BEGIN DELETE FROM page_hits; END $$",
    ]) {
      await expect(read(sql), sql).rejects.toMatchObject({ name: "SqlSafetyError", code: "read_only" });
    }
    await expect(read("COMMIT; DELETE FROM page_hits")).rejects.toMatchObject({ sqlstate: "42601" });
    await expect(read("SET TRANSACTION READ WRITE")).rejects.toMatchObject({ sqlstate: "25001" });
    await read("SET work_mem = '77MB'");
    await read("SELECT lo_create(0)").catch(() => {});
    const left =
      "SELECT count(*), current_setting('work_mem') = '77MB', (SELECT count(*) FROM pg_largeobject_metadata)";
    expect((await read(`${left} FROM page_hits`)).cells).toEqual([["3", "f", "0"]]);
  });

  test("a role's own settings bend neither strings nor values", async () => {
    const options = "-c standard_conforming_strings=off -c datestyle=German -c extra_float_digits=-5";
    const odd = await connect(`${url}?options=${encodeURIComponent(options)}`);
    onTestFinished(() => odd.close());
    expect((await odd.query("SELECT 'a\\', '2024-02-29'::date, pi()")).rows).toEqual([["a\\", "2024-02-29", Math.PI]]);
  });

  test("a cell of 600 MB is refused, and the next statement runs", async () => {
    // A constant would be copied several times over by the planner, which only slows the test.
    const huge = "SELECT repeat(repeat('x', 60000), n) FROM generate_series(10000, 10000) n";
    await expect(db.query(huge, { timeoutMs: 100_000 })).rejects.toMatchObject({ code: "result_too_large" });
    expect(await row("SELECT 1")).toEqual([1]);
  });

  test("an abort cancels on the server, and spares other statements", async () => {
    const stop = new AbortController();
    const stopped = db
      .query("SELECT pg_sleep(61)", { signal: stop.signal, timeoutMs: 100_000 })
      .catch((error) => error);
    await untilRunning(url, "pg_sleep(61)", 1);
    const other = db.query("SELECT 7 FROM pg_sleep(0.2)");
    stop.abort("enough");
    expect(await stopped).toBe("enough");
    await untilRunning(url, "pg_sleep(61)", 0);
    expect((await other).rows).toEqual([[7]]);
  });

  test("a lock is not waited for long", async () => {
    await run("BEGIN; LOCK TABLE tickets");
    onTestFinished(async () => void (await run("ROLLBACK")));
    await expect(db.query("TABLE tickets")).rejects.toMatchObject({ code: "lock_timeout" });
  });

  test("a backend that is ended in mid-statement is a lost connection, and the next statement runs", async () => {
    const lost = db.query("SELECT pg_sleep(62)").catch((error) => error);
    await untilRunning(url, "pg_sleep(62)", 1);
    await run(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND wait_event = 'PgSleep'`);
    expect(await lost).toBeInstanceOf(ConnectionError);
    expect(await row("SELECT 1")).toEqual([1]);
  });

  test("closing waits for what runs, and refuses what comes later", async () => {
    const own = await connect(url);
    const running = own.query("SELECT 63 FROM pg_sleep(0.5)");
    await untilRunning(url, "SELECT 63", 1);
    await own.close();
    expect((await running).rows).toEqual([[63]]);
    await expect(own.query("SELECT 1")).rejects.toMatchObject({ code: "database_closed" });
  });
});
