import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { answer, connect, converse, type Database, edit, history, undo } from "../../src/index.js";
import { ask, scripted, toolText } from "../agent/script.js";
import { testDatabase } from "../support/database.js";
import { direct, freshDatabase, lacksServer } from "../support/server.js";

const live = readFileSync(new URL("../fixtures/live.sql", import.meta.url), "utf8");
const tenant = (id: number) => ({ role: "live_app", settings: { "app.account_id": id } });

describe.skipIf(lacksServer())("tenants on one Database", () => {
  let db: Database;
  let url: string;
  beforeAll(async () => {
    url = await freshDatabase(`${live};
      INSERT INTO accounts SELECT n, 'Account ' || n FROM generate_series(11, 30) n;
      INSERT INTO customers (id, account_id, name, email, country)
        SELECT 100 + n, n, 'Owner', 'x', 'land-of-' || n FROM generate_series(11, 30) n;
      ANALYZE customers`);
    db = await connect(url);
    return () => db.close();
  });

  test("twenty who ask at once each get their own rows, and their prompts hold nothing of another's", async () => {
    const ids = Array.from({ length: 20 }, (_, index) => 11 + index);
    const script = [{ sql: "SELECT country FROM customers" }, "That one."];
    const asked = await Promise.all(ids.map((id) => ask(db, "Which country is land-of-11?", script, tenant(id))));
    for (const [index, { result, requests, system }] of asked.entries()) {
      const own = `land-of-${ids[index]}`;
      expect(result.results[0].rows).toEqual([[own]]);
      expect(system()).toContain(own);
      const sent = JSON.stringify(requests).replaceAll("Which country is land-of-11?", "");
      expect(new Set(sent.match(/land-of-\d+/g))).toEqual(new Set([own]));
    }
  });

  test("a table that lacks row security is not sampled for a tenant, and no table's rows are counted", async () => {
    const calls = [
      { tool: "get_table_sample", input: { table: "audit_log" } },
      { tool: "list_tables", input: {} },
    ];
    const sent = JSON.stringify((await ask(db, "Look.", [...calls, "Done."], tenant(1))).requests);
    expect(sent).toMatch(/Customer \d*[02468]/);
    expect(sent).not.toMatch(/c1@example|South|North|about \d+ rows/);
  });

  test("nothing stays on the connection", async () => {
    const who = "SELECT current_user = 'live_app', coalesce(current_setting('app.account_id', true), '')";
    expect((await db.query(who, tenant(1))).rows).toEqual([[true, "1"]]);
    expect((await db.query(who)).rows).toEqual([[false, ""]]);
  });

  test("a value is only ever a value", async () => {
    const value = "1', true); SELECT ('\\";
    expect((await db.query("SELECT current_setting('app.x')", { settings: { "app.x": value } })).rows).toEqual([
      [value],
    ]);
  });

  test("a call's setting is added to the conversation's, and an earlier tenant's turn is not replayed", async () => {
    const model = await scripted(["First reply.", "Second reply.", "Third reply."]);
    const chat = await converse(db, { ...model.options, ...tenant(11) });
    await chat.ask("Hello from one");
    await chat.ask("Hello again", { settings: { TimeZone: "Asia/Tokyo" } });
    await chat.ask("Hello from another", tenant(12));
    const [, second, third] = model.requests.map((request) => JSON.stringify(request));
    expect(second).toMatch(/land-of-11.*Asia\/Tokyo.*First reply/);
    expect(third).not.toMatch(/land-of-11|from one|(First|Second) reply/);
  });

  test("an edit and its undo meet only the tenant's rows", async () => {
    const changed = () => direct(url, "SELECT account_id FROM customers WHERE name = 'Renamed'");
    const model = await scripted([{ sql: "UPDATE customers SET name = 'Renamed' WHERE name = 'Owner'" }, "Done."]);
    const { undoId } = await edit(db, "Rename the owner", { ...model.options, ...tenant(13) });
    expect(await changed()).toEqual([["13"]]);
    await expect(undo(db, undoId, tenant(14))).rejects.toThrow();
    await undo(db, undoId, tenant(13));
    expect(await changed()).toEqual([]);
  });

  test("a tenant is not shown another's edits or proposals", async () => {
    await edit(db, { sql: "UPDATE customers SET name = 'Done' WHERE id = 115" }, tenant(15));
    await edit(db, { sql: "UPDATE customers SET name = 'Asked' WHERE id = 115" }, { ...tenant(15), propose: true });
    expect(await history(db, tenant(15))).toMatchObject({ edits: [{}], proposals: [{}] });
    expect(await history(db, tenant(16))).toMatchObject({ edits: [], proposals: [] });
    await expect(undo(db, undefined, { ...tenant(15), tables: ["products"] })).rejects.toThrow("not one of the tables");
  });

  test.each([
    "statement_timeout",
    "Transaction_Read_Only",
    "default_transaction_read_only",
    "session_replication_role",
    "standard_conforming_strings",
    "client_encoding",
    "cpu_tuple_cost",
    "role",
    "session_authorization",
  ])("%s cannot be set", async (name) => {
    await expect(db.query("SELECT 1", { settings: { [name]: "0" } })).rejects.toMatchObject({ code: "invalid_option" });
  });

  test.each<any>([
    { role: "" },
    { role: "none" },
    { role: null },
    { settings: { "app.account_id": undefined } },
    { settings: new Map([["app.account_id", "1"]]) },
    { tables: "orders" },
    { tables: ["a.b.c"] },
  ])("%j is refused, and does not run as the login", async (options) => {
    await expect(db.query("SELECT 1", options)).rejects.toMatchObject({ code: "invalid_option" });
  });

  test.each([
    [{ role: "no_such_role" }, "no_such_role"],
    [{ settings: { TimeZone: "Mars/Olympus" } }, "Mars/Olympus"],
  ])("what the server refuses in %j fails before a model is called", async (options, named) => {
    const model = await scripted([]);
    const asking = answer(db, "Hello", { ...model.options, ...options });
    await expect(asking).rejects.toMatchObject({ code: "invalid_option", message: expect.stringContaining(named) });
    expect(model.requests).toEqual([]);
  });

  test("a statement cannot change the role or the tenant", async () => {
    const lift = db.query("SELECT set_config('app.account_id', '2', true), count(*) FROM orders", tenant(1));
    await expect(lift).rejects.toMatchObject({ code: "function_refused" });
  });

  test("a table that is locked for a moment loses only its own samples, and only until the next question", async () => {
    const own = await connect(url);
    const { Client } = await import("pg");
    const locker = new Client(url);
    onTestFinished(async () => void (await Promise.all([own.close(), locker.end()])));
    await locker.connect();
    await locker.query("BEGIN; LOCK products, orders");
    const during = (await ask(own, "Hello", ["Hello."], { timeoutMs: 300 })).system();
    expect(during).toContain("'stock'");
    expect(during).toContain("VIEW open_orders");
    expect(during).not.toContain("SKU-00");
    await locker.query("ROLLBACK");
    expect((await ask(own, "Hello", ["Hello."])).system()).toContain("SKU-00");
  });
});

const { db, host, run } = await testDatabase(`
  CREATE TABLE shown (id int PRIMARY KEY, at timestamptz); CREATE TABLE "Mixed" (id int);
  CREATE TABLE hidden (shown_id int REFERENCES shown, email text); INSERT INTO hidden VALUES (NULL, 'a@example.com');
  CREATE VIEW over_it AS SELECT email AS contact FROM hidden;
  CREATE SCHEMA open; CREATE TABLE open.a (id int); CREATE SCHEMA other; CREATE TABLE other.shown (id int)`);

describe("tables", () => {
  const tables = ["shown", "Mixed", "public.over_it", "open.*"];

  test.each([
    'SELECT FROM shown, public.shown s, "Mixed", over_it, open.a',
    "WITH hidden AS (SELECT FROM shown), b AS (SELECT FROM hidden) SELECT FROM hidden, b",
    "WITH RECURSIVE hidden AS (SELECT 1 UNION SELECT * FROM hidden) SELECT * FROM hidden",
  ])("%s runs", async (sql) => {
    await expect(db.query(sql, { tables })).resolves.toBeDefined();
  });

  test.each([
    "SELECT FROM hidden",
    "SELECT FROM other.shown",
    "SELECT FROM missing",
    "SELECT FROM pg_stats",
    "SELECT FROM information_schema.columns",
    "EXPLAIN TABLE hidden",
    "SELECT (SELECT count(*) FROM hidden) FROM shown",
    "WITH hidden AS (SELECT FROM hidden) SELECT FROM hidden",
    "WITH a AS (SELECT FROM hidden), hidden AS (SELECT) SELECT FROM a",
    "WITH hidden AS (SELECT) SELECT FROM public.hidden",
    "SELECT FROM (WITH hidden AS (SELECT) SELECT FROM hidden) s, hidden",
    "(WITH hidden AS (SELECT) SELECT FROM hidden) UNION ALL SELECT FROM hidden",
    "SELECT table_to_xml('hidden', true, true, '')",
  ])("%s is refused", async (sql) => {
    await expect(db.query(sql, { tables })).rejects.toMatchObject({ name: "SqlSafetyError" });
  });

  test("a write to another is refused, whatever WITH query has its name", async () => {
    const model = await scripted([{ sql: "WITH hidden AS (SELECT) DELETE FROM hidden WHERE email <> ''" }, "No."]);
    await edit(db, "Delete it", { ...model.options, tables }).catch(() => {});
    expect(model.told()[0]).toContain("hidden is not one of the tables");
  });

  test.each([
    ["a Database", db],
    ["a QueryFn", host],
  ])("with %s, no other is in the prompt or the tools", async (_, source) => {
    const calls = ["list_tables", "get_foreign_keys", "get_db_info"].map((tool) => ({ tool, input: {} }));
    const { requests, system, told } = await ask(source, "Look.", [...calls, "Done."], { tables });
    expect(system()).toContain("VIEW over_it");
    expect(told()[2]).toContain("time_zone");
    expect(JSON.stringify(requests)).not.toMatch(/hidden|other\.shown/);
  });

  test("a private column of an unlisted table stays private in a listed view", async () => {
    expect(await toolText(db, "SELECT * FROM over_it", { tables })).toContain("a@example.com");
    expect(await toolText(db, "SELECT * FROM over_it", { tables, private: ["hidden.email"] })).not.toContain("a@");
  });

  test("a name that matches nothing is an error", async () => {
    await expect(ask(db, "Hello", [], { tables: ["shwon"] })).rejects.toThrow('"shwon" matches no table');
  });
});

test("a QueryFn has no transaction to hold a role, and says so", async () => {
  await expect(answer(host, "Hello", { role: "app" })).rejects.toMatchObject({ code: "invalid_option" });
});

test("what a QueryFn gave for one question is not sent with the next", async () => {
  const model = await scripted(["Hello.", "Hello."]);
  const chat = await converse(host, model.options);
  await chat.ask("Hello");
  await run("UPDATE hidden SET email = 'b@example.com'");
  onTestFinished(async () => void (await run("UPDATE hidden SET email = 'a@example.com'")));
  await chat.ask("Hello");
  expect(model.requests.map(({ messages }) => messages[0].content.match(/\w@example/g))).toEqual([
    ["a@example"],
    ["b@example"],
  ]);
});

test.each(["privat", "Private", "pirvate", "privacy", "no_rows", "norow", "setting", "table", "roles", "timeout"])(
  "the near miss %s is refused",
  async (key) => {
    const refused = { code: "invalid_option", message: expect.stringContaining(key) };
    await expect(answer(db, "Hello", { [key]: ["hidden.email"] })).rejects.toMatchObject(refused);
    await expect((await converse(db)).ask("Hello", { [key]: 1 })).rejects.toMatchObject(refused);
  },
);

test("other unknown options are ignored", async () => {
  const options = { temperature: 0, version: 1, app: "a", sessionId: "s", userId: 1, maxTokens: 1, metadata: {} };
  expect((await ask(db, "Hello", ["Hello."], options)).result.answer).toBe("Hello.");
  await expect(db.query("SELECT", { rol: "app" } as any)).rejects.toThrow('Did you mean "role"?');
});

test("today is the day in the time zone that is set, and the answer says which", async () => {
  const script = [{ sql: "SELECT (now() AT TIME ZONE 'UTC')::date - current_date" }, "That."];
  const settings = { TimeZone: "Pacific/Kiritimati" };
  const { result, system } = await ask(db, "What about today?", script, { settings });
  expect(system()).toMatch(/\(Pacific\/Kiritimati\)/);
  expect(result.results[0].rows).toEqual([[new Date().getUTCHours() < 10 ? 0 : -1]]);
  expect(result.answer).toBe("That.\n\nDates and times are in the Pacific/Kiritimati time zone.");
  expect((await ask(db, "How many?", [{ sql: "SELECT id FROM shown" }, "None."], { settings })).result.answer).toBe(
    "None.",
  );
});

test("a question stops before the call that would pass its budget of tokens", async () => {
  const calls = Array.from({ length: 11 }, (_, n) => ({ sql: `SELECT repeat('x', 900), ${n}` }));
  const model = await scripted(calls);
  await expect(answer(db, "Go on", { ...model.options, tokenBudget: 1500 })).rejects.toMatchObject({
    code: "token_budget",
  });
  const used = model.events.filter(({ type }) => type === "usage");
  expect(used.length).toBeGreaterThan(0);
  expect(used.reduce((sum, each) => sum + each.inputTokens + each.outputTokens, 0)).toBeLessThanOrEqual(1500);
});

test("refreshSchema reads the schema again on a resumed session", async () => {
  const model = await scripted(["Hello.", "Hello."]);
  const first = await converse(db, model.options);
  await first.ask("Hello");
  await run("CREATE TABLE newcomer (id int)");
  const store: any = { load: async () => [...first.turns], append: vi.fn() };
  await (await converse(db, { ...model.options, store, refreshSchema: true })).ask("Hello");
  expect(model.requests[1].messages[0].content).toContain("TABLE newcomer");
});
