// What preview, apply and undo cost beside the bare statement, and how that grows with the rows and with the table.
// Usage: npm run build && node bench/edit.mjs postgresql://user@host/postgres

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { connect, edit, undo } from "../dist/index.js";

const RUNS = 5;
const CASES = [
  { table: 100_000, rows: 1000 },
  { table: 100_000, rows: 10_000 },
  { table: 1_000_000, rows: 1000 },
  { table: 1_000_000, rows: 10_000 },
];
const PHASES = ["bare", "preview", "apply", "undo"];

const schema = (size) => `
  CREATE TABLE orders_${size} (id int PRIMARY KEY, status text, total numeric(10, 2), placed timestamptz, note text);
  INSERT INTO orders_${size} SELECT g, 'paid', g % 9999 / 100.0, now(), md5(g::text) FROM generate_series(1, ${size}) g`;
const STATEMENTS = {
  update: ({ table, rows }) => `UPDATE orders_${table} SET total = total + 1 WHERE id <= ${rows}`,
  delete: ({ table, rows }) => `DELETE FROM orders_${table} WHERE id <= ${rows}`,
  insert: ({ table, rows }) => `INSERT INTO orders_${table} SELECT -g, 'new' FROM generate_series(1, ${rows}) g`,
};

async function once(client, db, sql, rows) {
  const marks = [];
  const mark = () => marks.push(performance.now()) > 0;
  await client.query("BEGIN");
  mark();
  await client.query(sql);
  await client.query("ROLLBACK");
  mark();
  const { undoId, changes } = await edit(db, { sql }, { confirm: mark, maxChanges: rows });
  mark();
  const undone = await undo(db, undoId);
  mark();
  assert.deepEqual([changes[0].count, undone.changes[0].count], [rows, rows]);
  return PHASES.map((_, at) => marks[at + 1] - marks[at]);
}

async function measure(client, db) {
  for (const size of new Set(CASES.map(({ table }) => table))) await client.query(schema(size));
  await client.query("VACUUM ANALYZE");
  console.log("| statement | table | rows | bare | preview | apply | undo |\n|---|--:|--:|--:|--:|--:|--:|");
  const growth = [];
  for (const [name, sqlOf] of Object.entries(STATEMENTS)) {
    // The cases take turns, so that a busy moment weighs on all alike.
    const runs = CASES.map(() => []);
    for (let run = 0; run < RUNS; run++) {
      for (const [at, each] of CASES.entries()) runs[at].push(await once(client, db, sqlOf(each), each.rows));
    }
    const totals = CASES.map(({ table, rows }, index) => {
      const medians = PHASES.map((_, at) => runs[index].map((times) => times[at]).sort((a, b) => a - b)[RUNS >> 1]);
      const [bare, ...own] = medians;
      const cells = own.map((ms) => `${ms.toFixed(0)} ms, ${(ms / bare).toFixed(0)}×`);
      const sizes = [table, rows].map((count) => count.toLocaleString("en"));
      console.log(`| ${[name, ...sizes, `${bare.toFixed(1)} ms`, ...cells].join(" | ")} |`);
      return own.reduce((sum, ms) => sum + ms);
    });
    const ratio = (more, less) => `${(totals[more] / totals[less]).toFixed(1)}×`;
    growth.push(`| ${name} | ${ratio(3, 2)} | ${ratio(2, 0)} | ${ratio(3, 1)} |`);
  }
  console.log(
    "\n| statement | 10× the rows | 10× the table, 1,000 rows | 10× the table, 10,000 rows |\n|---|--:|--:|--:|",
  );
  console.log(growth.join("\n"));
}

const [serverUrl] = process.argv.slice(2);
if (!serverUrl) {
  console.error("Give the URL of a server on which a scratch database may be made.");
  process.exit(2);
}
const name = `pgtalk_bench_${randomBytes(6).toString("hex")}`;
const url = Object.assign(new URL(serverUrl), { pathname: `/${name}` }).href;
const [admin, client] = [new pg.Client(serverUrl), new pg.Client(url)];
await admin.connect();
await admin.query(`CREATE DATABASE ${name}`);
const home = mkdtempSync(join(tmpdir(), "pgtalk-bench-"));
process.env.PGTALK_HOME = home;
try {
  await client.connect();
  const db = await connect(url);
  await measure(client, db).finally(() => db.close());
} finally {
  await client.end();
  await admin.query(`DROP DATABASE ${name} WITH (FORCE)`);
  await admin.end();
  rmSync(home, { recursive: true });
}
