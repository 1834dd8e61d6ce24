import { expect, test } from "vitest";
import { completerFor } from "../../web/editor/completion.js";

function table(schema: string, name: string, ref: string, ...columns: string[]) {
  return { schema, name, ref, kind: "table", columns: columns.map((name) => ({ name, type: "text" })) };
}

const complete = completerFor([
  table("public", "orders", "orders", "id", "total", "user"),
  table("public", "Line Items", '"Line Items"', "id", 'Size "EU"'),
  table("archive", "orders", "archive.orders", "closed_on"),
]);

/** What is offered at the `|`, apart from keywords and functions. */
function offered(text: string) {
  const options = complete(text.replace("|", ""), text.indexOf("|"))?.options;
  return options?.filter(({ detail }) => detail && detail !== "function").map(({ sql }) => sql);
}

const TABLES = ["orders", '"Line Items"', "archive.orders", "public", "archive"];
const ORDERS = ["id", "total", '"user"'];

test.each([
  ["SELECT * FROM or|", TABLES],
  ["SELECT * FROM orders o JOIN x ON f(a, b), |", TABLES],
  ["WITH late AS (SELECT 1) SELECT * FROM |", ["late", ...TABLES]],
  ["SELECT * FROM archive.|", ["orders"]],
  ["SELECT t| FROM ORDERS WHERE true", [...ORDERS, "orders"]],
  ["SELECT o.| FROM archive.orders AS o", ["closed_on"]],
  ["SELECT orders.| FROM archive.orders", ["closed_on"]],
  ["SELECT public.orders.|", ORDERS],
  ['SELECT "L"."Si|" FROM /* a, b */ "Line Items" "L"', ["id", '"Size ""EU"""']],
  ["SELECT (SELECT name.| FROM orders name)", ORDERS],
  ["SELECT extract(year FROM |) FROM orders", [...ORDERS, "orders"]],
  ["SELECT * FROM orders ORDER BY id, |", [...ORDERS, "orders"]],
  ["UPDATE orders SET |", [...ORDERS, "orders"]],
  ["SELECT ';' FROM orders o; SELECT o.| FROM archive.orders o; SELECT 1 FROM orders o", ["closed_on"]],
  ['SELECT | FROM orders o, "Line Items" l', ["o.id", "total", '"user"', "l.id", '"Size ""EU"""', "o", "l"]],
  ["SELECT nothing.|", []],
  ["SELECT total AS t| FROM orders", []],
  ["SELECT 'or|' FROM orders", undefined],
  ["SELECT $$ or| $$ FROM orders", undefined],
  ["SELECT 1 FROM orders -- or|", undefined],
  ["SELECT 1 FROM orders WHERE id = :to|", undefined],
])("%s", (text, options) => {
  expect(offered(text)).toEqual(options);
});

test("a short alias is offered nothing that Enter could put in its place", () => {
  expect(complete("SELECT * FROM orders o", 22).options).toEqual([]);
  expect(complete("SELECT * FROM orders whe", 24).options.map(({ sql }) => sql)).toEqual(["WHERE", "WHEN"]);
});

test("a name is replaced from its start, inside any quote", () => {
  expect(complete("SELECT o.tot", 12)).toMatchObject({ from: 9, quoted: false });
  expect(complete('TABLE "Line I', 13)).toMatchObject({ from: 7, quoted: true });
});

test("each of 10,000 tables is offered, and gives its own columns", () => {
  const many = completerFor(Array.from({ length: 10_000 }, (_, n) => table("public", `t${n}`, `t${n}`, `c${n}`)));
  expect(many("TABLE ", 6).options).toHaveLength(10_001);
  expect(many("SELECT x. FROM t9999 x", 9).options).toMatchObject([{ sql: "c9999" }]);
});
