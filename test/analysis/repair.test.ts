import { expect, test } from "vitest";
import { HARBOUR } from "../agent/harbour.js";
import { ask } from "../agent/script.js";
import { testDatabase } from "../support/database.js";

const { db } = await testDatabase(HARBOUR);

// biome-ignore format: one case a line
test.each([
  ["SELECT name FROM boat", "SELECT name FROM boats"],
  ["SELECT lenght FROM boats b WHERE b.lengths > 1", undefined],
  ["SELECT crewcount, date_launched FROM boats", "SELECT crew_count, launch_date FROM boats"],
  ["SELECT 'é', boat_name FROM boats", "SELECT 'é', name FROM boats"],
  ["SELECT b.miles FROM boats b JOIN trips t ON t.boat_id = b.id", "SELECT t.miles FROM boats b JOIN trips t ON t.boat_id = b.id"],
  ["SELECT id, length FROM trips", "SELECT trips.id, boats.length FROM trips LEFT JOIN boats ON trips.boat_id = boats.id"],
  ["SELECT length FROM ports", undefined],
  ["SELECT name FROM boats JOIN ports ON port_id = ports.id", undefined],
  ["SELECT name FROM ports WHERE country = 'NORWAY'", "SELECT name FROM ports WHERE country = 'Norway'"],
  ["SELECT name FROM boats WHERE rig = 'Sloop'", "SELECT name FROM boats WHERE rig = 'sloop'"],
  ["SELECT year(launch_date) FROM boats", "SELECT extract(year FROM launch_date) FROM boats"],
  ["SELECT rig, count(*) n FROM boats GROUP BY rig HAVING n > 1", "SELECT rig, count(*) n FROM boats GROUP BY rig HAVING count(*) > 1"],
  ["SELECT rig FROM boats WHERE length BETWEEN 1 AND 30 AND count(*) > 1 GROUP BY rig", "SELECT rig FROM boats WHERE length BETWEEN 1 AND 30 GROUP BY rig HAVING count(*) > 1"],
  ["SELECT name FROM boats ORDER BY price DESC LIMIT 1", "SELECT name FROM boats ORDER BY price DESC NULLS LAST LIMIT 1"],
  ["SELECT name FROM ports WHERE id NOT IN (SELECT port_id FROM boats)", "SELECT name FROM ports WHERE id NOT IN (SELECT port_id FROM boats WHERE boats.port_id IS NOT NULL)"],
])("%s is mended only where the schema leaves one reading", async (sql, mended) => {
  const { result, told } = await ask(db, "Look.", [{ sql }, "I cannot say."]);
  expect(result.queries).toEqual(mended ? [mended] : []);
  expect(told()[0]).toContain(mended ? `This ran in its place:\n${mended}` : "PostgreSQL error");
});

test.each([
  "SELECT name FROM boats ORDER BY length DESC LIMIT 1",
  "SELECT name FROM boats ORDER BY price DESC NULLS FIRST LIMIT 1",
  "SELECT name FROM boats WHERE price IS NOT NULL ORDER BY price DESC LIMIT 1",
])("%s is left as it is", async (sql) => {
  expect((await ask(db, "Look.", [{ sql }, "Done."])).result.queries).toEqual([sql]);
});

test.each([
  ["SELECT sum(length) FROM boats JOIN trips ON boat_id = boats.id", true],
  ["SELECT count(boats.id) FROM boats JOIN trips ON boat_id = boats.id", true],
  ["SELECT sum(miles) FROM boats JOIN trips ON boat_id = boats.id", false],
  ["SELECT max(length) FROM boats JOIN trips ON boat_id = boats.id", false],
  ["SELECT trips.id, sum(length) FROM boats JOIN trips ON boat_id = boats.id GROUP BY 1", false],
])("whether a join repeats what %s takes: %s", async (sql, repeats) => {
  const { result } = await ask(db, "Look.", [{ sql }, "Done."]);
  expect(result.warnings.some((warning) => warning.includes("repeats each row of boats"))).toBe(repeats);
});
