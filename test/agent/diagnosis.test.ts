import pg from "pg";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { testDatabase } from "../support/database.js";
import { direct, lacksServer } from "../support/server.js";
import { ask, toolText } from "./script.js";

const { db, url, run, host } = await testDatabase(`
  CREATE TABLE accounts (id serial PRIMARY KEY, email text);
  INSERT INTO accounts VALUES (1, 'secret');
  SELECT setval('accounts_id_seq', 2111222333);
  CREATE TABLE jobs (id int);
  CREATE TABLE visits AS SELECT n AS account_id, 'x' AS page FROM generate_series(1, 30000) n;
  CREATE VIEW marked AS SELECT * FROM visits WHERE page <> E'secret\\nsecret';
  CREATE FUNCTION first_email() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT min(email)::int FROM accounts';
  ANALYZE visits`);
const call = (tool: string, options = {}, source: any = db) => toolText(source, { tool, input: {} }, options);

test("a repeated query runs again, and a change in its result is no fault", async () => {
  const count = { sql: "SELECT count(*) AS n FROM jobs" };
  const script = async ({ messages }) => {
    await run("INSERT INTO jobs SELECT generate_series(1, 100)");
    return messages.length < 8 ? count : "It grew from 100 to 300.";
  };
  const { result, told } = await ask(db, "Is the queue growing?", script);
  expect(told()).toEqual([100, 200, 300].map((n) => `n\n${n}\n(1 row)`));
  expect(result.warnings).toEqual([]);
});

test("health reaches a model without the sequence's value, also through a QueryFn, and bears out its figures", async () => {
  const script = [{ tool: "check_health", input: {} }, "accounts.id is 98% of the way to 2,147,483,647."];
  const { result, told } = await ask(host, "Is anything wrong?", script);
  expect(told()[0]).toMatch(/sequence_exhaustion.*ALTER COLUMN id TYPE bigint/s);
  expect(told()[0]).not.toMatch(/2,?111/);
  expect(result.warnings).toEqual([]);
});

const refuse = () => {
  throw new Error("this model does not support tools");
};

test("plans and index advice reach a model without literals, and an error without a private value", async () => {
  const advise = (sql: string, tool = "advise_indexes", source: any = db) =>
    toolText(source, { tool, input: { sql } }, { private: ["accounts.email"] });
  const sql = "SELECT * FROM marked WHERE account_id = 7";
  expect(await advise(sql)).toMatch(/^(?!.*secret).*CREATE INDEX CONCURRENTLY.*account_id.*Not measured/s);
  expect(await advise(sql, "explain_query")).toMatch(/^(?!.*secret).*cost=\d.*page <> \?::text/s);
  expect(await advise("UPDATE visits SET page = $2 WHERE account_id = $1", "explain_query")).toContain(
    "Update on visits",
  );
  for (const script of ["", "; SELECT first_email()"]) {
    expect(await advise(`SELECT first_email()${script}`)).toMatch(/^(?!.*secret).*(withheld|failed)/s);
  }
  expect(await advise(sql, "advise_indexes", host)).toContain("needs a Database");
  expect((await ask(db, `Why is this slow: ${sql}`, refuse)).result.answer).toContain("CREATE INDEX CONCURRENTLY");
});

test.each(["TEXT", "JSON", "YAML", "XML"])("a plan in %s keeps its names and costs, and no literal", async (format) => {
  const query = `SELECT 424242, 'a": secret <b>' FROM marked "2nd", jobs TABLESAMPLE SYSTEM (42.4242) ORDER BY page || 'secret'`;
  const text = await toolText(db, `EXPLAIN (VERBOSE, FORMAT ${format}) ${query}`);
  expect(text).toMatch(/^(?!.*(secret|4242)).*cost\W+\d.*visits.*page (<>|&lt;&gt;) \?::text/is);
});

describe.skipIf(lacksServer())("while a migration is blocked", () => {
  const [holder, migration]: any[] = [new pg.Client(url), new pg.Client(url)];
  beforeAll(async () => {
    await db.query("SELECT");
    await Promise.all([holder.connect(), migration.connect()]);
    await holder.query("BEGIN; UPDATE accounts SET email = 'secret' /* secret */ WHERE id = 1");
    migration.query("ALTER TABLE accounts ADD plan text DEFAULT 'secret'").catch(() => {});
    const waiting = `SELECT FROM pg_locks WHERE NOT granted AND pid = ${migration.processID}`;
    await vi.waitUntil(async () => (await direct(url, waiting)).length > 0, { timeout: 10_000 });
  });
  afterAll(() => Promise.all([holder.end(), migration.end()]));

  test("the model sees who blocks whom, with no literal, and may look again and again", async () => {
    const look = { tool: "get_activity", input: {} };
    const answer = `Session ${holder.processID} blocks it.`;
    const { result, told, requests } = await ask(db, "What is blocking my migration?", [look, look, look, answer], {
      noRows: true,
    });
    for (const text of told()) {
      expect(text).toContain(`on public.accounts, blocked by pid ${holder.processID}`);
      expect(text).toContain("UPDATE accounts SET email = ? WHERE id = ?");
    }
    expect(JSON.stringify(requests)).not.toContain("secret");
    expect(result).toMatchObject({ answer, warnings: [] });
  });

  test.each([
    ["a tenant", { settings: { "app.tenant": 7 } }],
    ["other tables", { tables: ["jobs"] }],
  ])("under %s it sees the sessions, and not their statements", async (_, options) => {
    const text = await call("get_activity", options);
    expect(text).toContain(`blocked by pid ${holder.processID}`);
    expect(text).not.toMatch(/UPDATE|ALTER/);
  });

  test("its own query of pg_stat_activity gets no literal either", async () => {
    const from = `FROM pg_stat_activity a WHERE pid = ${holder.processID}`;
    for (const columns of ["pid, a.query AS text", "*"]) {
      expect(await toolText(db, `SELECT ${columns} ${from}`)).toMatch(/^(?!.*secret).*SET email = \? WHERE/s);
    }
    for (const columns of ["substr(query, 30)", "to_json(a)", "query::int", "(pg_stat_get_activity(pid)).query"]) {
      expect(await toolText(db, `SELECT ${columns} ${from}`)).toMatch(/^(?!.*secret).*withheld/s);
    }
    expect(await toolText(db, `SELECT query ${from}`, { settings: { "app.tenant": 7 } })).toContain("withheld");
  });

  test("a model without tools gives the diagnosis too", async () => {
    const { result } = await ask(db, "What's blocking my migration?", refuse);
    expect(result.answer).toContain(`pg_terminate_backend(${holder.processID})`);
  });
});
