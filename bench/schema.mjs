// Reading the schema and choosing a question's tables at 10,000 tables, over 1,000. Node's start is left out.
import assert from "node:assert/strict";
import { alternate, node, operands, report, reportRatio, withDatabase } from "./harness.mjs";

const [server] = operands("SERVER_URL");
const AREAS = "billing sales stock travel legal fleet payroll support research energy".split(" ");
const THINGS = "order invoice parcel vendor contract ticket account asset claim permit".split(" ");
const PARTS = "item note event status history rate owner batch review target".split(" ");

/** A hundred tables in one transaction, each with eight columns and a foreign key. One in ten has rows. */
function hundred(index, city) {
  const [schema, area] = [`region_${Math.floor(index / 10)}`, AREAS[index % 10]];
  const tables = THINGS.flatMap((thing) =>
    PARTS.map((part, at) => {
      const [name, parent] = [part, PARTS[0]].map((each) => `${schema}.${area}_${thing}_${each}`);
      const rows = `INSERT INTO ${name} (id, ${area}_code) SELECT n, '${city}' FROM generate_series(1, 100) n;`;
      return `CREATE TABLE ${name} (
        id int PRIMARY KEY, ${thing}_item_id int REFERENCES ${parent}, ${part}_label varchar(40), ${area}_code varchar(8),
        ${thing}_${part}_amount bigint, position_${index} int, is_active boolean, created_at timestamptz);
        COMMENT ON TABLE ${name} IS 'Each ${part} of a ${thing}, for ${area} in ${schema}'; ${at === 0 ? rows : ""}`;
    }),
  );
  return `CREATE SCHEMA IF NOT EXISTS ${schema}; ${tables.join("\n")}`;
}

const dist = (path) => JSON.stringify(new URL(`../dist/${path}`, import.meta.url));
const CHOOSE = `
  import { connect } from ${dist("gateway/database.js")};
  import { Session } from ${dist("app/session.js")};
  import { brief } from ${dist("agent/briefing.js")};
  const database = await connect(process.argv[1]);
  await database.query("SELECT 1");
  const started = performance.now();
  const context = await (await Session.open(database)).context();
  const { tables, omitted } = await brief(context, "Which fleet permit reviews in Oslo have the largest amount?", { room: 16000 });
  const first = tables.slice(0, 2).map((table) => table.ref);
  console.log(JSON.stringify({ ms: performance.now() - started, first, all: tables.length + omitted }));
  await database.close();`;

function withTables(count, work) {
  // Only a stored value tells the last schema from the others.
  const length = count / 100;
  const scripts = Array.from({ length }, (_, index) => hundred(index, index < length - 10 ? "Lima" : "Oslo"));
  return withDatabase(server, scripts, (url) =>
    work(async () => {
      const { stdout, megabytes } = await node(["--input-type=module", "--eval", CHOOSE, url]);
      const { ms, first, all } = JSON.parse(stdout);
      const wanted = ["item", "review"].map((part) => `region_${count / 1000 - 1}.fleet_permit_${part}`);
      assert.deepEqual([first.sort(), all], [wanted, count]);
      return { ms, megabytes };
    }),
  );
}

await withTables(1000, (few) =>
  withTables(10_000, async (many) => {
    const [large, small] = await alternate(5, many, few);
    reportRatio("Snapshot and selection at 10,000 tables over 1,000", "ms", large, small, 12);
    report("Peak memory at 10,000 tables", large.megabytes, 500, " MB");
  }),
);
