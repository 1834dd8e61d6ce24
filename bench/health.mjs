// Every health check at 10,000 tables, over 1,000. Node's start is left out.
import assert from "node:assert/strict";
import { alternate, node, operands, reportRatio, withDatabase } from "./harness.mjs";

const [server] = operands("SERVER_URL");

/** A hundred tables, each with a sequence, a foreign key and two indexes. One in ten has a twin of an index. */
function hundred(index) {
  const tables = Array.from({ length: 100 }, (_, at) => {
    const [name, twins] = [`area_${index}.table_${at}`, at % 10 === 0 ? 2 : 1];
    return `CREATE TABLE ${name} (id serial PRIMARY KEY, parent_id int REFERENCES area_${index}.table_0, amount bigint);
      ${`CREATE INDEX ON ${name} (parent_id);`.repeat(twins)}`;
  });
  return `CREATE SCHEMA area_${index}; ${tables.join("\n")}`;
}

const dist = (path) => JSON.stringify(new URL(`../dist/${path}`, import.meta.url));
const EXAMINE = `
  import { checkHealth } from ${dist("advice/health/health.js")};
  import { connect, gatewayFor } from ${dist("gateway/database.js")};
  const database = await connect(process.argv[1]);
  await database.query("SELECT 1");
  const started = performance.now();
  const { findings, skipped } = await checkHealth(gatewayFor(database));
  const twins = findings.filter(({ check }) => check === "duplicate_index").length;
  console.log(JSON.stringify({ ms: performance.now() - started, twins, skipped: skipped.map(({ check }) => check) }));
  await database.close();`;

function withTables(count, work) {
  const scripts = Array.from({ length: count / 100 }, (_, index) => hundred(index));
  return withDatabase(server, scripts, (url) =>
    work(async () => {
      const { stdout, megabytes } = await node(["--input-type=module", "--eval", EXAMINE, url]);
      const { ms, twins, skipped } = JSON.parse(stdout);
      assert.deepEqual([twins, skipped], [count / 10, ["heavy_statement"]]);
      return { ms, megabytes };
    }),
  );
}

await withTables(1000, (few) =>
  withTables(10_000, async (many) => {
    const [large, small] = await alternate(5, many, few);
    reportRatio("Health at 10,000 tables over 1,000", "ms", large, small, 12);
  }),
);
