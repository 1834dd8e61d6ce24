import { expect, test } from "vitest";
import { ask } from "../agent/script.js";
import { testDatabase } from "../support/database.js";

const { db } = await testDatabase(`
  CREATE TABLE vans (id int PRIMARY KEY, name text);
  CREATE TABLE depot (did int, name text);
  CREATE TABLE region (region_name text, area int);
  CREATE TABLE drives (id int PRIMARY KEY, van_id int, spare_van_id int, did int, region_name text, name text, paid int);
  CREATE TABLE notes (id int PRIMARY KEY, van_id text)`);

test("joins are inferred from names where no key is declared, but not from a bare id, a name or another type", async () => {
  const system = (await ask(db, "Hello.", ["Hello."])).system();
  expect([...system.matchAll(/(\w+) \w+ REFERENCES (\S+?\))/g)].map(([, from, to]) => `${from} ${to}`)).toEqual([
    "van_id vans(id)",
    "spare_van_id vans(id)",
    "did depot(did)",
    "region_name region(region_name)",
  ]);
});
