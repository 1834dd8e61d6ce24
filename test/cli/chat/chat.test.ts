import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { direct, freshDatabase, lacksServer } from "../../support/server.js";
import { newUser } from "../pgtalk.js";

const COUNT = "SELECT count(*) FROM orders";

describe.skipIf(lacksServer())("a chat that reads a pipe", () => {
  let url: string;
  beforeAll(async () => {
    url = await freshDatabase();
  });

  it("resumes with its values and its turns, which the sessions command shows and deletes", async () => {
    const odd = "SELECT 'NaN'::float8 AS n, 'infinity'::timestamp AS t";
    const user = await newUser(url, [{ sql: odd }, "They are odd.", { sql: COUNT }, "There are 4."]);
    const first = await user.chat(["\uFEFFOdd values?\r", "", "exit", "Never asked"], "--session", "../x");
    expect(first).toMatchObject({ stdout: expect.stringMatching(/^> Odd values\?\n.*NaN │ infinity/s), status: 0 });

    const second = await user.chat(["And orders?"]);
    expect(second.stderr).toContain('Resumed "../x" after 1 turn');
    expect(JSON.stringify(user.model.requests[2].messages)).toContain(odd);

    const { value } = await user.json(["sessions", "show", "../x"]);
    expect(value.turns.map(({ results }) => results[0].rows)).toEqual([[["NaN", "infinity"]], [[4]]]);
    expect((await user.run(["sessions", "export", "../x"])).stdout).toContain("There are 4.");
    await user.run(["sessions", "delete", "../x"]);
    expect((await user.json(["sessions", "list"])).value).toEqual({ sessions: [] });
  });

  it("moves between sessions, and goes on after a failure that the exit status then tells of", async () => {
    const { stdout, stderr, status } = await (await newUser(url)).chat([
      ...["/new one", "/sql SELECT 'in one'", "/new two", "/sql SELECT 'in two'", "/new one", "/resume none"],
      ...["/resume", "/history", "/clear", "/sessions", "/exprot", "/schema order", "/schema orders", "/help"],
    ]);
    const after = (line: string) => stdout.split(/^> /m).find((part) => part.startsWith(`${line}\n`));
    expect(stdout).toContain("> /history\n> /sql SELECT 'in one'\n1 row\n");
    expect(after("/sessions")).toMatch(/\ntwo .*\n1 row/);
    expect(after("/schema orders")).toContain("(\n  id int PRIMARY KEY,\n  customer_id bigint");
    expect(after("/help")).toContain("/refresh-schema");
    for (const words of ['"one" already', 'no session "none"', "mean /export?", "mean orders?"]) {
      expect(stderr).toContain(words);
    }
    expect(status).toBe(1);
  });

  it("exports the last result in full, and the chat", async () => {
    const user = await newUser(url);
    const sql = "SELECT -n AS n, comment FROM customers, generate_series(1, 3) n WHERE id = 4";
    await user.chat([`/sql ${sql}`, "/export a.csv", '/export "b c.JSON"', "/export chat.md"], "--max-rows", "2");
    expect(user.read("a.csv").trim().split(/\r?\n/)).toEqual(["n,comment", "-1,'=1+1", "-2,'=1+1", "-3,'=1+1"]);
    expect(JSON.parse(user.read("b c.JSON"))).toMatchObject({ rows: { length: 3 }, truncated: false });
    expect(user.read("chat.md")).toContain(sql);
  });

  it("gives the model what /remember and /save added, in a later session", async () => {
    const user = await newUser(url, [{ sql: COUNT }, "There are 4.", { sql: COUNT }, "There are 4."]);
    const definition = "A big order has over 3 lines.";
    await user.chat([`/remember ${definition}`, "How many orders?", "/save", "/new", "How many big orders?"]);
    const asked = user.model.requests[2].messages.slice(1);
    expect(asked).toEqual([{ role: "user", content: expect.stringContaining(definition) }]);
    expect(asked[0].content).toContain(COUNT);
    expect(user.read("pgtalk.md")).toContain("## How many orders?");
  });

  it("says when the schema has moved on, and shows how", async () => {
    const own = await freshDatabase("CREATE TABLE pets (id int, name text)");
    const user = await newUser(own, async ({ messages }) => {
      if (messages.at(-1).role === "tool") return "The query failed.";
      await direct(own, "ALTER TABLE pets RENAME name TO nickname");
      return { sql: "SELECT name FROM pets" };
    });
    const { stdout, stderr } = await user.chat(["Their names?", "/refresh-schema"]);
    expect(stderr).toContain("/refresh-schema reads it again");
    expect(stdout).toMatch(/> \/refresh-schema\n.*nickname/s);
  });

  it("keeps its turns in the store that is named, and outlives its connections", async () => {
    const [own, store] = [await freshDatabase("CREATE TABLE orders (id int)"), await freshDatabase("")];
    const user = await newUser(own, async ({ messages }) => {
      if (messages.at(-1).role !== "tool") return { sql: COUNT };
      const others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
      for (const each of [own, store]) await direct(each, `SELECT pg_terminate_backend(pid, 5000) FROM ${others}`);
      return "There are 0.";
    });
    expect((await user.chat(["How many orders?", "And now?"], "--store", store)).status).toBe(0);
    const saved = "SELECT record::json #>> '{turn,results,0,cells,0,0}' FROM pgtalk.turns";
    expect(await direct(store, saved)).toEqual([["0"], ["0"]]);
    expect(await direct(own, "SELECT to_regnamespace('pgtalk')")).toEqual([[null]]);
  });

  it("reports a damaged session, leaves it as it is and starts another", async () => {
    const user = await newUser(url);
    await user.chat(["/sql SELECT 1"]);
    const file = readdirSync(user.env.PGTALK_HOME, { recursive: true }).find((name) => /\.json$/.test(`${name}`));
    writeFileSync(join(user.env.PGTALK_HOME, `${file}`), '{"half');
    const { stderr, status } = await user.chat(["/sql SELECT 2"]);
    expect(stderr).toMatch(/is damaged.*\nNew session/);
    expect(status).toBe(0);
    expect(user.stored()).toContain('{"half');
  });
});
