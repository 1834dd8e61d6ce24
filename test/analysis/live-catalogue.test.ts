import { expect, test } from "vitest";
import { LiveCatalogue } from "../../src/analysis/live-catalogue.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { parse } from "../../src/sql/parse.js";
import { testDatabase } from "../support/database.js";

const { db, run } = await testDatabase(`
  CREATE DOMAIN document AS jsonb CHECK (VALUE <> 'null');
  CREATE TABLE people (id int PRIMARY KEY, gone int, "E mail" text, profile document);
  ALTER TABLE people DROP gone;
  CREATE FUNCTION peek(int) RETURNS boolean LANGUAGE sql AS 'SELECT true FROM people'`);

/** With `whole`, the short query is never believed. */
async function read(sql: string, whole: boolean) {
  const gateway = gatewayFor(db);
  let wholeReads = 0;
  const catalogue = (text: string, key: string) => {
    const isWhole = text.includes("WITH RECURSIVE");
    wholeReads += Number(isWhole);
    return whole && !isWhole ? null : gateway.catalogue(text, key);
  };
  const { find, ...found } = await LiveCatalogue.read({ attached: [], catalogue } as any, [(await parse(sql)).tree]);
  return { found, wholeReads };
}

test.each(["SELECT 1 + 1", "TABLE missing", "SELECT * FROM people WHERE id = 1", "SELECT count(p.id) FROM people p"])(
  "the short query gives what the whole one does for %s",
  async (sql) => expect(await read(sql, false)).toEqual({ found: (await read(sql, true)).found, wholeReads: 0 }),
);

test.each([
  ["a view", "CREATE VIEW t AS TABLE people", "DROP VIEW t"],
  ["an heir", "CREATE TABLE t () INHERITS (people)"],
  ["a generated column", "CREATE TABLE t (id int, twice int GENERATED ALWAYS AS (2 * id) STORED)"],
  ["a policy", "CREATE TABLE t (id int); CREATE POLICY p ON t USING (peek(id))"],
  [
    "a domain's check",
    "CREATE DOMAIN d AS int CHECK (peek(VALUE)); CREATE TABLE t (id d)",
    "DROP TABLE t; DROP DOMAIN d",
  ],
  [
    "an operator",
    "CREATE TABLE t (); CREATE OPERATOR + (RIGHTARG = int, FUNCTION = peek)",
    "DROP TABLE t; DROP OPERATOR public.+ (NONE, int)",
  ],
  [
    "a cast",
    "CREATE TABLE t (); CREATE FUNCTION c(int) RETURNS date LANGUAGE sql AS 'SELECT now()::date'; CREATE CAST (int AS date) WITH FUNCTION c",
    "DROP TABLE t; DROP FUNCTION c CASCADE",
  ],
])("nothing is missed behind %s", async (_, create, drop = "DROP TABLE t") => {
  await run(create);
  const sql = "SELECT 1 + 1, * FROM t";
  const [usual, whole] = [await read(sql, false), await read(sql, true)];
  await run(drop);
  expect(usual.wholeReads).toBeGreaterThan(0);
  expect(usual).toEqual(whole);
});
