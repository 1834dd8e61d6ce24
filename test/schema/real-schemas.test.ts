import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { connect } from "../../src/index.js";
import { ask, toolText } from "../agent/script.js";
import { testDatabase } from "../support/database.js";
import { direct, lacksServer, serverUrl } from "../support/server.js";

const prompt = async (db, question: string, options = {}) =>
  (await ask(db, question, () => "Hello.", options)).system();
const tablesIn = (system: string) => [...system.matchAll(/^TABLE (\S+)/gm)].map(([, name]) => name.replaceAll('"', ""));
const repeated = (count: number, sql: string) =>
  `DO $$ BEGIN FOR n IN 1..${count} LOOP EXECUTE replace($sql$${sql}$sql$, '#', n::text); END LOOP; END $$;`;

const live = await testDatabase(`${readFileSync(new URL("../fixtures/live.sql", import.meta.url), "utf8")};
  CREATE TABLE shirts (size text CHECK (size IN ('s', 'm')), net int, pin text CHECK (pin <> '4711'));
  COMMENT ON COLUMN shirts.net IS 'Without tax, in cents';
  CREATE VIEW boss AS SELECT id FROM customers WHERE email = 'boss@example.com'`);
const large = await testDatabase(`
  ${repeated(150, "CREATE TABLE a_filler_# (id int, note text, 备注 text, описание text)")}
  CREATE TABLE 订单明细 (id int); CREATE TABLE 仓库 (id int); CREATE TABLE 請求書 (id int); CREATE TABLE ユーザー (id int);
  CREATE TABLE ลูกค้า (id int); CREATE TABLE заказы (id int); CREATE TABLE сделки (id int); CREATE TABLE цены (id int);
  CREATE TABLE 고객 (id int); CREATE TABLE πελάτες (id int);
  CREATE TABLE t1 (id int); COMMENT ON TABLE t1 IS '供应商的基本信息';
  CREATE TABLE t2 (id int); COMMENT ON TABLE t2 IS 'Список сотрудников';
  CREATE TABLE t3 (id int); COMMENT ON TABLE t3 IS 'รายการสินค้าทั้งหมด';
  CREATE TABLE customers (id int PRIMARY KEY); CREATE TABLE fees (customer_id int REFERENCES customers, amount int);
  CREATE TABLE vessels (id int); CREATE TABLE site_users (id int);
  CREATE SCHEMA auth; CREATE TABLE auth.users (id int);
  CREATE TABLE survey (${Array.from({ length: 1498 }, (_, n) => `answer_${n} text`)}, shoe_size int, id int PRIMARY KEY)`);
const tenants = await testDatabase(`
  ${repeated(12, "CREATE SCHEMA tenant_#; CREATE TABLE tenant_#.orders AS SELECT 'secret-#-' AS note; CREATE TABLE tenant_#.items (id int); CREATE TABLE tenant_#.tags (id int)")}
  ALTER SCHEMA tenant_12 RENAME TO tenant_acme; ALTER TABLE tenant_5.tags ADD migrated int; CREATE TABLE plans (id int)`);

describe("what a model learns", () => {
  test("what changes a query is in the prompt", async () => {
    const system = await prompt(live.db, "Hello");
    for (const part of [
      "size text /* 's', 'm' */",
      "sku text UNIQUE",
      "UNIQUE (customer_id) WHERE is_default",
      "live rows: deleted_at IS NULL",
      "in cents",
      "about 200 rows",
      "state = 'open'",
    ]) {
      expect(system).toContain(part);
    }
  });

  test("the rest is in get_table_schema", async () => {
    const told = (table: string) => toolText(live.db, { tool: "get_table_schema", input: { table } });
    expect(await told("products")).toContain("CHECK (price_cents >= 0)");
    expect(await told("customers")).toMatch(
      /varying\(64\) NOT NULL.*DEFAULT NOT NULL.*TRIGGER audit AFTER UPDATE OR DELETE/,
    );
    expect(await told("orders")).toContain("REFERENCES customers(id) ON DELETE CASCADE");
    expect(await told("shirts")).not.toContain("4711");
  });

  test("a view's query does not give away a private value", async () => {
    expect(await prompt(live.db, "Hello")).toContain("boss@");
    expect(await prompt(live.db, "Hello", { private: ["customers.email"] })).not.toContain("boss@");
  });

  test("a platform's schema comes last, and is never sampled", async () => {
    const calls = [
      { tool: "get_table_sample", input: { table: "auth.users" } },
      { tool: "search_schema", input: { query: "auth users tokens" } },
    ];
    const { requests, system } = await ask(live.db, "Users?", [...calls, "Done."]);
    expect(tablesIn(system()).slice(-2)).toEqual(["auth.refresh_tokens", "auth.users"]);
    expect(JSON.stringify(requests)).not.toMatch(/login-one|rt-first|Login One/);
  });
});

describe("in a schema that does not fit", () => {
  const small = { contextTokens: 4096 };
  const chosen = async (question: string) => tablesIn(await prompt(large.db, question, small));

  test.each([
    ["上个月有多少条订单明细？", "订单明细"],
    ["每个仓库有多少", "仓库"],
    ["我们有几家供应商？", "t1"],
    ["先月の請求書は何件ですか", "請求書"],
    ["ユーザーは何人いますか", "ユーザー"],
    ["มีลูกค้ากี่คน", "ลูกค้า"],
    ["มีสินค้ากี่ชิ้น", "t3"],
    ["Сколько заказов было вчера?", "заказы"],
    ["Сумма сделок", "сделки"],
    ["Что с ценами?", "цены"],
    ["Кто из сотрудниц или сотрудника", "t2"],
    ["고객은 몇 명입니까", "고객"],
    ["Πλήθος πελατών", "πελάτες"],
    ["How many users?", "site_users"],
    ["How many are in auth.users?", "auth.users"],
  ])("%s finds %s", async (question, table) => {
    expect((await chosen(question))[0]).toBe(table);
  });

  test("the commonest synonyms are known, and a model can name others", async () => {
    expect((await chosen("Revenue per client")).slice(0, 2).sort()).toEqual(["customers", "fees"]);
    const search = { tool: "search_schema", input: { query: "boats ships vessels" } };
    const { system, told } = await ask(large.db, "How many boats?", [search, "Done."], small);
    expect(tablesIn(system())).not.toContain("vessels");
    expect(system()).toContain("call search_schema with what it might be called");
    expect(tablesIn(told()[0])[0]).toBe("vessels");
  });

  test.each([4096, 128_000])(
    "of 1,500 columns, a context of %i gets the keys and those asked about",
    async (contextTokens) => {
      const system = await prompt(large.db, "Shoe sizes by answer 1432 in the survey", { contextTokens });
      const line = /^TABLE survey .*/m.exec(system)?.[0] ?? "";
      expect(line).toMatch(/answer_1432 text, shoe_size int, id int PRIMARY KEY\) \/\* 14\d\d more columns/);
      expect(line.length).toBeLessThan(1000);
    },
  );
});

describe("with a schema for each tenant", () => {
  const mine = { settings: { search_path: "tenant_7, public" } };

  test("the search path's is shown, and nothing of the others", async () => {
    const calls = ["list_tables", "search_schema"].map((tool) => ({
      tool,
      input: tool === "list_tables" ? {} : { query: "orders" },
    }));
    const { system, requests } = await ask(tenants.db, "How many orders?", [...calls, "Done."], mine);
    expect(tablesIn(system())).toEqual(["plans", "items", "orders", "tags"]);
    expect(new Set(JSON.stringify(requests).match(/secret-\d+|tenant_\w+/g))).toEqual(new Set(["secret-7"]));
  });

  test("another that the question names is shown too, but not sampled", async () => {
    const system = await prompt(tenants.db, "Orders of tenant 3", mine);
    expect(tablesIn(system)).toContain("tenant_3.orders");
    expect(system).not.toContain("secret-3");
  });

  test.each([
    ["Orders of tenant_11", "tenant_11"],
    ["What did Acme order?", "tenant_acme"],
    ["The top 3 orders", "tenant_1"],
  ])("with none on the path, %j shows the shape once, as %s", async (question, schema) => {
    const system = await prompt(tenants.db, question);
    expect(tablesIn(system).filter((name) => /orders|tags/.test(name))).toEqual([`${schema}.orders`, `${schema}.tags`]);
    expect(system).toMatch(/are also in the schemas .* and 3 more/);
  });
});

test.skipIf(lacksServer()).each([
  ["SQL_ASCII", "\\377"],
  ["WIN1252", "\\201"],
])("in %s, a comment that cannot be converted costs only itself, with a notice", async (encoding, byte) => {
  const name = `${new URL(live.url).pathname.slice(1)}_${encoding.toLowerCase()}`;
  await direct(serverUrl, `CREATE DATABASE ${name} ENCODING '${encoding}' LOCALE 'C' TEMPLATE template0`);
  onTestFinished(async () => void (await direct(serverUrl, `DROP DATABASE ${name} WITH (FORCE)`)));
  const url = Object.assign(new URL(serverUrl), { pathname: name }).href;
  await direct(
    url,
    `CREATE TABLE a (id int PRIMARY KEY, size int); CREATE TABLE b (a_id int REFERENCES a);
    COMMENT ON COLUMN a.id IS E'Bad ${byte}'; COMMENT ON COLUMN a.size IS 'In metres'; COMMENT ON TABLE b IS 'Kept'`,
  );
  const db = await connect(url);
  const { system, events } = await ask(db, "Hello", ["Hello."]).finally(() => db.close());
  expect(system()).toMatch(/id int PRIMARY KEY, size int \/\* In metres.*REFERENCES a\(id\).*Kept/s);
  expect(events.filter(({ type }) => type === "notice")).toEqual([
    { type: "notice", text: expect.stringContaining("Some of the schema's comments could not be read") },
  ]);
});

test.skipIf(lacksServer())(
  "a table whose policy raises an error costs only its own samples, and is tried again",
  async () => {
    const tenant = { role: "live_app", settings: { "app.account_id": 1 } };
    await live.run("CREATE POLICY broken ON orders AS RESTRICTIVE USING (1 / (id - id) = 1)");
    const during = await prompt(live.db, "Hello", tenant);
    expect(during).toContain("'Chile'");
    expect(during).not.toContain("'done'");
    await live.run("DROP POLICY broken ON orders");
    expect(await prompt(live.db, "Hello", tenant)).toContain("'done'");
  },
);
