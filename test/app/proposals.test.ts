import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { identify } from "../../src/edit/identity.js";
import { folder } from "../../src/files/folders.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { apply, connect, converse, edit, history, openStore, undo, withdraw } from "../../src/index.js";
import { scripted } from "../agent/script.js";
import { freshSandbox, SHOP } from "../edit/fixtures.js";
import { freshDatabase, lacksServer } from "../support/server.js";

/** With no key, nothing but the claim keeps it from being applied twice. */
const NOTE = "INSERT INTO notes VALUES ('once')";
const RAISE = "UPDATE orders SET total = total + 1 WHERE customer = 1";

describe.skipIf(lacksServer())("proposals", () => {
  let box;
  let original;
  let storeUrl;
  let store;
  beforeAll(async () => {
    [box, storeUrl] = await Promise.all([freshSandbox(), freshDatabase("SELECT")]);
    store = await openStore(storeUrl);
  });
  afterAll(() => store.close());
  beforeEach(async () => {
    rmSync(folder("data"), { recursive: true, force: true });
    original = await box.reset(`${SHOP} CREATE TABLE notes (text text);`);
  });

  const propose = async (sql: string, options = {}) =>
    (await edit(box.db, { sql }, { propose: true, refreshSchema: true, ...options })).proposalId as string;
  const stateOf = async (id: string, options = {}) =>
    (await history(box.db, options)).proposals.find((proposal) => proposal.id === id)?.state;

  it("changes nothing until it is applied, and then says who proposed and applied it, when and why", async () => {
    const sql = `-- A price rise\n${RAISE}`;
    const proposed = await edit(box.db, { sql }, { propose: true, store });
    const id = proposed.proposalId as string;
    expect(proposed).toMatchObject({ applied: false, changes: [], preview: { changes: [{ count: 2 }] } });
    expect(await apply(box.db, id, { store, confirm: () => false })).toMatchObject({ applied: false });
    expect([await box.dump(), await stateOf(id, { store })]).toEqual([original, "waiting"]);

    const { undoId } = await apply(box.db, ` ${id.toUpperCase()}`, { store });
    const [[role]] = await box.rows("SELECT current_user");
    const { proposals, edits } = await history(box.db, { store });
    expect(proposals[0]).toMatchObject({ state: "applied", proposedBy: role, closed: { by: role, editId: undoId } });
    expect(edits[0]).toMatchObject({ id: undoId, instruction: sql, appliedBy: role, proposal: { id, by: role } });
    await undo(box.db, undoId, { store });
    await expect(apply(box.db, id, { store })).rejects.toMatchObject({ code: "already_applied" });
    expect([await box.dump(), await store.list(), await history(box.db)]).toEqual([
      original,
      [],
      { edits: [], proposals: [], warnings: [] },
    ]);
  });

  it.each([
    ["another row", RAISE, "INSERT INTO orders VALUES (4, 1, 'new', 1)"],
    ["no row", RAISE, "DELETE FROM orders"],
    ["another old value", RAISE, "UPDATE orders SET total = 11 WHERE id = 1"],
    ["another new value", "INSERT INTO notes SELECT name FROM customers", "UPDATE customers SET name = 'x'"],
    ["a key that is taken", "INSERT INTO customers VALUES (3, 'a')", "INSERT INTO customers VALUES (3, 'b')"],
  ])("is refused once it meets %s", async (_, sql, meanwhile) => {
    const id = await propose(sql);
    const changed = await box.run(meanwhile);
    await expect(apply(box.db, id)).rejects.toMatchObject({
      code: "edit_conflict",
      message: expect.stringMatching(`^Proposal ${id} was not applied. (The rows|It would|The server)`),
    });
    expect([await box.dump(), await stateOf(id)]).toEqual([changed, "waiting"]);
  });

  it.each(["files", "PostgreSQL"])("in %s is applied once by twelve who all saw it waiting", async (kind) => {
    const options = kind === "files" ? {} : { store };
    const id = await propose(NOTE, options);
    let release;
    let waiting = 12;
    const together = new Promise<boolean>((resolve) => {
      release = () => --waiting === 0 && resolve(true);
    });
    const confirm = () => {
      release();
      return together;
    };
    const tries = Array.from({ length: 12 }, () => apply(box.db, id, { ...options, confirm }));
    const ends = await Promise.all(
      tries.map((each) =>
        each.then(
          ({ applied }) => String(applied),
          (error) => error.code,
        ),
      ),
    );
    expect(ends.filter((end) => !/already_applied|proposal_busy/.test(end))).toEqual(["true"]);
    expect(await box.rows("SELECT * FROM notes")).toEqual([["once"]]);
  });

  it.each([
    ["its claim", "proposals", 1, false],
    ["its journal entry", "journal", 1, false],
    ["the commit", "journal", 2, true],
  ])("is applied once in all, if the first to try is killed after %s", async (_, part, call, committed) => {
    const id = await propose(NOTE, { store });
    const script = `
      const { apply, connect, openStore } = await import(${JSON.stringify(new URL("../../dist/index.js", import.meta.url))});
      const store = await openStore(${JSON.stringify(storeUrl)}), { writeHeader } = store.${part};
      let calls = 0;
      store.${part}.writeHeader = async (...given) => {
        if (++calls === 1) await writeHeader(...given);
        if (calls === ${call}) process.kill(process.pid, "SIGKILL");
      };
      await apply(await connect(${JSON.stringify(box.url)}), "${id}", { store });`;
    const ended = await once(spawn(process.execPath, ["--input-type=module", "-e", script]), "close");
    expect(ended).toEqual([null, "SIGKILL"]);
    const again = await apply(box.db, id, { store }).catch((error) => error);
    expect(again).toMatchObject(committed ? { code: "already_applied" } : { applied: true });
    expect([await box.rows("SELECT * FROM notes"), await stateOf(id, { store })]).toEqual([[["once"]], "applied"]);
  });

  it("is not applied once it is withdrawn, even by someone who is looking at it", async () => {
    const id = await propose(NOTE);
    const confirm = async () => (await withdraw(box.db, id)).state === "withdrawn";
    await expect(apply(box.db, id, { confirm })).rejects.toMatchObject({ code: "proposal_withdrawn" });
    expect([await box.dump(), await stateOf(id)]).toEqual([original, "withdrawn"]);
  });

  it("is applied only where it was made", async () => {
    const other = await connect(storeUrl);
    onTestFinished(() => other.close());
    const id = await propose(NOTE);
    await expect(apply(other, id)).rejects.toMatchObject({ code: "wrong_database" });
    await expect(apply(box.db, id, { store })).rejects.toMatchObject({ code: "unknown_proposal" });
    expect((await history(other)).proposals).toEqual([]);
  });

  it("is hidden from another tenant, and applied by its own in another time zone", async () => {
    await box.run("ALTER TABLE notes ADD at timestamptz");
    const as = (tenant: string, TimeZone: string) => ({ settings: { "app.tenant": tenant, TimeZone } });
    const id = await propose("INSERT INTO notes VALUES ('a', '2026-01-01Z')", as("1", "UTC"));
    expect(await stateOf(id, as("2", "UTC"))).toBeUndefined();
    await expect(withdraw(box.db, id, as("2", "UTC"))).rejects.toMatchObject({ code: "unknown_proposal" });
    expect(await apply(box.db, id, as("1", "Asia/Tokyo"))).toMatchObject({ applied: true });
  });

  it("keeps its gap, and so needs someone to see it", async () => {
    const model = await scripted([{ sql: "UPDATE orders SET total = 1 / 0 WHERE id = 3" }, { sql: RAISE }, "Half."]);
    const id = (await edit(box.db, "Do both.", { ...model.options, propose: true })).proposalId as string;
    expect(await apply(box.db, id)).toMatchObject({ applied: false, gaps: [expect.stringContaining("1 / 0")] });
    const confirm = ({ gaps, modelWords }: any) => gaps.length === 1 && modelWords === "Half.";
    expect(await apply(box.db, id, { confirm })).toMatchObject({ applied: true });
  });

  it("of version 1 is applied, with its sheet, while one that is damaged, newer or not allowed is refused", async () => {
    const sample = (name: string) => readFileSync(`test/fixtures/formats/${name}`, "utf8");
    const header = { ...JSON.parse(sample("proposal-1.json")), database: await identify(gatewayFor(box.db)) };
    await store.proposals.writeBody(header, [sample("proposal-1.jsonl").trim()]);
    for (const [change, message] of [
      [{ version: 2 }, /newer pgtalk/],
      [{ statements: null }, /damaged/],
      [{ statements: ["DROP TABLE orders"] }, /DROP is refused/],
    ] as const) {
      await store.proposals.writeHeader({ ...header, ...change });
      await expect(apply(box.db, header.id, { store })).rejects.toThrow(message);
    }
    await store.proposals.writeHeader(header);
    await apply(box.db, header.id, { store });
    expect(await box.rows("SELECT total::text FROM orders ORDER BY id")).toEqual([["12.50"], ["20.00"], ["7.00"]]);
  });

  it("undo finds the edit of a conversation that has a store, with no store named", async () => {
    const { undoId } = await (await converse(box.db, { store, session: "s" })).edit({ sql: RAISE });
    await undo(box.db, undoId);
    expect(await box.dump()).toEqual(original);
  });
});
