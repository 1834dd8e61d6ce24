import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { beforeAll, beforeEach, describe, expect, it } from "vitest";
import { freshSandbox, SHOP } from "../edit/fixtures.js";
import { direct, freshDatabase, lacksServer } from "../support/server.js";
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

  it("--yes applies no edit with a gap, and shows the model's words as its own", async () => {
    const failing = { sql: "UPDATE orders SET total = 1 / 0 WHERE id = 2" };
    const user = await newUser(box.url, [failing, { sql: REFUND }, "I could not do order 2."]);
    expect(await user.run(["edit", "--yes", "refund both"])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/division by zero.*The model says: I could not do order 2\..*Nothing was changed/s),
    });
    expect(await box.dump()).toEqual(original);
  });

  it("a script is one edit, and an error names its statement and line", async () => {
    const user = await newUser(box.url);
    const script = (last: string) => ({
      input: `\ufeff\r\n-- Ticket; 7\r\nBEGIN;\r\n${REFUND};\r\nDELETE FROM orders\r\nWHERE ${last};\r\nCOMMIT;\r\n`,
    });
    expect(await user.run(["sql", "--write", "--yes", "-"], script("nope = 2"))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('Statement 3, line 6: column "nope" does not exist'),
    });
    expect(await box.dump()).toEqual(original);
    const { value } = await user.json(["sql", "--write", "--yes", "-"], script("id = 99"));
    expect(value).toMatchObject({ applied: true, warnings: ["Statement 3, line 5 meets no rows."] });
  });

  it("with --store, one person proposes from a sheet, a second applies and a third undoes", async () => {
    const store = ["--store", await freshDatabase("SELECT")];
    const [author, second, third] = await Promise.all([1, 2, 3].map(() => newUser(box.url)));
    author.write("totals.csv", "id,total\n1,12.50\n3,7\n");
    const sql = "UPDATE orders o SET total = t.total FROM totals t WHERE t.id = o.id";
    const proposed = await author.json(["sql", "--write", "--propose", "--attach", "totals.csv", sql, ...store]);
    expect([proposed.status, await box.dump()]).toEqual([0, original]);
    const { stdout } = await second.run(["apply", proposed.value.proposalId, "--yes", ...store]);
    expect(stdout).toMatch(/^Proposed by .*10\.00 → 12\.50.*Applied: 2 rows/s);
    const script = await third.run(["undo", "--sql", ...store]);
    expect(script).toMatchObject({ status: 0, stdout: expect.stringMatching(/^--.*UPDATE.*COMMIT;\n$/s) });
    expect(await third.run(["undo", "--yes", ...store])).toMatchObject({ status: 0 });
    expect(await box.dump()).toEqual(original);
  });

  it.skipIf(process.platform === "win32")(
    "nothing is applied if the journal does not fit on the disk, and output that does not is an error",
    async () => {
      const wide = await box.run("UPDATE orders SET status = repeat('x', 9000)");
      const env = { ...process.env, ...(await newUser(box.url)).env };
      const command = `ulimit -f 8; exec ${PGTALK} sql --write --yes "${PURGE}"`;
      await expect(promisify(execFile)("sh", ["-c", command], { env })).rejects.toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/journal.*nothing was changed: EFBIG/),
      });
      expect(await box.dump()).toEqual(wide);
      const printing = `ulimit -f 8; exec ${PGTALK} sql --json "TABLE orders" > "$PGTALK_HOME/rows.json"`;
      await expect(promisify(execFile)("sh", ["-c", printing], { env })).rejects.toMatchObject({ code: 1 });
    },
  );

  it("Ctrl-C says that nothing was changed", async () => {
    await box.run("CREATE FUNCTION waits() RETURNS boolean LANGUAGE sql AS 'SELECT pg_sleep(10) IS NOT NULL'");
    const user = await newUser(box.url);
    const { child, ended } = user.start(["sql", "--write", "--yes", `${REFUND} AND waits()`]);
    const sleepers = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    await expect.poll(() => direct(box.url, sleepers), { timeout: 20_000 }).toHaveLength(1);
    child.kill("SIGINT");
    expect(await ended).toMatchObject({ status: 130, stderr: "Interrupted. Nothing was changed.\n" });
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

  it.skipIf(lacksTerminal())(
    "a person sees the diff before the question, even if stdout is a file or stdin a pipe",
    async () => {
      const terminal = openTerminal((await newUser(box.url, sends(REFUND))).env);
      const start = async (command: string) => {
        terminal.enter(`${command}; echo "status $?"`);
        expect(await terminal.waitFor("Apply this edit? [y/N]")).toContain("paid → refunded");
      };
      await start(`${PGTALK} edit refund order 1 > out`);
      terminal.enter("");
      await terminal.waitFor("status 1");
      expect(await box.dump()).toEqual(original);
      await start(`echo "${REFUND}" | ${PGTALK} sql --write -`);
      terminal.enter("y");
      expect(await terminal.waitFor("status 0")).toMatch(/Applied: 1 row updated in orders\.\n.*pgtalk undo \w{8}/);
      expect(await box.rows("SELECT status FROM orders WHERE id = 1")).toEqual([["refunded"]]);
    },
  );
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
