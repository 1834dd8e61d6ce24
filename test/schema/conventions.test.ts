import { expect, test } from "vitest";
import { gatewayFor } from "../../src/gateway/database.js";
import { readSnapshot } from "../../src/schema/read-snapshot.js";
import { testDatabase } from "../support/database.js";

const { db } = await testDatabase(`
  CREATE DOMAIN amount AS bigint; CREATE DOMAIN price AS amount;
  CREATE TABLE a (deleted_at timestamptz, total_cents price, "feeCents" int, percents int, net int, gross numeric, cents_label text);
  COMMENT ON COLUMN a.net IS 'After tax, in US cents'; COMMENT ON COLUMN a.gross IS 'In dollars, not in cents';
  CREATE UNIQUE INDEX ON a (net) WHERE deleted_at IS NULL;
  CREATE TABLE b ("isDeleted" boolean);
  CREATE TABLE c (is_deleted smallint NOT NULL);
  CREATE TABLE d (deleted_at timestamptz NOT NULL, deleted_by int, files_deleted boolean);
  CREATE VIEW e AS SELECT net FROM a WHERE net > 0;
  CREATE TABLE f (size text CHECK (size IN ('s', 'it''s, (m)')), "Grade" varchar(2) CHECK ("Grade" IS NULL OR "Grade" IN ('a', 'b')),
    level int CHECK (level IN (1, 2)), word text CHECK (word NOT IN ('x', 'y')), tag text CHECK (tag IN ('x', 'y') OR tag > 'z'))`);
const { tables } = await readSnapshot(gatewayFor(db));

test("a soft delete is known by its name and type", () => {
  expect(tables.map(({ softDelete: mark }) => mark && `${mark.column.name} ${mark.live}`)).toEqual([
    "deleted_at IS NULL",
    "isDeleted IS NOT TRUE",
    "is_deleted = 0",
    undefined,
    undefined,
    undefined,
  ]);
});

test("cents are known by a number's name or comment", () => {
  const cents = tables[0].columns.filter(({ unit }) => unit === "cents");
  expect(cents.map(({ name }) => name)).toEqual(["total_cents", "feeCents", "net"]);
});

test("the type under a domain, a partial unique index and a view's query are read", () => {
  expect(tables[0].columns[1]).toMatchObject({ type: "price", baseType: "bigint" });
  expect(tables[0]).toMatchObject({
    uniques: [],
    partialUniques: [{ columns: ["net"], predicate: "deleted_at IS NULL" }],
  });
  expect(tables[4].definition).toMatch(/^SELECT (a\.)?net\s+FROM a\s+WHERE (a\.)?net > 0$/);
});

test("a CHECK's list gives a column's values, and no other CHECK does", () => {
  expect(tables[5].columns.map(({ allowed }) => allowed)).toEqual([
    ["'s'", "'it''s, (m)'"],
    ["'a'", "'b'"],
    ["1", "2"],
    undefined,
    undefined,
  ]);
});
