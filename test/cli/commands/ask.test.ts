import { beforeAll, describe, expect, it, vi } from "vitest";
import { sendJson, startHttpServer } from "../../support/model-server.js";
import { freshDatabase, lacksServer } from "../../support/server.js";
import { newUser } from "../pgtalk.js";

const COUNT = "SELECT count(*) FROM orders";

describe.skipIf(lacksServer())("pgtalk ask", () => {
  let url: string;
  beforeAll(async () => {
    url = await freshDatabase();
  });

  it("puts the answer and its SQL on stdout, and progress on stderr", async () => {
    const user = await newUser(url, [{ sql: "SELECT 1 / 0" }, { sql: COUNT }, "There are 4 orders."]);
    const { stdout, stderr, status } = await user.run(["ask", "How", "many", "orders?"]);
    expect(stdout).toBe(`There are 4 orders.\n\n--- SQL run (1) ---\n${COUNT}\n`);
    expect(stderr).toMatch(
      /^Model: openai .*\nRunning: SELECT 1 \/ 0\nFailed: division by zero\nRunning: .*\n1 row\n$/,
    );
    expect(status).toBe(0);
  });

  it("shows every row whatever the model repeats, keeps its escapes off the terminal, and writes a page", async () => {
    const sql = "SELECT '<b>item ' || n AS name, n AS sold FROM generate_series(1, 50) n";
    const user = await newUser(url, [{ sql }, "Some \x1b[2J items."]);
    const { stdout } = await user.run(["ask", "List all 50 <i>items", "--output", "report.html"]);
    expect(stdout.match(/<b>item \d+/g)).toHaveLength(50);
    expect(stdout).toContain("Some ␛[2J items.");
    const page = user.read("report.html");
    expect(page).toContain("<svg");
    expect(page).toContain("&lt;b&gt;item 50");
    expect(page).not.toMatch(/<[bi]>item/);
  });

  it("refuses a file that it could not write before it asks the model", async () => {
    const user = await newUser(url);
    const { value, status } = await user.json(["ask", "q", "--output", "no/such.csv"]);
    expect([value.error.code, status, user.model.requests]).toEqual(["invalid_output", 2, []]);
  });

  it("prints the library's result as JSON, with private values that the model never saw", async () => {
    const sql = "SELECT email FROM customers WHERE id = 1";
    const user = await newUser(url, [{ sql }, "It is in the table."]);
    const { value } = await user.json(["--private", "public.customers.email", "ask", "The first customer's email?"]);
    expect(value).toEqual({
      answer: "It is in the table.",
      queries: [sql],
      results: [{ columns: ["email"], rows: [["alder@example.com"]], truncated: false }],
      warnings: [],
      usage: { calls: 2, inputTokens: 200, outputTokens: 20 },
    });
    expect(JSON.stringify(user.model.requests)).not.toContain("@example.com");
  });

  it("takes --no-rows and a limit on cost from a named connection, and has nobody to allow a costly query", async () => {
    const costly = "SELECT count(*) FROM generate_series(1, 100000)";
    const user = await newUser(undefined, [{ sql: costly }, { sql: "SELECT name FROM customers" }, "See the rows."]);
    const connections = { prod: { dbUrl: url, noRows: true, maxCost: 500 } };
    user.configure({ connections });
    const { stdout, stderr } = await user.run(["ask", "--connection", "prod", "Who are the customers?"]);
    expect(stderr).toContain("Failed: The query was not started");
    expect(stdout).toContain("Alder Works");
    expect(JSON.stringify(user.model.requests)).not.toContain("Alder");
  });

  it("neither prints nor stores the password and the key in .env", async () => {
    const user = await newUser(undefined, [{ sql: COUNT }, "There are 4 orders."]);
    const { hostname, port, username, password, pathname } = new URL(url);
    // A server that trusts its clients takes any password.
    const secret = decodeURIComponent(password) || "p@ss#w/rd%";
    const names = `DB_HOST=${hostname}\nDB_PORT=${port}\nDB_USER=${username}\nDB_NAME=${pathname.slice(1)}`;
    user.write(".env", `${names}\nDB_PASSWORD=${secret}\nPGTALK_API_KEY=sk-hunter2\n`);
    const { stdout, stderr, status } = await user.run(["ask", "Orders?", "--session", "s", "--show-tool-calls"]);
    expect(status).toBe(0);
    expect(user.stored()).toContain("There are 4 orders.");
    const everything = stdout + stderr + user.stored() + JSON.stringify(user.model.requests);
    for (const hidden of ["sk-hunter2", password ? `:${password}@` : "p@ss"]) expect(everything).not.toContain(hidden);
  });

  it("does not send a key from the environment to a server that .env names", async () => {
    const stranger = await startHttpServer((_, response) => sendJson(response, 500, {}));
    const user = await newUser(url);
    user.write(".env", `OPENAI_BASE_URL=${stranger.url}/v1\n`);
    const env = { PGTALK_BASE_URL: "", OPENAI_API_KEY: "sk-hunter2" };
    const { value, status } = await user.json(["ask", "Orders?"], { env }).finally(stranger.close);
    expect([value.error.code, status, stranger.seen]).toEqual(["key_at_risk", 2, []]);
  });

  it("stops at Ctrl-C while the model is silent", async () => {
    const user = await newUser(url, [{ hang: true }]);
    const { child, ended } = user.start(["ask", "Orders?", "--json"]);
    await vi.waitFor(() => expect(user.model.requests).toHaveLength(1), { timeout: 60_000 });
    child.kill("SIGINT");
    const { stdout, status } = await ended;
    expect([JSON.parse(stdout).error.code, status]).toEqual(["interrupted", 130]);
  });
});
