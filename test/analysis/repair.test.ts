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
  ["SELECT name FROM boats WHERE rig = 'Sloop'", "SELECT name FROM boats WHERE rig = 'sloop'"],
  ["SELECT year(launch_date) FROM boats", "SELECT extract(year FROM launch_date) FROM boats"],
  ["SELECT rig, count(*) n FROM boats GROUP BY rig HAVING n > 1", "SELECT rig, count(*) n FROM boats GROUP BY rig HAVING count(*) > 1"],
  ["SELECT rig FROM boats WHERE length BETWEEN 1 AND 30 AND count(*) > 1 GROUP BY rig", "SELECT rig FROM boats WHERE length BETWEEN 1 AND 30 GROUP BY rig HAVING count(*) > 1"],
])("%s is mended only where the schema leaves one reading", async (sql, mended) => {
  const { result, told } = await ask(db, "Look.", [{ sql }, "I cannot say."]);
  expect(result.queries).toEqual(mended ? [mended] : []);
  expect(told()[0]).toContain(mended ? `This ran in its place:\n${mended}` : "PostgreSQL error");
});
