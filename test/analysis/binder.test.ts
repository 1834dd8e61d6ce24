import { expect, test } from "vitest";
import { bind } from "../../src/analysis/binder.js";
import { originOf } from "../../src/analysis/block.js";
import { Session } from "../../src/app/session.js";
import { parse } from "../../src/sql/parse.js";
import { HARBOUR } from "../agent/harbour.js";
import { testDatabase } from "../support/database.js";

const { db } = await testDatabase(`${HARBOUR}
  CREATE VIEW moored AS SELECT b.name AS boat, p.name AS port FROM boats b JOIN ports p ON p.id = b.port_id;`);
const { snapshot } = await (await Session.open(db)).context();

// biome-ignore format: one case a line
test.each([
  ["SELECT b.name, country FROM boats b JOIN ports ON ports.id = port_id", "boats.name ports.country"],
  ["SELECT * FROM moored", "boats.name ports.name"],
  ["WITH boats AS (SELECT cargo FROM trips) SELECT b.*, a.length FROM boats b, public.boats a", "trips.cargo boats.length"],
  ["WITH boats (x) AS (SELECT length FROM boats) SELECT y FROM (SELECT x FROM boats) s (y)", "boats.length"],
  ["SELECT s.m FROM boats, LATERAL (SELECT length AS m FROM trips) s", "boats.length"],
  ["SELECT length + 1, name FROM (SELECT * FROM boats) b", "? boats.name"],
  ["WITH RECURSIVE r AS (SELECT id FROM boats UNION SELECT id FROM r) SELECT id FROM r", "?"],
  ["SELECT n FROM generate_series(1, 3) n", "?"],
])("%s gives %s", async (sql, expected) => {
  const origins = bind((await parse(sql)).tree, snapshot as any).root?.outputs.map(originOf);
  const names = origins?.map((each) => (each?.column ? `${each.source?.table?.name}.${each.column.name}` : "?"));
  expect(names?.join(" ")).toBe(expected);
});
