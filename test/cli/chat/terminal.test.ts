import { describe, expect, it, vi } from "vitest";
import { direct, freshDatabase, lacksServer } from "../../support/server.js";
import { lacksTerminal, openTerminal } from "../../support/terminal.js";
import { newUser, PGTALK } from "../pgtalk.js";

const COUNT = "SELECT count(*) FROM orders";
const PAID = `${COUNT} WHERE status = 'paid'`;

describe.skipIf(lacksServer() || lacksTerminal())("the chat in a real terminal", () => {
  it("takes a question, a follow-up, Ctrl-C, an edit, an undo, a restart and a resume", async () => {
    const url = await freshDatabase();
    const { env, model } = await newUser(url, [
      ...[{ sql: COUNT }, "There are 4 orders.", { sql: PAID }, "Of those, 2 are paid."],
      { sql: "SELECT pg_sleep(600)" },
      ...[{ sql: "UPDATE orders SET status = 'cancelled' WHERE id = 1" }, "Done."],
      ...[{ sql: PAID }, "Still 2."],
    ]);
    const status = async () => (await direct(url, "SELECT status FROM orders WHERE id = 1")).flat();
    const sleeping = () =>
      direct(url, "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'");
    const terminal = openTerminal(env);
    const turn = async (line: string, words: string) => {
      terminal.enter(line);
      return terminal.waitFor(words);
    };

    await turn(`${PGTALK} --timeout 600; echo "status $?"`, "Ctrl-D leaves.\n\n>");
    expect(await turn("How many orders?", `---\n${COUNT}`)).toContain("There are 4 orders.");
    expect(terminal.text("-e")).toMatch(/\[34m\S*SELECT/);
    await turn("Only the paid ones", `---\n${PAID}`);
    expect(JSON.stringify(model.requests[2].messages)).toContain("How many orders?");

    terminal.enter("Take your time");
    await vi.waitFor(async () => expect(await sleeping()).toHaveLength(1), { timeout: 60_000 });
    terminal.press("C-c");
    await terminal.waitFor("Interrupted.");
    await vi.waitFor(async () => expect(await sleeping()).toHaveLength(0), { timeout: 5000 });

    expect(await turn("/edit Cancel order 1", "[y/N]")).toMatch(/paid.*cancelled/s);
    expect(await status()).toEqual(["paid"]);
    expect(await turn("y", "\n\n>")).toContain("To take it back: /undo");
    expect(await status()).toEqual(["cancelled"]);
    await turn("/undo", "[y/N]");
    await turn("y", "\n\n>");
    expect(await status()).toEqual(["paid"]);
    terminal.press("C-d");
    await terminal.waitFor("status 0");

    expect(await turn(`${PGTALK}; echo "status $?"`, "Ctrl-D leaves.\n\n>")).toContain("after 4 turns");
    terminal.press("Up", "Up", "Up", "Up", "Enter");
    expect(await terminal.waitFor("Still 2.")).toContain("> Only the paid ones");
    expect(JSON.stringify(model.requests[7].messages)).toMatch(/How many orders\?.*Cancel order 1/);
    await terminal.waitFor("\n\n>");
    await turn("exit", "status 0");
  });

  it("completes, takes a paste whole, draws a chart, takes back a false answer and asks about a costly query", async () => {
    const ranking = "SELECT sku, sum(quantity) AS units FROM order_lines GROUP BY sku ORDER BY units DESC, sku";
    const costly = "SELECT count(*) FROM generate_series(1, 100000)";
    const script = [
      { sql: "TRUNCATE orders" },
      { sql: ranking },
      "It sold 987.",
      "B-2 leads.",
      { sql: costly },
      "It is 100000.",
    ];
    const { env, model } = await newUser(await freshDatabase(), script);
    const terminal = openTerminal({ ...env, NO_COLOR: "1" }, { columns: 50 });
    terminal.enter(`${PGTALK} --max-cost 500`);
    await terminal.waitFor("leaves.\n\n>");

    terminal.paste("Units by sku,\nfrom\t");
    terminal.type("order_l");
    terminal.press("Tab");
    await terminal.waitFor("order_lines");
    terminal.press("Enter");
    const shown = await terminal.waitFor("\n\n>");
    expect(model.requests[0].messages.at(-1).content).toContain("Units by sku,\nfrom\torder_lines");
    expect(shown).toMatch(/B-2 leads\..*B-2 +5 │█+\n.*SELECT sku, sum\(quantity\) AS units FROM\n {2}order_lines/s);
    expect(shown).toContain("Failed: TRUNCATE");
    expect(terminal.text()).not.toContain("987");

    // A yes that is typed ahead is no reply to a question that has not been seen.
    terminal.type("Count them\ry");
    expect(await terminal.waitFor("Run it anyway? [y/N]\n")).toContain("This query is costly");
    terminal.enter("yes");
    await terminal.waitFor("It is 100000.");
    await terminal.waitFor("\n\n> y");
    expect(terminal.text("-e")).not.toContain("\x1b");
  });
});
