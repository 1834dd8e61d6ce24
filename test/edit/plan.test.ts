import { statSync } from "node:fs";
import pg from "pg";
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { connect, edit, undo } from "../../src/index.js";
import { direct, lacksServer } from "../support/server.js";
import { entryFiles, freshSandbox, SHOP, sandboxOn, tally, trigger } from "./fixtures.js";

describe.skipIf(lacksServer())("an edit", () => {
  let box;
  let original;
  beforeAll(async () => {
    box = await freshSandbox();
  });
  beforeEach(async () => {
    original = await box.reset(SHOP);
  });

  test("shows old and new values, and changes nothing unless confirm says true", async () => {
    const done = await box.write("UPDATE orders SET total = total + 0.10 WHERE id = 1", { confirm: () => "yes" });
    const row = { id: "1", customer: "1", status: "paid" };
    expect(done.preview).toEqual({
      statements: ["UPDATE orders SET total = total + 0.10 WHERE id = 1"],
      changes: [
        {
          ...{ table: "orders", operation: "update", cause: "statement", count: 1, key: ["id"] },
          rows: [{ before: { ...row, total: "10.00" }, after: { ...row, total: "10.10" } }],
        },
      ],
      warnings: [],
      undoable: true,
    });
    expect(done).toMatchObject({ answer: "Nothing was changed.", applied: false, changes: [], undoId: undefined });
    expect([await box.dump(), await entryFiles()]).toEqual([original, []]);
  });

  describe("is not applied, in any part, if after the preview", () => {
    const plan = [
      "INSERT INTO customers VALUES (9, 'New')",
      "UPDATE orders SET total = (SELECT n FROM rate) WHERE status = 'open'",
      "DELETE FROM customers WHERE id = 1",
    ];
    test.each([
      ["a row changed", "UPDATE orders SET total = 0 WHERE id = 3"],
      ["a row went", "DELETE FROM orders WHERE id = 3"],
      ["another row came to match", "INSERT INTO orders VALUES (8, 2, 'open', 1)"],
      ["another row took a row's place", "UPDATE orders SET id = 8 WHERE id = 3"],
      ["a cascade reaches another row", "INSERT INTO orders VALUES (8, 1, 'paid', 1)"],
      ["a cascaded row changed", "UPDATE orders SET total = 0 WHERE id = 1"],
      ["a key was taken", "INSERT INTO customers VALUES (9, 'Other')"],
      ["a value that it copies changed", "UPDATE rate SET n = 6"],
    ])("%s", async (_, meanwhile) => {
      await box.run("CREATE TABLE rate AS SELECT 5 AS n");
      let theirs;
      const confirm = async () => {
        theirs = await box.run(meanwhile);
        return true;
      };
      await expect(box.write(plan, { confirm })).rejects.toMatchObject({
        name: "EditError",
        code: "edit_conflict",
        message: expect.stringContaining("nothing was applied"),
      });
      expect([await box.dump(), await entryFiles()]).toEqual([theirs, []]);
    });
  });

  test("does not overwrite a change that commits while it waits for the row", async () => {
    const other = new pg.Client(box.url);
    await other.connect();
    onTestFinished(() => other.end());
    const confirm = async () => !!(await other.query("BEGIN; UPDATE orders SET total = 1 WHERE id = 1"));
    const outcome = box.write("UPDATE orders SET total = 2 WHERE id = 1", { confirm }).catch((error) => error);
    const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    await expect.poll(() => direct(box.url, waiting), { timeout: 30_000 }).toHaveLength(1);
    await other.query("COMMIT");
    expect(await outcome).toMatchObject({ code: "edit_conflict", message: expect.stringMatching(/^Someone else/) });
    expect(await box.rows("SELECT total::int FROM orders WHERE id = 1")).toEqual([[1]]);
  });

  test("whose every trial meets a serialization failure is a conflict, in plain words", async () => {
    await box.run(trigger("BEFORE UPDATE ON orders", "RAISE serialization_failure"));
    await expect(edit(box.db, { sql: "UPDATE orders SET total = 2 WHERE id = 1" })).rejects.toMatchObject({
      code: "edit_conflict",
      message: expect.stringMatching(/^Someone else was changing the same rows/),
    });
  });

  test("of more rows than a preview lists is counted, journalled and undone whole", async () => {
    const before = await box.run("INSERT INTO orders SELECT g, 2, 'open', g FROM generate_series(10, 2509) g");
    const sql = "UPDATE orders SET total = total + 1 WHERE id >= 10";
    const { changes, warnings } = await edit(box.db, { sql }, { maxChanges: 2500 });
    expect([changes[0].count, changes[0].rows.length, warnings]).toEqual([2500, 1000, []]);
    await undo(box.db);
    expect(await box.dump()).toEqual(before);
    const confirm = async () => !!(await box.run("UPDATE orders SET total = 0 WHERE id = 2509"));
    await expect(edit(box.db, { sql }, { maxChanges: 2500, confirm })).rejects.toMatchObject({ code: "edit_conflict" });
  });

  test("of wide rows keeps what changes, and not the rest", async () => {
    await box.run(
      "CREATE TABLE docs (id int PRIMARY KEY, n int, body text); INSERT INTO docs SELECT g, 0, repeat('x', 1e6::int) FROM generate_series(1, 12) g",
    );
    const { changes } = await edit(box.db, { sql: "UPDATE docs SET n = 1 WHERE id > 0" });
    expect(changes[0].rows.at(-1)).toEqual({ before: { id: "12", n: "0" }, after: { id: "12", n: "1" } });
    expect(statSync(`${(await entryFiles())[0].path}l`).size).toBeLessThan(2000);
    await undo(box.db);
    expect(await box.rows("SELECT DISTINCT n, length(body) FROM docs")).toEqual([[0, 1e6]]);
  });

  test("is applied though a trigger picks its rows by chance, and says so", async () => {
    await box.run(`CREATE TABLE shards (id int PRIMARY KEY, n int); INSERT INTO shards SELECT generate_series(1, 5000), 0;
      ${trigger("AFTER DELETE ON orders", "UPDATE shards SET n = n + 1 WHERE id = (SELECT ceil(random() * 5000)); RETURN NULL")}`);
    expect((await box.write("DELETE FROM orders WHERE id < 3")).warnings).toContainEqual(
      expect.stringContaining("picks rows of shards by chance"),
    );
    await undo(box.db);
    expect(await box.rows("SELECT sum(n) FROM shards")).toEqual([[0]]);
  });

  test("is applied if only other rows changed, or a clock or a sequence moved on", async () => {
    await box.run("CREATE TABLE log (id serial, at timestamptz DEFAULT now(), token uuid, what text)");
    const confirm = async () => !!(await box.run("UPDATE orders SET total = 0 WHERE id = 2"));
    const plan = [
      "UPDATE orders SET status = now() WHERE id = 1",
      "INSERT INTO log (token, what) VALUES (gen_random_uuid(), 'x')",
    ];
    const done = await box.write(plan, { confirm });
    expect(done.warnings).toEqual([expect.stringMatching(/not as shown: log.at, log.id, log.token, orders.status\.$/)]);
    expect(await box.rows("SELECT id::text FROM log")).toEqual([[done.changes[1].rows[0].after.id]]);
  });

  test("is not applied without its last statement, if that failed and was not replaced", async () => {
    const [debit, credit] = [
      "UPDATE orders SET total = 0 WHERE id = 1",
      "UPDATE customers SET name = NULL WHERE id = 2",
    ];
    const done = await box.write([debit, credit, "DELETE FROM orders WHERE id = 99"]);
    expect(done).toMatchObject({ applied: false, answer: expect.stringMatching(/^Nothing was changed.*not whole/) });
    expect(await box.dump()).toEqual(original);

    const mended = await box.write([debit, credit, credit.replace("NULL", "''")], { confirm: () => false });
    expect(mended.preview).toMatchObject({ statements: [debit, credit.replace("NULL", "''")], warnings: [] });
    const skipped = await box.write([credit, "UPDATE customers SET name = '' WHERE id = 1"], { confirm: () => false });
    expect(skipped.preview.warnings).toEqual([expect.stringMatching(/^Another statement failed.*not-null/)]);
  });

  test("whose statements cancel out is not put to anyone", async () => {
    const plan = ["INSERT INTO customers VALUES (9, '')", "DELETE FROM customers WHERE id = 9"];
    expect(await box.write(plan)).toMatchObject({ applied: false, preview: undefined });
  });

  test("on a connection that is read-only says so", async () => {
    const readOnly = sandboxOn(await connect(`${box.url}?options=-c%20default_transaction_read_only%3Don`));
    expect((await readOnly.write("DELETE FROM orders WHERE id = 1")).answer).toContain("This connection cannot write");
  });

  test("that breaks a deferred constraint fails before anyone is asked", async () => {
    await box.run("ALTER TABLE orders ADD UNIQUE (total) INITIALLY DEFERRED");
    const confirm = () => expect.unreachable();
    await expect(box.write("UPDATE orders SET total = 1 WHERE id < 3", { confirm })).rejects.toMatchObject({
      sqlstate: "23505",
    });
  });

  test("is capped over all its statements and cascades, until the cap is raised", async () => {
    const plan = ["INSERT INTO customers VALUES (9, 'New')", "DELETE FROM customers WHERE id = 1"];
    expect((await box.write(plan, { maxChanges: 3 })).answer).toMatch(/4 rows, over the cap of 3\b.*--max-changes/);
    const many = (count) => box.write(`INSERT INTO customers SELECT generate_series(10, ${count + 9}), ''`);
    expect((await many(1001)).answer).toMatch(/1,001 rows, over the cap of 1,000/);
    expect((await many(1e9)).answer).toMatch(/more than 11,000 rows/);
    expect(await box.dump()).toEqual(original);
    expect((await box.write(plan, { maxChanges: 4 })).applied).toBe(true);
    await expect(box.write(plan, { maxChanges: 0 })).rejects.toMatchObject({ code: "invalid_option" });
  });

  test("of a few rows, and its undo, do not read the whole table", async () => {
    const scans = "pg_stat_get_xact_numscans('big'::regclass)";
    await box.run(`CREATE TABLE big (id int PRIMARY KEY, n int); INSERT INTO big SELECT generate_series(1, 30000); ANALYZE big;
      CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF TG_WHEN = 'BEFORE' THEN PERFORM set_config('test.scans', ${scans}::text, true);
        ELSIF current_setting('test.scans')::int < ${scans} THEN RAISE 'scanned'; END IF;
        RETURN NULL; END $$;
      CREATE TRIGGER first BEFORE UPDATE ON big EXECUTE FUNCTION watch();
      CREATE TRIGGER last AFTER UPDATE ON big EXECUTE FUNCTION watch()`);
    expect((await box.write("UPDATE big SET n = 1 WHERE id % 50 = 0")).warnings).toEqual(["scanned"]);
    expect(await box.write("UPDATE big SET n = 1 WHERE id <= 600")).toMatchObject({ preview: { undoable: true } });
  });

  test("shows what a trigger logs, and says beforehand that undo leaves it", async () => {
    await box.run(
      `CREATE TABLE audit (op text); ${trigger("AFTER DELETE ON orders", "INSERT INTO audit VALUES (TG_OP); RETURN NULL")}`,
    );
    expect((await box.write("DELETE FROM customers WHERE id = 1", { maxChanges: 4 })).answer).toMatch(/5 rows, over/);
    const { preview } = await box.write("DELETE FROM customers WHERE id = 1");
    expect(tally(preview.changes)).toEqual(["delete 1 customers", "delete 2 orders cascade", "insert 2 audit trigger"]);
    expect(preview.warnings).toEqual(["Undo leaves in place the 2 rows that a trigger inserted into audit."]);
    await undo(box.db);
    expect((await box.dump()).filter((row) => !row.startsWith("audit"))).toEqual(original);
  });

  test("says beforehand which column a trigger keeps undo from restoring", async () => {
    await box.run(trigger("BEFORE UPDATE ON orders", "NEW.total := OLD.total + 1; RETURN NEW"));
    const { preview } = await box.write("UPDATE orders SET status = 'x' WHERE id = 1");
    const warning = "Undo does not restore orders.total, which a trigger sets.";
    expect(preview.warnings).toContain(warning);
    expect(preview.changes[0].rows[0].after.total).toBe("11.00");
    expect((await undo(box.db)).warnings).toEqual([warning]);
    expect(await box.rows("SELECT status FROM orders WHERE id = 1")).toEqual([["paid"]]);
  });

  test("after another is undone too, though a trigger stamped the row in the first undo", async () => {
    await box.run(trigger("BEFORE UPDATE ON orders", "NEW.total := OLD.total + 1; RETURN NEW"));
    await box.write("INSERT INTO orders VALUES (9, 1, 'a', 0)");
    for (const status of "bc") await box.write(`UPDATE orders SET status = '${status}' WHERE id = 9`);
    await undo(box.db);
    await undo(box.db);
    expect(await box.rows("SELECT status FROM orders WHERE id = 9")).toEqual([["a"]]);
    await undo(box.db);
    expect(await box.dump()).toEqual(original);
  });

  test("is undone without what a trigger does to other rows in the undo", async () => {
    await box.run(trigger("AFTER INSERT ON orders", "UPDATE customers SET name = 'x' WHERE id = 1; RETURN NULL"));
    const { preview } = await box.write("DELETE FROM orders WHERE id = 1");
    expect([preview.warnings, (await undo(box.db)).warnings, await box.dump()]).toEqual([[], [], original]);
  });

  test("is not undone if a trigger would then delete rows that came after it", async () => {
    const body = "DELETE FROM notes WHERE customer = OLD.id; RETURN NULL";
    await box.run(`CREATE TABLE notes (customer int); ${trigger("AFTER DELETE ON customers", body)}`);
    const { undoId } = await box.write("INSERT INTO customers VALUES (9, 'New')");
    const later = await box.run("INSERT INTO notes VALUES (9)");
    await expect(undo(box.db, undoId)).rejects.toThrow("A trigger would delete the row of notes (customer = 9)");
    expect(await box.dump()).toEqual(later);
  });

  test("does not say that a trigger's row will stay, if a cascade takes it back, and spares it once changed", async () => {
    await box.run(trigger("AFTER INSERT ON customers", "INSERT INTO orders VALUES (9, NEW.id); RETURN NULL"));
    const { preview } = await box.write("INSERT INTO customers VALUES (9, 'New')");
    expect(preview.warnings).toEqual([]);
    await box.run("UPDATE orders SET total = 5 WHERE id = 9");
    await expect(undo(box.db)).rejects.toThrow("In orders (id = 9), total was inserted as NULL, and is now 5.00");
    await box.run("UPDATE orders SET total = NULL WHERE id = 9");
    await undo(box.db);
    expect(await box.dump()).toEqual(original);
  });

  test("puts a parent back before the child whose trigger looks for it", async () => {
    const body = "PERFORM FROM customers WHERE id = NEW.customer; ASSERT FOUND; RETURN NEW";
    await box.run(trigger("BEFORE INSERT ON orders", body));
    expect((await box.write("DELETE FROM customers WHERE id = 1")).preview.undoable).toBe(true);
    await undo(box.db);
    expect(await box.dump()).toEqual(original);
  });

  test.each(["", "CONCURRENTLY"])("may have a trigger REFRESH MATERIALIZED VIEW %s", async (how) => {
    await box.run(`CREATE MATERIALIZED VIEW m AS TABLE orders; CREATE UNIQUE INDEX ON m (id);
      ${trigger("AFTER UPDATE ON orders", `REFRESH MATERIALIZED VIEW ${how} m; RETURN NULL`)}`);
    const { changes, undoId } = await box.write("UPDATE orders SET status = 'x' WHERE id = 1");
    expect([tally(changes), undoId]).toEqual([["update 1 orders"], expect.any(String)]);
  });

  test("links new rows by a sequence, though a deferred trigger writes too", async () => {
    await box.run(`CREATE TABLE o (id serial PRIMARY KEY); CREATE TABLE l (o int REFERENCES o); CREATE TABLE audit (n int);
      CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (1); RETURN NULL; END';
      CREATE CONSTRAINT TRIGGER act AFTER INSERT ON o INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION act()`);
    const sql = "WITH made AS (INSERT INTO o DEFAULT VALUES RETURNING id) INSERT INTO l TABLE made";
    expect((await box.write(sql)).applied).toBe(true);
  });

  test("is undone in a session that reads arrays and XML otherwise", async () => {
    const before = await box.run(
      "CREATE TABLE t (id int, a text[], x xml); INSERT INTO t VALUES (1, '{NULL}', 'a<b/>')",
    );
    const odd = sandboxOn(await connect(`${box.url}?options=-carray_nulls%3Doff%20-cxmloption%3Ddocument`));
    expect(await odd.rows("SHOW array_nulls")).toEqual([["off"]]);
    await undo(odd.db, (await odd.write("DELETE FROM t WHERE id = 1")).undoId);
    expect(await box.dump()).toEqual(before);
  });

  test("that picks its rows by chance is refused, while values may be random", async () => {
    await box.run("INSERT INTO orders SELECT generate_series(4, 99)");
    const lot = "DELETE FROM orders WHERE id IN (SELECT id FROM orders ORDER BY random() LIMIT 20)";
    expect((await box.write(lot)).answer).toContain("meets other rows each time");
    await expect(edit(box.db, { sql: lot })).rejects.toMatchObject({ code: "no_preview" });
    expect((await box.write("UPDATE orders SET total = random() WHERE id < 9")).applied).toBe(true);
  });

  test("follows a row that an AFTER trigger writes again", async () => {
    const body = "UPDATE orders SET total = length(status) WHERE id = NEW.id; RETURN NULL";
    await box.run(`UPDATE orders SET total = length(status); ${trigger("AFTER UPDATE OF status ON orders", body)}`);
    const before = await box.dump();
    const { preview } = await box.write("UPDATE orders SET status = 'refunded' WHERE id = 1");
    expect(preview.changes[0].rows[0].after).toMatchObject({ status: "refunded", total: "8.00" });
    await undo(box.db);
    expect(await box.dump()).toEqual(before);
  });

  test.each([
    ["a trigger forbids the way back", trigger("BEFORE INSERT ON orders", "RAISE 'closed'")],
    ["the old row breaks a newer constraint", "ALTER TABLE orders ADD CHECK (total > 10) NOT VALID"],
    [
      "a trigger only logs it",
      `CREATE TABLE log (id int); ${trigger("BEFORE DELETE ON orders", "INSERT INTO log VALUES (OLD.id); RETURN NULL")}`,
    ],
  ])("says beforehand that it cannot be undone if %s", async (_, schema) => {
    await box.run(schema);
    const done = await box.write("DELETE FROM orders WHERE id = 1");
    expect(done.preview.undoable).toBe(false);
    expect(done.preview.warnings.at(-1)).toMatch(/^This edit cannot be undone: /);
    expect(done).toMatchObject({ applied: true, undoId: undefined });
    const edited = await box.dump();
    await expect(undo(box.db)).rejects.toMatchObject({ name: "EditError" });
    expect(await box.dump()).toEqual(edited);
  });

  test.each([
    ["a rule", "CREATE RULE r AS ON DELETE TO orders DO INSTEAD NOTHING", "DELETE FROM orders WHERE id = 1", /a rule/],
    [
      "a function that truncates",
      "CREATE FUNCTION wipe() RETURNS text LANGUAGE sql AS 'TRUNCATE orders; SELECT 1::text'",
      "INSERT INTO customers VALUES (9, wipe())",
      /truncate or alter orders/,
    ],
    [
      "a function that drops a table",
      "CREATE TABLE spare (); CREATE FUNCTION wipe() RETURNS text LANGUAGE sql AS 'DROP TABLE spare; SELECT 1::text'",
      "INSERT INTO customers VALUES (9, wipe())",
      /truncate or alter a table/,
    ],
  ])("is refused where %s would hide what it does", async (_, schema, sql, reason) => {
    await box.run(schema);
    expect(await box.write(sql)).toMatchObject({ applied: false, answer: expect.stringMatching(reason) });
    expect(await box.dump()).toEqual(original);
  });
});
