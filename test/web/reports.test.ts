import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { expectAccessible, lacksChromium, PHONE, screenshots, useBrowser } from "../support/browser.js";
import { untilRunning } from "../support/database.js";
import { testServer } from "../support/serve.js";
import { freshDatabase, lacksServer } from "../support/server.js";

const SHOP = `
  CREATE TYPE status AS ENUM ('paid', 'sent', 'lost');
  CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, email text UNIQUE);
  CREATE TABLE orders (id bigint PRIMARY KEY, customer_id int REFERENCES customers, status status, at timestamp, gift bool);
  COMMENT ON TABLE orders IS 'One for each <b>checkout</b>.';
  COMMENT ON COLUMN customers.email IS 'Where receipts go.';
  INSERT INTO customers VALUES (1, 'Shop A', 'a@example.com'), (2, 'Shop B', NULL);
  INSERT INTO orders VALUES (9007199254740993, 1, 'paid', '2026-01-05', true), (102, 2, 'sent', '2026-02-05', true),
    (103, 2, 'paid', '2026-03-05', false), (104, 1, 'lost', '2026-03-06', true)`;

describe.skipIf(lacksChromium() || lacksServer())("the reports and schema pages", () => {
  const open = useBrowser();
  let url;
  let server;
  const at = (path) => `${server.url}${path}#token=${server.token}`;
  const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
  const shows = (page, text) => page.getByRole("gridcell", { name: text, exact: true }).waitFor();
  const check = async (page, name) => {
    await expectAccessible(page);
    await screenshots(page, name);
  };
  beforeAll(async () => {
    url = await freshDatabase(SHOP);
    const sql = "SELECT id, status FROM orders WHERE status IN ('paid', 'lost') AND at >= '2026-03-01' AND gift = true";
    server = await testServer(url, { script: [{ sql }, "There is one."], options: { private: ["customers.email"] } });
  });

  it("writes a report, runs it from a typed form and from its address, and deletes it", async () => {
    const page = await open(at("/reports"));
    await page.getByText("No reports yet").waitFor();
    await screenshots(page, "reports-empty");
    await page.getByRole("link", { name: "New report" }).click();
    await page.getByLabel("Name").fill("Orders / day");
    const editor = page.locator(".cm-content");
    await editor.fill("SELECT nope FROM orders");
    await page.getByText('column "nope" does not exist').first().waitFor();
    for (const key of ["ControlOrMeta+a", "Backspace"]) await editor.press(key);
    await editor.fill(`SELECT id, status FROM orders
      WHERE (:status IS NULL OR status = :status) AND at >= :since AND gift = :gift AND id <> ALL(:except)`);
    await page.getByLabel("Except").fill("104, 105");
    await check(page, "report-editor");
    await press(page, "Save report");

    await page.getByText("Fill in the form").waitFor();
    expect(await page.getByLabel("Since").getAttribute("type")).toBe("date");
    await page.getByLabel("Since").fill("2026-01-01");
    await page.getByRole("checkbox", { name: "Gift" }).check();
    await press(page, "Run");
    await shows(page, "9007199254740993");
    await check(page, "report-run");
    await page.getByLabel("Except").fill("x");
    await press(page, "Run");
    await page.getByRole("alert").getByText("cannot take that value").waitFor();
    await page.goBack();
    await shows(page, "102");

    await page.goto(page.url().replace("status=", "status=sent"));
    await page.getByText("102", { exact: true }).waitFor();
    expect(await page.getByLabel("Status", { exact: true }).inputValue()).toBe("sent");
    await page.getByRole("button", { name: /Download/ }).click();
    const [file] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("menuitem", { name: /CSV/ }).click(),
    ]);
    expect(readFileSync(await file.path(), "utf8")).toBe("id,status\r\n102,sent\r\n");

    await press(page, "More for this report");
    await page.getByRole("menuitem", { name: "Delete" }).click();
    await press(page, "Delete");
    await page.getByText("No reports yet").waitFor();
  });

  it("saves an answer with its values as fields, and replaces another report only when told to", async () => {
    await server.post("/api/reports", { name: "Which gifts are late", sql: "SELECT 1" });
    const page = await open(at("/?q=which gifts are late?"));
    await page.getByRole("textbox", { name: "Ask a question" }).press("Enter");
    await page.getByText("There is one.").first().waitFor();
    await press(page, "Save as report");
    await page.getByRole("checkbox", { name: "Status paid, lost" }).check();
    await page.getByRole("checkbox", { name: "At from 2026-03-01" }).check();
    await page.getByLabel("At from", { exact: true }).fill("2026-01-01");
    await press(page, "Save report");
    await page.getByRole("alert").getByText("already").waitFor();
    await check(page, "report-dialog");
    await press(page, "Replace it");
    await press(page, "Open report");
    await shows(page, "9007199254740993");
    await page.getByRole("checkbox", { name: "sent" }).check();
    await press(page, "Run");
    await shows(page, "102");
    expect(new URL(page.url()).search).toBe("?status=paid%2C+lost%2C+sent&at_from=2026-01-01");
  });

  it("finds a report on a phone, and Stop cancels its statement", async () => {
    await server.post("/api/reports", { name: "Slow", description: "It <i>waits</i>.", sql: "SELECT pg_sleep(14)" });
    await server.post("/api/reports", { name: "Customers", sql: "SELECT name FROM customers WHERE id = :customer_id" });
    const page = await open(at("/reports"), { viewport: PHONE });
    await page.getByText("It <i>waits</i>.").waitFor();
    await check(page, "reports-list");
    await page.getByLabel("Search reports").fill("WAITS");
    await page.getByRole("link", { name: "Customers" }).waitFor({ state: "detached" });
    await page.getByRole("link", { name: "Slow" }).click();
    await untilRunning(url, "pg_sleep(14)", 1);
    await press(page, "Stop");
    await untilRunning(url, "pg_sleep(14)", 0);
  });

  it("searches the schema, follows a key, and previews rows", async () => {
    const page = await open(at("/schema"));
    const search = page.getByLabel("Search tables and columns");
    await search.fill("receipts");
    await page.getByText("1 table", { exact: true }).waitFor();
    await search.press("Enter");
    await page.getByRole("row", { name: /email.*Unique.*Private.*Where receipts go/ }).waitFor();
    await check(page, "schema-customers");
    await page.getByRole("link", { name: "orders" }).click();
    await page.getByText("One for each <b>checkout</b>.").waitFor();
    await page.getByRole("row", { name: /customer_id.*Links to customers/ }).waitFor();
    await search.fill("");
    await screenshots(page, "schema-orders");
    await page.getByRole("tab", { name: "Preview rows" }).click();
    await shows(page, "9007199254740993");
    await screenshots(page, "schema-preview");
    expect(await page.getByRole("link", { name: "Ask about it" }).getAttribute("href")).toBe("/?q=In+orders%2C+");
  });
});
