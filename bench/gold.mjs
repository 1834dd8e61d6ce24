// What pgtalk costs a model that is always right: one that writes the gold query, and stands by it.
// With VERBOSE set, each answer that was lost or warned of is listed.
import { converse } from "../dist/app/conversation.js";
import { operands, report } from "./harness.mjs";
import { asked, eachDatabase, stubbornModel } from "./question-sets.mjs";

const [server, ...folders] = operands("SERVER_URL", "SET_FOLDER...");
const { script, withTools, withoutTools } = await stubbornModel();
const bare = (sql) => sql?.trim().replace(/;$/, "");
const modes = [
  { name: "with tools", options: withTools, most: 3, total: 0, lost: 0, warned: 0, calls: 0 },
  { name: "without tools", options: withoutTools, most: 8, total: 0, lost: 0, warned: 0, calls: 0 },
];

await eachDatabase(server, folders, async ({ db, conversations }) => {
  for (const mode of modes) {
    for (const cases of conversations) {
      const chat = await converse(db, { ...mode.options, wording: false });
      for (const each of cases) {
        [script.sql] = each.gold;
        const failed = ({ message }) => ({ answer: message, queries: [], warnings: [], usage: { calls: 0 } });
        const { answer, queries, warnings, usage } = await chat.ask(asked(each)).catch(failed);
        const isKept = script.sql ? bare(queries.at(-1)) === bare(script.sql) : /cannot answer/.test(answer);
        mode.total++;
        mode.lost += Number(!isKept);
        mode.warned += Number(warnings.length > 0);
        mode.calls += usage.calls;
        if (process.env.VERBOSE && (!isKept || warnings.length > 0)) {
          console.error(JSON.stringify({ mode: mode.name, ...each, lost: isKept ? undefined : answer, warnings }));
        }
      }
    }
  }
});

for (const { name, most, total, lost, warned, calls } of modes) {
  report(`Gold queries changed or lost, ${name}`, (100 * lost) / total, 0, "%", `${lost} of ${total}`);
  const basis = `${warned} of ${total}; ${(calls / total).toFixed(2)} model calls a question`;
  report(`Gold queries with a warning, ${name}`, (100 * warned) / total, most, "%", basis);
}
