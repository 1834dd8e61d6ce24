// Large edits, each as a whole `sql --write --yes`, beside the bare statement in psql. Given the folder of an older
// release that has been built, it also compares an edit of 100 statements. BENCH_SCALE=0.1 shrinks every size.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { alternate, CLI, node, operands, report, reportRatio, withDatabase, withInstantModel } from "./harness.mjs";

const [server, release] = operands("SERVER_URL", "[OLDER_RELEASE]");
const scaled = (count) => Math.ceil(count * Number(process.env.BENCH_SCALE ?? 1));
const figure = (count) => count.toLocaleString("en");
const ROUNDS = 1;

async function psql(url, sql) {
  const started = performance.now();
  await promisify(execFile)("psql", ["-X", "-v", "ON_ERROR_STOP=1", url, "-c", sql]);
  return { ms: performance.now() - started };
}

async function write(url, sql, rows) {
  const run = await node([CLI, "sql", "--write", "--yes", "--db-url", url, "--max-changes", String(rows), sql]);
  assert.match(run.stdout, /To take it back/);
  const counts = [.../^Applied: .*/m.exec(run.stdout)[0].matchAll(/([\d,]+) rows?/g)];
  assert.equal(
    counts.reduce((sum, [, count]) => sum + Number(count.replaceAll(",", "")), 0),
    rows,
  );
  return run;
}

async function manyRows() {
  const [size, many, few] = [1_000_000, 100_000, 10_000].map(scaled);
  const schema = `CREATE TABLE orders (id int PRIMARY KEY, status text, total numeric(10, 2), placed timestamptz, note text);
    INSERT INTO orders SELECT g, 'paid', g % 9999 / 100.0, now(), md5(g::text) FROM generate_series(1, ${size}) g`;
  const update = (rows) => `UPDATE orders SET total = total + 1 WHERE id <= ${rows}`;
  await withDatabase(server, [schema], async (url) => {
    const [bare, small, large] = await alternate(
      ROUNDS,
      () => psql(url, update(many)),
      () => write(url, update(few), few),
      () => write(url, update(many), many),
    );
    reportRatio(`An update of ${figure(many)} rows of ${figure(size)}, over psql`, "ms", large, bare, 15);
    reportRatio(`Its memory, over that of ${figure(few)} rows`, "megabytes", large, small, 1.5);
    const undo = await node([CLI, "undo", "--yes", "--db-url", url]);
    console.log(`     Its undo: ${Math.round(undo.ms)} ms, ${Math.round(undo.megabytes)} MB`);
  });
}

async function wideRows(rows, kilobytes) {
  const schema = `CREATE TABLE documents (id int PRIMARY KEY, n int, body text);
    ALTER TABLE documents ALTER body SET STORAGE EXTERNAL;
    INSERT INTO documents SELECT g, 0, repeat(md5(g::text), ${kilobytes * 32}) FROM generate_series(1, ${rows}) g`;
  await withDatabase(server, [schema], async (url) => {
    const { megabytes, ms } = await write(url, "UPDATE documents SET n = n + 1 WHERE id > 0", rows);
    report(`One integer in ${figure(rows)} rows of ${kilobytes} KB`, megabytes, 300, " MB", `${Math.round(ms)} ms`);
  });
}

/** Each device has five rows in every partition. */
async function cascade(partitions) {
  const tables = `CREATE TABLE devices (id int PRIMARY KEY); INSERT INTO devices SELECT generate_series(1, 4);
    CREATE TABLE readings (device int REFERENCES devices ON DELETE CASCADE, day int, value int) PARTITION BY LIST (day)`;
  const parts = Array.from(
    { length: Math.ceil(partitions / 100) },
    (_, batch) => `DO $$ BEGIN
    FOR n IN ${batch * 100 + 1}..${Math.min(partitions, batch * 100 + 100)} LOOP
      EXECUTE format('CREATE TABLE readings_%s PARTITION OF readings FOR VALUES IN (%1$s)', n);
    END LOOP; END $$`,
  );
  const fill = `INSERT INTO readings SELECT id, day, value FROM devices, generate_series(1, ${partitions}) day, generate_series(1, 5) value`;
  await withDatabase(server, [tables, ...parts, fill], async (url) => {
    let device = 0;
    const deletion = () => `DELETE FROM devices WHERE id = ${++device}`;
    const [bare, own] = await alternate(
      ROUNDS,
      () => psql(url, deletion()),
      () => write(url, deletion(), 5 * partitions + 1),
    );
    reportRatio(`A cascade into ${figure(partitions)} partitions, over psql`, "ms", own, bare, 15);
  });
}

async function manyStatements(count) {
  const inserts = Array.from({ length: count }, (_, n) => `INSERT INTO notes (body) VALUES ('note ${n}')`);
  await withDatabase(server, ["CREATE TABLE notes (id serial PRIMARY KEY, body text)"], (url) =>
    withInstantModel(inserts, async (model) => {
      const edit = async (cli) => {
        const run = await node([cli, "edit", "Add the notes", "--yes", "--json", "--db-url", url, ...model]);
        assert.equal(JSON.parse(run.stdout).changes[0].count, count);
        return run;
      };
      const [own, old] = [await edit(CLI), await edit(resolve(release, "dist/cli/main.js"))];
      reportRatio(`An edit in which a model writes ${count} statements, over the older release`, "ms", own, old, 0.25);
    }),
  );
}

await manyRows();
await wideRows(scaled(500), 100);
await wideRows(scaled(1000), 250);
await cascade(scaled(730));
await cascade(scaled(5000));
if (release) await manyStatements(scaled(100));
