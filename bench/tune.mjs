// Builds the indexes that pgtalk tune advises, for real, and times the workload beside a rival's indexes.
import { readFileSync } from "node:fs";
import pg from "pg";
import { CLI, node, operands, report, withDatabase } from "./harness.mjs";
import { dexterAdvice } from "./tune/dexter.mjs";
import * as helpdesk from "./tune/helpdesk.mjs";
import * as parcels from "./tune/parcels.mjs";
import { tpchScripts } from "./tune/tpch.mjs";

const WORKLOADS = "helpdesk | parcels | tpch TBL_FOLDER QUERIES_SQL";
const [server, workload = "helpdesk", data, file] = operands("SERVER_URL", `[${WORKLOADS}]`);
const APPLICATIONS = { helpdesk, parcels };
const TIMEOUT_MS = 5000;
const ROUNDS = 3;
const sum = (figures) => figures.reduce((total, figure) => total + figure, 0);
/** The numbers of the queries that a side's indexes slow down by more than noise. */
const slowerUnder = (times, side) => times[side].flatMap((ms, at) => (ms > 1.15 * times.none[at] + 1 ? at + 1 : []));

async function connected(url, work) {
  const client = new pg.Client(url);
  await client.connect();
  return work(client).finally(() => client.end());
}

async function advice(url, queries, ...flags) {
  const args = ["tune", queries.join(";\n"), "--json", "--db-url", url, "--timeout", `${TIMEOUT_MS / 1000}`, ...flags];
  const { stdout, ms } = await node([CLI, ...args]);
  console.log(`     pgtalk tune ${flags.join(" ")} took ${(ms / 1000).toFixed(1)} s`);
  return JSON.parse(stdout).indexes.map(({ sql }) => sql);
}

/**
 * The best time of each query under each set of indexes. The sets take turns at each query, so that a busy moment
 * hits them alike: all are built once, and the others are dropped in a transaction that is rolled back.
 */
async function race(client, queries, sides) {
  const names = new Map();
  const indexes = async () =>
    (
      await client.query(
        "SELECT indexrelid::regclass::text AS name FROM pg_index JOIN pg_class ON oid = indexrelid WHERE NOT relispartition",
      )
    ).rows.map(({ name }) => name);
  for (const [side, statements] of Object.entries(sides)) {
    const before = await indexes();
    // Two sides may choose one name.
    for (const sql of statements) await client.query(sql.replace(/(?<=CONCURRENTLY )\S+ /, ""));
    names.set(
      side,
      (await indexes()).filter((name) => !before.includes(name)),
    );
  }
  await client.query("ANALYZE");
  await client.query(`SET statement_timeout = ${TIMEOUT_MS}`);

  const times = Object.fromEntries(Object.keys(sides).map((side) => [side, queries.map(() => Infinity)]));
  const plans = Object.fromEntries(Object.keys(sides).map((side) => [side, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, query] of queries.entries()) {
      for (const side of Object.keys(sides).filter((one) => times[one][at] !== TIMEOUT_MS)) {
        const others = [...names].flatMap(([other, built]) => (other === side ? [] : built));
        await client.query(`BEGIN; ${others.map((name) => `DROP INDEX ${name};`).join("")}`);
        plans[side][at] = JSON.stringify((await client.query(`EXPLAIN (COSTS OFF) ${query}`)).rows);
        const started = performance.now();
        const ms = await client.query(query).then(
          () => performance.now() - started,
          (error) => (error.code === "57014" ? TIMEOUT_MS : Promise.reject(error)),
        );
        times[side][at] = Math.min(times[side][at], ms);
        await client.query("ROLLBACK");
      }
    }
  }
  // Sides that have the same plan for a query differ by noise alone.
  for (const [side, own] of Object.entries(times)) {
    for (const at of own.keys())
      own[at] = Math.min(
        ...Object.keys(sides).map((other) => (plans[other][at] === plans[side][at] ? times[other][at] : Infinity)),
      );
  }
  for (const [side, statements] of Object.entries(sides)) {
    const over = times[side].includes(TIMEOUT_MS) ? "over " : "";
    console.log(
      `     ${side}: ${over}${Math.round(sum(times[side]))} ms with ${statements.length} indexes (${times[side].map(Math.round).join(" ")})`,
    );
    for (const sql of statements) console.log(`       ${sql}`);
    if (side !== "none") console.log(`       queries made slower: ${slowerUnder(times, side).join(", ") || "none"}`);
  }
  return times;
}

function reportSlower(times, side) {
  const slower = slowerUnder(times, side);
  report(`${workload}, ${side}: queries made slower`, slower.length, 0, "", slower.join(", "));
}

/** pgtalk's advice comes first, while the database has no extension. */
async function pgtalkSides(url, queries) {
  const sides = { none: [], measured: await advice(url, queries, "--measure"), statistics: await advice(url, queries) };
  await connected(url, (client) => client.query("CREATE EXTENSION hypopg"));
  return { ...sides, hypopg: await advice(url, queries) };
}

if (workload === "tpch" && file) {
  const queries = readFileSync(file, "utf8")
    .split(";")
    .filter((query) => query.trim());
  await withDatabase(server, tpchScripts(data), async (url) => {
    const sides = await pgtalkSides(url, queries);
    const dexter = dexterAdvice(url, file);
    const times = await connected(url, (client) => race(client, queries, dexter ? { ...sides, dexter } : sides));
    if (dexter) report("TPC-H with measured advice, over Dexter's", sum(times.measured) / sum(times.dexter), 1, "x");
    else console.log("     Dexter is left out, as `dexter` is not on PATH. `gem install pgdexter` installs it.");
    reportSlower(times, "measured");
  });
} else if (Object.hasOwn(APPLICATIONS, workload)) {
  const { schema, queries, careful } = APPLICATIONS[workload];
  await withDatabase(server, [schema], async (url) => {
    // The careful ones are built first, or one on a partitioned table would take pgtalk's for its partitions.
    const sides = { careful: careful.map((index) => `CREATE INDEX ON ${index}`), ...(await pgtalkSides(url, queries)) };
    const times = await connected(url, (client) => race(client, queries, sides));
    const gain = (side) => sum(times.none) - sum(times[side]);
    for (const side of ["measured", "statistics", "hypopg"]) {
      report(
        `${workload}, ${side}: the part of the careful gain that is missed`,
        100 * (1 - gain(side) / gain("careful")),
        10,
        "%",
      );
      reportSlower(times, side);
    }
  });
} else {
  console.error(`The workload must be one of: ${WORKLOADS}`);
  process.exitCode = 2;
}
