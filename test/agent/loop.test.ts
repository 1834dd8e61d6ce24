import { describe, expect, onTestFinished, test, vi } from "vitest";
import { answer, converse, ModelError } from "../../src/index.js";
import { testDatabase, untilRunning } from "../support/database.js";
import { lacksServer } from "../support/server.js";
import { ask, scripted, toolText } from "./script.js";

const { db, url, run, host } = await testDatabase();
const COUNT = { sql: "SELECT count(*)::int AS n FROM orders" };

describe.each([
  ["a Database", db],
  ["a host's function", host],
])("with %s", (_, source) => {
  test("a sound answer takes two model calls, and comes with its SQL, rows and events", async () => {
    const { result, events, told } = await ask(source, "How many orders?", [COUNT, "There are 4 orders."]);
    expect(result).toEqual({
      answer: "There are 4 orders.",
      queries: [COUNT.sql],
      results: [{ columns: ["n"], rows: [[4]], truncated: false }],
      warnings: [],
      usage: { calls: 2, inputTokens: 200, outputTokens: 20 },
    });
    expect(told()).toEqual(["n\n4\n(1 row)"]);
    const types = events.map(({ type }) => type).filter((type, at, all) => type !== all[at - 1]);
    expect(types).toEqual(["model", "usage", "tool", "query", "result", "text", "usage"]);
    expect(events.flatMap((event) => (event.type === "text" ? event.text : [])).join("")).toBe(result.answer);
  });

  test("a refusal and a server's error read differently to the model, which tries again", async () => {
    const script = [{ sql: "DELETE FROM orders" }, { sql: "SELECT 1 / 0" }, COUNT, "4."];
    const { result, told, events } = await ask(source, "How many orders?", script);
    expect(told()[0]).toMatch(/^Refused by pgtalk's safety rules\. DELETE is refused/);
    expect(told()[1]).toBe("PostgreSQL error 22012: division by zero");
    expect(events.flatMap((event) => event.code ?? [])).toEqual(["statement_refused", "sql_error"]);
    expect(result.queries).toEqual([COUNT.sql]);
  });
});

test("a host's function that knows one query, and no catalogue, is enough", async () => {
  const query = async () => ({ columns: ["n"], rows: [{ n: 42 }] });
  const { result } = await ask(query, "How many users?", [{ sql: "SELECT count(*) AS n FROM users" }, "42 users."]);
  expect(result).toMatchObject({ answer: "42 users.", warnings: [], results: [{ rows: [[42]] }] });
});

describe("what the model reads", () => {
  test("keeps every digit", async () => {
    const sql = `SELECT 2033735037361704962, profile, balance, '2026-01-01 12:00:00.123456'::timestamp
      FROM customers c, billing.customers b WHERE c.id = 2 AND b.id = 1`;
    expect((await toolText(db, sql)).split("\n")[1]).toBe(
      '2033735037361704962 | {"ref": 9007199254740993, "plan": "free"} | 12345678901234567890.0123456789 | 2026-01-01 12:00:00.123456',
    );
  });

  test("tells NULL from text, and a row from a line of a value", async () => {
    const text = await toolText(db, "SELECT NULL, 'NULL', '', 'a | b', E'c\\n(9 rows)', true");
    expect(text.split("\n").slice(1)).toEqual(['NULL | "NULL" | "" | "a | b" | "c\\n(9 rows)" | true', "(1 row)"]);
  });

  test("says that a result was cut short, as the result does", async () => {
    const sql = "WITH x AS (SELECT generate_series(1, 1e9::int) n) SELECT * FROM x -- all";
    const { result, told } = await ask(db, "Count up.", [{ sql }, "Done."]);
    expect(told()[0]).toContain("cut short at 1000 rows; more exist.)\nYou are shown the first 100.");
    expect([result.results[0].rows.length, result.results[0].truncated]).toEqual([1000, true]);
  });

  test("is cut to fit its context, while the user gets the whole", async () => {
    const script = [1, 2, 3, 4].map((n) => ({ sql: `SELECT repeat('😀', 30000), ${n} FROM generate_series(1, 9)` }));
    const { requests, result } = await ask(db, "Look.", [...script, "Done."], { contextTokens: 4096 });
    for (const { messages, tools } of requests) {
      expect(Buffer.byteLength(JSON.stringify([messages, tools])) / 3).toBeLessThan(4096);
      expect(messages.every(({ content }) => (content ?? "").isWellFormed())).toBe(true);
    }
    expect(result.results[3].rows[8][0]).toHaveLength(60_000);
  });

  test("of an empty result names the stored values that are nearest", async () => {
    const { told, result } = await ask(db, "Customers in the USA", [
      { sql: "SELECT name FROM customers WHERE country = 'USA'" },
      "There are none.",
      "There are none.",
    ]);
    expect(told().join() + result.queries).toContain("'United States'");
  });

  test("of a join that repeats what is summed says so", async () => {
    const sql = "SELECT customer_id, sum(shipping) FROM orders JOIN order_lines ON order_id = id GROUP BY 1 ORDER BY 1";
    const sound = "SELECT customer_id, sum(shipping) FROM orders GROUP BY 1 ORDER BY 1";
    const { told, result } = await ask(db, "Total shipping per customer", [{ sql }, { sql: sound }, "Done."]);
    expect(told()[0]).toMatch(/Check: .*orders/);
    expect([result.results.at(-1)?.rows[0], result.warnings]).toEqual([[1, "20.00"], []]);
  });
});

test("the user gets all 50 rows, whatever the model repeats", async () => {
  const { result } = await ask(db, "List all 50", [{ sql: "SELECT generate_series(1, 50)" }, "1, 2, 3 and so on."]);
  expect(result.results[0].rows).toHaveLength(50);
});

describe("a model that", () => {
  test.each([
    ["calls an unknown tool", { tool: "nope", input: {} }, "There is no tool nope", "do not exist"],
    ["repeats one query", COUNT, "already made this very call", "kept repeating"],
    ["runs into its output limit", { sql: "SELECT 1", cutOff: true }, "cut off", "output limit"],
    ["says nothing", "", "empty", "empty replies"],
  ])("%s for ever is told once, then stopped with what was learned", async (_, reply: any, telling, why) => {
    const model = await scripted(() => (model.requests.length === 1 ? COUNT : reply));
    const error = await answer(db, "How many orders?", model.options).catch((error) => error);
    expect(error).toBeInstanceOf(ModelError);
    expect(error).toMatchObject({ code: "model_stuck", message: expect.stringContaining(why) });
    expect(error.message).toContain(`${COUNT.sql}\nn\n4`);
    expect(model.told().slice(1)).toEqual([expect.stringContaining(telling)]);
    expect(model.events.filter(({ type }) => type === "query")).toHaveLength(reply === COUNT ? 3 : 1);
  });

  test("is still querying is told its steps, and answers at the last with no tools", async () => {
    const script = (body) => (body.tools ? { sql: `SELECT ${body.messages.length}00 AS n` } : "It is 400.");
    const { result, requests, system } = await ask(db, "Go on.", script, { maxSteps: 3 });
    expect(result).toMatchObject({ answer: "It is 400.", warnings: [], usage: { calls: 3 } });
    expect(system()).toContain("at most 3 steps");
    expect(requests[2].messages.slice(1)).toEqual([
      { role: "user", content: expect.stringMatching(/^Go on\..*n\n200.*n\n400.*last step/s) },
    ]);
  });

  test("calls a tool even at its last step is stopped", async () => {
    const model = await scripted(() => ({ sql: `SELECT ${model.requests.length}` }));
    await expect(answer(db, "Go on.", { ...model.options, maxSteps: 3 })).rejects.toThrow("no answer after 3 steps");
    expect(model.requests).toHaveLength(3);
  });

  test("goes back to an earlier query has its answer shown with that one", async () => {
    const { result } = await ask(db, "How many orders?", [COUNT, { sql: "SELECT 1" }, COUNT, "4."]);
    expect(result.queries).toEqual(["SELECT 1", COUNT.sql]);
  });

  test.each([
    ["writes its call as JSON", JSON.stringify({ name: "run_query", arguments: COUNT })],
    ["writes its call in tags", `<tool_call>${JSON.stringify({ name: "run_query", arguments: COUNT })}</tool_call>`],
    ["fences its argument", { sql: `\`\`\`sql\n${COUNT.sql}\n\`\`\`` }],
    ["misnames its argument", { tool: "run_query", input: { query: COUNT.sql } }],
    ["replies with SQL alone", `\`\`\`sql\n${COUNT.sql}\n\`\`\``],
  ])("%s has the query run", async (_, reply) => {
    const { result, events } = await ask(db, "How many orders?", [reply, "4."]);
    expect(result.queries).toEqual([COUNT.sql]);
    expect(events.filter(({ type }) => type === "text")).toEqual([{ type: "text", text: "4." }]);
  });

  test("states a figure that no result holds is sent back, and may put it right", async () => {
    const { result, told, events } = await ask(db, "How many orders?", [COUNT, "There are 17.", "There are 4."]);
    expect(told()[1]).toContain("No result of this turn holds 17");
    expect(events).toContainEqual({ type: "thinking", text: "There are 17." });
    expect(result).toMatchObject({ answer: "There are 4.", warnings: [] });
  });

  test.each([
    ["a figure", [COUNT, "There are 17.", "There are 17."], "No query result supports 17"],
    ["an answer with no query", ["Most orders are paid.", "Most orders are paid."], "ran no query"],
  ])("insists on %s has the user warned", async (_, script, warning) => {
    expect((await ask(db, "How are orders?", script)).result.warnings).toEqual([expect.stringContaining(warning)]);
  });

  test.each([
    ["Hello", "Hello! Ask me anything."],
    ["What is the weather like for customers?", "The database cannot answer this: it holds no weather."],
    ["How many columns has orders?", "It has 5 columns."],
    ["Show the best", "Best by what: orders or shipping?"],
  ])("needs no query for %j is not sent back", async (question, reply) => {
    expect((await ask(db, question, [reply])).result).toMatchObject({ answer: reply, warnings: [] });
  });

  test("is asked again after 15 turns and a changed row queries again", async () => {
    const sql = "SELECT quantity FROM order_lines WHERE order_id = 3 AND line = 2";
    const later = Array(15).fill("Hello.");
    const model = await scripted([{ sql }, "2 units.", ...later, "2 units.", { sql }, "9 units."]);
    const chat = await converse(db, model.options);
    await chat.ask("How many units on the last line?");
    for (const _ of later) await chat.ask("Hello");
    await run("UPDATE order_lines SET quantity = 9 WHERE order_id = 3 AND line = 2");
    expect(await chat.ask("How many units on the last line?")).toMatchObject({ answer: "9 units.", warnings: [] });
    expect(model.requests.at(-1).messages[1].content).toContain(`How many units on the last line? → ${sql}`);
    expect(model.requests).toHaveLength(20);
  });
});

test("a follow-up sees the earlier question, answer and SQL under the same system prompt, but no rows", async () => {
  const model = await scripted([{ sql: "SELECT body FROM tickets" }, "Listed.", "Hello."]);
  const chat = await converse(db, model.options);
  await chat.ask("Show tickets");
  await chat.ask("Hello");
  const [system, ...messages] = model.requests[2].messages.map(({ content }) => content);
  expect(messages).toEqual(["Show tickets", "Listed.\n\n(From: SELECT body FROM tickets)", "Hello"]);
  expect(system.split("Now:")[0]).toBe(model.system().split("Now:")[0]);
});

test("one Database serves many questions at once, each with its own rows and events", async () => {
  const warned = vi.spyOn(process, "emitWarning");
  onTestFinished(() => warned.mockRestore());
  const model = await scripted(({ messages }) => {
    const { role, content } = messages.at(-1);
    return role === "tool" ? content.split("\n")[1] : { sql: `SELECT ${content} * 2` };
  });
  const { signal } = new AbortController();
  const numbers = Array.from({ length: 30 }, (_, index) => index);
  const outcomes = await Promise.all(
    numbers.map(async (n) => {
      const seen: string[] = [];
      const onEvent = (event) => event.type === "query" && seen.push(event.sql);
      return [(await answer(db, `${n}`, { ...model.options, signal, onEvent })).answer, seen];
    }),
  );
  expect(outcomes).toEqual(numbers.map((n) => [`${n * 2}`, [`SELECT ${n} * 2`]]));
  expect(warned).not.toHaveBeenCalled();
});

describe("an abort", () => {
  test("stops a model that hangs, and leaves no turn", async () => {
    const stop = new AbortController();
    const model = await scripted(() => {
      stop.abort("enough");
      return { hang: true };
    });
    const chat = await converse(db, model.options);
    await expect(chat.ask("Hello", { signal: stop.signal })).rejects.toBe("enough");
    expect(chat.turns).toEqual([]);
  });

  test("of one question does not stop the schema's read for another", async () => {
    const stop = new AbortController();
    const query = vi.fn((sql) => {
      stop.abort("enough");
      return host(sql);
    });
    const chat = await converse(query, (await scripted(["Hello."])).options);
    const [first, second] = await Promise.allSettled([chat.ask("Hello", { signal: stop.signal }), chat.ask("Hello")]);
    expect([first, second]).toMatchObject([{ reason: "enough" }, { value: { answer: "Hello." } }]);
    expect(query.mock.calls.filter(([sql]) => sql.includes("WITH readable"))).toHaveLength(1);
  });

  test.skipIf(lacksServer())("cancels the model's query on the server", async () => {
    const stop = new AbortController();
    const model = await scripted([{ sql: "SELECT pg_sleep(61)" }]);
    const asked = answer(db, "Wait.", { ...model.options, signal: stop.signal, timeoutMs: 100_000 }).catch((e) => e);
    await untilRunning(url, "pg_sleep(61)", 1);
    stop.abort("enough");
    expect(await asked).toBe("enough");
    await untilRunning(url, "pg_sleep(61)", 0);
    expect(model.requests).toHaveLength(1);
  });
});

test.each([
  [db, " ", {}, "invalid_question"],
  [db, undefined, {}, "invalid_question"],
  [db, "x".repeat(20_001), {}, "invalid_question"],
  ["postgresql://localhost/shop", "Hello", {}, "invalid_source"],
  [undefined, "Hello", {}, "invalid_source"],
  [db, "Hello", { maxSteps: 0 }, "invalid_option"],
  [db, "Hello", { maxCost: "high" }, "invalid_option"],
  [db, "Hello", { private: "customers.email" }, "invalid_option"],
  [db, "Hello", { notes: "nowhere.md" }, "invalid_notes"],
])("wrong usage %# is refused before any model is called", async (source: any, question: any, options: any, code) => {
  const model = await scripted([]);
  await expect(answer(source, question, { ...model.options, ...options })).rejects.toMatchObject({ code });
  expect(model.requests).toEqual([]);
});
