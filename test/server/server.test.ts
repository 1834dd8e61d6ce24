import { readFileSync } from "node:fs";
import { request } from "node:http";
import { readSheet } from "read-excel-file/node";
import { describe, expect, it, vi } from "vitest";
import { Caller } from "../../src/app/caller.js";
import { ChatRecords } from "../../src/app/chats/records.js";
import { Session } from "../../src/app/session.js";
import { suggestQuestions } from "../../src/language/suggestions.js";
import { Admission } from "../../src/server/admission.js";
import { failureOf, traceOf } from "../../src/server/failure.js";
import { untilRunning } from "../support/database.js";
import { eventsOf, testServer } from "../support/serve.js";
import { direct } from "../support/server.js";
import { lacksCluster, logIn, teamDatabase } from "../support/team.js";

const SHOP = `
  CREATE TYPE order_status AS ENUM ('open', 'shipped');
  CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, email text UNIQUE);
  CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers, status order_status, placed_on date);
  CREATE TABLE salaries (id int PRIMARY KEY, amount numeric);
  COMMENT ON TABLE orders IS 'One for each checkout';
  INSERT INTO customers VALUES (1, 'Zoë', 'zoe@example.com');
  INSERT INTO orders VALUES (1, 1, 'open', '2026-01-05');
  GRANT SELECT ON customers, orders TO support, analyst;
  GRANT SELECT ON salaries TO analyst`;
const SLOW = "SELECT count(*) AS slow FROM generate_series(1, 30000) a, generate_series(1, 30000) b";
const EVENTS = { headers: { accept: "text/event-stream" } };

/** The model runs a question that is SQL, and then says so. With "hold" in it, it first waits for `release`. */
let release = () => {};
async function script({ messages }) {
  const asked: string = messages.findLast(({ role }) => role === "user").content;
  if (asked.includes("break")) throw new Error("no");
  if (messages.at(-1).role !== "tool") return { sql: /SELECT.*/.exec(asked)?.[0] ?? "SELECT 1" };
  if (asked.includes("hold")) await new Promise<void>((resolve) => (release = resolve));
  return "Here it is.";
}

async function until(events: AsyncGenerator<any>, type: string) {
  for (;;) {
    const { value, done } = await events.next();
    if (done) throw new Error(`The stream had no ${type} event.`);
    if (value.type === type) return value;
  }
}

const missing = lacksCluster();

describe.skipIf(missing)("the server", async () => {
  if (missing) return it("needs a cluster");
  const url = await teamDatabase(["support", "analyst"], SHOP);
  const server = await testServer(url, { script, options: { private: ["customers.email"] } });
  const team = { script, login: "postgres", store: url };
  const [first, second] = [await testServer(url, team), await testServer(url, team)];
  const [support, analyst] = [await logIn(first, "support"), await logIn(first, "analyst")];
  const elsewhere = second.as(support.token);
  const sql = async (text: string, more = {}) => (await server.post("/api/sql", { sql: text, ...more })).body;
  const detach = async (client, session: string, question: string, init = {}) =>
    eventsOf(await client.send("POST", "/api/ask", { question, session, detach: true }, { ...EVENTS, ...init }));
  const untilHeld = (count: number, { requests } = first.model) => vi.waitUntil(() => requests.length >= count);

  describe("/api/sql", () => {
    it("keeps every digit, and gives the server's own text on request", async () => {
      const body = { sql: "SELECT 9007199254740993 AS big, 7 AS small, 'null'::json AS j, NULL AS nothing" };
      expect((await server.post("/api/sql", body)).body).toEqual({
        columns: ["big", "small", "j", "nothing"],
        kinds: ["number", "number", "json", "text"],
        rows: [["9007199254740993", 7, null, null]],
        truncated: false,
      });
      const { cells } = (await server.post("/api/sql", body, { headers: { "pgtalk-values": "text" } })).body;
      expect(cells).toEqual([["9007199254740993", "7", "null", null]]);
    });

    it("cuts off at 1,000 rows, or at 10,000 for a grid, of which a chat keeps 1,000", async () => {
      const series = "SELECT generate_series(1, 20000)";
      expect((await sql(series, { maxRows: 5000 })).rows).toHaveLength(1000);
      expect((await sql(series, { large: true, session: "large" })).rows).toHaveLength(10_000);
      expect((await server.get("/api/sessions/large")).body.turns[0].results[0].rows).toHaveLength(1000);
    });

    it.each([
      [
        { sql: "DELETE FROM orders WHERE id = 1" },
        400,
        { name: "SqlSafetyError", isWrite: true, message: expect.stringMatching(/here. This server only reads.$/) },
      ],
      [{ sql: "SELECT nope" }, 400, { code: "unknown_column", sqlstate: "42703", position: 8 }],
      [{ sql: "TABLE salaries", role: "postgres" }, 403, { code: "permission_denied" }],
      [{ sql: 7 }, 400, { code: "invalid_request" }],
      [{ sql: "SELECT", session: ".." }, 400, { code: "invalid_request" }],
      [{ sql: "SELECT", session: "\ud800" }, 400, { code: "invalid_request" }],
      [Buffer.from("{"), 400, { code: "invalid_request" }],
    ])("refuses %j", async (body, status, error) => {
      expect(await support.post("/api/sql", body)).toMatchObject({ status, body: { error } });
    });

    it.each([{ "content-length": 3_000_000 }, {}])("refuses a large body before its end, with %j", async (more) => {
      const headers = { authorization: `Bearer ${server.token}`, ...more };
      const sending = request(`${server.url}/api/sql`, { method: "POST", headers }).on("error", () => {});
      sending.write(Buffer.alloc(2_200_000));
      expect(await new Promise((resolve) => sending.on("response", (reply) => resolve(reply.statusCode)))).toBe(413);
      sending.destroy();
    });
  });

  describe("/api/ask", () => {
    it("gives the library's result, or its events and then the result, and stores nothing", async () => {
      const question = "SELECT name FROM customers";
      const { body } = await analyst.post("/api/ask", { question });
      expect(body).toMatchObject({ answer: "Here it is.", queries: [question], results: [{ rows: [["Zoë"]] }] });
      const events: any[] = [];
      for await (const event of eventsOf(await analyst.send("POST", "/api/ask", { question }, EVENTS)))
        events.push(event);
      expect(events).toContainEqual({ type: "query", sql: question });
      expect(events.at(-1)).toEqual({ type: "answer", ...body });
      expect((await analyst.get("/api/sessions")).body).toEqual({ sessions: [] });
    });

    it("refuses with a status before the stream opens, and with an event after", async () => {
      expect((await server.post("/api/ask", { question: " " }, EVENTS)).status).toBe(400);
      const events = eventsOf(await server.send("POST", "/api/ask", { question: "break" }, EVENTS));
      expect((await until(events, "error")).error.name).toBe("ModelError");
      expect((await server.post("/api/ask", { question: "break" })).status).toBe(502);
    });

    it("cancels the statement when the client leaves", async () => {
      const leave = new AbortController();
      const asking = server.post("/api/sql", { sql: SLOW }, { signal: leave.signal }).catch(() => {});
      await untilRunning(url, "AS slow", 1);
      leave.abort();
      await Promise.all([asking, untilRunning(url, "AS slow", 0)]);
    });

    it("goes on detached, and is followed to its end through another process", async () => {
      const [leave, before] = [new AbortController(), first.model.requests.length];
      await until(await detach(support, "a/b", "hold SELECT 41", { signal: leave.signal }), "result");
      await untilHeld(before + 2);
      leave.abort();
      const { pending } = (await elsewhere.get("/api/sessions/a%2Fb")).body;
      expect(pending).toEqual({ question: "hold SELECT 41", at: expect.any(String) });
      const again = await elsewhere.post("/api/ask", { question: "more", session: "a/b", detach: true });
      expect(again).toMatchObject({ status: 409, body: { error: { code: "session_busy" } } });
      expect((await analyst.get("/api/sessions/a%2Fb/answer")).status).toBe(204);

      const events = eventsOf(await elsewhere.send("GET", "/api/sessions/a%2Fb/answer"));
      expect((await until(events, "query")).sql).toBe("SELECT 41");
      release();
      expect((await until(events, "answer")).results[0].rows).toEqual([[41]]);
      const chat = (await elsewhere.get("/api/sessions/a%2Fb")).body;
      expect([chat.turns.length, chat.pending]).toEqual([1, undefined]);
    });

    it("stops a detached statement through another process", async () => {
      const patient = await testServer(url, { ...team, options: { maxCost: 1e12 } });
      const events = await detach(patient.as(support.token), "slow", SLOW);
      await untilRunning(url, "AS slow", 1);
      expect((await analyst.delete("/api/sessions/slow/answer")).status).toBe(404);
      expect((await elsewhere.delete("/api/sessions/slow/answer")).body).toEqual({ stopped: true });
      await untilRunning(url, "AS slow", 0);
      expect((await until(events, "error")).error.code).toBe("stopped");
      expect((await elsewhere.get("/api/sessions/slow")).body.pending.error.code).toBe("stopped");
      await elsewhere.delete("/api/sessions/slow/answer");
      expect((await elsewhere.get("/api/sessions/slow")).body.pending).toBeUndefined();
    });

    it("finishes what is running when it closes, and past the bound says that the answer was lost", async () => {
      const [closing, hurried] = [await testServer(url, team), await testServer(url, team)];
      const asking = closing.as(support.token).post("/api/ask", { question: "hold" });
      await untilHeld(2, closing.model);
      const closed = closing.close(60_000);
      await expect(fetch(`${closing.url}/healthz`)).rejects.toThrow();
      release();
      expect((await asking).body.answer).toBe("Here it is.");
      await closed;

      await detach(hurried.as(support.token), "cut", "hold");
      await untilHeld(2, hurried.model);
      await hurried.close(0);
      expect((await support.get("/api/sessions/cut")).body.pending.error.code).toBe("answer_lost");
    });
  });

  describe("chats", () => {
    it("are continued, searched, renamed and deleted, by their owner alone", async () => {
      await support.post("/api/ask", { question: "Who is Zoë?", session: "mine" });
      await elsewhere.post("/api/ask", { question: "And her parcels?", session: "mine" });
      expect(JSON.stringify(second.model.requests.at(-1))).toContain("Who is Zoë?");
      const found = async (search: string) => (await support.get(`/api/sessions?search=${search}`)).body.sessions;
      expect(await found("PARCELS+zoe+here")).toMatchObject([{ name: "mine", title: "Who is Zoë?", turns: 2 }]);
      expect(await found("parcels+absent")).toEqual([]);

      for (const method of ["get", "patch", "delete"]) {
        const body = method === "patch" ? { title: "Taken" } : undefined;
        expect((await analyst[method]("/api/sessions/mine", body)).status).toBe(404);
      }
      await support.patch("/api/sessions/mine", { title: "Renamed" });
      expect(await found("renamed")).toMatchObject([{ name: "mine" }]);
      await support.delete("/api/sessions/mine");
      expect(await direct(url, "SELECT kind FROM pgtalk.server_documents WHERE record LIKE '%parcels%'")).toEqual([]);
    });

    it("are kept apart by tenant, for one person too", async () => {
      const as = (tenant: number) =>
        new ChatRecords(new Caller(server.workspace, { id: "one", name: "one", settings: { "app.id": tenant } }));
      await as(1).upsert("chat", () => ({}));
      expect([(await as(1).list()).length, (await as(2).list()).length]).toEqual([1, 0]);
    });

    it("take sheets, which any process reads and nobody else", async () => {
      const path = "/api/sessions/sheets/attachments/Rate%20card.csv";
      await support.put(path, Buffer.from("Rate\n1\n"));
      const { body } = await support.put(path, Buffer.from("Rate\n7\n"));
      expect(body).toMatchObject({ table: "rate_card", rows: 1, columns: [{ name: "rate", type: "bigint" }] });
      const read = { sql: "TABLE rate_card", session: "sheets", save: false };
      expect((await elsewhere.post("/api/sql", read)).body.rows).toEqual([[7]]);
      expect((await analyst.post("/api/sql", read)).body.error.code).toBe("unknown_table");
      expect((await support.put("/api/sessions/sheets/attachments/a.xlsx", Buffer.from("no"))).status).toBe(400);
      expect((await support.get("/api/sessions/sheets")).body).toMatchObject({ turns: [], attachments: [body] });
      await elsewhere.delete(path);
      expect((await support.post("/api/sql", read)).body.error.code).toBe("unknown_table");
      expect(await direct(url, "SELECT FROM pgtalk.server_documents WHERE kind = 'chat-sheet'")).toEqual([]);

      const statuses: number[] = [];
      for (const name of "abcdef") {
        statuses.push((await server.put(`/api/sessions/full/attachments/${name}.csv`, Buffer.from("n\n1"))).status);
      }
      expect(statuses).toEqual([200, 200, 200, 200, 200, 413]);
    });

    it("open as the first version stored them, and say when an answer's process has died", async () => {
      const stored = JSON.parse(readFileSync("test/fixtures/formats/chat-1.json", "utf8"));
      const { id } = stored.chat;
      const records = new ChatRecords(new Caller(server.workspace, { id: "token", name: "" }));
      const names = {
        chat: "old",
        "chat-turn": `${id}/1`,
        "chat-text": id,
        "chat-sheet": "sheet-1",
        "chat-answer": "old",
      };
      for (const [kind, name] of Object.entries(names))
        await records.documents.put(records.key(kind as any, name), stored[kind]);
      const chat = (await server.get("/api/sessions/old")).body;
      expect(chat).toMatchObject({ title: "Rates", turns: [{ results: [{ rows: [[1]] }] }] });
      expect(chat.pending.error).toBeUndefined();
      expect((await server.get("/api/sessions?search=tariff")).body.sessions).toHaveLength(1);
      expect((await sql("TABLE rates", { session: "old", save: false })).rows).toEqual([[7]]);

      const events = eventsOf(await server.send("GET", "/api/sessions/old/answer"));
      expect((await until(events, "text")).text).toBe("It is");
      await records.documents.delete(records.key("chat-answer", "old"));
      expect((await until(events, "error")).error.code).toBe("answer_lost");
      expect((await server.get("/api/sessions/old")).body.pending.error.code).toBe("answer_lost");
    });
  });

  describe("downloads", () => {
    const download = (sql: string, more = {}) => server.send("POST", "/api/download", { sql, format: "csv", ...more });
    const bytesOf = async (response: Response) => Buffer.from(await response.arrayBuffer());

    it("hold every row, under a safe name", async () => {
      const response = await download("SELECT n, '=1' AS f FROM generate_series(1, 3000) n", { name: '../"é\r\n x' });
      expect(response.headers.get("content-disposition")).toBe(
        `attachment; filename="_-x.csv"; filename*=UTF-8''%C3%A9-x.csv`,
      );
      const lines = (await bytesOf(response)).toString().trimEnd().split("\r\n");
      expect([lines.length, lines[0], lines.at(-1)]).toEqual([3001, "n,f", "3000,'=1"]);
      expect((await bytesOf(await download("SELECT name FROM customers"))).toString()).toBe("\ufeffname\r\nZoë\r\n");
      const workbook = await bytesOf(await download("SELECT id, name FROM customers", { format: "xlsx" }));
      expect((await readSheet(workbook))[1]).toEqual([1, "Zoë"]);
    });

    it("fail with a status at the start, and by breaking off later", async () => {
      expect((await download("SELECT 1 / 0")).status).toBe(400);
      const late = download("SELECT repeat('x', 1000), 1 / (3000 - n) FROM generate_series(1, 3000) n");
      await expect(late.then(bytesOf)).rejects.toThrow();
    });
  });

  it("draws the chart that was asked for", async () => {
    const result = {
      columns: ["name", "n"],
      kinds: ["text", "number"],
      cells: [
        ["a", "1"],
        ["b", "2"],
      ],
      truncated: false,
    };
    const { body } = await server.post("/api/charts", { result, question: "as a pie chart" });
    expect(body).toMatchObject({ kind: "pie", figures: [{ svgs: [expect.stringContaining("<svg")] }] });
  });

  it("shows the schema that a role may read, and notices a migration", async () => {
    const tables = async (client) => (await client.get("/api/schema")).body.tables;
    const [customers, orders] = await tables(server);
    expect(customers.columns.filter((column) => column.private)).toMatchObject([{ name: "email" }]);
    expect(orders).toMatchObject({ comment: "One for each checkout", foreignKeys: [{ table: "customers" }] });
    const names = async () => String((await tables(support)).map(({ name }) => name));
    expect(await names()).toBe("customers,orders");
    await direct(url, "CREATE TABLE returns (id int); GRANT SELECT ON returns TO support");
    await vi.waitUntil(async () => (await names()) === "customers,orders,returns", 10_000);
    await direct(url, "REVOKE SELECT ON returns FROM support");
    await vi.waitUntil(async () => (await names()) === "customers,orders", 10_000);
  });

  it("suggests questions that the role can have answered", async () => {
    const { suggestions } = (await support.get("/api/suggestions")).body;
    expect(suggestions.map(({ question }) => question)).toEqual([
      "How many orders were there each month?",
      "Which five customers have the most orders?",
      "How many orders are there for each status?",
      "How many customers are there?",
    ]);
    for (const { sql } of suggestions) expect((await support.post("/api/sql", { sql })).body.rows).toHaveLength(1);
  });

  it("suggests a top five only of more than five parents, which their children outnumber", async () => {
    const { snapshot } = await (await Session.open(server.workspace.database)).context();
    const isOffered = ([customers, orders]) => {
      for (const table of snapshot.tables) table.rows = { customers, orders }[table.name] ?? 0;
      return suggestQuestions(snapshot.tables, () => false)
        .flat()
        .some(({ question }) => question.startsWith("Which five"));
    };
    expect(
      [
        [600, 2],
        [600, 0],
        [5, 900],
        [0, 900],
      ].filter(isOffered),
    ).toEqual([]);
    expect(
      [
        [6, 900],
        [0, 0],
      ].map(isOffered),
    ).toEqual([true, true]);
  });

  it("describes its routes, and needs no login for its health", async () => {
    const { paths } = (await server.get("/api/openapi.json")).body;
    expect(paths["/api/ask"].post.requestBody.content["application/json"].schema.required).toEqual(["question"]);
    expect((await server.as().get("/healthz")).body).toEqual({ status: "ok" });
    expect((await server.get("/api/nothing")).body.error.code).toBe("unknown_route");
  });

  it("logs no token, name of a chat, statement or row", async () => {
    await server.get("/api/sessions/secret?search=secret");
    await sql("SELECT email::int AS secret FROM customers");
    await vi.waitUntil(() => server.log.at(-1)?.includes("sql_error"));
    expect(JSON.parse(server.log.at(-2) ?? "")).toMatchObject({ route: "/api/sessions/:name", status: 404 });
    expect(server.log.join()).not.toMatch(new RegExp(`secret|zoe@|${server.token}`));
  });

  it("explains a port that is taken", async () => {
    const port = Number(new URL(server.url).port);
    await expect(testServer(url, { port })).rejects.toThrow("another program is using that port");
  });
});

it("neither shows nor logs the message of an unexpected error", () => {
  const error = new TypeError("a row\n    at a secret");
  expect(JSON.stringify(failureOf(error)) + traceOf(error)).not.toMatch(/a row|a secret/);
  expect(traceOf(error)).toMatch(/^TypeError at .*server\.test/);
});

it("admits so much for a person and in all, queues what cannot run yet, and drops what gave up", async () => {
  const admission = new Admission("questions", { total: 3, perPerson: 2, running: 1 });
  const [started, queued, leave] = [[] as string[], [] as string[], new AbortController()];
  let finish = () => {};
  const gate = new Promise<void>((resolve) => (finish = resolve));
  const run = (id: string, signal = new AbortController().signal) =>
    admission.run(
      { id } as Caller,
      signal,
      async () => started.push(id) && gate,
      () => queued.push(id),
    );
  const running = [run("a"), run("a")];
  await expect(run("a")).rejects.toMatchObject({ status: 429, message: expect.stringContaining("You are") });
  const leaving = run("b", leave.signal);
  await expect(run("c")).rejects.toMatchObject({ status: 429, message: expect.stringContaining("The server") });
  leave.abort();
  await expect(leaving).rejects.toThrow();
  running.push(run("c"));
  finish();
  await Promise.all(running);
  expect({ started, queued }).toEqual({ started: ["a", "a", "c"], queued: ["a", "b", "c"] });
});
