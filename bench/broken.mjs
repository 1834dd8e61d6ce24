// How many wrong answers carry a warning, where a gold query is broken on purpose and the model stands by it.
// A break counts only if it changes the rows. With VERBOSE set, each that passed with no warning is listed.
import pg from "pg";
import { Query } from "../dist/analysis/query.js";
import { converse } from "../dist/app/conversation.js";
import { Session } from "../dist/app/session.js";
import { parse } from "../dist/sql/parse.js";
import { BREAKS } from "./breaks.mjs";
import { operands, report } from "./harness.mjs";
import { asked, eachDatabase, stubbornModel } from "./question-sets.mjs";

/** Of each kind in each database, so that no large database outweighs the rest. */
const MOST = 10;

const [server, ...folders] = operands("SERVER_URL", "SET_FOLDER...");
const { script, withTools } = await stubbornModel();
const tallies = new Map(BREAKS.map(({ kind }) => [kind, { total: 0, warned: 0 }]));

await eachDatabase(server, folders, async ({ url, db, conversations }) => {
  const client = new pg.Client({ connectionString: url, types: { getTypeParser: () => (text) => text } });
  await client.connect();
  const rowsOf = async (text) => (await client.query({ text, rowMode: "array" })).rows;
  const content = (rows) => String(rows.map((row) => row.map((cell) => Number(cell) || cell)).sort());
  const readSchema = async () => (await (await Session.open(db)).context({ refreshSchema: true })).snapshot;
  const cases = [...new Map(conversations.flat().map((each) => [each.gold[0], each])).values()].filter(
    ({ gold }) => gold[0],
  );

  for (const { kind, prepare, apply, sign } of BREAKS) {
    const setUp = prepare?.(await readSchema());
    if (setUp) await client.query(setUp);
    const snapshot = await readSchema();
    let left = MOST;
    for (const each of cases) {
      const broken = left > 0 && (await apply(new Query(await parse(each.gold[0]), snapshot), rowsOf));
      if (!broken) continue;
      const right = await rowsOf(broken.right ?? each.gold[0]).catch(() => {});
      const wrong = right && (await rowsOf(broken.sql).catch(() => {}));
      if (!wrong || (!broken.says && content(right) === content(wrong))) continue;
      Object.assign(script, { sql: broken.sql, says: broken.says });
      const { warnings } = await (await converse(db, withTools)).ask(asked(each));
      const isWarned = warnings.some((warning) => sign.test(warning));
      left--;
      tallies.get(kind).total++;
      tallies.get(kind).warned += Number(isWarned);
      if (process.env.VERBOSE && !isWarned)
        console.error(JSON.stringify({ kind, id: each.id, sql: broken.sql, warnings }));
    }
  }
  await client.end();
});

const sum = (key) => [...tallies.values()].reduce((all, tally) => all + tally[key], 0);
for (const [kind, { total, warned }] of [...tallies, ["all kinds", { total: sum("total"), warned: sum("warned") }]]) {
  report(`Not warned of, ${kind}`, (100 * (total - warned)) / total, 10, "%", `${warned} of ${total} were`);
}
