// A whole `pgtalk ask` on Pagila, with a model that takes no time, over a bare script that runs the same query.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import {
  alternate,
  CLI,
  node,
  operands,
  readDump,
  report,
  reportRatio,
  withDatabase,
  withInstantModel,
} from "./harness.mjs";

const [server, pagila] = operands("SERVER_URL", "PAGILA_SQL");
const QUESTION = "Which five categories have the most films?";
const SQL = `SELECT c.name, count(*) AS films FROM category c JOIN film_category f ON f.category_id = c.category_id
GROUP BY c.name ORDER BY films DESC, c.name LIMIT 5`;
const BARE = `
  const [, pg, url, sql] = process.argv;
  const client = new (require(pg).Client)(url);
  client.connect().then(() => client.query(sql)).then(({ rows }) => (console.log(JSON.stringify(rows)), client.end()));`;

await withDatabase(server, [readDump(pagila)], (url) =>
  withInstantModel(SQL, async (model) => {
    const ask = (...flags) => node([CLI, "ask", QUESTION, "--db-url", url, ...model, ...flags]);
    const bare = () => node(["--eval", BARE, createRequire(import.meta.url).resolve("pg"), url, SQL]);
    const { queries, results, usage } = JSON.parse((await ask("--json")).stdout);
    assert.deepEqual([queries, results[0].rows.length], [[SQL], 5]);

    const [whole, least] = await alternate(11, ask, bare);
    reportRatio("A whole ask over a bare script", "ms", whole, least, 3);
    report("Model calls in that ask", usage.calls, 2, "");
  }),
);
