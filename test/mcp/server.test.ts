import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { serveMcp } from "../../src/mcp/server.js";
import { testDatabase, untilRunning } from "../support/database.js";
import { lacksServer } from "../support/server.js";

const { db, url, run } = await testDatabase();
const home = process.env.PGTALK_HOME ?? "";
const notes = join(home, "pgtalk.md");
writeFileSync(notes, "- A whale is a customer with over ten seats.\n");

const INFO = { name: "test", version: "1" };
const newClient = () => new Client(INFO, { versionNegotiation: { mode: { pin: "2026-07-28" } } });

async function clientOf(transport, client: any = newClient()) {
  await client.connect(transport);
  onTestFinished(() => client.close());
  async function call(name: string, input = {}, signal?: AbortSignal) {
    const options = client instanceof OlderClient ? [undefined, { signal }] : [{ signal }];
    const { content, isError } = await (client as any).callTool({ name, arguments: input }, ...options);
    return `${isError ? "Failed: " : ""}${content[0].text}`;
  }
  return { client, call, query: (sql: string, signal?: AbortSignal) => call("run_query", { sql }, signal) };
}

async function serve(options = {}) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  await serveMcp(db, options, "1.2.3", far);
  return clientOf(near);
}

test("the tools are listed as read-only, and each works", async () => {
  const { client, call } = await serve();
  const { tools } = await client.listTools();
  expect(tools.map((tool) => tool.annotations?.readOnlyHint)).toEqual(Array(13).fill(true));
  expect(client.getInstructions()).toContain("search_schema");
  const samples = { sql: "TABLE orders", table: "orders", query: "orders", schema: "public" };
  for (const { name, inputSchema } of tools) {
    const input = Object.fromEntries(Object.keys(inputSchema.properties ?? {}).map((key) => [key, samples[key]]));
    expect(await call(name, input), name).toMatch(/^(?!Failed).*(orders|shipping|version|session|pg_stat_statements)/s);
  }
});

test("a client gets the policy, the limits and the checks", async () => {
  const { query, call } = await serve({ maxRows: 2, maxCost: 1000 });
  expect(await query("DELETE FROM page_hits")).toMatch(/^Failed: Refused/);
  expect(await query("SELECT 1 / 0")).toBe("Failed: PostgreSQL error 22012: division by zero");
  expect(await query("SELECT count(*) FROM generate_series(1, 1000000)")).toMatch(/^Failed: .*not started/);
  expect(await query("SELECT id FROM orders")).toContain("cut short at 2 rows");
  expect(await query("SELECT sum(shipping) FROM orders JOIN order_lines ON order_id = id")).toContain("Check:");
  expect(await query("SELECT name FROM customers WHERE country = 'USA'")).toContain("'United States'");
  expect(await call("run_query", { sql: 1 })).toMatch(/^Failed: run_query takes/);
  await expect(call("drop_table")).rejects.toMatchObject({ code: -32602 });
});

test("its model is shown every row that fits, as its user sees no others", async () => {
  const { query } = await serve();
  expect(await query("SELECT generate_series(1, 500)")).toMatch(/\n500\n\(500 rows\)$/);
  expect(await query("SELECT repeat('x', 900) FROM generate_series(1, 500)")).toContain("select less or use OFFSET");
});

test("a changed schema is read again once a query runs into it, or after a minute", async () => {
  await run("CREATE TABLE moving (old_name int)");
  const { query, call } = await serve({ refreshSchema: true });
  await run("ALTER TABLE moving RENAME old_name TO title");
  expect(await query("SELECT old_name FROM moving")).toMatch(/^Failed/);
  expect(await call("get_table_schema", { table: "moving" })).toContain("title");
  await run("CREATE TABLE newer ()");
  expect(await call("list_tables")).not.toContain("newer");
  vi.setSystemTime(Date.now() + 61_000);
  onTestFinished(() => void vi.useRealTimers());
  expect(await call("list_tables")).toContain("newer");
});

test.each(["2024-11-05", "2025-03-26", "2025-06-18"])(
  "a client of %s is answered in its own revision",
  async (revision) => {
    const [near, far] = InMemoryTransport.createLinkedPair();
    await serveMcp(db, {}, "1.2.3", far);
    const { client, query } = await clientOf(near, new Client(INFO, { supportedProtocolVersions: [revision] }));
    expect(client.getNegotiatedProtocolVersion()).toBe(revision);
    expect(await query("SELECT 1 AS n")).toBe("n\n1\n(1 row)");
  },
);

describe.skipIf(lacksServer())("pgtalk mcp", () => {
  const args = [fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url)), "mcp", "--db-url", url];

  test.each([
    ["2026-07-28", StdioClientTransport, newClient()],
    ["2025-11-25", OlderTransport, new OlderClient(INFO)],
  ])("serves notes and privacy to a client of %s, and cancels on the server", async (_, Transport, given) => {
    const transport = new Transport({
      command: process.execPath,
      args: [...args, "--private", "customers.email", "--timeout", "100"],
      env: { PGTALK_HOME: home },
      cwd: home,
      stderr: "pipe",
    });
    const log = text(transport.stderr as any);
    const { client, call, query } = await clientOf(transport, given);
    const stray = vi.fn();
    client.onerror = stray;
    const read = [
      await call("search_schema", { query: "whales" }),
      await query("TABLE customers"),
      await query("SELECT email::int FROM customers"),
    ].join("\n");
    expect(read).toMatch(/over ten seats.*TABLE customers.*Alder Works \| \[withheld\].*message is withheld/s);

    const stop = new AbortController();
    const sleeping = query("SELECT pg_sleep(61)", stop.signal).catch((error) => error.message);
    await untilRunning(url, "pg_sleep(61)", 1);
    expect(await query("SELECT 1 AS n")).toBe("n\n1\n(1 row)");
    stop.abort("enough");
    expect(await sleeping).toContain("enough");
    await untilRunning(url, "pg_sleep(61)", 0);
    expect(await query("SELECT 2 AS n")).toBe("n\n2\n(1 row)");

    await client.close();
    expect(stray).not.toHaveBeenCalled();
    expect(read + (await log)).not.toMatch(/@example|hash-0/);
  });

  test("cancels what runs and exits when its client goes", async () => {
    const child = spawn(process.execPath, [...args, "--timeout", "100"], { cwd: home });
    onTestFinished(() => void child.kill());
    const params = { name: "run_query", arguments: { sql: "SELECT pg_sleep(62)" } };
    child.stdin.write(`not JSON\n${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })}\n`);
    await untilRunning(url, "pg_sleep(62)", 1);
    child.stdin.end();
    expect(await once(child, "exit")).toEqual([0, null]);
    await untilRunning(url, "pg_sleep(62)", 0);
  });

  test("does not start with a private column that does not exist", async () => {
    const child = spawn(process.execPath, [...args, "--private", "customers.emial"], { cwd: home });
    expect(await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")])).toEqual([
      "",
      expect.stringContaining("matches no column"),
      [2, null],
    ]);
  });
});
