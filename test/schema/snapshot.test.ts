import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { gatewayFor } from "../../src/gateway/database.js";
import { connect, converse } from "../../src/index.js";
import { readSnapshot } from "../../src/schema/read-snapshot.js";
import { ask, scripted } from "../agent/script.js";
import { testDatabase } from "../support/database.js";
import { lacksServer } from "../support/server.js";

const { db, url, run, host } = await testDatabase();
const isSnapshot = (sql: string) => sql.includes("WITH readable");

test("the prompt shows every schema, with names as SQL needs them, and what columns hold", async () => {
  const system = (await ask(db, "Hello", ["Hello."])).system();
  for (const part of [
    'TABLE "Legacy App"."User" ("userId" int PRIMARY KEY',
    '"order" int',
    '"isActive" boolean',
    "TABLE customers (",
    "TABLE billing.customers (",
    "VIEW paid_orders (",
    "MATERIALIZED VIEW revenue_by_month (",
    "'pending', 'paid', 'shipped', 'cancelled'",
    '"plan": "',
    '"seats": 12',
    "Full English name, not a code",
    "People and firms that have an account",
    "customer_id bigint REFERENCES customers(id)",
    "PRIMARY KEY (order_id, line)",
  ]) {
    expect(system).toContain(part);
  }
  expect(system).toMatch(/Now: \w+day 2\d{3}-\d\d-\d\d \d\d:\d\d \(.+\)$/m);
});

test("a table with 365 partitions is one table, and no more tables make more queries", async () => {
  const count = async () => {
    const query = vi.fn(host);
    const { system } = await ask(query, "Hello", ["Hello."]);
    return { queries: query.mock.calls.length, system: system() };
  };
  const few = await count();
  await run(`CREATE SCHEMA many; CREATE TABLE many.daily (day int) PARTITION BY LIST (day);
    DO $$ BEGIN
      FOR n IN 1..365 LOOP EXECUTE format('CREATE TABLE many.daily_%s PARTITION OF many.daily FOR VALUES IN (%s)', n, n); END LOOP;
      FOR n IN 1..60 LOOP EXECUTE format('CREATE TABLE many.plain_%s (note varchar(9))', n); END LOOP;
    END $$`);
  onTestFinished(async () => void (await run("DROP SCHEMA many CASCADE")));
  const many = await count();
  expect(many.system.match(/daily/g)).toHaveLength(1);
  expect(many.system).toContain("many.plain_60");
  expect([few.queries, many.queries]).toEqual([2, 2]);
});

test("a table with no columns, a dropped column and a partition are all read", async () => {
  await run("CREATE TABLE bare (); CREATE TABLE worn (a int, b int UNIQUE); ALTER TABLE worn DROP a");
  onTestFinished(async () => void (await run("DROP TABLE bare, worn")));
  const snapshot = await readSnapshot(gatewayFor(db));
  expect(snapshot.find(undefined, "bare")?.columns).toEqual([]);
  expect(snapshot.find(undefined, "worn")).toMatchObject({ columns: [{ name: "b" }], uniques: [["b"]] });
  expect(snapshot.find(undefined, "events_2024")?.name).toBe("events");
});

test("reading it again tells what changed, and the next question knows", async () => {
  const model = await scripted(["Hello."]);
  const chat = await converse(host, model.options);
  expect(await chat.refreshSchema()).toEqual([]);
  await run("CREATE TABLE fresh (id int); ALTER TABLE page_hits ADD referrer text, ALTER hit_on TYPE timestamp");
  expect(await chat.refreshSchema()).toEqual([
    "+ table fresh",
    "~ column page_hits.hit_on: date → timestamp without time zone",
    "+ column page_hits.referrer text",
  ]);
  await chat.ask("Hello");
  expect(model.system()).toContain("TABLE fresh");
});

describe("where it cannot be read", () => {
  test("the user is told once, and it is not tried again until asked for", async () => {
    let broken = true;
    const query = vi.fn((sql) => (broken && isSnapshot(sql) ? Promise.reject(new Error("no catalogue")) : host(sql)));
    const model = await scripted([{ sql: "SELECT count(*)::int FROM orders" }, "There are 4.", "Hello."]);
    const chat = await converse(query, model.options);
    expect((await chat.ask("How many orders?")).results[0].rows).toEqual([[4]]);
    const tries = query.mock.calls.flat().filter(isSnapshot).length;
    await chat.ask("Hello");
    expect(model.system()).toContain("could not be read");
    expect(model.events.filter(({ type }) => type === "notice")).toEqual([
      { type: "notice", text: "The schema could not be read: no catalogue" },
    ]);
    expect(query.mock.calls.flat().filter(isSnapshot)).toHaveLength(tries);

    broken = false;
    expect(await chat.refreshSchema()).toContain("+ table orders");
    broken = true;
    await expect(chat.refreshSchema()).rejects.toThrow("no catalogue");
    const next = await scripted(["Hello."]);
    await chat.ask("Hello", next.options);
    expect(next.system()).toContain("TABLE orders");
  });

  test("a system view that is refused costs only what needs it", async () => {
    const query = (sql) => (/pg_locks|pg_stats/.test(sql) ? Promise.reject(new Error("denied")) : host(sql));
    const system = (await ask(query, "Hello", ["Hello."])).system();
    expect(system).toContain("TABLE orders (id int PRIMARY KEY, customer_id bigint REFERENCES customers(id)");
  });

  test("the tools still work", async () => {
    const query = (sql) => (isSnapshot(sql) ? Promise.reject(new Error("no catalogue")) : host(sql));
    const calls = ["list_tables", "get_table_schema", "get_table_sample"].map((tool) => ({
      tool,
      input: tool === "list_tables" ? {} : { table: "customers" },
    }));
    const [tables, schema, sample] = (await ask(query, "Look.", [...calls, "Done."])).told();
    expect(tables).toContain("billing.audit");
    expect(schema).toContain("country text");
    expect(sample).toContain("Alder Works");
    expect(schema + sample).not.toContain("hash-000");
  });
});

test.skipIf(lacksServer())("a role sees only the tables and columns that it may read", async () => {
  const role = `pgtalk_test_${randomBytes(6).toString("hex")}`;
  await run(`CREATE ROLE ${role}; GRANT SELECT ON orders, billing.audit TO ${role};
    GRANT SELECT (name) ON customers TO ${role}`);
  const narrow = await connect(`${url}?options=-crole%3D${role}`);
  onTestFinished(async () => {
    await narrow.close();
    await run(`DROP OWNED BY ${role}; DROP ROLE ${role}`);
  });
  const { tables } = await readSnapshot(gatewayFor(narrow));
  expect(tables.map(({ ref, columns, links }) => [ref, columns.length, links.length])).toEqual([
    ["customers", 1, 0],
    ["orders", 5, 0],
  ]);
});

test.skipIf(lacksServer())(
  "row security is known for the role that reads, with the settings of its policies",
  async () => {
    const role = `pgtalk_test_${randomBytes(6).toString("hex")}`;
    await run(`CREATE ROLE ${role}; CREATE TABLE guarded (team text, owner text); GRANT SELECT ON guarded TO ${role};
    CREATE FUNCTION me() RETURNS text LANGUAGE sql STABLE AS $$ SELECT current_setting('app.user', true) $$;
    ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON guarded USING (team = current_setting('app.team', true) OR owner = me())`);
    const narrow = await connect(`${url}?options=-crole%3D${role}`);
    onTestFinished(async () => {
      await narrow.close();
      await run(`DROP TABLE guarded; DROP ROLE ${role}`);
    });
    const guarded = async (source) => (await readSnapshot(gatewayFor(source))).find(undefined, "guarded");
    expect(await guarded(narrow)).toMatchObject({ rowSecurity: true, policySettings: ["app.team", "app.user"] });
    expect(await guarded(db)).toMatchObject({ rowSecurity: false, policySettings: [] });
  },
);
