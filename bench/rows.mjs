// The peak memory of an ask whose query has 100 million rows, over one whose query has 1,000.
import assert from "node:assert/strict";
import { alternate, CLI, node, operands, reportRatio, withDatabase, withInstantModel } from "./harness.mjs";

const [server] = operands("SERVER_URL");
// A join of a table with itself gives the rows without gigabytes on disk.
const TABLES = `
  CREATE TABLE sensor AS SELECT n AS id, md5(n::text) AS name FROM generate_series(1, 10000) n;
  CREATE VIEW many AS SELECT a.id, b.name FROM sensor a, sensor b;
  CREATE VIEW few AS SELECT * FROM sensor LIMIT 1000`;

await withDatabase(server, [TABLES], async (url) => {
  const asking = (view) => () =>
    withInstantModel(`SELECT * FROM ${view}`, async (model) => {
      const run = await node([CLI, "ask", "List every reading.", "--db-url", url, "--json", ...model]);
      const [{ rows, truncated }] = JSON.parse(run.stdout).results;
      assert.deepEqual([rows.length, truncated], [1000, view === "many"]);
      return run;
    });
  const [many, few] = await alternate(5, asking("many"), asking("few"));
  reportRatio("Peak memory at 100 million rows over 1,000", "megabytes", many, few, 1.2);
});
