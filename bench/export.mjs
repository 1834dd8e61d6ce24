// The peak memory of a CSV export of a million rows, over one of 100,000.
import assert from "node:assert/strict";
import { join } from "node:path";
import { alternate, CLI, home, node, operands, reportRatio, withDatabase } from "./harness.mjs";

const [server] = operands("SERVER_URL");

await withDatabase(server, [], async (url) => {
  const exporting = (count) => async () => {
    const sql = `SELECT n, md5(n::text), n * 1.5 AS amount, now() FROM generate_series(1, ${count}) n`;
    const run = await node([CLI, "sql", sql, "--db-url", url, "--json", "--output", join(home, "rows.csv")]);
    assert.equal(JSON.parse(run.stdout).rowCount, count);
    return run;
  };
  const [many, few] = await alternate(3, exporting(1_000_000), exporting(100_000));
  reportRatio("Peak memory of an export of a million rows over 100,000", "megabytes", many, few, 1.5);
});
