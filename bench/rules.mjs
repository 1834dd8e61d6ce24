// Whether each rule on English earns its place: how often it doubts a question's gold query, and how often a near miss,
// which is the gold query of the most similar question that has other rows.
import { brief } from "../dist/agent/briefing.js";
import { Query } from "../dist/analysis/query.js";
import { Session } from "../dist/app/session.js";
import { holds } from "../dist/eval/score.js";
import { readQuestion } from "../dist/language/question.js";
import { RULES } from "../dist/language/review/review.js";
import { termsOf } from "../dist/schema/words.js";
import { parse } from "../dist/sql/parse.js";
import { operands } from "./harness.mjs";
import { asked, eachDatabase } from "./question-sets.mjs";

/** A rule must doubt this many times as many near misses as gold queries. Some catch only faults that no gold has. */
const LEAST_RATIO = 3;

const [server, ...folders] = operands("SERVER_URL", "SET_FOLDER...");
const tallies = new Map(RULES.map((rule) => [rule, { gold: 0, missed: 0 }]));

await eachDatabase(server, folders, async ({ db, conversations }) => {
  const context = await (await Session.open(db)).context();
  const cases = [];
  for (const turns of conversations) {
    for (const [at, each] of turns.entries()) {
      if (each.gold.length === 0) continue;
      const past = turns.slice(0, at).map(({ question, gold }) => ({ kind: "question", question, sql: gold[0] }));
      const query = new Query(await parse(each.gold[0]), context.snapshot);
      const terms = new Set(termsOf(`${each.question} ${each.gold[0]}`));
      cases.push({ text: asked(each), past, query, terms, rows: await context.gateway.read(each.gold[0]) });
    }
  }
  for (const { text, past, query, terms, rows } of cases) {
    const briefing = await brief(context, text, { room: 3000, terse: true });
    const question = await readQuestion({ question: text, briefing, past }, context.snapshot);
    const likeness = (other) =>
      [...terms].filter((term) => other.terms.has(term)).length / (terms.size + other.terms.size);
    const miss = cases.toSorted((a, b) => likeness(b) - likeness(a)).find((other) => !holds(other.rows, rows));
    for (const [rule, tally] of tallies) {
      tally.gold += Number(rule(question, query).length > 0);
      tally.missed += Number(!!miss && rule(question, miss.query).length > 0);
    }
  }
});

for (const [{ name }, { gold, missed }] of tallies) {
  const earns = missed >= LEAST_RATIO * gold;
  console.log(`${earns ? "ok  " : "MISS"} ${name}: doubts ${missed} near misses and ${gold} gold queries`);
  if (!earns) process.exitCode = 1;
}
