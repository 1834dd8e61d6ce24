import { expect, test } from "vitest";
import { gatewayFor } from "../../src/gateway/database.js";
import { readSnapshot } from "../../src/schema/read-snapshot.js";
import { ask } from "../agent/script.js";
import { testDatabase } from "../support/database.js";

const { db } = await testDatabase(`
  CREATE SCHEMA fleet; SET search_path = fleet;
  CREATE TABLE vans (id int PRIMARY KEY, name text);
  CREATE TABLE depot AS SELECT n AS did, 'Depot' AS name FROM generate_series(1, 3) n;
  CREATE TABLE region AS SELECT 'Region ' || n AS region_name FROM generate_series(1, 3) n;
  CREATE TABLE drives (id int PRIMARY KEY, van_id int, spare_van_id int, caravan_id int, did int, region_name text, name text, paid int);
  CREATE TABLE notes (id int PRIMARY KEY, van_id text);
  ANALYZE depot, region;

  CREATE SCHEMA plurals; SET search_path = plurals;
  CREATE TABLE movies (id int PRIMARY KEY); CREATE TABLE warehouses (id int PRIMARY KEY); CREATE TABLE people (id int PRIMARY KEY);
  CREATE TABLE statuses (id int PRIMARY KEY); CREATE TABLE cities (id int PRIMARY KEY); CREATE TABLE items (id int PRIMARY KEY);
  CREATE TABLE stock (movie_id int, warehouse_id int, person_id int, status_id int, city_id int, item_id int, item_type text);

  CREATE SCHEMA shared; SET search_path = shared;
  CREATE TABLE user_events (user_id int, kind text); CREATE TABLE payments (user_id int, amount int);
  INSERT INTO user_events VALUES (1, 'a'), (1, 'b'), (1, 'c'); INSERT INTO payments VALUES (1, 5), (1, 5);
  CREATE TABLE rule AS SELECT n % 2 AS rule_id FROM generate_series(1, 4) n;
  CREATE TABLE shop (id int); CREATE TABLE sales (rule_id int, shop_id int);
  ANALYZE rule; RESET search_path`);
const { tables } = await readSnapshot(gatewayFor(db));
const joinsIn = (schema: string) =>
  tables
    .filter((table) => table.schema === schema)
    .flatMap((table) => table.links.filter((link) => link.from === table))
    .map(({ columns, to, targets, unique }) => `${columns} ${to.name}.${targets}${unique ? "" : " may repeat"}`);

test("joins are guessed from names, but not from a bare id, a name, a piece of a word or another type", () => {
  expect(joinsIn("fleet")).toEqual([
    "van_id vans.id",
    "spare_van_id vans.id",
    "did depot.did",
    "region_name region.region_name",
  ]);
});

test("any plural is known, and a column that refers to many tables is left alone", () => {
  expect(joinsIn("plurals")).toEqual([
    "movie_id movies.id",
    "warehouse_id warehouses.id",
    "person_id people.id",
    "status_id statuses.id",
    "city_id cities.id",
  ]);
});

test("a guess never points at a column that repeats, and says so where that cannot be known", () => {
  expect(joinsIn("shared")).toEqual(["shop_id shop.id may repeat"]);
});

test("a model is told that a guess is a guess", async () => {
  const system = (await ask(db, "Hello.", ["Hello."])).system();
  expect(system).toContain("movie_id int REFERENCES plurals.movies(id) /* guessed from names */");
  expect(system).toContain("shop_id int /* may join shared.shop(id), which may repeat */");
  expect(system).not.toMatch(/user_id int REFERENCES/);
});

test("a sum over two tables that share a column, unique in neither, has a warning", async () => {
  const sql = "SELECT sum(amount) FROM shared.payments JOIN shared.user_events USING (user_id)";
  const { result } = await ask(db, "Look.", [{ sql }, "Done."]);
  expect(result).toMatchObject({ results: [{ rows: [[30]] }], warnings: [expect.stringContaining("repeats")] });
});
