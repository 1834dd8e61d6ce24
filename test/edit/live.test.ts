import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { Plan } from "../../src/edit/plan.js";
import { undoSql } from "../../src/edit/undo.js";
import { gatewayFor } from "../../src/gateway/database.js";
import { admitWrite } from "../../src/gateway/write-policy.js";
import { connect, edit, history, undo } from "../../src/index.js";
import { fileJournal } from "../../src/store/file-journal.js";
import { lacks } from "../support/needs.js";
import { findProgram } from "../support/programs.js";
import { direct, lacksServer } from "../support/server.js";
import { freshSandbox, sandboxOn, tally } from "./fixtures.js";

const LIVE = readFileSync(new URL("../fixtures/live.sql", import.meta.url), "utf8");
const CANCEL = "UPDATE orders SET state = 'canceled' WHERE id = 3";
const MERGE_CUSTOMERS = "UPDATE orders SET customer_id = 4 WHERE customer_id = 2; DELETE FROM customers WHERE id = 2";
const COUNTRY = "UPDATE customers SET country = 'Peru' WHERE id = 2";
const NEW_ORDER = "INSERT INTO orders VALUES (900, 1, 4, 'open', 1, '2026-01-01Z')";
const TENANT = { role: "live_app", settings: { "app.account_id": 1 } };

describe.skipIf(lacksServer())("on a database like a running application's", () => {
  let box;
  let original;
  /** All but the log and the stamp, which undo leaves. */
  const data = async () => {
    const tables = ["customers", "orders", "order_items", "addresses", "holds"];
    return (
      await direct(
        box.url,
        tables.map((t) => `SELECT (to_jsonb(t) - 'updated_at')::text FROM ${t} t`).join(" UNION ALL "),
      )
    )
      .flat()
      .sort();
  };
  const logged = async () => (await box.rows("SELECT count(*) FROM audit_log"))[0][0];
  async function write(sql: string, options: any = {}) {
    let preview;
    const confirm = async (shown) => {
      preview = shown;
      if (options.meanwhile) await direct(box.url, options.meanwhile);
      return true;
    };
    return { ...(await edit(box.db, { sql }, { ...options, confirm })), preview };
  }
  beforeAll(async () => {
    box = await freshSandbox();
  });
  beforeEach(async () => {
    await direct(
      box.url,
      `DROP SCHEMA IF EXISTS public, auth CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC; ${LIVE.replace("ANALYZE;", "")}`,
    );
    original = await data();
  });

  test("the holds that a trigger deletes are shown, and come back", async () => {
    const { preview } = await write(CANCEL);
    expect(preview).toMatchObject({ warnings: [], undoable: true });
    expect(preview.changes[1]).toMatchObject({
      ...{ table: "holds", operation: "delete", cause: "trigger", count: 2 },
      rows: [{ before: { note: "card check" } }, { before: { note: "stock" } }],
    });
    await undo(box.db);
    expect(await data()).toEqual(original);
  });

  test.each([
    ["as their owner", {}],
    ["under row security", TENANT],
  ])("two customers are merged %s, and undo leaves only the log", async (_, scope) => {
    const { preview, changes } = await write(MERGE_CUSTOMERS, scope);
    expect(tally(changes)).toEqual([
      "update 5 orders",
      "delete 1 customers",
      "delete 2 addresses cascade",
      "update 1 customers trigger",
      "insert 11 audit_log trigger",
    ]);
    expect(preview.changes[3].rows).toMatchObject([
      { before: { id: "4", order_count: "5" }, after: { order_count: "10" } },
    ]);
    expect(preview.warnings).toEqual([
      "Made anew when applied, and so not as shown: audit_log.id, audit_log.old_data, customers.updated_at.",
      "Undo does not restore customers.updated_at, which a trigger sets.",
      "Undo leaves in place the 11 rows that a trigger inserted into audit_log.",
    ]);
    await undo(box.db, undefined, scope);
    expect([await data(), await logged()]).toEqual([original, 3 + 11 + 10]);
  });

  test("a counter that the application has moved since is counted back once", async () => {
    await write(MERGE_CUSTOMERS);
    await direct(box.url, NEW_ORDER);
    await undo(box.db);
    expect(await box.rows("SELECT id, order_count FROM customers WHERE id IN (2, 4) ORDER BY 1")).toEqual([
      [2, 5],
      [4, 6],
    ]);
  });

  test("a deleted customer's orders are not counted twice when they come back", async () => {
    await write("DELETE FROM customers WHERE id = 2");
    await undo(box.db);
    expect(await data()).toEqual(original);
  });

  test("undo keeps a later change to another column, and logs only its own update", async () => {
    await write("UPDATE customers SET country = 'Peru', updated_at = now() WHERE id = 2");
    await direct(box.url, "UPDATE customers SET last_seen_at = '2026-02-02Z' WHERE id = 2");
    await undo(box.db);
    expect(await box.rows("SELECT country, last_seen_at IS NOT NULL FROM customers WHERE id = 2")).toEqual([
      ["Chile", true],
    ]);
    expect(await logged()).toBe(3 + 3);
  });

  test("a true conflict names the table, the row, the column and the three values", async () => {
    await write(`${CANCEL}; ${COUNTRY}`);
    await direct(box.url, "UPDATE customers SET country = 'Italy' WHERE id = 2");
    const theirs = await box.dump();
    await expect(undo(box.db)).rejects.toMatchObject({
      code: "undo_conflict",
      message: expect.stringContaining(
        "In customers (id = 2), country was 'Chile' before the edit and 'Peru' after it, and is now 'Italy'.",
      ),
    });
    expect(await box.dump()).toEqual(theirs);
  });

  test("so does one over a value that a trigger wrote, and that no trigger sets back", async () => {
    await direct(
      box.url,
      `CREATE OR REPLACE FUNCTION release_holds() RETURNS trigger LANGUAGE plpgsql AS
      $$ BEGIN UPDATE holds SET note = 'released' WHERE order_id = NEW.id; RETURN NULL; END $$`,
    );
    await write(CANCEL);
    await direct(box.url, "UPDATE holds SET note = 'mine' WHERE id = 2");
    await expect(undo(box.db)).rejects.toThrow(
      "In holds (id = 2), note was 'stock' before the edit and 'released' after it, and is now 'mine'",
    );
  });

  test("a role that may update one column undoes its edit, though a trigger sets another", async () => {
    await direct(box.url, "REVOKE UPDATE ON customers FROM live_app; GRANT UPDATE (country) ON customers TO live_app");
    const { undoId } = await write(COUNTRY, TENANT);
    await undo(box.db, undoId, TENANT);
    expect(await data()).toEqual(original);
  });

  test.each([
    ["UPDATE open_orders SET total_cents = 1 WHERE id = 3", ["update 1 orders"]],
    [
      `MERGE INTO orders o USING (VALUES (3), (900)) s (id) ON o.id = s.id WHEN MATCHED THEN UPDATE SET state = 'canceled'
       WHEN NOT MATCHED THEN INSERT VALUES (s.id, 1, 4, 'open', 1, now())`,
      [
        "update 1 orders",
        "insert 1 orders",
        "update 1 customers trigger",
        "delete 2 holds trigger",
        "insert 1 audit_log trigger",
      ],
    ],
  ])("%s is previewed, applied and undone", async (sql, changes) => {
    expect(tally((await write(sql, TENANT)).preview.changes).sort()).toEqual(changes.sort());
    await undo(box.db, undefined, TENANT);
    expect(await data()).toEqual(original);
  });

  test("a bare undo takes only this role's edit, and another tenant is not told of it", async () => {
    const own = await write(COUNTRY, TENANT);
    const others = await write(CANCEL);
    const south = { ...TENANT, settings: { "app.account_id": 2 } };
    await expect(undo(box.db, own.undoId, south)).rejects.toMatchObject({ code: "unknown_edit" });
    expect((await history(box.db, south)).edits.map(({ id }) => id)).toEqual([others.undoId]);
    await expect(undo(box.db, own.undoId, { ...TENANT, tables: ["orders"] })).rejects.toThrow(/customers/);
    expect((await undo(box.db, undefined, TENANT)).id).toBe(own.undoId);
    await expect(undo(box.db, undefined, TENANT)).rejects.toThrow(
      new RegExp(`Edit ${others.undoId} was made by .*give its id`),
    );
    await undo(box.db, others.undoId, TENANT);
    expect((await history(box.db)).edits).toMatchObject([
      { undone: { by: "live_app" } },
      { appliedBy: "live_app", instruction: COUNTRY },
    ]);
  });

  test.each([
    [
      "a copied value beside a clock",
      "INSERT INTO orders (account_id, customer_id, state, total_cents, placed_at) SELECT 1, 6, 'open', price_cents, now() FROM products WHERE id = 1",
      "UPDATE products SET price_cents = 1 WHERE id = 1",
      "orders.total_cents",
    ],
    [
      "a value that a clock only picks",
      "UPDATE orders SET total_cents = (SELECT price_cents FROM products WHERE id = 1 AND now() > '2020-01-01') WHERE id = 1",
      "UPDATE products SET price_cents = 1 WHERE id = 1",
      "orders.total_cents",
    ],
    [
      "values that trade places between new rows",
      "INSERT INTO holds SELECT id + 10, price_cents FROM products WHERE id < 3",
      "UPDATE products SET price_cents = 3 * 1999 - price_cents WHERE id < 3",
      "other rows into holds",
    ],
    ["a row that a trigger deletes", CANCEL, "INSERT INTO holds VALUES (9, 3, 'new')", "rows of holds"],
    ["a counter that a trigger moves", "DELETE FROM orders WHERE id = 3", NEW_ORDER, "customers.order_count"],
  ])("%s is not committed unseen", async (_, sql, meanwhile, named) => {
    await expect(write(sql, { meanwhile })).rejects.toMatchObject({
      code: "edit_conflict",
      message: expect.stringContaining(named),
    });
  });

  test("a value that another writer keeps changing is not taken for a clock's", async () => {
    const gateway = gatewayFor(box.db);
    const transaction = gateway.with({}).transaction.bind(gateway);
    const busy = Object.assign(gateway, {
      with: () => ({
        transaction: async (...given: [any, any]) => {
          await direct(box.url, "UPDATE products SET price_cents = price_cents + 1");
          return transaction(...given);
        },
      }),
    });
    const plan = new Plan(busy as any);
    plan.addAll([
      await admitWrite(
        gatewayFor(box.db),
        "INSERT INTO holds SELECT 9, price_cents, now() FROM products WHERE id = 1",
        () => undefined,
      ),
    ]);
    expect((await plan.preview()).warnings).toEqual(["Made anew when applied, and so not as shown: holds.note."]);
    await expect(plan.apply({ journal: fileJournal(), instruction: "" })).rejects.toMatchObject({
      code: "edit_conflict",
    });
  });

  test("a clock that ticks in whole seconds excuses its column too", async () => {
    await direct(
      box.url,
      `ALTER TABLE customers ALTER updated_at TYPE timestamptz(0); ALTER TABLE audit_log ADD at timestamp(0) DEFAULT now()`,
    );
    const sql = `${COUNTRY}; UPDATE customers SET last_seen_at = date_trunc('second', now()) WHERE id = 2`;
    expect((await write(sql, { meanwhile: "SELECT pg_sleep(1.1)" })).applied).toBe(true);
  });

  test("a table that is too large to look through is counted, and the preview says so", async () => {
    const gateway = gatewayFor(box.db);
    const preview = async (sql: string) => {
      const plan = new Plan(gateway, { scanLimit: 1 });
      plan.addAll([await admitWrite(gateway, sql, () => undefined)]);
      return plan.preview();
    };
    expect(await preview(CANCEL)).toMatchObject({
      changes: [{ rows: [{}] }, { table: "holds", count: 2, rows: [] }],
      warnings: [expect.stringMatching(/2 rows deleted from holds.*too large to look through/)],
    });
    await expect(preview("DELETE FROM open_orders WHERE id = 3")).rejects.toMatchObject({ code: "no_preview" });
  });

  test("rows that a definer's trigger changes behind row security are counted", async () => {
    await direct(
      box.url,
      `CREATE OR REPLACE FUNCTION release_holds() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS
      $$ BEGIN DELETE FROM orders WHERE id IN (5, 6); RETURN NULL; END $$; DROP TRIGGER count_orders ON orders; TRUNCATE order_items`,
    );
    const { preview } = await write(CANCEL, TENANT);
    expect(preview.changes.slice(1)).toMatchObject([
      { count: 1, rows: [{ before: { id: "5" } }] },
      { count: 1, rows: [] },
    ]);
    expect(preview.warnings).toEqual([expect.stringMatching(/1 row deleted from orders.*row security hides them/)]);
  });

  test("a role that is not let in to the log still edits and undoes", async () => {
    await direct(box.url, "REVOKE ALL ON audit_log FROM live_app; ALTER FUNCTION audit SECURITY DEFINER");
    const app = sandboxOn(await connect(`${box.url}?options=-crole%3Dlive_app%20-capp.account_id%3D1`));
    const { preview } = await app.write(COUNTRY);
    expect(preview.warnings).toContainEqual(expect.stringMatching(/1 row inserted into audit_log.*cannot read/));
    await undo(app.db);
    expect(await data()).toEqual(original);
  });

  describe.skipIf(lacks(findProgram("psql"), "psql"))("the printed undo, in psql", () => {
    const print = async (scope = {}) => (await undoSql(gatewayFor(box.db, scope), fileJournal(), undefined)).sql;
    const psql = (input: string) =>
      spawnSync(findProgram("psql") as string, ["-X", box.url], { input, encoding: "utf8" }).stderr;

    test("does what undo does, and keeps what is written in the meantime", async () => {
      await direct(box.url, String.raw`UPDATE holds SET note = E'it''s\r\n\\q :x \u001b 名' WHERE id = 1`);
      const before = await data();
      await write(`${CANCEL};\n${MERGE_CUSTOMERS};\nDELETE FROM customers WHERE id = 6`, TENANT);
      const sql = await print(TENANT);
      await direct(box.url, "UPDATE orders SET total_cents = total_cents + 1 WHERE id = 3");
      expect(psql(sql)).toBe("");
      await direct(box.url, "UPDATE orders SET total_cents = total_cents - 1 WHERE id = 3");
      expect(await data()).toEqual(before);
    });

    test.each([
      [
        "a value is not the one that it expects",
        `${COUNTRY}; ${CANCEL}`,
        "UPDATE customers SET country = 'Italy' WHERE id = 2",
      ],
      ["a cascade would reach a newer row", NEW_ORDER, "INSERT INTO order_items VALUES (900, 1, 1)"],
    ])("changes nothing if %s", async (_, sql, since) => {
      await write(sql);
      const printed = await print();
      const theirs = await box.run(since);
      expect(psql(printed)).toContain("nothing was undone");
      expect(await box.dump()).toEqual(theirs);
    });
  });
});
