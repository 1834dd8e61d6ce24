import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { expectAccessible, lacksChromium, PHONE, screenshots, useBrowser } from "../support/browser.js";
import { lacks } from "../support/needs.js";
import { testServer } from "../support/serve.js";
import { freshDatabase, serverUrl } from "../support/server.js";

const MARKUP = "</svg><img src=x onerror=alert(1)>";
const DOCUMENT = '{"id": 9007199254740993.10, "id": null, "tags": ["a", "b"]}';
const SAMPLES = `
  CREATE TABLE samples (id bigint, note text, paid boolean, doc json);
  INSERT INTO samples VALUES
    (9007199254740993, NULL, true, '${DOCUMENT}'), (9007199254740992, '', false, 'null'), (10, 'NULL', NULL, NULL),
    (9, E' pay\\u202egnp.exe', true, '[]'), (NULL, E'=1+1\\t"x"\\ny', true, '1'), (-2, '${MARKUP}', false, '2');
  CREATE TABLE "Line Items" ("Unit Price" numeric, product text);
  INSERT INTO "Line Items" VALUES (1204.50, 'Copper kettle with a very long name, second edition'), (830, '${MARKUP}'), (95.25, 'Mug');`;

const url = serverUrl && (await freshDatabase(SAMPLES));
const server: any = url && (await testServer(url));

const editor = (page: Page) => page.locator(".cm-content");
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).last();
const choose = async (page: Page, menu: string, item: string) => {
  await button(page, menu).click();
  await page.getByRole("menu").getByText(item, { exact: true }).click();
};
/** Both count from 1, and the header is row 0. */
const cell = (page: Page, row: number, column: number) =>
  page.locator(`.grid [aria-rowindex="${row + 1}"] [aria-colindex="${column}"]`).last();
const column = (page: Page, index: number) => page.locator(`.grid td[aria-colindex="${index}"]`).allTextContents();
const clipboard = (page: Page) => page.evaluate("navigator.clipboard.readText()");
const press = async (page: Page, ...keys: string[]) => {
  for (const key of keys) await page.keyboard.press(key);
};
const soon = <T>(read: () => Promise<T>) => expect.poll(read, { timeout: 20_000 });

describe.skipIf(lacksChromium() || lacks(url, "a PostgreSQL server"))("results and the editor", () => {
  const open = useBrowser();

  async function openEditor(options = {}) {
    const page = await open(server.link, options);
    await page.getByRole("radio", { name: "SQL" }).check();
    await editor(page).waitFor();
    return page;
  }
  async function run(page: Page, sql: string) {
    const before = await page.locator(".result").count();
    await editor(page).fill(sql);
    await editor(page).press("Control+Enter");
    await page.locator(".result").nth(before).waitFor();
  }

  test("awkward values are told apart, sorted, copied and opened whole", async () => {
    const page = await openEditor();
    await run(page, `SELECT id, note AS "${MARKUP}", paid AS id, doc FROM samples`);
    expect(await page.getByRole("columnheader").allTextContents()).toEqual(["id", MARKUP, "id", "doc"]);
    expect(await column(page, 2)).toEqual(["NULL", "", "NULL", " payU+202Egnp.exe", '=1+1→"x"↵y', MARKUP]);
    for (const [row, name] of ["NULL", "empty text", /^text\s+NULL$/].entries()) {
      const named = page.getByRole("gridcell", { name, exact: true });
      expect(await named.and(cell(page, row + 1, 2)).count()).toBe(1);
    }
    expect(await page.locator("main img").count()).toBe(0);

    await cell(page, 4, 3).click();
    await page.mouse.down();
    await cell(page, 5, 2).hover();
    await page.mouse.up();
    await press(page, "Shift+ArrowLeft", "Control+c");
    expect(await clipboard(page)).toBe(`9\t pay\u202egnp.exe\ttrue\n\t"'=1+1\t""x""\ny"\ttrue`);
    await expectAccessible(page);
    await screenshots(page, "grid");

    await cell(page, 1, 4).dblclick();
    const dialog = page.getByRole("dialog", { name: "doc" });
    expect(await dialog.locator("pre").textContent()).toContain('{\n  "id": 9007199254740993.10,\n  "id": null,');
    await screenshots(page, "value");
    await button(page, "Copy value").click();
    await soon(() => clipboard(page)).toBe(DOCUMENT);

    await press(page, "Escape", "Home", "ArrowUp", "Enter");
    await soon(() => column(page, 1)).toEqual(["-2", "9", "10", "9007199254740992", "9007199254740993", "NULL"]);
    await cell(page, 0, 1).click();
    await soon(() => column(page, 1)).toEqual(["9007199254740993", "9007199254740992", "10", "9", "-2", "NULL"]);
    expect(await page.locator("[aria-sort=descending]").count()).toBe(1);

    const before = await cell(page, 0, 1).boundingBox();
    await page.mouse.move(before.x + before.width - 3, before.y + 10);
    await page.mouse.down();
    await page.mouse.move(before.x + before.width + 47, before.y + 10);
    await page.mouse.up();
    await press(page, "-");
    await soon(async () => (await cell(page, 1, 1).boundingBox()).width).toBe(before.width + 10);

    // As on plain HTTP.
    await page.evaluate("Object.defineProperty(navigator, 'clipboard', { value: undefined, configurable: true })");
    await press(page, "ArrowDown", "Control+c");
    await page.evaluate("delete navigator.clipboard");
    expect(await clipboard(page)).toBe("9007199254740993");

    await run(page, "SELECT repeat('long ', 21000) || 'end' AS essay FROM samples LIMIT 2");
    await cell(page, 1, 1).dblclick();
    await soon(() => page.getByRole("dialog").locator("pre").textContent()).toBe(`${"long ".repeat(21000)}end`);
  });

  test("10,000 rows by 200 columns keep the DOM small, and the right cells in sight", async () => {
    const page = await openEditor();
    const columns = Array.from({ length: 198 }, (_, index) => `${index % 10} AS c${index + 2}`);
    await run(page, `SELECT n, ${columns}, 'r' || n AS last FROM generate_series(1, 10001) n`);
    const grid = page.locator(".grid").last();
    const drawn = () => grid.locator("td").count();
    expect(await grid.getAttribute("aria-rowcount")).toBe("10001");
    expect(await drawn()).toBeLessThan(800);

    await grid.evaluate((element) => element.scrollTo(1e6, 5000 * 32));
    expect(await cell(page, 5001, 200).textContent()).toBe("r5001");
    const [frame, name, first] = await Promise.all(
      [grid, cell(page, 0, 200), cell(page, 5001, 200)].map((one) => one.boundingBox()),
    );
    expect([name.y - frame.y, first.y - frame.y, first.x - name.x].map(Math.round)).toEqual([0, 32, 0]);
    expect(await drawn()).toBeLessThan(800);

    await grid.press("Control+End");
    const active = async () => page.locator(`[id="${await grid.getAttribute("aria-activedescendant")}"]`).textContent();
    await soon(active).toBe("r10000");
    await press(page, "Control+Home", "ArrowUp", "Enter", "Enter", "ArrowDown");
    await soon(active).toBe("10000");
    await page.getByText("Only the loaded rows are sorted.").waitFor();
    await screenshots(page, "large");

    await button(page, "Full screen").click();
    await page.getByRole("dialog").getByRole("searchbox").fill("R999");
    await page.getByRole("dialog").getByText("11 of 10,000 rows").waitFor();
    const found = page.getByRole("dialog").locator(".grid-found");
    expect(await found.first().textContent()).toBe("r9999");
    await screenshots(page, "full");
  });

  test("a result that was cut short offers the rest, here or as a file", async () => {
    const page = await openEditor();
    await run(page, "SELECT n, date '2025-01-01' + n AS day FROM generate_series(1, 1500) n");
    // A chat keeps 1,000 rows of a result.
    await page.reload();
    await page.getByText("Cut short after 1,000 rows").waitFor();
    await expectAccessible(page);
    const saved = page.waitForEvent("download");
    await choose(page, "Get the rest", "Download all as CSV");
    expect((await saved).suggestedFilename()).toBe("result.csv");
    expect(
      readFileSync(await (await saved).path(), "utf8")
        .trim()
        .split("\r\n"),
    ).toHaveLength(1501);
    await choose(page, "Get the rest", "Show more rows here");
    await page.getByText("1,500 rows", { exact: true }).waitFor();
    expect(await page.getByText("Cut short").count()).toBe(0);
  });

  test("on a phone, a chart keeps its text's size, a tap opens a value, and one row is no grid", async () => {
    const page = await openEditor({ viewport: PHONE, hasTouch: true, isMobile: true });
    await run(page, `SELECT product, "Unit Price" FROM "Line Items"`);
    const chart = page.getByRole("img", { name: "Bar chart: Unit Price by product" });
    const [box, drawnWidth] = [await chart.boundingBox(), await chart.getAttribute("width")];
    expect(box.width).toBe(Number(drawnWidth));
    expect(await chart.locator(".value").allTextContents()).toEqual(["1204.50", "830", "95.25"]);
    const description = page.locator(`[id="${await chart.getAttribute("aria-describedby")}"]`);
    expect(await description.textContent()).toContain("Lowest: Mug, 95.25");
    await screenshots(page, "bars");
    await choose(page, "Chart", "Pie");
    await page.getByRole("img", { name: "Pie chart" }).waitFor();
    await screenshots(page, "pie");

    await cell(page, 2, 1).tap();
    await cell(page, 2, 1).tap();
    expect(await page.getByRole("dialog").locator("pre").textContent()).toBe(MARKUP);
    await button(page, "Close").tap();

    await run(page, "SELECT 12345678901234567890.10 AS total");
    await screenshots(page, "figure");
    await page.getByRole("row", { name: "total 12345678901234567890.10" }).waitFor();
    await run(page, "SELECT * FROM samples LIMIT 1");
    await page.getByRole("row", { name: "paid true" }).waitFor();
    await screenshots(page, "single");
    await run(page, "SELECT * FROM samples LIMIT 0");
    await page.getByText("no rows matched").waitFor();
    await expectAccessible(page);
    await screenshots(page, "none");
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.width);
  });

  test("the editor completes quoted names, marks an error, lets the focus go, and says why a write is not run", async () => {
    const page = await openEditor();
    const pick = (name: RegExp) => page.getByRole("option", { name }).click();
    await editor(page).pressSequentially('TABLE "Li');
    await pick(/^Line Items/);
    expect(await editor(page).textContent()).toBe('TABLE "Line Items"');
    await editor(page).fill('SELECT 1 FROM "Line Items" l WHERE ');
    await editor(page).pressSequentially("l.");
    await page.getByRole("option", { name: /^product/ }).waitFor();
    await screenshots(page, "completion");
    await pick(/^Unit Price/);
    expect(await editor(page).textContent()).toBe('SELECT 1 FROM "Line Items" l WHERE l."Unit Price"');

    await editor(page).fill("TABLE ");
    await editor(page).pressSequentially("samples");
    await page.getByRole("option", { name: /^samples/ }).waitFor();
    await press(page, "Enter");
    expect(await page.locator(".cm-line").count()).toBe(2);

    await editor(page).fill("SELECT '😀😀',\ntotl, 1 FROM samples;");
    await editor(page).press("Meta+Enter");
    expect(await page.locator(".cm-error").textContent()).toBe("totl");
    expect(await page.getByRole("textbox", { name: "SQL" }).getAttribute("aria-invalid")).toBe("true");
    await screenshots(page, "error");
    await press(page, "Space");
    await page.locator(".cm-error").waitFor({ state: "detached" });
    await press(page, "Tab");
    expect(await page.locator(".sql-editor:focus-within").count()).toBe(0);

    await editor(page).fill("DELETE FROM samples");
    await editor(page).press("Control+Enter");
    await page.getByText("can allow changes with --allow-edits").waitFor();
    expect(await button(page, "Run again").count()).toBe(0);
  });
});
