import { beforeAll, describe, expect, it } from "vitest";
import { newUser } from "../cli/pgtalk.js";
import { testServer } from "../support/serve.js";
import { direct } from "../support/server.js";
import { lacksCluster, logIn, teamDatabase } from "../support/team.js";

describe.skipIf(lacksCluster())("a team's reports", () => {
  let url;
  let support;
  let analyst;
  const at = (name, more = "") => `/api/reports/${encodeURIComponent(name)}${more}`;
  const failure = ({ status, body }) => `${status} ${body.error?.code}`;
  beforeAll(async () => {
    url = await teamDatabase(
      ["support", "analyst"],
      `CREATE TABLE notes (id bigint, owner name, body text);
       INSERT INTO notes VALUES (9007199254740993, 'support', 'zqx'), (9007199254740992, 'support', 'b'), (3, 'analyst', 'c');
       ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
       CREATE POLICY own ON notes USING (owner = current_user);
       CREATE TABLE plans AS SELECT 'pro' AS name;
       CREATE TABLE salaries AS SELECT 'zqx' AS name;
       GRANT SELECT ON notes, plans TO PUBLIC; GRANT SELECT ON salaries TO support`,
    );
    const server = await testServer(url, { login: "postgres", store: url });
    [support, analyst] = await Promise.all([logIn(server, "support"), logIn(server, "analyst")]);
  });

  it("run with the rights of whoever runs them, keep every digit, and store no row", async () => {
    await support.post("/api/reports", { name: "notes", sql: "SELECT body FROM notes WHERE id >= :id ORDER BY id" });
    await support.post("/api/reports", { name: "pay", sql: "TABLE salaries" });
    const run = (client, text) => client.post(at("notes", "/run"), Buffer.from(text));
    expect((await run(analyst, '{"parameters": {"id": 0}}')).body).toMatchObject({ rows: [["c"]], truncated: false });
    expect((await run(support, '{"parameters": {"id": 9007199254740993}}')).body.rows).toEqual([["zqx"]]);
    const file = (parameters) => support.post(at("notes", "/download"), { parameters, format: "csv" });
    expect((await file({ id: 0 })).body).toBe("body\r\nb\r\nzqx\r\n");
    expect(failure(await file({ id: "x" }))).toBe("400 invalid_parameter");
    expect(failure(await run(support, '{"parameters": {"id": 007}}'))).toBe("400 invalid_request");
    expect(failure(await run(support, "{}"))).toBe("400 missing_parameter");
    expect(failure(await analyst.post(at("pay", "/run")))).toBe("403 permission_denied");
    expect(failure(await analyst.post(at("none", "/run")))).toBe("404 unknown_report");
    expect((await direct(url, "SELECT record FROM pgtalk.documents")).join()).not.toContain("zqx");
  });

  it("show literals and defaults only to those who could read where they came from", async () => {
    const save = (name, sql) => support.post("/api/reports", { name, sql, defaults: { x: "zqx" } });
    await save("secured", "SELECT id FROM notes WHERE body IN ('zqx', :x) -- zqx");
    await save(
      "ungranted",
      "SELECT FROM plans WHERE name = :x AND name IN (SELECT name FROM salaries WHERE name = 'zqx')",
    );
    await support.post("/api/reports", { name: "open", sql: "SELECT FROM plans WHERE name = 'pro'" });
    expect((await support.get(at("secured"))).body).toMatchObject({ parameters: [{ default: "zqx" }] });
    const seen = [await analyst.get("/api/reports"), await analyst.get(at("secured"))];
    expect(JSON.stringify(seen)).not.toContain("zqx");
    expect(seen[1].body).toMatchObject({ sql: "SELECT id FROM notes WHERE body IN (?, :x)", valuesHidden: true });
    expect(failure(await analyst.post(at("secured", "/run")))).toBe("400 missing_parameter");
    expect((await analyst.get(at("open"))).body.sql).toContain("'pro'");
  });

  it("are changed only by their authors, and never overwritten unasked", async () => {
    const draft = { name: "Straße", sql: "SELECT 1" };
    const posted = await Promise.all(
      [draft, { ...draft, name: " STRASSE" }].map((d) => support.post("/api/reports", d)),
    );
    expect(posted.map(({ status }) => status).sort()).toEqual([200, 409]);
    const { savedAt } = posted.find(({ status }) => status === 200).body;
    expect(failure(await analyst.put(at("straße"), draft))).toBe("403 not_report_author");
    expect(failure(await analyst.delete(at("straße")))).toBe("403 not_report_author");
    expect((await support.put(at("straße"), { sql: "SELECT 2", savedAt })).status).toBe(200);
    expect(failure(await support.put(at("straße"), { sql: "SELECT 3", savedAt }))).toBe("409 report_changed");
    await analyst.post("/api/reports", { name: "theirs", sql: "SELECT 1" });
    expect(failure(await support.put(at("straße"), { ...draft, name: "theirs" }))).toBe("409 report_exists");
    await support.put(at("straße"), { name: "renamed", sql: "SELECT 4" });
    expect((await support.get(at("straße"))).status).toBe(404);
    expect((await analyst.post(at("renamed", "/run"))).body.rows).toEqual([[4]]);
    expect((await support.delete(at("RENAMED"))).body).toEqual({ deleted: "renamed" });
  });

  it("are saved under the name that the token's user is shown, who may change any", async () => {
    const owner = await testServer(url, { store: url });
    const { body } = await owner.put(at("theirs"), { sql: "SELECT 2" });
    expect([body.savedBy, (await owner.get("/api/me")).body.name]).toEqual(["owner", "owner"]);
  });

  it("take any name that an address can hold", async () => {
    for (const name of ["月次 売上", "a/run", "50% ?#%2F", "../x", "examine"]) {
      await support.post("/api/reports", { name, sql: "SELECT 1" });
      expect((await analyst.get(at(name))).body.name).toBe(name);
      expect((await analyst.post(at(name, "/run"))).body.rows).toEqual([[1]]);
    }
    for (const name of [" ", "..", "a\u202eb", "a\u001b", "x".repeat(121)]) {
      expect(failure(await support.post("/api/reports", { name, sql: "SELECT 1" }))).toBe("400 invalid_report");
    }
  });

  it("are the same ones in the command line and its chat", async () => {
    const user = await newUser(url);
    const store = ["--store", url];
    const sql = "SELECT body FROM notes WHERE id = ANY(:ids) AND (:owner IS NULL OR owner = :owner)";
    const saved = await user.run(["report", "save", "by id", "-", "--null", "owner", ...store], { input: sql });
    expect(saved).toMatchObject({ status: 0, stderr: expect.stringContaining(":ids (bigint[])") });
    expect((await analyst.post(at("by id", "/run"), { parameters: { ids: [3] } })).body.rows).toEqual([["c"]]);
    const csv = await user.run([
      "report",
      "run",
      "by id",
      "--param",
      "ids=3",
      "--param",
      "ids=4",
      "--output",
      "-",
      ...store,
    ]);
    expect(csv.stdout).toBe("body\r\nc\r\n");

    const chat = await user.chat(["/sql SELECT 41 + 1", '/report by id ids=3 owner="analyst"', "/report"], ...store);
    expect(chat.stdout).toMatch(/body.*\bc\b.*by id.*ids, owner/s);
    expect((await user.json(["report", "save", "answer", ...store])).value.sql).toBe("SELECT 41 + 1");
    expect(failure(await support.delete(at("answer")))).toBe("403 not_report_author");
  });
});
