import { expect, test } from "vitest";
import { rankTables } from "../../src/agent/briefing.js";
import { Session } from "../../src/app/session.js";
import { testDatabase } from "../support/database.js";

const { db, host } = await testDatabase(`
  CREATE TABLE gardener (id int PRIMARY KEY, name text, town text, password text);
  CREATE TABLE plant (id int PRIMARY KEY, name text, unitprice int);
  CREATE TABLE tends (gardener_id int REFERENCES gardener, plant_id int REFERENCES plant);
  CREATE TABLE a_plant_label_print_job (id int, plant_label text, plant_size int);
  CREATE TABLE greenhouse (id int, heating text);
  COMMENT ON TABLE greenhouse IS 'Where seedlings spend the winter';
  CREATE TABLE orders (id int);
  CREATE TABLE country (id int, language text);
  CREATE TYPE soil AS ENUM ('loam', 'clay');
  CREATE TABLE bed (id int, kind soil);
  CREATE SCHEMA legacy;
  CREATE TABLE legacy.tblvan (vnid int, vnplate text, vnage int);
  CREATE TABLE legacy.tblroute (id int);
  CREATE TABLE legacy.tbldepot (id int, name text);
  CREATE SCHEMA shop;
  CREATE TABLE shop.staff (id int);
  CREATE SCHEMA tours;
  CREATE TABLE tours.staff (id int);
  CREATE TABLE tours.coach (id int);
  INSERT INTO legacy.tbldepot VALUES (1, 'São Tomé'), (2, 'O''Hare'), (3, 'Ely');
  INSERT INTO gardener VALUES (1, 'a', 'b', 'swordfish'), (2, 'c', 'd', 'swordfish');
  CREATE MATERIALIZED VIEW copied AS SELECT password AS word FROM gardener;
  ANALYZE`);
const context = await (await Session.open(db)).context();
const search = await context.cache.search(context.snapshot as any);
const byName = (question: string) => search.rank(question).map((table) => table.ref);

async function ranked(question: string, options = {}, source: any = db) {
  const context = await (await Session.open(source, options)).context();
  return (await rankTables(context, context.snapshot as any, question)).map((table) => table.ref);
}

test.each([
  ["its whole name, over a longer one", "List the plants", "plant"],
  ["a longer name that the question spells out", "List the plant label print jobs", "a_plant_label_print_job"],
  ["a column whose words have run together", "What is the top price per unit?", "plant"],
  ["a name written as two words", "List the green houses", "greenhouse"],
  ["a name behind a tag", "List the vans", "legacy.tblvan"],
  ["a column behind a tag", "What is the greatest age?", "legacy.tblvan"],
  ["a comment", "Where are the seedlings?", "greenhouse"],
  ["an enum's label", "Where is there clay?", "bed"],
  ["a misspelt name", "List the gardners", "gardener"],
  ["the rest of the question, among tables of one name", "Which staff drive a coach?", "tours.coach"],
  ["a name that is also a word of SQL", "What is the number of orders?", "orders"],
])("a table comes first by %s", (_, question, table) => {
  expect(byName(question)[0]).toBe(table);
});

test("of two tables of one name, the one beside the question's other tables leads", () => {
  expect(byName("Which staff drive a coach?").slice(1)).toEqual(["tours.staff", "shop.staff"]);
});

test("the table that joins two named ones comes with them", () => {
  expect(byName("Which gardeners grow which plants?").slice(0, 3).sort()).toEqual(["gardener", "plant", "tends"]);
});

test.each(["Count the things in descending order", "", "?! 12", "constructor __proto__"])(
  "%j finds no table",
  (text) => {
    expect(byName(text)).toEqual([]);
  },
);

test("letters that merely lie inside a word do not find it", () => {
  const tables = byName("What is the greatest age?");
  expect(tables.filter((table) => !table.startsWith("legacy."))).toEqual([]);
});

test.each(["Who is at são tomé?", "Who is at O'Hare \\ \0 \ud800?"])(
  "a stored value in %j finds its table",
  async (text) => {
    expect(byName(text)).toEqual([]);
    expect((await ranked(text))[0]).toBe("legacy.tbldepot");
    expect((await ranked(text, {}, host))[0]).toBe("legacy.tbldepot");
  },
);

test("the order of tables tells nothing of a value that the model may not see", async () => {
  const unmoved = await ranked("Who is at Nowhere?");
  expect(await ranked("Who is at Ely?")).not.toEqual(unmoved);
  expect(await ranked("Who is at Ely?", { private: ["tbldepot.name"] })).toEqual(unmoved);
  expect(await ranked("Who is at Ely?", { noRows: true })).toEqual(unmoved);
  expect(await ranked("Who has swordfish?")).toEqual(unmoved);
});

test("if the statistics cannot be read, names still rank every table", async () => {
  const refusing = (sql: string) => (sql.includes("pg_stats") ? Promise.reject(new Error("denied")) : host(sql));
  const tables = await ranked("Which vans are at Ely?", {}, refusing);
  expect([tables[0], tables.length]).toEqual(["legacy.tblvan", context.snapshot?.tables.length]);
});
