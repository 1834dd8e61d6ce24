import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, connect as dial, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connect, undo } from "../../src/index.js";
import { MAIN } from "../cli/pgtalk.js";
import { lacksServer } from "../support/server.js";
import { freshSandbox, journalFolder, SHOP, states, write } from "./fixtures.js";

const EDIT = "DELETE FROM customers WHERE id = 1";
const SYNC = Buffer.from("S\0\0\0\x04");

/** At a step, the server either never gets the request, or gets it and its reply is lost. */
interface Fault {
  step: number;
  delivered: boolean;
  strike?: () => void;
  /** The reply is only late. */
  staysConnected?: boolean;
}

/** Stands between pgtalk and the test's server. A step is one round trip. */
async function startProxy(url: string) {
  const target = new URL(url);
  const state = { steps: [] as string[], fault: undefined as Fault | undefined, down: false };
  const server = createServer((client: Socket) => {
    if (state.down) return client.destroy();
    const upstream = dial({ port: Number(target.port || 5432), host: target.hostname, noDelay: true });
    let struck = false;
    const cut = () => {
      client.destroy();
      upstream.end();
    };
    for (const socket of [client.setNoDelay(), upstream]) socket.on("error", cut).on("close", cut);
    const strike = () => {
      state.fault?.strike?.();
      cut();
    };
    upstream.on("data", (reply) => {
      if (!struck) return client.write(reply);
      if (!state.fault?.staysConnected) return strike();
      struck = false;
      state.fault.strike?.();
      upstream.pause();
      setTimeout(() => client.write(reply, () => upstream.resume()), 300);
    });
    client.on("data", (request) => {
      struck ||= request.subarray(-5).equals(SYNC) && state.steps.push(String(request)) - 1 === state.fault?.step;
      if (struck && !state.fault?.delivered) strike();
      else upstream.write(request);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const own = new URL(url);
  own.host = `127.0.0.1:${(server.address() as any).port}`;
  own.searchParams.set("sslmode", "disable");
  return Object.assign(state, { url: own.href, close: () => server.close() });
}

describe.skipIf(lacksServer())("a fault", () => {
  let box;
  let proxy;
  let original;
  let edited;
  beforeAll(async () => {
    box = await freshSandbox(SHOP);
    proxy = await startProxy(box.url);
    [original, edited] = [await box.dump(), await box.dumpAfter([EDIT])];
  });
  afterAll(() => proxy?.close());

  async function prepare(command: string, fault?: Fault) {
    rmSync(journalFolder(), { recursive: true, force: true });
    await box.run(`DELETE FROM customers; ${SHOP.slice(SHOP.indexOf("INSERT"))}`);
    if (command === "undo") await box.write(EDIT);
    Object.assign(proxy, { steps: [], fault, down: false });
  }

  /** The data is whole, the journal says which way, and it can go on from there. Gives whether the command took effect. */
  async function expectWhole(command: string) {
    const stands = (await states(box.db)).filter((state) => state !== "not applied" && state !== "undone");
    expect(stands).toEqual(stands.length > 0 ? ["applied"] : []);
    expect(await box.dump()).toEqual(stands.length > 0 ? edited : original);
    if (stands.length > 0) await undo(box.db);
    expect(await box.dump()).toEqual(original);
    return stands.length > 0 === (command === "edit");
  }

  /** Gives the error, if there is one. */
  async function inProcess(command: string) {
    let db;
    try {
      db = await connect(proxy.url);
      expect((await (command === "edit" ? write(db, EDIT) : undo(db))).applied).toBe(true);
    } catch (error) {
      return error;
    } finally {
      await db?.close();
    }
  }

  async function inChild(command: string, strike: NodeJS.Signals = "SIGKILL") {
    const words = command === "edit" ? ["sql", "--write", EDIT] : ["undo"];
    const child = spawn(process.execPath, [MAIN, ...words, "--yes", "--db-url", proxy.url], {
      cwd: process.env.PGTALK_HOME,
    });
    if (proxy.fault) proxy.fault.strike = () => child.kill(strike);
    const [[status, signal], ...said] = await Promise.all([
      once(child, "exit"),
      text(child.stdout),
      text(child.stderr),
    ]);
    return { status, signal, said: said.join("") };
  }

  const commitStep = () => proxy.steps.findIndex((request) => request.includes("COMMIT\0"));
  /** Before the commit, a request that never arrives is the same as the lost reply to the one before. */
  const faultsFrom = (first: number): Fault[] => [
    ...Array.from({ length: commitStep() + 1 - first }, (_, at) => ({ step: first + at, delivered: true })),
    { step: commitStep(), delivered: false },
  ];

  test.each(["edit", "undo"])("that drops the connection at any step of an %s is reported truly", async (command) => {
    await prepare(command);
    expect(await inProcess(command)).toBeUndefined();
    const commit = commitStep();
    expect(commit).toBeGreaterThan(10);
    for (const fault of faultsFrom(0)) {
      await prepare(command, fault);
      const error = await inProcess(command);
      expect(proxy.steps.length).toBeGreaterThan(fault.step);
      expect(await expectWhole(command), JSON.stringify(fault)).toBe(!error);
      if (fault.step === commit) expect(error?.code).toBe(fault.delivered ? undefined : "not_committed");
      else if (error) expect(error.name).toBe("ConnectionError");
    }
  });

  // A trial is never committed, so to the server a kill during one is the dropped connection above.
  test.each(["edit", "undo"])("that kills the process while it applies an %s leaves it whole", async (command) => {
    await prepare(command);
    expect(await inChild(command)).toMatchObject({ status: 0 });
    const commit = commitStep();
    const begin = proxy.steps.findLastIndex((request) => request.includes("REPEATABLE READ"));
    for (const fault of faultsFrom(begin)) {
      await prepare(command, fault);
      expect(await inChild(command)).toMatchObject({ signal: "SIGKILL" });
      expect(await expectWhole(command), JSON.stringify(fault)).toBe(fault.step === commit && fault.delivered);
    }
  });

  test.each(["edit", "undo"])("Ctrl-C around the commit of an %s is told truly what happened", async (command) => {
    await prepare(command);
    await inChild(command);
    const commit = commitStep();
    for (const step of [commit - 1, commit]) {
      await prepare(command, { step, delivered: true, staysConnected: true });
      const { status, said } = await inChild(command, "SIGINT");
      expect(await expectWhole(command)).toBe(step === commit);
      expect([status, said]).toEqual(
        step === commit
          ? [0, expect.stringMatching(/Applied|was undone/)]
          : [130, expect.stringContaining("Nothing was changed")],
      );
    }
  });

  test("has as many steps to strike at for fifty rows as for hundreds", async () => {
    const steps = async (rows: number) => {
      await prepare("edit");
      await box.run(`INSERT INTO orders SELECT generate_series(10, ${9 + rows}), 1`);
      expect([await inProcess("edit"), await inProcess("undo")]).toEqual([undefined, undefined]);
      return proxy.steps.length;
    };
    expect(await steps(500)).toBe(await steps(50));
  });

  test("that takes the server away during the commit is called unknown, until the journal can ask", async () => {
    await prepare("edit");
    await inProcess("edit");
    await prepare("edit", { step: commitStep(), delivered: true, strike: () => Object.assign(proxy, { down: true }) });
    expect(await inProcess("edit")).toMatchObject({
      code: "outcome_unknown",
      message: expect.stringContaining("undo --list"),
    });
    expect(await expectWhole("edit")).toBe(true);
  });
});
