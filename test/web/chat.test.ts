import { gzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { expectAccessible, lacksChromium, PHONE, screenshots, useBrowser } from "../support/browser.js";
import { untilRunning } from "../support/database.js";
import { sendEvents } from "../support/model-server.js";
import { lacks } from "../support/needs.js";
import { testServer } from "../support/serve.js";
import { direct, freshDatabase, serverUrl } from "../support/server.js";
import { startProxy } from "./proxy.js";

const SHOP = `
  CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, country text NOT NULL);
  CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers, total numeric(10, 2), placed_on date);
  INSERT INTO customers SELECT n, 'Customer ' || n, (ARRAY['Norway', 'Chile', 'Japan'])[n % 3 + 1] FROM generate_series(1, 12) n;
  INSERT INTO orders SELECT n, n % 11 + 1, n * 7.25, date '2025-01-01' + n * 5 FROM generate_series(1, 40) n;
  ANALYZE;`;
const COUNT = "SELECT count(*) AS orders FROM orders";
const BY_COUNTRY = `SELECT c.country, sum(o.total) AS revenue
FROM orders o JOIN customers c ON c.id = o.customer_id
GROUP BY c.country ORDER BY revenue DESC`;
const SLOW = "SELECT count(*) AS never_ends FROM (SELECT generate_series(1, (SELECT count(*) FROM orders) * 1e12)) n";

/** The model's next replies. A promise holds one back until the test lets it go. */
const replies: any[] = [];
function held(reply: unknown) {
  let release = () => {};
  replies.push(
    new Promise((resolve) => {
      release = () => resolve(reply);
    }),
  );
  return release;
}

const url = serverUrl && (await freshDatabase(SHOP));
const server: any = url && (await testServer(url, { script: () => replies.shift(), allowEdits: true }));

const box = (page: Page) => page.getByRole("textbox", { name: "Ask a question" });
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const sees = (page: Page, text: string | RegExp) => page.getByRole("main").getByText(text).first().waitFor();
async function ask(page: Page, question: string) {
  await box(page).fill(question);
  await box(page).press("Enter");
}
async function retype(page: Page, sql: string) {
  for (const key of ["Control+a", "Backspace"]) await page.getByRole("textbox", { name: "SQL" }).press(key);
  await page.keyboard.insertText(sql);
}
async function look(page: Page, name: string) {
  await expectAccessible(page);
  await screenshots(page, name);
}

describe.skipIf(lacksChromium() || lacks(url, "a PostgreSQL server"))("the chat", () => {
  const open = useBrowser();

  test("a suggested question is answered with its steps, warnings, rows and SQL, all within 100 KB", async () => {
    const page = await open(server.link);
    const suggestion = page.getByRole("list", { name: "Suggested questions" }).getByRole("button").first();
    await suggestion.waitFor();
    expect(page.url()).toBe(`${server.url}/`);
    const loaded: string[] = await page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)");
    const bodies = await Promise.all(
      [page.url(), ...loaded].map(async (address) =>
        (await server.send("GET", new URL(address).pathname)).arrayBuffer(),
      ),
    );
    expect(loaded.some((address) => /main-\w+\.js$/.test(address))).toBe(true);
    expect(bodies.reduce((sum, body) => sum + gzipSync(body).length, 0)).toBeLessThan(100_000);
    await look(page, "empty");

    replies.push(
      { tool: "search_schema", input: { query: "revenue" } },
      { sql: "SELECT 1 / 0" },
      { sql: COUNT },
      { sql: BY_COUNTRY },
    );
    const release = held("Revenue is **highest in one country**, at 987654.");
    replies.push("Revenue is **highest in one country**, at 987654.");
    await suggestion.click();
    await sees(page, "3 rows");
    await sees(page, "division by zero");
    await screenshots(page, "steps");
    release();
    await page.locator("[aria-live]").getByText("The answer is ready, with 3 rows and 1 warning.").waitFor();
    await sees(page, "No query result supports 987654");
    replies.length = 0;
    expect(await page.locator(".markdown strong").textContent()).toBe("highest in one country");

    await sees(page, "Norway");
    await look(page, "answer");

    await page.getByRole("tab", { name: "Query 1" }).click();
    await button(page, "Show SQL").click();
    await button(page, "Copy SQL").click();
    expect(await page.evaluate("navigator.clipboard.readText()")).toBe(COUNT);
    await page.getByText(/^\d steps$/).click();
    await screenshots(page, "opened");

    await button(page, "Edit SQL").click();
    await page.locator(".cm-content").waitFor();
    await page.keyboard.press("Control+End");
    await page.keyboard.insertText(" WHERE nope > 290");
    await page.keyboard.press("Control+Enter");
    await sees(page, "PostgreSQL could not run this");
    await look(page, "sql-error");
    await retype(page, "SELECT 9007199254740993 AS big");
    await button(page, "Run").click();
    await page.locator(".query").getByText("9007199254740993").waitFor();

    expect(await page.locator(".query-time").textContent()).toMatch(/^[\d.]+ m?s$/);

    const steps = await page.getByRole("list", { name: "Steps" }).textContent();
    await page.reload();
    await page.locator(".query").getByText("9007199254740993").waitFor();
    await page.getByText(/^\d steps$/).click();
    expect(await page.getByRole("list", { name: "Steps" }).textContent()).toBe(steps);
    expect(await page.getByRole("article").count()).toBe(2);
    expect(await page.locator(".cm-content").textContent()).toBe("SELECT 9007199254740993 AS big");
    await screenshots(page, "sql");
  });

  test("an answer outlives a reload and a lost connection, a draft outlives both, and Stop cancels the statement", async () => {
    const proxy = await startProxy(server.url);
    const page = await open(`${proxy.url}/#token=${server.token}`);
    replies.push({ sql: COUNT });
    const release = held("There are 40 orders.");
    await ask(page, "How many orders are there?");
    await sees(page, "Ran a query");
    await box(page).fill("And last month?");
    await page.reload();
    await sees(page, "Ran a query");

    proxy.down();
    await sees(page, "Waiting for the connection");
    await look(page, "offline");
    release();
    proxy.up();
    await sees(page, "There are 40 orders.");
    expect(await page.getByRole("article").count()).toBe(1);
    expect(await page.getByRole("alert").count()).toBe(0);
    expect(await box(page).inputValue()).toBe("And last month?");

    replies.push({ sql: SLOW });
    await box(page).press("Enter");
    await untilRunning(url, "never_ends", 1);
    await button(page, "Stop").click();
    await sees(page, "Stopped");
    await untilRunning(url, "never_ends", 0);
    await screenshots(page, "stopped");
    await button(page, "Why is this slow?").last().click();
    await page.getByRole("dialog").getByText("Estimated, not run").waitFor();
    await screenshots(page, "plan");
    await button(page, "Close").click();

    // With no reply to give, the model's server fails.
    await button(page, "Ask again").click();
    await sees(page, "The model did not answer");
    await screenshots(page, "model-error");
    replies.push("There were none.");
    await button(page, "Ask again").click();
    await sees(page, "There were none.");
    expect(await page.getByRole("article").count()).toBe(2);
  });

  test("a queue, a download, streaming text and an interrupted answer each show, and scrolling up is left alone", async () => {
    const proxy = await startProxy(server.url);
    const page = await open(`${proxy.url}/#token=${server.token}`);
    const stream = new Promise((resolve) => proxy.stubs.set("/api/ask", resolve));
    await box(page).fill("注文");
    await box(page).dispatchEvent("keydown", { key: "Enter", isComposing: true });
    expect(await box(page).inputValue()).toBe("注文");
    await ask(page, "Which customers ordered most?");
    const emit = async (event: object) => sendEvents(await stream, [event]);

    await emit({ type: "queued" });
    await sees(page, "answering other questions first");
    await screenshots(page, "queued");
    await emit({ type: "progress", label: "Downloading the model", done: 42, total: 100 });
    await sees(page, "42%");
    await look(page, "download");

    const scroller = page.getByRole("region", { name: "Conversation" });
    const atBottom = () =>
      scroller.evaluate((it) => it.scrollTop > 0 && it.scrollHeight - it.scrollTop - it.clientHeight < 2);
    await emit({ type: "text", text: "A line.\n\n".repeat(60) });
    await expect.poll(atBottom, { timeout: 30_000 }).toBe(true);
    await scroller.evaluate((it) => it.scrollTo(0, 100));
    await button(page, "Jump to latest").waitFor();
    await emit({ type: "text", text: "The end." });
    await sees(page, "The end.");
    expect(await scroller.evaluate((it) => it.scrollTop)).toBe(100);
    await button(page, "Jump to latest").click();
    expect(await atBottom()).toBe(true);

    await emit({ type: "error", error: { name: "PgtalkError", code: "answer_lost", message: "Its server stopped." } });
    await sees(page, "This answer was interrupted");
    expect(await page.getByText("The end.").count()).toBe(0);
    await screenshots(page, "interrupted");
    await button(page, "Reword").click();
    expect(await box(page).inputValue()).toBe("Which customers ordered most?");
  });

  test("a model's Markdown makes no request and no markup, and bends no value", async () => {
    const page = await open(server.link);
    const text = [
      "The key is __init__, and it is *rare*. <img src=x> <b>tag</b>",
      "![chart](https://example.invalid/a.png) [run](javascript:print()) [details](https://example.invalid/?row=secret)",
      "| name | kind |\n| --- | --: |\n| `key` | text |",
    ].join("\n\n");
    replies.push({ sql: "SELECT '__init__' AS key" }, text);
    await ask(page, "<i>Which</i> key?");
    await button(page, "Show SQL").waitFor();
    const answer = page.locator(".markdown");
    expect(await answer.locator("p").allTextContents()).toEqual([
      "The key is __init__, and it is rare. <img src=x> <b>tag</b>",
      "[Image not shown: chart] [run](javascript:print()) details",
    ]);
    expect(await answer.locator("img, a, b").count()).toBe(0);
    expect(await answer.locator("td").allTextContents()).toEqual(["key", "text"]);
    expect(await page.title()).toBe("<i>Which</i> key? · pgtalk");
    await screenshots(page, "markdown");
    await button(page, "details").click();
    expect(await page.getByRole("dialog").textContent()).toContain("https://example.invalid/?row=secret");
    await screenshots(page, "link");
    await page.keyboard.press("Escape");
    expect(await page.locator(":focus").textContent()).toBe("details");
  });

  test("a dropped sheet can be queried, and a write is previewed and not run", async () => {
    const page = await open(`${server.url}/?sql=SELECT+max(rate)+FROM+rate_card#token=${server.token}`);
    await page.locator(".cm-content").waitFor();
    const drag = (type: string, name: string) =>
      page.evaluate(`{
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["Country,Rate\\nNorway,0.25\\nChile,0.19\\n"], "${name}"));
        dispatchEvent(new DragEvent("${type}", { dataTransfer, cancelable: true }));
      }`);
    await drag("dragenter", "Rates.pdf");
    await sees(page, "Drop a CSV or Excel file");
    await screenshots(page, "drop");
    await drag("drop", "Rates.pdf");
    await sees(page, "does not read .pdf files");
    await screenshots(page, "bad-sheet");
    await drag("drop", "Rate card.csv");
    await page.getByRole("button", { name: /^Rate card.csv/ }).click();
    expect(await page.getByRole("dialog").textContent()).toContain("the table rate_card, with 2 rows");
    await look(page, "sheet");
    await button(page, "Close").click();
    await button(page, "Run").click();
    await page.locator(".query").getByText("0.25").waitFor();

    await retype(page, "UPDATE customers SET country = 'Peru' WHERE id = 1");
    await button(page, "Run").click();
    await screenshots(page, "write");
    await button(page, "Preview it as a change").click();
    await button(page, "Apply…").waitFor();
    await page.getByRole("radio", { name: "Change" }).click();
    replies.push("Which one?", "Which one?");
    await page.locator("textarea:focus").fill("Move a customer to Peru");
    await page.keyboard.press("Enter");
    await sees(page, "The model asks: Which one?");
    expect(await page.getByRole("alert").count()).toBe(0);
    replies.splice(0, Infinity, { sql: "UPDATE customers SET country = 'Peru' WHERE id = 2" }, "It moves.");
    await page.locator("textarea:focus").fill("Customer 2");
    await page.keyboard.press("Enter");
    await button(page, "Apply…").nth(1).waitFor();
    await page.reload();
    await button(page, "Apply…").nth(1).waitFor();
    await screenshots(page, "change");
    expect(await direct(url, "SELECT FROM customers WHERE country = 'Peru'")).toHaveLength(0);
    await button(page, "Remove Rate card.csv").click();
    await page.getByRole("list", { name: "Attached sheets" }).waitFor({ state: "detached" });
  });

  test("on a phone and by keyboard, chats are searched, opened, renamed and deleted", async () => {
    for (let turn = 1; turn <= 12; turn++)
      await server.post("/api/sql", { sql: `SELECT ${turn} AS walrus, 0 AS zero`, session: "long" });
    await server.post("/api/sql", { sql: "SELECT 1 AS other", session: "short" });
    const page = await open(server.link, { viewport: PHONE });
    await box(page).waitFor();
    await page.keyboard.press("Control+k");
    await page.locator("#chat-search:focus").waitFor();
    const chats = page.getByRole("navigation", { name: "Chats" }).getByRole("link");
    await chats.nth(1).waitFor();
    await look(page, "drawer");
    await page.keyboard.insertText("walrus");
    await chats.nth(1).waitFor({ state: "detached" });
    const drawn = new Set<string>();
    page.on(
      "request",
      (sent) => sent.url().endsWith("/api/charts") && drawn.add(sent.postDataJSON().result.cells[0][0]),
    );
    for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
    await expect.poll(() => drawn.has("12"), { timeout: 30_000 }).toBe(true);
    expect(drawn.has("3")).toBe(false);
    await button(page, "Show earlier (2)").click();
    await sees(page, "SELECT 2 AS walrus");
    expect(await page.getByRole("article").count()).toBe(12);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.width);

    await button(page, "Chat actions").press("Enter");
    await page.getByRole("menuitem", { name: "Rename" }).press("Enter");
    await page.getByRole("textbox", { name: "Name" }).fill("Sea mammals");
    await screenshots(page, "rename");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Sea mammals" }).waitFor();
    expect((await server.get("/api/sessions/long")).body.title).toBe("Sea mammals");

    await button(page, "Chat actions").press("Enter");
    await page.getByRole("menu").press("ArrowUp");
    await page.keyboard.press("Enter");
    await screenshots(page, "delete");
    await button(page, "Delete").click();
    await sees(page, "What would you like to know?");
    await page.goto(`${server.url}/chats/long`);
    await sees(page, "This chat is not among yours");
    await screenshots(page, "not-found");
  });

  test("the theme is remembered, shortcuts are listed, a chunk that an upgrade removed asks for a reload, and tabs keep in step", async () => {
    await server.post("/api/sql", { sql: COUNT, session: "upgraded" });
    const page = await open(`${server.url}/chats/upgraded#token=${server.token}`);
    await page.locator(".account").click();
    await page.getByRole("menuitemradio", { name: "Dark" }).click();
    await page.reload();
    await box(page).waitFor();
    expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(21, 24, 30)");
    await page.keyboard.press("Control+/");
    await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
    await screenshots(page, "shortcuts");
    await page.keyboard.press("Escape");

    await sees(page, "1 row");
    await page.route("**/assets/*", (route) => route.fulfill({ status: 404 }));
    await button(page, "Save as report").click();
    await sees(page, "pgtalk may have been updated");
    await page.unrouteAll();
    await button(page, "Reload").click();
    await button(page, "Save as report").click();
    await page.getByRole("dialog").press("Escape");

    await page.getByRole("link", { name: "Edits" }).press("Enter");
    await page.locator("main:focus").waitFor();
    await page.goBack();
    await sees(page, "1 row");

    const other = await page.context().newPage();
    await other.goto(page.url());
    replies.push("Yes, from here too.");
    await ask(other, "Does it work from two tabs?");
    await sees(page, "Yes, from here too.");
  });
});
