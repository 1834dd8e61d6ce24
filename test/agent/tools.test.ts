import { expect, test } from "vitest";
import { testDatabase } from "../support/database.js";
import { awkward } from "../support/server.js";
import { ask, toolText } from "./script.js";

const { db, host } = await testDatabase(`${awkward}; ANALYZE`);

test("a roomy model is offered thirteen tools, and a cramped one three", async () => {
  const offered = async (contextTokens: number) =>
    (await ask(db, "Hello", ["Hello."], { contextTokens })).requests[0].tools.map((tool) => tool.function.name);
  const three = ["run_query", "search_schema", "get_table_schema"];
  expect(await offered(8192)).toEqual(three);
  expect(await offered(128_000)).toEqual([
    ...three,
    ...["list_tables", "get_table_sample", "get_foreign_keys", "get_table_stats", "get_db_info", "explain_query"],
    ...["check_health", "get_activity", "get_heaviest_statements", "advise_indexes"],
  ]);
});

test.each([
  ["run_query", { sql: "SELECT max(sku) FROM order_lines" }, /^max\nC-3\n\(1 row\)$/],
  ["run_query", {}, /takes JSON of the form \{"sql"/],
  [
    "list_tables",
    {},
    /^11 in all\.\n"Legacy App"."User": table, about 2 rows\n.*events: table, about 2 rows.*paid_orders: view/s,
  ],
  ["list_tables", { schema: "billing" }, /^2 in all\.\nbilling.audit: table\nbilling.customers/],
  ["get_table_schema", { table: "order_lines" }, /total numeric GENERATED, PRIMARY KEY \(order_id, line\)/],
  ["get_table_schema", { table: "customers" }, /^TABLE customers .*password_hash text \/\* private/],
  ["get_table_schema", { table: "billing.customers" }, /vat_number/],
  ["get_table_schema", { table_name: "customers", schema: "billing" }, /vat_number/],
  ["get_table_schema", { table: "user" }, /^TABLE "Legacy App"."User"/],
  ["get_table_schema", { table: "events_2024" }, /^TABLE events .*partitioned/],
  ["get_table_sample", { table: '"Legacy App"."User"' }, /1 \| Elm \| 2 \| 楡 \| true/],
  ["get_table_sample", { table: "orders; DROP TABLE orders" }, /^There is no table orders; DROP/],
  ["search_schema", { query: "vat" }, /^TABLE billing.customers/],
  ["search_schema", { query: "ireland" }, /customers.country = 'Ireland'.*TABLE customers/s],
  ["search_schema", { query: "zebra" }, /^No table matches/],
  ["get_foreign_keys", { table: "order_lines" }, /^order_lines.order_id = orders.id$/],
  ["get_foreign_keys", {}, /tickets.customer_id = customers.id/],
  ["get_foreign_keys", { table: "page_hits" }, /^None/],
  ["get_table_stats", { table: "events" }, /\n2 \| \d+ kB \| 2 \| CREATE UNIQUE INDEX events_pkey/],
  ["get_table_stats", { table: "User" }, /\n2 \| \d+ kB \| 0 \| /],
  ["get_db_info", {}, /^database \| role \| version.*plpgsql/s],
  [
    "explain_query",
    { sql: "SELECT * FROM orders ORDER BY shipping" },
    /\nSort {2}\(cost=.*\n {2}-> {2}Seq Scan on orders/s,
  ],
  ["explain_query", { sql: "EXPLAIN ANALYZE SELECT pg_sleep(600)" }, /^QUERY PLAN\nResult {2}\(cost=[^(]*\)\n/],
  ["explain_query", { sql: "ANALYZE SELECT pg_sleep(600)" }, /syntax error/],
  ["explain_query", { sql: "DELETE FROM orders" }, /Delete on orders/],
  ["explain_query", { sql: "CREATE TABLE copy AS TABLE orders" }, /^Refused/],
])("%s %j", async (tool, input, expected) => {
  for (const source of [db, host]) expect(await toolText(source, { tool, input })).toMatch(expected);
});
