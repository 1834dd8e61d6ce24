import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { demoEndpoint } from "../../src/demo/demo.js";
import { folder } from "../../src/files/folders.js";
import { gatewayFor, openDatabase } from "../../src/gateway/database.js";

beforeEach(() => {
  vi.stubEnv("PGTALK_HOME", mkdtempSync(join(process.env.PGTALK_HOME ?? "", "demo-")));
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

const shops = () =>
  readdirSync(folder("cache", "demo"), { recursive: true, encoding: "utf8" }).filter((name) =>
    name.startsWith("shop-"),
  );

async function demo() {
  const notices: string[] = [];
  const endpoint = await demoEndpoint((notice) => notices.push(notice));
  onTestFinished(() => endpoint.close());
  return { endpoint, notices };
}

/** Another process that has the demo, and then runs `next`. */
async function otherProcess(next = "") {
  const script = `import { demoEndpoint } from "${new URL("../../dist/demo/demo.js", import.meta.url)}";
    const endpoint = await demoEndpoint(() => {});
    console.log(endpoint.label);
    process.stdin.resume();
    ${next}`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script]);
  const exited = once(child, "exit");
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  expect(String(await once(child.stdout, "data"))).toBe("demo\n");
  return { child, kill };
}

test("after a start that was killed half-way the shop opens, and keeps an edit for the next start", async () => {
  const other = await otherProcess("await endpoint.open();");
  await expect.poll(() => shops().some((path) => path.endsWith("PG_VERSION")), { timeout: 100_000 }).toBe(true);
  await other.kill();

  const first = await demo();
  expect(first.endpoint.label).toBe("demo");
  const db = await openDatabase(first.endpoint);
  expect(first.notices).toEqual([expect.stringMatching(/Setting up/)]);
  await gatewayFor(db).transaction(async (tx) => {
    await tx.run({ sql: "UPDATE orders SET status = 'refunded' WHERE id = 7" });
    await tx.commit();
  });
  await db.close();

  const second = await demo();
  const again = await openDatabase(second.endpoint);
  expect((await again.query("SELECT status FROM orders WHERE id = 7")).rows).toEqual([["refunded"]]);
  expect(second.notices).toEqual([]);
  await again.close();
});

test("while another process has the shop, this one gets a temporary copy and is told", async () => {
  await otherProcess();
  const { endpoint, notices } = await demo();
  expect(notices).toEqual([expect.stringMatching(/Another pgtalk .* temporary copy/)]);
  const db = await openDatabase(endpoint);
  expect((await db.query("SELECT max(order_date) = current_date FROM orders")).rows).toEqual([[true]]);
  expect(shops()).toEqual([]);
  await db.close();
});

test.skipIf(process.platform === "win32")("a suspended process keeps the shop, however stale its lock", async () => {
  (await otherProcess()).child.kill("SIGSTOP");
  utimesSync(folder("cache", "demo", "lock"), 1, 1);
  expect((await demo()).endpoint.label).toMatch(/temporary/);
});

test("a shop from another day is removed, and today's is kept", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(2028, 1, 29, 23, 59) });
  for (const day of ["28", "29"]) mkdirSync(folder("cache", "demo", `shop-1-2028-02-${day}`), { recursive: true });
  await demo();
  expect(shops()).toEqual(["shop-1-2028-02-29"]);
});

test("where the cache cannot be written, the shop is temporary", async () => {
  writeFileSync(folder("cache"), "");
  expect((await demo()).notices).toEqual([expect.stringMatching(/cannot be stored .* temporary copy/)]);
});
