// /api/sql, and /api/ask with a model that takes no time, over a bare handler that runs the same query on Pagila.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { alternate, CLI, operands, readDump, report, withDatabase, withInstantModel } from "./harness.mjs";
import { post, withServer } from "./serving.mjs";

const [server, pagila] = operands("SERVER_URL", "PAGILA_SQL");
const REQUESTS = 100;
const CASES = [
  {
    name: "a join and a count",
    question: "Which five categories have the most films?",
    sql: `SELECT c.name, count(*) AS films FROM category c JOIN film_category f ON f.category_id = c.category_id
      GROUP BY c.name ORDER BY films DESC, c.name LIMIT 5`,
  },
  {
    name: "one row by its key",
    question: "What is the title of film 7?",
    sql: "SELECT title FROM film WHERE film_id = 7",
  },
];
const BARE = `
  const [, pg, connectionString] = process.argv;
  const pool = new (require(pg).Pool)({ connectionString });
  const server = require("node:http").createServer((request, response) => {
    let body = "";
    request.on("data", (piece) => (body += piece)).on("end", async () => {
      const client = await pool.connect();
      await client.query("BEGIN READ ONLY");
      const { fields, rows } = await client.query({ text: JSON.parse(body).sql, rowMode: "array" });
      await client.query("ROLLBACK");
      client.release();
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ columns: fields.map(({ name }) => name), rows }));
    });
  });
  server.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ url: "http://127.0.0.1:" + server.address().port })));`;

/** The mean time of requests that are sent one after another. */
const timed = (send) => async () => {
  const started = performance.now();
  for (let sent = 0; sent < REQUESTS; sent++) await send();
  return { ms: (performance.now() - started) / REQUESTS };
};

async function compare({ name, question, sql }, bare, pgtalk) {
  const sides = [
    () => post(bare, "/", { sql }),
    () => post(pgtalk, "/api/sql", { sql }),
    async () => (await post(pgtalk, "/api/ask", { question })).results[0],
  ];
  const [expected, ...given] = await Promise.all(sides.map(async (side) => String((await side()).rows)));
  assert.deepEqual(given, [expected, expected]);

  const [least, read, asked] = await alternate(11, ...sides.map(timed));
  const basis = ({ ms }) => `${ms.toFixed(2)} ms over ${least.ms.toFixed(2)} ms`;
  report(`/api/sql over a bare handler, ${name}`, read.ms / least.ms, 2, "x", basis(read));
  report(`/api/ask over a bare handler, ${name}`, asked.ms / least.ms, 10, "x", basis(asked));
}

await withDatabase(server, [readDump(pagila)], (url) =>
  withServer(["--eval", BARE, createRequire(import.meta.url).resolve("pg"), url], async (bare) => {
    for (const each of CASES) {
      await withInstantModel(each.sql, (model) =>
        withServer([CLI, "serve", "--json", "--port", "0", "--db-url", url, ...model], (pgtalk) =>
          compare(each, bare, pgtalk),
        ),
      );
    }
  }),
);
