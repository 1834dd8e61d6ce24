import { beforeAll, beforeEach, describe, expect, it } from "vitest";
import { freshSandbox, SHOP } from "../edit/fixtures.js";
import { lacksServer } from "../support/server.js";
import { lacksTerminal, openTerminal } from "../support/terminal.js";
import { newUser, PGTALK } from "./pgtalk.js";

const REFUND = "UPDATE orders SET status = 'refunded' WHERE id = 1";
const PURGE = "DELETE FROM customers WHERE id = 1";
const sends = (sql: string) => (body) => (body.messages.at(-1).role === "tool" ? "All done!" : { sql });

describe.skipIf(lacksServer())("on a server", () => {
  let box;
  let original;
  beforeAll(async () => {
    box = await freshSandbox();
  });
  beforeEach(async () => {
    original = await box.reset(SHOP);
  });

  it("edit applies nothing with no terminal and no --yes, nor with --dry-run", async () => {
    const user = await newUser(box.url, sends(REFUND));
    const unasked = await user.run(["edit", "refund order 1"], { input: "y\n" });
    expect(unasked).toMatchObject({ status: 1, stderr: expect.stringContaining("--yes") });
    expect(unasked.stdout).toMatch(/paid → refunded\n\nNothing was changed\.\n$/);
    const { status, value } = await user.json(["edit", "refund order 1", "--dry-run", "--yes"]);
    expect([status, value]).toMatchObject([0, { applied: false, changes: [], preview: { statements: [REFUND] } }]);
    expect(await box.dump()).toEqual(original);
  });

  it("sql --write applies with --yes, and undo lists it and takes it back", async () => {
    const user = await newUser(box.url);
    const { status, value } = await user.json(["sql", "--write", "--yes", "-"], { input: `\ufeff${PURGE};\r\n` });
    expect([status, value]).toMatchObject([0, { applied: true, changes: [{ count: 1 }, { cause: "cascade" }] }]);
    expect((await user.run(["undo", "--list"])).stdout).toMatch(new RegExp(`${value.undoId} .* applied .*${PURGE}`));
    expect(await user.run(["undo"])).toMatchObject({ status: 1, stdout: expect.stringContaining("Insert 2 rows") });
    expect(await user.json(["undo", value.undoId, "--yes"])).toMatchObject({ status: 0, value: { applied: true } });
    expect(await box.dump()).toEqual(original);
  });

  it("a refusal gives its reason and status 1", async () => {
    const user = await newUser(box.url, sends("DELETE FROM orders WHERE 1 = 1"));
    const refused = await user.run(["edit", "--yes", "delete everything"]);
    expect(refused).toMatchObject({ status: 1, stdout: expect.stringMatching(/^Nothing was changed\..*WHERE/) });
    expect(await user.json(["sql", "--write", "--yes", "--max-changes", "2", PURGE])).toMatchObject({
      status: 1,
      value: { error: { name: "SqlSafetyError", code: "too_many_changes" } },
    });
    expect(await box.dump()).toEqual(original);
  });

  it.skipIf(lacksTerminal())("a person sees the diff before the question, even if stdout is a file", async () => {
    const terminal = openTerminal((await newUser(box.url, sends(REFUND))).env);
    const start = async (redirect: string) => {
      terminal.enter(`${PGTALK} edit refund order 1 ${redirect}; echo "status $?"`);
      expect(await terminal.waitFor("Apply this edit? [y/N]")).toContain("paid → refunded");
    };
    await start("> out");
    terminal.enter("");
    await terminal.waitFor("status 1");
    expect(await box.dump()).toEqual(original);
    await start("");
    terminal.enter("y");
    expect(await terminal.waitFor("status 0")).toMatch(/Applied: 1 row updated in orders\.\n.*pgtalk undo \w{8}/);
    expect(await box.rows("SELECT status FROM orders WHERE id = 1")).toEqual([["refunded"]]);
  });
});

it("an edit of the demo is undone by a later run", async () => {
  const user = await newUser(undefined, sends("DELETE FROM orders WHERE id = 7"));
  const edited = await user.json(["edit", "--demo", "--yes", "delete order 7"]);
  expect(edited.value).toMatchObject({ applied: true, warnings: [] });
  expect(edited.value.changes.map(({ table }) => table)).toEqual(["orders", "order_items", "payments"]);
  const undone = await user.json(["undo", "--demo", "--yes"]);
  const rows = ({ value }, side: string) =>
    value.changes.flatMap((change) => change.rows.map((row) => JSON.stringify(row[side]))).sort();
  expect(rows(undone, "after")).toEqual(rows(edited, "before"));
});
