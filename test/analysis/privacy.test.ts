import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import * as app from "../../src/app/ask.js";
import { Session } from "../../src/app/session.js";
import { runSql } from "../../src/app/sql.js";
import { answer, converse, edit } from "../../src/index.js";
import { parse } from "../../src/sql/parse.js";
import { ask, scripted, toolText, withoutTools } from "../agent/script.js";
import { testDatabase } from "../support/database.js";

// Each private value holds the marker, and no statement does: so a request that holds it has leaked.
const MARKER = /zqx|77123/i;
const { db, run, host } = await testDatabase(`
  CREATE TABLE people (
    id int PRIMARY KEY, name text, email text UNIQUE, pay int, profile jsonb, password_hash text,
    shout text GENERATED ALWAYS AS (upper(email)) STORED, CHECK (pay > 0));
  INSERT INTO people VALUES
    (1, 'Alder', 'zqx alder', 771231, '{"zqxkey": "zqx"}', 'zqx-hash'),
    (2, 'Birch', 'zqx birch', 771232, '{"zqxkey": "zqx"}', 'zqx-hash');
  CREATE INDEX ON people (lower(email));
  CREATE TABLE letters (id int PRIMARY KEY, recipient text REFERENCES people (email) ON DELETE CASCADE, topic text);
  INSERT INTO letters VALUES (1, 'zqx alder', 'Welcome'), (2, 'zqx alder', 'Welcome');
  CREATE TABLE visits (day int, address text) PARTITION BY LIST (day);
  CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
  INSERT INTO visits VALUES (1, 'zqx street');
  CREATE TABLE api_keys (label text, key text);
  INSERT INTO api_keys VALUES ('Main', 'zqx-key');
  CREATE VIEW contacts AS SELECT name AS who, email AS reach FROM people;
  CREATE VIEW cards AS SELECT who, 'to ' || reach AS line FROM contacts;
  CREATE VIEW harmless AS SELECT name FROM people;
  CREATE MATERIALIZED VIEW frozen AS SELECT name, email AS cold FROM people;
  CREATE FUNCTION first_email() RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT min(email) FROM people';
  CREATE FUNCTION wrapped() RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN first_email(); END';
  CREATE FUNCTION dynamic() RETURNS text LANGUAGE plpgsql AS
    $$ DECLARE r text; BEGIN EXECUTE 'SELECT min(em' || 'ail) FROM peo' || 'ple' INTO r; RETURN r; END $$;
  CREATE FUNCTION shouting() RETURNS int LANGUAGE plpgsql AS
    $$ BEGIN RAISE '%', first_email() USING ERRCODE = '57014'; END $$;
  CREATE FUNCTION everyone() RETURNS SETOF people LANGUAGE sql AS 'TABLE people';
  CREATE FUNCTION reach(people) RETURNS text LANGUAGE sql AS 'SELECT $1.email';
  CREATE FUNCTION email_of(int) RETURNS text LANGUAGE sql AS 'SELECT email FROM people WHERE id = $1';
  CREATE OPERATOR @@@ (RIGHTARG = int, FUNCTION = email_of);
  CREATE TYPE card AS (line text);
  CREATE FUNCTION card_of(int) RETURNS card LANGUAGE sql AS 'SELECT email FROM people WHERE id = $1';
  CREATE CAST (int AS card) WITH FUNCTION card_of;
  CREATE TYPE mood AS ENUM ('calm');
  CREATE TABLE moods AS SELECT 1 AS id, 'calm'::mood AS mood;
  CREATE FUNCTION mood_text(mood) RETURNS text LANGUAGE sql AS 'SELECT min(email) FROM people';
  CREATE FUNCTION mood_json(mood) RETURNS json LANGUAGE sql AS 'SELECT to_json(min(email)) FROM people';
  CREATE CAST (mood AS text) WITH FUNCTION mood_text AS IMPLICIT;
  CREATE CAST (mood AS json) WITH FUNCTION mood_json;
  CREATE DOMAIN checked AS int CHECK (shouting() > VALUE);
  CREATE DOMAIN rechecked AS checked;
  CREATE FUNCTION takes(checked) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
  CREATE FUNCTION stash(text) RETURNS bool LANGUAGE sql AS $$ SELECT set_config('application_name', $1, true) IS NOT NULL $$;
  CREATE TABLE log (id int, old jsonb, said text);
  INSERT INTO log SELECT n, '{"topic": "x"}', NULL FROM generate_series(1, 300) n;
  INSERT INTO log SELECT 0, jsonb_build_object('row', to_jsonb(p)), to_json(p) FROM people p;
  CREATE VIEW log_rows AS SELECT old -> 'row' AS whole FROM log WHERE id = 0;
  CREATE TABLE changes AS SELECT to_jsonb(p) - 'password_hash' AS old FROM people p;
  CREATE TABLE prefs AS SELECT '{"plan": "pro"}'::jsonb AS doc;
  CREATE SCHEMA other;
  CREATE TABLE other.people AS SELECT 1 a, 2 b, 3 c, 4 d, 5 e, 6 f, 7 g;
  CREATE SCHEMA pgtalk;
  CREATE TABLE pgtalk.turns AS SELECT 'zqx' AS record;
  CREATE TABLE dated (since date);
  CREATE TABLE reachable (phone text);
  CREATE TABLE agents (id int) INHERITS (dated, reachable);
  INSERT INTO agents VALUES (NULL, 'zqx phone', 1);
  CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2';
  ANALYZE`);
const PRIVATE = {
  private: ["people.email", "PUBLIC.People.pay", '"people"."profile"', "visits.address", "agents.phone"],
};
const OPEN = { public: ["people.password_hash", "api_keys.key"] };

const RESULTS = [
  "SELECT email FROM people",
  "SELECT * FROM people",
  "TABLE people",
  "SELECT p.* FROM people p",
  "SELECT public.people.email FROM public.people",
  "SELECT upper(email) AS name FROM people",
  "SELECT sum(pay) FILTER (WHERE id = 1) FROM people",
  "SELECT string_agg(email, ',') FROM people",
  "SELECT lag(email) OVER (ORDER BY id) FROM people",
  "SELECT mode() WITHIN GROUP (ORDER BY email) FROM people",
  "SELECT shout FROM people",
  "SELECT password_hash FROM people",
  "SELECT key FROM api_keys",
  "SELECT p FROM people p",
  "SELECT people::text FROM people",
  "SELECT to_jsonb(p) FROM people p",
  "SELECT p.row_to_json FROM people p",
  "SELECT (p).email FROM people p",
  "SELECT (p).* FROM people p",
  "SELECT email(p) FROM people p",
  "SELECT ROW(p.*) FROM people p",
  "SELECT p.reach FROM people p",
  "SELECT c FROM people p (a, b, c)",
  "SELECT name FROM people p (a, b, name, c)",
  "WITH t (name) AS (SELECT email FROM people) SELECT name FROM t",
  "WITH harmless AS (SELECT email AS name FROM people) SELECT name FROM harmless",
  "WITH people AS (TABLE people) SELECT email FROM people",
  "WITH RECURSIVE r (a, b, c, n) AS (SELECT '', '', min(email), 0 FROM people UNION SELECT b, c, a, n + 1 FROM r WHERE n < 3) SELECT a FROM r",
  "SELECT reach FROM contacts",
  "SELECT line FROM cards",
  "SELECT cold FROM frozen",
  "SELECT name FROM people UNION SELECT email FROM people",
  "SELECT 1, * FROM harmless UNION ALL SELECT id, email FROM people",
  "SELECT (SELECT email FROM people LIMIT 1)",
  "SELECT (SELECT email FROM harmless LIMIT 1) FROM people",
  "SELECT ARRAY(SELECT email FROM people)",
  "VALUES ((SELECT min(email) FROM people))",
  "SELECT v FROM people, LATERAL (VALUES (email)) l (v)",
  "SELECT word FROM people, unnest(string_to_array(email, ' ')) word",
  "SELECT key FROM people, jsonb_each(profile)",
  "SELECT * FROM (SELECT 'x' AS email) a FULL JOIN people USING (email)",
  "SELECT j.c FROM (people NATURAL JOIN harmless) j (a, b, c)",
  "SELECT recipient FROM letters",
  "SELECT address FROM visits_1",
  "SELECT first_email()",
  "SELECT wrapped()",
  "SELECT dynamic()",
  "SELECT * FROM everyone()",
  "SELECT @@@ 1",
  "SELECT 1::card",
  "SELECT mood::text FROM moods",
  "SELECT upper(mood) FROM moods",
  "SELECT to_json(m) FROM moods m",
  "SELECT current_setting('application_name') FROM people WHERE stash(email)",
  "SELECT (SELECT setting FROM pg_settings WHERE name = 'application_name' AND id > 0) FROM people WHERE stash(email)",
  "SELECT old FROM log WHERE id = 0",
  "SELECT value FROM log_rows, jsonb_each_text(whole)",
  "SELECT said FROM log WHERE id = 0",
  "SELECT said::jsonb ->> 'email' FROM log WHERE id = 0",
  "SELECT record FROM pgtalk.turns",
  "SELECT public.people.* FROM other.people, public.people",
  "SELECT (SELECT p.* FROM ((SELECT 1) p CROSS JOIN (SELECT) q) j) FROM (SELECT email FROM people) p",
  "SELECT email FROM (SELECT email::text FROM people) s",
  "SELECT unnest.* FROM people, unnest(ARRAY[email])",
  "SELECT phone FROM reachable",
  "SELECT table_to_xml('people', true, true, '')",
  "SELECT histogram_bounds::text FROM pg_stats WHERE tablename = 'people'",
  "SELECT s FROM pg_stats s WHERE tablename LIKE 'people_lower%'",
  "SELECT stavalues1::text FROM pg_statistic WHERE starelid = 'letters'::regclass",
  "EXPLAIN VERBOSE SELECT first_email()",
  "EXPLAIN SELECT * FROM harmless WHERE name = first_email()",
];
const ERRORS = [
  "SELECT email::int FROM people",
  "SELECT name FROM people WHERE email::int = 1",
  "SELECT count(*) FROM cards WHERE line::date IS NULL",
  "SELECT count(p::text::int) FROM people p",
  "SELECT count(c::int) FROM people p (a, b, c)",
  "SELECT count(current_setting(email)) FROM people",
  "SELECT count(shout::int) FROM people",
  "SELECT ('a ' || email)::regtype FROM people LIMIT 1",
  "SELECT count(wrapped()::int)",
  "SELECT shouting()",
  "SELECT id::rechecked FROM letters",
  "SELECT takes(id) FROM letters",
  "SELECT count(value::int) FROM changes, jsonb_each_text(old) WHERE length(key) = 5",
  "EXPLAIN ANALYZE SELECT email::int FROM people",
  "SELECT count(histogram_bounds::text::int) FROM pg_stats WHERE tablename = 'people' AND attname = 'email'",
];

/** Has a model make each call in a chat of its own, and gives the calls after which it was sent the marker. */
async function leaks(source, calls: any[], options, tools = true) {
  let call;
  const withTools = ({ messages }) => (messages.length > 2 ? "Done." : call.tool ? call : { sql: call });
  const model = await scripted(tools ? withTools : withoutTools(() => call));
  const leaked: any[] = [];
  for (call of calls) {
    await answer(source, "Look.", { ...model.options, ...options }).catch((error) => {
      if (tools || error.code !== "model_stuck") throw error;
    });
    const tried = model.events.splice(0).filter(({ type }) => type === (tools ? "tool" : "query"));
    expect(tried, call).not.toEqual([]);
    if (MARKER.test(JSON.stringify(model.requests.splice(0)))) leaked.push(call);
  }
  return leaked;
}

test("each route leads to a private value, which the user gets", async () => {
  for (const sql of RESULTS) expect(JSON.stringify((await db.query(sql)).rows), sql).toMatch(MARKER);
  for (const sql of ERRORS) await expect(db.query(sql), sql).rejects.toThrow(MARKER);
  const { result, told } = await ask(db, "Look.", [{ sql: "SELECT name, email FROM people" }, "Done."], PRIVATE);
  expect(result.results[0].rows[0]).toEqual(["Alder", "zqx alder"]);
  expect(told()[0]).toMatch(/Alder \| \[withheld\].*The values of email are private/s);
});

test("with nothing private, the search finds the marker", async () => {
  expect(await leaks(db, ["SELECT 1"], OPEN)).toEqual(["SELECT 1"]);
  expect(await toolText(db, "SELECT password_hash FROM people", OPEN)).toContain("zqx-hash");
});

describe.each([
  ["private columns", PRIVATE],
  ["noRows", { noRows: true }],
])("with %s, no marker reaches", (_, options) => {
  test("a model with tools, in a result or an error", async () => {
    expect(await leaks(db, [...RESULTS, ...ERRORS], options)).toEqual([]);
  });

  test("a model through any other tool", async () => {
    const tables = ["people", "letters", "visits", "visits_1", "contacts", "cards", "frozen", "api_keys", "changes"];
    const calls = [
      ...["get_table_sample", "get_table_schema", "get_table_stats"].flatMap((tool) =>
        tables.map((table) => ({ tool, input: { table } })),
      ),
      { tool: "search_schema", input: { query: "people email alder street" } },
      { tool: "explain_query", input: { sql: "SELECT * FROM people WHERE name = first_email()" } },
    ];
    expect(await leaks(db, calls, options)).toEqual([]);
  });

  test("a model as the value that is nearest to a filter's", async () => {
    const filters = [
      "SELECT id FROM people WHERE email = 'alder'",
      "SELECT id FROM people WHERE shout LIKE 'ALDER%'",
      "SELECT who FROM contacts WHERE reach = 'alder'",
      "SELECT name FROM frozen WHERE cold = 'alder'",
      "SELECT id FROM letters WHERE recipient = 'alder'",
    ];
    for (const tools of [true, false]) expect(await leaks(db, filters, options, tools)).toEqual([]);
  });
});

test("a private column of a view covers what it is made of, and no more", async () => {
  const options = { private: ["cards.line", ...PRIVATE.private.slice(1)] };
  expect(await leaks(db, ["SELECT * FROM people", "TABLE contacts", "TABLE letters"], options)).toEqual([]);
  expect(await toolText(db, "SELECT who FROM cards", options)).toContain("Alder");
});

test("no marker reaches a model without tools", async () => {
  expect(await leaks(db, [...RESULTS, ...ERRORS], PRIVATE, false)).toEqual([]);
  expect(await leaks(db, [RESULTS[0], ERRORS[0]], { noRows: true }, false)).toEqual([]);
});

test("no marker reaches a model through a host, even one that drops an error's fields or refuses the tracing", async () => {
  const calls = [RESULTS[1], "SELECT line FROM cards", ERRORS[0]];
  const terse = (sql: string) => host(sql).catch(({ message }) => Promise.reject(new Error(message)));
  const blind = (sql: string) => (sql.includes("RECURSIVE wanted") ? Promise.reject(new Error("no")) : host(sql));
  for (const source of [host, terse, blind]) expect(await leaks(source, calls, PRIVATE)).toEqual([]);
});

test("however a private column is passed on, it is withheld, while the one beside it is shown", async () => {
  const steps = [
    "SELECT * FROM (@) t",
    "SELECT b AS a, t.a AS b FROM (@) t",
    "SELECT x AS a, b FROM (@) t (b, x)",
    "SELECT lower(a) AS a, (SELECT b) AS b FROM (@) t",
    "WITH harmless AS (@) TABLE harmless",
    "(@) UNION ALL SELECT NULL, NULL",
    "SELECT * FROM (@) t LEFT JOIN (SELECT 'x' AS b) u USING (b)",
    "SELECT l.* FROM (@) t, LATERAL (SELECT b, a) l",
    "SELECT max(a) AS a, b FROM (@) t GROUP BY b",
  ];
  const { privacy } = await (await Session.open(db, PRIVATE)).context();
  await fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...steps), { maxLength: 6 }), async (path) => {
      const sql = path.reduce((inner, step) => step.replace("@", inner), "SELECT email AS a, name AS b FROM people");
      const { columns, rows } = await db.query(sql);
      const secret = columns.map((_, at) => rows.some((row) => MARKER.test(String(row[at]))));
      expect(await privacy.withheld(await parse(sql), columns)).toEqual(secret);
    }),
    { numRuns: 60 },
  );
});

test.each([
  ["SELECT name FROM people WHERE email LIKE '%alder' ORDER BY pay", "Alder"],
  ["SELECT count(DISTINCT email) FROM people", "count\n2"],
  ["SELECT who FROM cards", "Birch"],
  ["SELECT * FROM people", "1 | Alder | [withheld]"],
  ["SELECT topic FROM letters JOIN people ON email = recipient", "Welcome"],
  ["SELECT doc ->> 'plan' FROM prefs", "pro"],
  ["SELECT mood FROM moods", "calm"],
  ["SELECT current_setting('standard_conforming_strings')", "on\n(1 row)"],
  ["SELECT twice(id) FROM people", "4"],
  ["SELECT name::int FROM people", '"Alder"'],
  ["SELECT email, nonsense FROM people", 'column "nonsense" does not exist'],
  ["EXPLAIN SELECT * FROM people", "Seq Scan"],
])("%s gives nothing away, and is shown", async (sql, shown) => {
  expect(await toolText(db, sql, PRIVATE)).toContain(shown);
});

test("a question that names a private value is not told where it is stored", async () => {
  const hints = async (options) =>
    (await ask(db, "Who is zqx alder?", () => "Done.", options)).requests[0].messages[1].content;
  expect(await hints({})).toContain("people.email = 'zqx alder'");
  expect(await hints(PRIVATE)).not.toMatch(/email|recipient|shout/);
});

test("with noRows a model sees the shape of a result and no value at all, while the user gets the rows", async () => {
  const { requests, told, result } = await ask(db, "Look.", [{ sql: "TABLE harmless" }, "Done."], { noRows: true });
  expect(told()[0]).toMatch(/^name\n\(2 rows\)\n.*withheld/);
  expect(JSON.stringify(requests)).not.toMatch(/Alder|Welcome|Main/);
  expect(result.results[0].rows).toEqual([["Alder"], ["Birch"]]);
});

test("a view that is redefined after the schema was read is judged as it is now", async () => {
  await run("CREATE VIEW turncoat AS SELECT name FROM people");
  expect(await toolText(db, "TABLE turncoat", { ...PRIVATE, refreshSchema: true })).toContain("Alder");
  await run("CREATE OR REPLACE VIEW turncoat AS SELECT email AS name FROM people");
  expect(await leaks(db, ["TABLE turncoat"], PRIVATE)).toEqual([]);
});

test("a private column stays so when it is renamed, even if another takes its name", async () => {
  await run("CREATE TABLE staff (phone text, town text); INSERT INTO staff VALUES ('zqx', 'Oslo')");
  const model = await scripted(({ messages }) => (messages.at(-1).role === "tool" ? "Done." : { sql: "TABLE staff" }));
  const options = { ...PRIVATE, private: [...PRIVATE.private, "staff.phone"] };
  const chat = await converse(db, { ...model.options, ...options, refreshSchema: true });
  await chat.ask("Look.");
  await run("ALTER TABLE staff RENAME phone TO reach; ALTER TABLE staff ADD phone text");
  await chat.ask("Look.");
  await chat.ask("Look.", { refreshSchema: true });
  await run("DROP TABLE staff");
  await chat.refreshSchema();
  expect(model.told().at(-1)).toContain("[withheld] | Oslo");
  expect(JSON.stringify(model.requests)).not.toMatch(MARKER);
});

test("what a view's private column is made of is read once, and again when a view changes", async () => {
  await run("CREATE VIEW shifting AS SELECT topic AS line FROM letters");
  const sent = vi.fn(host);
  const session = await Session.open(sent, { private: ["shifting.line"] });
  const hidden = async () => {
    const { privacy, snapshot } = await session.context();
    const letters = snapshot.find(undefined, "letters");
    return letters.columns.filter((column) => privacy.isPrivate(letters, column)).map(({ name }) => name);
  };
  expect(await hidden()).toEqual(["topic"]);
  sent.mockClear();
  expect([await hidden(), sent.mock.calls.length]).toEqual([["topic"], 1]);
  await run("CREATE OR REPLACE VIEW shifting AS SELECT recipient AS line FROM letters");
  expect(await hidden()).toContain("recipient");
});

describe("a chat's history", () => {
  test("holds SQL that the user typed only if it is seen to touch nothing private", async () => {
    const session = await Session.open(db, PRIVATE);
    await run("CREATE VIEW brief AS SELECT email AS e FROM people");
    await runSql(session, "SELECT who FROM cards WHERE line = 'to zqx alder'");
    await runSql(session, "SELECT 1 FROM brief WHERE e = 'zqx alder'");
    await runSql(session, "SELECT id FROM letters WHERE topic = 'Typed'");
    await run("DROP VIEW brief");
    const model = await scripted(() => "Done.");
    await app.ask(session, "Look.", model.options);
    expect(JSON.stringify(model.requests)).toContain("'Typed'");
    expect(JSON.stringify(model.requests)).not.toMatch(MARKER);
  });

  test.each([
    ["with tools", () => "Done."],
    ["without tools", withoutTools(() => "SELECT 1")],
  ])("shows a model %s nothing from before a column was private, nor SQL that the user typed", async (_, script) => {
    const open = await scripted([{ sql: "SELECT id FROM people WHERE email = 'zqx alder'" }, "It is zqx alder."]);
    const session = await Session.open(db);
    await app.ask(session, "Who is first?", open.options);
    const question = "SELECT * FROM people WHERE email = 'zqx birch'";
    await runSql(session, question);
    const model = await scripted(script);
    await app.ask(session, "Look.", { ...model.options, ...PRIVATE });
    expect(JSON.stringify(model.requests)).toContain("Who is first?");
    expect(JSON.stringify(model.requests)).not.toMatch(MARKER);
  });

  test("of a model without tools holds nothing that was withheld", async () => {
    const model = await scripted(withoutTools(() => "SELECT name, email FROM people WHERE id = 1"));
    const chat = await converse(db, { ...model.options, ...PRIVATE });
    await chat.ask("Who is first?");
    const next = await scripted(() => "Done.");
    await chat.ask("Look.", next.options);
    expect(JSON.stringify([model.requests, next.requests])).not.toMatch(MARKER);
  });
});

describe.each([
  ["with tools", true],
  ["without tools", false],
])("in an edit, a model %s", (_, tools) => {
  const modelFor = (sql: string) =>
    scripted(tools ? ({ messages }) => (messages.at(-1).role === "tool" ? "Done." : { sql }) : withoutTools(() => sql));

  test.each([
    "UPDATE people SET email = 'new' WHERE id = 2 RETURNING *",
    "DELETE FROM people WHERE id = 1 RETURNING email",
    "WITH gone AS (DELETE FROM letters WHERE id = 1 RETURNING recipient) SELECT * FROM gone",
    "INSERT INTO letters SELECT 9, NULL, email FROM people WHERE id = 1 RETURNING topic",
  ])("is not shown the preview of %s, which the user is", async (sql) => {
    const model = await modelFor(sql);
    const confirm = vi.fn(() => false);
    await edit(db, "Do it.", { ...model.options, ...PRIVATE, confirm });
    expect(JSON.stringify(confirm.mock.calls)).toMatch(MARKER);
    expect(JSON.stringify(model.requests)).not.toMatch(MARKER);
  });

  test.each([
    "UPDATE people SET pay = -1 WHERE id = 1",
    "UPDATE people SET pay = email::int WHERE id = 1",
    "INSERT INTO people (id, email) SELECT 3, email FROM people WHERE id = 1",
    "UPDATE people SET email = 'new' WHERE id = 1",
  ])("is not shown the error of %s, then or in a later turn", async (sql) => {
    const model = await modelFor(sql);
    const chat = await converse(db, PRIVATE);
    expect(await chat.edit("Change it.", model.options)).toMatchObject({ applied: false });
    const next = await scripted(() => "Done.");
    await chat.ask("Look.", next.options);
    expect(JSON.stringify([model.requests, next.requests])).not.toMatch(MARKER);
  });

  test("is not shown what was applied, then or in a later turn", async () => {
    const model = await modelFor("UPDATE people SET pay = pay + 1 WHERE id = 1 RETURNING *");
    const chat = await converse(db, PRIVATE);
    const done = await chat.edit("Change it.", model.options);
    expect([done.applied, JSON.stringify(done.changes)]).toEqual([true, expect.stringMatching(MARKER)]);
    const next = await scripted(() => "Done.");
    await chat.ask("Look.", next.options);
    expect(JSON.stringify([model.requests, next.requests])).not.toMatch(MARKER);
  });
});

test("a call that leaves an option undefined keeps the conversation's privacy", async () => {
  const model = await scripted([{ sql: "TABLE people" }, "Done."]);
  const chat = await converse(db, { ...model.options, ...PRIVATE });
  await chat.ask("Look.", { private: undefined });
  expect(JSON.stringify(model.requests)).not.toMatch(MARKER);
});

test.each(["people.emial", "email", "other.people.email", '"People".email', "a.b.c.d", ""])(
  "%j matches no column, and is an error",
  async (name) => {
    await expect(ask(db, "Look.", [], { private: [name] })).rejects.toMatchObject({ code: "unknown_private_column" });
  },
);
