import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { identify } from "../../src/edit/identity.js";
import { listEdits } from "../../src/edit/undo.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { connect, undo } from "../../src/index.js";
import { fileJournal } from "../../src/store/file-journal.js";
import { direct, lacksServer } from "../support/server.js";
import { entryFiles, freshSandbox, journalFolder, SHOP, sandboxOn, states, tally } from "./fixtures.js";

const REFUND = "UPDATE orders SET status = 'refunded' WHERE id = 1";

/** Rewrites the latest entry of the journal, and gives its path. */
async function amend(change: (entry: any) => object) {
  const [{ path }] = await entryFiles();
  const entry = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, JSON.stringify({ ...entry, ...change(entry) }));
  return path;
}

describe.skipIf(lacksServer())("with a server", () => {
  let box;
  let original;
  beforeAll(async () => {
    box = await freshSandbox();
  });
  beforeEach(async () => {
    original = await box.reset(SHOP);
  });

  describe("undo", () => {
    test("takes back the latest edit that stands, and each only once", async () => {
      const first = await box.write(REFUND);
      const second = await box.write("DELETE FROM customers WHERE id = 1");
      await expect(undo(box.db, first.undoId)).rejects.toMatchObject({ code: "undo_conflict" });
      expect([(await undo(box.db)).id, (await undo(box.db)).id]).toEqual([second.undoId, first.undoId]);
      await expect(undo(box.db, first.undoId)).rejects.toMatchObject({ code: "already_undone" });
      await expect(undo(box.db)).rejects.toMatchObject({ message: expect.stringContaining("already undone") });
      await expect(undo(box.db, "../x")).rejects.toMatchObject({ code: "unknown_edit" });
      expect([await box.dump(), await states(box.db)]).toEqual([original, ["undone", "undone"]]);
    });

    test("shows what it would do, and may be declined", async () => {
      await box.write("DELETE FROM customers WHERE id = 1");
      const edited = await box.dump();
      const shown: string[] = [];
      const confirm = ({ changes }) => !shown.push(...tally(changes));
      expect(await undo(box.db, undefined, { confirm })).toMatchObject({ applied: false, changes: [] });
      expect(shown).toEqual(["insert 1 customers", "insert 2 orders"]);
      expect([await box.dump(), await states(box.db)]).toEqual([edited, ["applied"]]);
    });

    test.each([
      ["the same column changed", REFUND, "UPDATE orders SET status = 'lost' WHERE id = 1"],
      [
        "a row that it inserted changed",
        "INSERT INTO orders VALUES (9, 1)",
        "UPDATE orders SET total = 1 WHERE id = 9",
      ],
      ["the row went", REFUND, "DELETE FROM orders WHERE id = 1"],
      ["the key was taken", "DELETE FROM orders WHERE id = 1", "INSERT INTO orders VALUES (1, 2)"],
      ["the parent went", "DELETE FROM orders WHERE id = 3", "DELETE FROM customers WHERE id = 2"],
      ["it would cascade to a newer row", "INSERT INTO customers VALUES (9, '')", "INSERT INTO orders VALUES (9, 9)"],
      ["a column was added", REFUND, "ALTER TABLE orders ADD note text"],
      ["the table was dropped", REFUND, "DROP TABLE orders"],
    ])("refuses if %s", async (_, edit, since) => {
      await box.write([edit, "UPDATE customers SET name = 'x' WHERE id = 1"]);
      const theirs = await box.run(since);
      await expect(undo(box.db)).rejects.toMatchObject({ name: "EditError", code: "undo_conflict" });
      expect([await box.dump(), await states(box.db)]).toEqual([theirs, ["applied"]]);
    });

    test("does not take an older twin for a row with no key that has since gone", async () => {
      await box.run("CREATE TABLE hits AS SELECT 1 AS n");
      await box.write("INSERT INTO hits VALUES (1)");
      await box.run("DELETE FROM hits WHERE ctid = (SELECT max(ctid) FROM hits)");
      await expect(undo(box.db)).rejects.toMatchObject({ code: "undo_conflict" });
    });

    test("finds its rows after the tables were rewritten, from a session with other settings", async () => {
      const before = await box.run(`CREATE TABLE t (at timestamptz, day date, span interval, raw bytea);
        INSERT INTO t SELECT now(), date '2024-02-01' + g, '-1 day +2 hours', 'x' FROM generate_series(0, 2) g`);
      await box.write([REFUND, "UPDATE t SET span = -span WHERE day > '2024-02-01'"]);
      await direct(box.url, "VACUUM FULL orders, t");
      const settings =
        "-c timezone=Asia/Kathmandu -c datestyle=SQL,DMY -c intervalstyle=sql_standard -c bytea_output=escape";
      await undo(sandboxOn(await connect(`${box.url}?options=${encodeURIComponent(settings)}`)).db);
      expect(await box.dump()).toEqual(before);
    });

    test("happens once when two run at the same time", async () => {
      const before = await box.run("CREATE TABLE hits AS SELECT 1 AS n");
      const { undoId } = await box.write("DELETE FROM hits WHERE n = 1");
      const outcomes = await Promise.allSettled([undo(box.db, undoId), undo(box.db, undoId)]);
      expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
      expect(await box.dump()).toEqual(before);
    });

    test("refuses on a different database, even one that holds the same rows", async () => {
      const { undoId } = await box.write(REFUND);
      const twin = await freshSandbox(SHOP + REFUND);
      await expect(undo(twin.db, undoId)).rejects.toMatchObject({ code: "wrong_database" });
      await expect(undo(twin.db)).rejects.toMatchObject({ code: "nothing_to_undo" });
      await amend(({ database }) => ({ database: { ...database, system: "1" } }));
      await expect(undo(box.db, undoId)).rejects.toMatchObject({ code: "wrong_database" });
      expect(await twin.dump()).toEqual(await box.dump());
    });

    test("needs a Database", async () => {
      await expect(undo((async () => ({ columns: [], rows: [] })) as any)).rejects.toMatchObject({
        code: "needs_database",
      });
    });
  });

  describe("the journal", () => {
    test("is private to the user, and has a version", async () => {
      await box.write(REFUND);
      const [{ path }] = await entryFiles();
      expect([path, journalFolder()].map((each) => statSync(each).mode & 0o777)).toEqual([0o600, 0o700]);
      expect(JSON.parse(readFileSync(path, "utf8")).version).toBe(2);
    });

    test("that cannot be written keeps the edit from being applied", async () => {
      mkdirSync(dirname(journalFolder()), { recursive: true });
      writeFileSync(journalFolder(), "in the way");
      await expect(box.write(REFUND)).rejects.toMatchObject({ name: "StorageError", code: "journal_unwritable" });
      expect(await box.dump()).toEqual(original);
      rmSync(journalFolder());
    });

    test.each([1, 2])("of version %i can be undone", async (version) => {
      const fixture = (ending: string) =>
        readFileSync(new URL(`../fixtures/formats/journal-${version}.${ending}`, import.meta.url), "utf8");
      const stored = JSON.parse(fixture("json"));
      await box.run(stored.statements.join(";"));
      mkdirSync(journalFolder(), { recursive: true });
      const here = { ...stored, database: await identify(gatewayFor(box.db)) };
      const path = join(journalFolder(), `${stored.at.replace(/[-:.]/g, "")}-${stored.id}.json`);
      writeFileSync(path, JSON.stringify(here));
      if (version > 1) writeFileSync(`${path}l`, fixture("jsonl"));
      await undo(box.db, stored.role && stored.id);
      expect([await box.dump(), await states(box.db)]).toEqual([original, ["undone"]]);
    });

    test("that has lost its last lines undoes nothing", async () => {
      await box.write("DELETE FROM customers WHERE id = 1");
      const path = `${(await entryFiles())[0].path}l`;
      writeFileSync(path, `${readFileSync(path, "utf8").split("\n")[0]}\n`);
      await expect(undo(box.db)).rejects.toMatchObject({ code: "journal_unreadable" });
    });

    test.each([
      [{ version: 3 }, /newer pgtalk/],
      [{ tables: null }, /damaged/],
    ])("names an entry with %o, and does not undo an older one in its place", async (change, reason) => {
      const older = await box.write("DELETE FROM orders WHERE id = 3");
      await box.write(REFUND);
      const path = await amend(() => change);
      await expect(undo(box.db)).rejects.toThrow(reason);
      const listing = await listEdits(gatewayFor(box.db), fileJournal());
      expect(listing).toMatchObject({ edits: [{ id: older.undoId }], warnings: [expect.stringContaining(path)] });
      expect((await undo(box.db, older.undoId)).applied).toBe(true);
    });

    test.each([
      ["has forgotten the transaction", ({ epoch }) => ({ xid: "100", epoch })],
      ["has crashed, and may have given its id to another", ({ xid }) => ({ xid, epoch: "earlier" })],
    ])("asks the rows if the server %s", async (_, stamp) => {
      const doubt = () => amend(({ edit }) => ({ state: "applying", edit: stamp(edit) }));
      await box.write([REFUND, "DELETE FROM orders WHERE id = 3", "INSERT INTO orders VALUES (9, 1)"]);
      await doubt();
      expect(await states(box.db)).toEqual(["applied"]);
      await box.reset(SHOP);
      await doubt();
      expect(await states(box.db)).toEqual(["not applied"]);
    });

    test("says that it does not know when neither the server nor the rows can tell", async () => {
      await box.write(REFUND);
      await amend(({ edit }) => ({ state: "applying", edit: { ...edit, xid: "100" } }));
      await box.run("UPDATE orders SET status = 'other' WHERE id = 1");
      expect(await states(box.db)).toEqual(["unknown"]);
      await expect(undo(box.db)).rejects.toMatchObject({ code: "outcome_unknown" });
    });
  });
});
