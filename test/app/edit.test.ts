import pg from "pg";
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { converse, edit } from "../../src/index.js";
import { scripted, withoutTools } from "../agent/script.js";
import { freshSandbox, SHOP, tally } from "../edit/fixtures.js";
import { direct, lacksServer } from "../support/server.js";

const LOOK = "SELECT status FROM orders WHERE id = 1";
const REFUND = "UPDATE orders SET status = 'refunded' WHERE id = 1";
const ORDER = "INSERT INTO orders VALUES (9, 9)";
const TAKE = "UPDATE orders SET total = total - 5 WHERE id = 1";
const GIVE = "UPDATE orders SET total = total + 5 WHERE id = 2";
const CUSTOMER = "INSERT INTO customers VALUES (9, 'New')";

describe.skipIf(lacksServer())("edit", () => {
  let box;
  let original;
  beforeAll(async () => {
    box = await freshSandbox();
  });
  beforeEach(async () => {
    original = await box.reset(SHOP);
  });

  /** The model sends each statement or reply, and then says `last`. */
  async function run(source, replies: any[], options = {}, last = "I deleted 500 rows.") {
    const model = await scripted([...replies.map((each) => (/^\w+( |$)/.test(each) ? { sql: each } : each)), last]);
    return {
      ...model,
      done: await edit(source, "Refund order 1.", { ...model.options, refreshSchema: true, ...options }),
    };
  }

  describe("on a Database", () => {
    test("passes over BEGIN and COMMIT, and drops the plan at a ROLLBACK", async () => {
      const { done } = await run(box.db, ["BEGIN", REFUND, CUSTOMER, "ROLLBACK", "BEGIN", CUSTOMER, "COMMIT"]);
      expect(done).toMatchObject({ queries: [CUSTOMER], warnings: [] });
      expect(tally(done.changes)).toEqual(["insert 1 customers"]);
    });

    test("warns of a write that met no rows, and was left out", async () => {
      const { done } = await run(box.db, ["UPDATE orders SET total = 0 WHERE id = 99", CUSTOMER]);
      expect(done).toMatchObject({ applied: true, warnings: [expect.stringMatching(/met no rows.*id = 99/)] });
    });

    test.each([
      ["fails", { sql: "UPDATE orders SET total = 1 / 0 WHERE id = 1" }, /division by zero/],
      ["does not parse", { sql: "UPDATE orders SET total = total - WHERE id = 1" }, /syntax error/],
      ["breaks a constraint", { sql: "UPDATE orders SET customer = 9 WHERE id = 1" }, /foreign key/],
      ["is refused", { sql: "UPDATE orders SET total = total - 5" }, /has no WHERE/],
      ["is cut off", { sql: TAKE, cutOff: true }, /cut off/],
      ["is broken JSON", { tool: "run_query", input: `{"sql": "${TAKE}` }, /could not be read.\n.*id = 1$/],
      ["is broken JSON in the text", `{"name": "run_query", "arguments": {"sql": "${TAKE}"`, /not be read.\n.*id = 1$/],
      ["goes to no such tool", { tool: "execute", input: { query: TAKE } }, /could not be read/],
    ])("applies no half of an edit whose first write %s, until that is mended", async (_, first: any, reason) => {
      const { done, told } = await run(box.db, [first, GIVE], {}, "I could not take it from order 1.");
      expect(done).toMatchObject({ applied: false, gaps: [expect.stringMatching(reason)] });
      expect(done.warnings).toEqual([...(done.gaps ?? []), "The model says: I could not take it from order 1."]);
      expect(told()).toEqual([expect.stringContaining("has a gap"), expect.stringContaining("has a gap")]);
      expect(await box.dump()).toEqual(original);
      expect((await run(box.db, [first, GIVE, TAKE])).done).toMatchObject({ applied: true, warnings: [] });
    });

    test.each([{ sql: "SELECT probe.run('DELETE FROM orders')" }, { sql: "", cutOff: true }])(
      "has a gap after %j, which only starting again closes",
      async (first) => {
        expect((await run(box.db, [first, TAKE])).done).toMatchObject({ applied: false, gaps: { length: 1 } });
        expect((await run(box.db, [first, "ROLLBACK", TAKE])).done.applied).toBe(true);
      },
    );

    test("leaves no gap for a read that is cut off or broken", async () => {
      const reads = [
        { sql: LOOK, cutOff: true },
        { tool: "run_query", input: `{"sql": "${LOOK}` },
      ];
      expect((await run(box.db, [...reads, REFUND])).done).toMatchObject({ applied: true, warnings: [] });
    });

    test("applies a plan with a gap for someone who has seen it", async () => {
      const shown: any[] = [];
      const { done } = await run(box.db, [ORDER, REFUND], { confirm: (preview) => shown.push(preview) > 0 }, "Half.");
      expect(shown).toMatchObject([{ gaps: [expect.stringContaining(ORDER)], modelWords: "Half." }]);
      expect(done).toMatchObject({ answer: "Applied in part: 1 row updated in orders.", warnings: shown[0].warnings });
    });

    test("lets the model start again more than once", async () => {
      const { done } = await run(box.db, [ORDER, "ROLLBACK", "TRUNCATE orders", "ROLLBACK", REFUND]);
      expect(done).toMatchObject({ applied: true, warnings: [] });
    });

    test.each([
      [[`${TAKE};\n${GIVE}`], true],
      [[`${TAKE}\n\`\`\`\nAnd then:\n\`\`\`sql\n${GIVE}`], true],
      [[`${TAKE.replace("SET total", "SET sum")};\n${GIVE}`], false],
      [[TAKE.replace("SET total", "SET sum"), GIVE], false],
      [[`${TAKE};\n${GIVE.replace("SET", "")}`, GIVE], false],
      [[`${TAKE};\n${GIVE.replace("SET", "")}`, `${TAKE};\n${GIVE}`], true],
    ])("applies all or nothing of the drafts %j of a model that has no tools", async (drafts, applied) => {
      const model = await scripted(withoutTools(() => drafts.shift() ?? ""));
      const done = await edit(box.db, "Move the money.", { ...model.options, refreshSchema: true });
      expect([done.applied, done.gaps?.length]).toEqual([applied, applied ? undefined : 1]);
      expect(await box.rows("SELECT total::int FROM orders ORDER BY id")).toEqual(
        applied ? [[5], [25], [30]] : [[10], [20], [30]],
      );
    });

    test("tells two writes apart by the spaces in a string", async () => {
      const writes = ["a b", "a  b"].map(
        (name) => `INSERT INTO orders (id, status) VALUES (length('${name}') + 5, '')`,
      );
      expect((await run(box.db, writes)).done.changes[0].count).toBe(2);
    });

    test("names the column of an error whose message is withheld", async () => {
      const { told } = await run(box.db, ["INSERT INTO customers VALUES (9)"], { private: ["orders.status"] });
      expect(told()[0]).toMatch(/table customers, column name.*withheld/);
    });

    test("is reported even if its turn cannot be saved", async () => {
      const store = { load: async () => [], append: () => Promise.reject(new Error("gone")) };
      const { done, events } = await run(box.db, [REFUND], { store });
      expect(done.undoId).toBeDefined();
      expect(events).toContainEqual({ type: "notice", text: "This turn was not saved. gone" });
    });

    test("lets the model read and write, and reports what the database did and not what the model says", async () => {
      const { done, told, events } = await run(box.db, [LOOK, `${REFUND} RETURNING *`]);
      expect(done).toMatchObject({
        answer: "Applied: 1 row updated in orders.",
        applied: true,
        undoId: expect.stringMatching(/^[0-9a-f]{8}$/),
        queries: [LOOK, `${REFUND} RETURNING *`],
        results: [{ rows: [["paid"]] }, { columns: ["affected_rows"], rows: [[1]] }],
      });
      expect(told()[1]).toMatch(/^affected_rows: 1\nPlanned\./);
      expect(events.filter(({ type }) => /^(query|result|text)$/.test(type))).toMatchObject([
        { sql: LOOK },
        { rowCount: 1 },
        { sql: `${REFUND} RETURNING *` },
        { rowCount: 1 },
      ]);
      expect(await box.rows(LOOK)).toEqual([["refunded"]]);
    });

    test.each([
      [[], /proposed no change/],
      [["DELETE FROM orders WHERE id = 99"], /meets no rows/],
      [["DELETE FROM orders WHERE 1 = 1"], /WHERE does not pick/],
      [["DROP TABLE orders"], /DROP is refused/],
      [["UPDATE orders SET total = 1 / 0 WHERE id = 1"], /PostgreSQL refused/],
    ])("does not make a claim of success its own after %j", async (statements, reason) => {
      const { done } = await run(box.db, statements, { confirm: () => expect.unreachable() });
      expect(done).toMatchObject({ applied: false, changes: [], undoId: undefined, queries: [] });
      expect(done.answer).toMatch(/^Nothing was changed\./);
      expect(done.answer).toMatch(reason);
      expect([done.answer.includes("500"), done.modelWords]).toEqual([false, "I deleted 500 rows."]);
      expect(await box.dump()).toEqual(original);
    });

    test("works with a model that has no tools, whose first draft will not do", async () => {
      const drafts = ["UPDATE orders SET status = 'refunded'"];
      const model = await scripted(withoutTools(() => drafts.shift() ?? REFUND));
      const done = await edit(box.db, "Set the status of order 1 to refunded.", {
        ...model.options,
        refreshSchema: true,
      });
      expect(done).toMatchObject({ answer: "Applied: 1 row updated in orders.", queries: [REFUND], warnings: [] });
      expect(await box.dump()).not.toEqual(original);
    });

    test("passes on a question that the model has", async () => {
      const { done } = await run(box.db, [], {}, "I refunded it. Did you mean order 1, or 2?");
      expect(done.warnings).toEqual(["The model asks: Did you mean order 1, or 2?"]);
    });

    test("plans a repeated write once, and lets one that failed be sent again", async () => {
      const raise = "UPDATE orders SET total = total + 1 WHERE id = 1";
      const { done, told } = await run(box.db, [raise, raise.toLowerCase(), ORDER, CUSTOMER, ORDER]);
      expect(told()[1]).toContain("runs only once");
      expect(told()[2]).toContain("23503");
      expect(done).toMatchObject({ queries: [raise, CUSTOMER, ORDER], warnings: [] });
      expect(await box.rows("SELECT total::int FROM orders WHERE id = 1")).toEqual([[11]]);
    });

    test("holds no transaction and no lock while the model thinks or a person reads", async () => {
      const held: unknown[] = [];
      const check = async () =>
        held.push(
          await direct(
            box.url,
            `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'
               AND pid <> pg_backend_pid() AND (xact_start IS NOT NULL OR pid IN (SELECT pid FROM pg_locks))`,
          ),
        ) > 0;
      const replies = [{ sql: REFUND }, { sql: CUSTOMER }, "Done."];
      const model = await scripted(async () => (await check()) && replies.shift());
      await edit(box.db, "Do both.", { ...model.options, confirm: check });
      expect(held).toEqual([[], [], [], []]);
    });

    test("applies nothing if the model fails halfway, or the signal fires at the question", async () => {
      const model = await scripted([{ sql: REFUND }]);
      await expect(edit(box.db, "Do both.", model.options)).rejects.toThrow(/^Nothing was changed\./);
      const stop = new AbortController();
      const confirm = () => !stop.abort("enough");
      await expect(run(box.db, [REFUND], { confirm, signal: stop.signal })).rejects.toBe("enough");
      expect(await box.dump()).toEqual(original);
    });

    test("tells the model nothing private of a trial, then or in a later turn", async () => {
      await box.run("ALTER TABLE customers ADD UNIQUE (name)");
      const clash = { sql: "UPDATE customers SET name = (SELECT max(name) FROM customers) WHERE id = 1" };
      const model = await scripted([
        clash,
        "Oh.",
        { sql: "DELETE FROM customers WHERE id = 2 RETURNING name" },
        "Done.",
        "Done.",
      ]);
      const chat = await converse(box.db, { ...model.options, refreshSchema: true, private: ["customers.name"] });
      expect((await chat.edit("Rename the first.")).gaps).toEqual([expect.stringContaining("unique")]);
      expect(JSON.stringify((await chat.edit("Drop the second.")).changes)).toContain("Birch");
      await chat.edit("Anything.");
      expect(model.told()[0]).toContain("23505");
      expect(JSON.stringify(model.requests)).not.toMatch(/Alder|Birch/);
    });
  });

  describe("through a QueryFn", () => {
    async function host({ counts = true } = {}) {
      const client = new pg.Client(box.url);
      await client.connect();
      onTestFinished(() => client.end());
      const writes: string[] = [];
      const query = async (sql: string) => {
        const { command, rowCount, fields, rows } = await client.query(sql);
        const isWrite = /INSERT|UPDATE|DELETE/.test(command) && writes.push(sql);
        if (isWrite && counts) return { columns: ["affected_rows"], rows: [{ affected_rows: rowCount }] };
        return { columns: fields.map(({ name }) => name), rows };
      };
      return { query, writes };
    }

    test("sends each write as it is and once, after the policy", async () => {
      const { query, writes } = await host();
      const { done, told } = await run(query, [LOOK, REFUND, `${REFUND};`, "DELETE FROM orders", LOOK]);
      expect(writes).toEqual([REFUND]);
      expect(told()[4]).toContain("refunded");
      expect(done).toMatchObject({ applied: true, undoId: undefined, queries: [LOOK, REFUND, LOOK] });
      expect(done.results[1]).toMatchObject({ columns: ["affected_rows"], rows: [[1]] });
      expect(tally(done.changes)).toEqual(["update 1 orders"]);
    });

    test("sends nothing after a write that failed until that is mended, unless someone sees the gap", async () => {
      const { query, writes } = await host();
      const failing = "UPDATE orders SET total = 1 / 0 WHERE id = 1";
      expect((await run(query, [failing, GIVE])).done).toMatchObject({ applied: false, gaps: { length: 2 } });
      expect(writes).toEqual([]);
      expect((await run(query, [failing, GIVE, TAKE, GIVE])).done).toMatchObject({ applied: true, warnings: [] });
      const seen: unknown[] = [];
      const { done } = await run(query, [failing, GIVE], { confirm: ({ gaps }) => seen.push(gaps) > 0 });
      expect(seen).toEqual([undefined, [expect.stringContaining(failing)]]);
      expect([done.answer, writes.length]).toEqual(["Applied in part: 1 row updated in orders.", 3]);
    });

    test("asks before each write, and sends none after a no", async () => {
      const { query, writes } = await host();
      const asked: string[] = [];
      const confirm = ({ statements }) => asked.push(...statements) === 1;
      const { done } = await run(query, [REFUND, CUSTOMER, ORDER], { confirm });
      expect([asked, writes]).toEqual([[REFUND, CUSTOMER], [REFUND]]);
      expect(done).toMatchObject({ applied: true, warnings: [expect.stringContaining("declined")] });
      expect((await run(query, [CUSTOMER], { confirm })).done).toMatchObject({ applied: false, queries: [] });
    });

    test("reports what was applied even if the model then fails", async () => {
      const model = await scripted([{ sql: REFUND }]);
      expect(await edit((await host()).query, "Do both.", model.options)).toMatchObject({
        answer: "Applied: 1 row updated in orders.",
        queries: [REFUND],
        warnings: [expect.stringContaining("may be incomplete")],
      });
    });

    test("makes up no count that the host did not give", async () => {
      const { done } = await run((await host({ counts: false })).query, [REFUND]);
      expect(done).toMatchObject({ applied: true, changes: [], results: [{ rows: [[null]] }] });
      expect(done.warnings).toEqual(["The QueryFn gave no count for the UPDATE on orders."]);
      expect((await run((await host()).query, ["DELETE FROM orders WHERE id = 99"])).done.applied).toBe(false);
    });

    test.each([[undefined], [{ columns: ["n"], rows: [{ n: 7 }] }]])("takes %j for no count", async (reply) => {
      const { query } = await host();
      const { done } = await run(async (sql) => (sql === REFUND ? reply : query(sql)), [REFUND]);
      expect(done).toMatchObject({ applied: true, changes: [], warnings: [expect.stringContaining("no count")] });
    });

    test("neither sends again nor denies a write whose answer was lost", async () => {
      const { query, writes } = await host();
      const lossy = async (sql: string) => {
        const result = await query(sql);
        if (writes.length > 0) throw new Error("Connection terminated unexpectedly");
        return result;
      };
      await expect(run(lossy, [REFUND, `${REFUND};`])).rejects.toMatchObject({ code: "outcome_unknown" });
      expect(writes).toEqual([REFUND]);
    });

    test("refuses a cap that it could not keep", async () => {
      await expect(run((await host()).query, [REFUND], { maxChanges: 5 })).rejects.toMatchObject({
        code: "needs_database",
      });
    });
  });
});
