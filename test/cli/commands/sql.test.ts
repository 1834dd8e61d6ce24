import { once } from "node:events";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { direct, freshDatabase, lacksServer } from "../../support/server.js";
import { newUser } from "../pgtalk.js";

describe.skipIf(lacksServer())("pgtalk sql", () => {
  let url: string;
  beforeAll(async () => {
    url = await freshDatabase();
  });

  it("shows values as the server prints them, in any time zone, on screen and in JSON", async () => {
    const user = await newUser(url);
    const statement = `-- a comment first
      SELECT 2033735037361704962 AS id, 2 AS id, '2026-01-01 12:00:00.123456'::timestamp, '2024-02-29'::date,
        (SELECT balance FROM billing.customers WHERE id = 1), (SELECT profile FROM customers WHERE id = 2),
        (SELECT body FROM tickets WHERE id = 3) || U&'\\009B'`;
    const env = { TZ: "America/Chicago" };
    const exact = [
      "2033735037361704962",
      "2026-01-01 12:00:00.123456",
      "2024-02-29",
      "12345678901234567890.0123456789",
    ];

    const shown = await user.run(["sql", statement], { env });
    expect(shown).toMatchObject({ stderr: "", status: 0 });
    for (const value of [...exact, "9007199254740993", "colour ␛[31m code<U+009B>"]) {
      expect(shown.stdout).toContain(value);
    }

    const input = `\uFEFF${statement.replaceAll("\n", "\r\n")};\r\n`;
    const { stdout } = await user.run(["--json", "sql", "-"], { env, input });
    expect(stdout.trimEnd()).not.toMatch(/\p{Cc}/u);
    expect(JSON.parse(stdout)).toEqual({
      columns: ["id", "id", "timestamp", "date", "balance", "profile", "?column?"],
      rows: [[exact[0], 2, ...exact.slice(1), { plan: "free", ref: "9007199254740993" }, "colour \x1b[31m code\x9b"]],
      truncated: false,
    });
  });

  it("tells a refusal from the server's error", async () => {
    const user = await newUser(url);
    expect(await user.json(["sql", "DELETE FROM orders WHERE id = 1"])).toMatchObject({
      value: {
        error: { name: "SqlSafetyError", code: "statement_refused", message: expect.stringMatching(/--write/) },
      },
      status: 1,
    });
    expect(await user.run(["sql", "SELECT E'\\x1b[2J'::int"])).toEqual({
      stdout: "",
      stderr: 'PostgreSQL error 22P02: invalid input syntax for type integer: "␛[2J"\n',
      status: 1,
    });
  });

  it("gives the first of a billion rows, and says that they are not all", async () => {
    const statement = "WITH x AS (SELECT generate_series(1, 1e9::int) n) SELECT * FROM x -- all";
    const { value } = await (await newUser(url)).json(["sql", statement, "--max-rows", "2"]);
    expect(value).toEqual({ columns: ["n"], rows: [[1], [2]], truncated: true });
  });

  it("refuses input that is not UTF-8", async () => {
    const input = Buffer.from("\uFEFFSELECT 1", "utf16le");
    const { value, status } = await (await newUser(url)).json(["sql", "-"], { input });
    expect([value.error.code, status]).toEqual(["invalid_input", 2]);
  });

  it("cancels the statement on the server at Ctrl-C, and exits with 130", async () => {
    const sleeping = () =>
      direct(url, "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'");
    const { child, ended } = (await newUser(url)).start(["sql", "--timeout", "600", "SELECT pg_sleep(600)"]);
    await vi.waitFor(async () => expect(await sleeping()).toHaveLength(1), { timeout: 60_000 });
    child.kill("SIGINT");
    await once(child, "exit");
    expect(await ended).toEqual({ stdout: "", stderr: "Interrupted.\n", status: 130 });
    await vi.waitFor(async () => expect(await sleeping()).toHaveLength(0), { timeout: 5000 });
  });
});
