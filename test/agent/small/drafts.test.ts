import { describe, expect, onTestFinished, test } from "vitest";
import { ask } from "../../../src/app/ask.js";
import { Session } from "../../../src/app/session.js";
import { suggest, suggestedExamples } from "../../../src/app/suggestions.js";
import { answer, converse, edit } from "../../../src/index.js";
import { testDatabase } from "../../support/database.js";
import { askRemote, askSmall, builtIn, drafting, HARBOUR, stubborn } from "../harbour.js";

const { db, host, run } = await testDatabase(HARBOUR);
const LONG = "SELECT name FROM boats WHERE length > 13";

test("the prompt holds examples that run, and is the same for every question", async () => {
  const [first] = (await askSmall(db, "How many boats are there?", "SELECT count(*) FROM boats")).requests;
  const [second] = (await askSmall(db, "How many ports are in Norway?", "SELECT count(*) FROM ports")).requests;
  expect([second.system, second.examples]).toEqual([first.system, first.examples]);
  expect(second.messages.at(-1)?.text).toContain("(Stored values: ports.country = 'Norway')");
  const examples = first.examples?.flatMap(({ text }) => /^```sql\n(.*);/.exec(text)?.[1] ?? []) ?? [];
  expect(examples.length).toBeGreaterThan(8);
  for (const sql of examples) await db.query(sql);
});

test("a suggested question comes with its statement as an example, and no other question does", async () => {
  const [{ question, sql }] = await suggest(await Session.open(db));
  const isShown = async (asked: string) => {
    const requests = drafting(sql);
    await ask(await Session.open(db), asked, {}, suggestedExamples);
    return requests[0].messages.some(({ text }) => text.includes(sql));
  };
  expect([await isShown(question), await isShown(`${question} Thanks.`)]).toEqual([true, false]);
});

test("a doubtful draft is written again from the likeliest token that was passed over, and never runs", async () => {
  const forks = [
    { text: "```sql\nSELECT  NAME", odds: 0.9 },
    { text: "```sql\nSELECT name FROM ports", odds: 0.02 },
    { text: "```sql\nSELECT name FROM boats WHERE length", odds: 0.6 },
  ];
  const drafts = [{ sql: "SELECT name FROM boats WHERE", forks }, LONG];
  const { requests, ran, warnings } = await askSmall(db, "Which boats are longer than 13?", ...drafts);
  expect(requests.map(({ begin }) => begin)).toEqual(["```sql\nSELECT", forks[2].text]);
  expect([ran, warnings]).toEqual([[LONG], []]);
});

test("a model that cannot tell what it passed over is told what is wrong", async () => {
  const { requests, queries } = await askRemote(db, "Which boats are longer than 13?", "SELECT name FROM boats", LONG);
  expect(requests[1].messages.at(-1)?.text).toContain("The question mentions 13");
  expect(queries).toEqual([LONG]);
});

test("a draft that stops at the output limit is not run", async () => {
  const fragment = { sql: "SELECT name FROM boats WHERE length > 1", cutOff: true };
  expect((await askRemote(db, "Which boats are longer than 13?", fragment, LONG)).ran).toEqual([LONG]);
});

test("a model that never writes a query that runs is stopped, with the server's error", async () => {
  const requests = drafting("SELECT name FROM boats WHERE");
  await expect(answer(db, "List the boats.")).rejects.toMatchObject({ code: "model_stuck", message: /syntax error/ });
  expect(requests).toHaveLength(4);
});

test("a host's function serves as well", async () => {
  expect((await askSmall(host, "How many boats are there?", "SELECT count(*) FROM boat")).answer).toBe("count: 4");
});

test("a follow-up is shown the query before it, and may keep its conditions", async () => {
  const requests = drafting(LONG, "SELECT count(*) FROM boats WHERE length > 13");
  const chat = await converse(db, { wording: false });
  await chat.ask("Which boats are longer than 13?");
  expect(await chat.ask("How many are there?")).toMatchObject({ answer: "count: 2", warnings: [] });
  expect(requests[1].messages[1].text).toContain(LONG);
});

test.each([
  ["only the sloops", "SELECT name, rig FROM boats WHERE rig = 'sloop'", "name: Tern"],
  ["how many are there?", "SELECT count(*) FROM boats", "count: 3"],
  ["how many boats are there in all?", "SELECT count(*) FROM boats", "count: 4"],
])("the follow-up %s keeps what still holds, though the draft is %s", async (question, draft, expected) => {
  drafting(builtIn("SELECT name FROM boats WHERE length > 10"), builtIn(draft));
  const chat = await converse(db, { wording: false });
  await chat.ask("Which boats are longer than 10?");
  expect((await chat.ask(question)).answer).toBe(expected);
});

test.each([
  ["Why is the sky blue?", "SELECT NULL"],
  ["Which novel won the famous literary prize?", "SELECT name FROM boats"],
  ["What is the colour of each boat?", "SELECT name, colour FROM boats"],
  ["How many boats have solar panels?", "SELECT count(*) FROM boats WHERE solar_panels"],
])("%s gets a plain it cannot, though the draft is %s", async (question, draft) => {
  const { answer, queries } = await askSmall(db, question, draft);
  expect(answer).toMatch(/^The database cannot answer this: no table or column seems to be about "/);
  expect(queries).toEqual([]);
});

test("the words that ask for a chart raise no doubt", async () => {
  const draft = "SELECT rig, count(*) FROM boats GROUP BY rig";
  const result = await askSmall(db, "Draw a pie chart of the number of boats for each rig", draft);
  expect(result).toMatchObject({ queries: [draft], warnings: [] });
});

test("a word that the schema lacks is no reason to decline a sound query", async () => {
  expect((await askSmall(db, "How many vessels are there?", "SELECT count(*) FROM boats")).answer).toBe("count: 4");
});

test("a query that passes over what the database has not heard of carries a warning", async () => {
  const { warnings } = await askSmall(db, "How many boats have solar panels?", "SELECT count(*) FROM boats");
  expect(warnings).toEqual([expect.stringContaining('"solar panels"')]);
});

test("the tables are listed with no model", async () => {
  const { answer, requests } = await askSmall(db, "What tables are there?", LONG);
  expect([answer, requests]).toEqual(["The tables and views are: boats, ports, skippers, trips.", []]);
});

test.each([
  ["Delete all the trips", "SELECT count(*) FROM trips", /^Nothing was changed.* count: 4$/],
  ["Get rid of trip 1", "DELETE FROM trips WHERE id = 1", /^Nothing was changed/],
  ["Cancel rate of trips, as a count?", "SELECT count(*) FROM trips", /^count: 4$/],
])("%s changes nothing, and says so if it asked to", async (question, draft, answer) => {
  expect((await askRemote(db, question, draft)).answer).toMatch(answer);
});

describe("a statement that the server accepts", () => {
  const [QUESTION, DRAFT] = ["Which boat is the longest?", "SELECT name FROM boats ORDER BY length LIMIT 1"];
  const SUGGESTED = "SELECT name FROM boats ORDER BY length DESC LIMIT 1";
  const warnings = ["The query takes things from the other end than the question asks for."];

  test("runs, with a warning, if the built-in model turns the suggestion down", async () => {
    expect(await askSmall(db, QUESTION, DRAFT, stubborn)).toMatchObject({ ran: [DRAFT], warnings });
  });

  test("is not declined in the model's place", async () => {
    const draft = "SELECT name FROM boats";
    const { queries, warnings } = await askSmall(db, "Which novel won the famous literary prize?", draft, stubborn);
    expect([queries, warnings]).toEqual([[draft], [expect.stringContaining("novel won")]]);
  });

  test("runs if a remote model writes it again, having been told the doubt and the suggestion once", async () => {
    const { requests, ...result } = await askRemote(db, QUESTION, DRAFT);
    expect(result).toMatchObject({ ran: [DRAFT], queries: [DRAFT], warnings });
    expect(requests).toHaveLength(2);
    expect(requests[1].messages.at(-1)?.text).toMatch(new RegExp(`^${warnings}.*${SUGGESTED}`, "s"));
  });

  test.each([SUGGESTED, "SELECT name FROM boats WHERE length = (SELECT max(length) FROM boats)"])(
    "gives way to a remote model's last word, %s",
    async (last) => {
      expect(await askRemote(db, QUESTION, DRAFT, last)).toMatchObject({ queries: [last], warnings: [] });
    },
  );

  test("has no warning for a lighter doubt on English that a remote model has heard and dismissed", async () => {
    const { requests, warnings } = await askRemote(
      db,
      "How many boats are big?",
      "SELECT count(*) FROM boats WHERE length > 14",
    );
    expect([requests[1].messages.at(-1)?.text, warnings]).toEqual([expect.stringContaining("tests for 14"), []]);
  });

  test("stands if what a remote model writes next does not run", async () => {
    expect(await askRemote(db, QUESTION, DRAFT, "SELECT FROM WHERE")).toMatchObject({ queries: [DRAFT], warnings });
  });
});

test.each([
  [-0.5, []],
  [-6, [expect.stringContaining("was unsure")]],
])("a draft with a log probability of %d has the warnings %j", async (logProbability, warnings) => {
  const draft = { sql: "SELECT count(*) FROM boats", logProbability };
  expect((await askSmall(db, "How many boats are there?", draft)).warnings).toEqual(warnings);
});

test("a long schema is condensed, and a view or an example comes with the question that calls for it", async () => {
  const tables = Array.from(
    { length: 30 },
    (_, n) =>
      `CREATE TABLE store_${n} (id int PRIMARY KEY, port_id int REFERENCES ports, description text, opened date, updated_at timestamptz);`,
  );
  await run(`${tables.join("")} CREATE VIEW tonnage AS SELECT sum(miles) AS tons, count(*) AS total FROM trips`);
  onTestFinished(() => run(`DROP VIEW tonnage; DROP TABLE ${tables.map((_, n) => `store_${n}`)}`).then(() => {}));
  const [plain] = (await askSmall(host, "Give the total length.", "SELECT sum(length) FROM boats")).requests;
  const [cued] = (await askSmall(host, "What is the maximum tonnage?", "SELECT max(tons) FROM tonnage")).requests;
  expect([cued.system, cued.examples]).toEqual([plain.system, plain.examples]);
  expect(plain.system).toContain("TABLE store_0 (id int primary key, port_id int references ports(id), description");
  expect(JSON.stringify(plain)).not.toMatch(/tonnage|updated_at|maximum/);
  expect(JSON.stringify(cued.messages)).toMatch(/average and maximum.*VIEW tonnage/);
});

test.each([
  "What is the ratio of boats with length above 10 to boats with length below 10?",
  "What is the ratio of trips to boats?",
  "What is the ratio of trips to boats for each rig?",
  "What is the ratio of salt trips to all trips?",
])("%s is shown an example of its shape that runs", async (question) => {
  const [{ messages }] = (await askSmall(db, question, "SELECT 1.0 / 2")).requests;
  expect((await db.query(/^```sql\n(.*NULLIF.*);/.exec(messages[1].text)?.[1] ?? "")).rows).not.toEqual([]);
});

test("a rejected statement that was mended by a guess says so", async () => {
  const { warnings } = await askRemote(
    db,
    "List the boats and ports.",
    "SELECT name FROM boats JOIN ports ON port_id = ports.id",
  );
  expect(warnings).toContain("The query was mended by a guess. Column name is ambiguous; that of boats was taken.");
});

test.each([
  ["There are 4 boats.", "There are 4 boats."],
  ["There are 5 boats.", "count: 4"],
  ["There are 4 boats in 17 ports.", "count: 4"],
  ["There are 4 boats in Bergen.", "count: 4"],
])("the wording %s gives the answer %s", async (text, expected) => {
  drafting("SELECT count(*) FROM boats", { sql: "", text });
  expect((await answer(db, "How many boats are there?")).answer).toBe(expected);
});

describe("an edit", () => {
  async function proposed(instruction, ...drafts) {
    const requests = drafting(...drafts);
    let previews = 0;
    const result = await edit(db, instruction, { confirm: () => ++previews < 0 });
    return { ...result, previews, calls: requests.length };
  }

  test("that is miswritten is written again", async () => {
    const drafts = ["UPDATE boats SET cost = 5 WHERE id = 1", "UPDATE boats SET price = 5 WHERE id = 1"];
    expect(await proposed("set the price of boat 1 to 5", ...drafts)).toMatchObject({ previews: 1, calls: 2 });
  });

  test.each([
    ["remove boat 99", "DELETE FROM boats WHERE id = 99"],
    ["remove all trips", "DELETE FROM trips"],
  ])("to %s is not tried again on other rows", async (instruction, draft) => {
    const other = "DELETE FROM trips WHERE id < 99";
    expect(await proposed(instruction, draft, other)).toMatchObject({ previews: 0, calls: 1, applied: false });
  });

  test.each([
    ["set the price of boat 3 to 5", "UPDATE boats SET price = 5 WHERE id = 1", "leaves out the 3"],
    ["add the port Oban", "INSERT INTO ports (id, name) VALUES (13, 'Oban')", "makes up the id 13"],
    ["cancel trip 1", "DELETE FROM trips WHERE id = 1", "deletes rows"],
  ])("to %s is not made by %s", async (instruction, draft, why) => {
    expect(await proposed(instruction, draft)).toMatchObject({ previews: 0, warnings: [expect.stringContaining(why)] });
  });
});
