import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { toHtml } from "../../src/render/html.js";
import { executablePath, lacksChromium } from "../support/browser.js";
import { day, rows, turn } from "./samples.js";

const report = (result) => toHtml([turn({ results: [{ sql: "SELECT 1", ...result }] })], "Report");

test("a chart is the same in every time zone", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const labels = [];
  for (const zone of ["America/Chicago", "Pacific/Auckland"]) {
    vi.stubEnv("TZ", zone);
    const html = report(rows("d:time, n:number", ["2024-02-29", "1"], ["2024-03-01", "2"]));
    labels.push(html.match(/[\d-]{10}(?=<\/text>)/g));
  }
  expect(labels).toEqual(Array(2).fill(["2024-02-29", "2024-03-01"]));
});

describe.skipIf(lacksChromium())("in a browser", () => {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  async function open(html: string) {
    const page = await browser.newPage({ offline: true });
    const noise: string[] = [];
    page.on("console", (message) => noise.push(message.text()));
    page.on("request", (request) => noise.push(request.url()));
    await page.setContent(html);
    return { page, noise, texts: (selector: string) => page.locator(selector).allTextContents() };
  }

  test("stored text stays text everywhere, charts included", async () => {
    const text = `</svg><b x="'">&lt;\\`;
    const name = `a.b["c"]'\\${text}`;
    const ranking = { ...rows("k, n:number", [text, "2"], ["__proto__", "1"]), columns: [name, name], sql: text };
    const split = rows(
      "m, k, n:number",
      ["2024-01", text, "1"],
      ["2024-02", text, "2"],
      ["2024-02", "constructor", "2"],
    );
    const turns = [
      turn({ at: text, question: text, answer: text, warnings: [text], results: [ranking] }),
      turn({ results: [ranking, { ...split, columns: [name, name, name], sql: text }] }),
    ];
    const { page, noise, texts } = await open(toHtml(turns, text));

    expect(await page.locator('b, [x="\'"], script').count()).toBe(0);
    expect(await page.title()).toBe(text);
    for (const selector of [
      "h1",
      "h2",
      "time",
      "article > p",
      "td",
      "code",
      "details td",
      "text.label",
      "text.legend",
    ]) {
      expect(await texts(selector), selector).toContain(text);
    }
    expect(await texts("th")).toContain(name);
    expect(await texts(".warning")).toEqual([`Warning: ${text}`]);
    expect(await page.locator("rect.bar").count()).toBe(2);
    expect(noise).toEqual([]);
  });

  test("values are exact in the table and on the bars, and NULL gets no bar", async () => {
    const big = "12345678901234567890.0123456789";
    const { page, texts } = await open(report(rows("k, n:number", ["a", big], ["", "-0.50"], ["NULL", null])));
    expect(await texts("td")).toEqual(["a", big, "", "-0.50", "'NULL'", "NULL"]);
    expect(await texts("text.value")).toEqual([big, "-0.50", "NULL"]);
    expect(await page.locator("rect.bar").count()).toBe(2);
  });

  test("a line breaks at a missing day and at NULL", async () => {
    const cells = [0, 1, 3, 4, 5, 6, 7].map((at) => [day(at), at === 5 ? null : "1"]);
    const { page } = await open(report(rows("d:time, n:number", ...cells)));
    expect((await page.locator("path.line").getAttribute("d")).match(/M/g)).toHaveLength(3);
  });

  test("a result that was cut short says so, and has no chart", async () => {
    const { texts } = await open(report({ ...rows("k, n:number", ["a", "2"], ["b", "1"]), truncated: true }));
    expect(await texts(".warning, svg")).toEqual(["Cut short after 2 rows: the result has more."]);
  });

  test("the policy stops a script, had one got in", async () => {
    const html = toHtml([], "Report").replace("<main>", "<script>document.title = 'ran'</script><main>");
    const { page, noise } = await open(html);
    expect(await page.title()).toBe("Report");
    expect(noise.join()).toContain("Content Security Policy");
  });

  test("the page follows dark mode, fits a phone, and prints light with every row", async () => {
    const cells = Array.from({ length: 40 }, (_, at) => [day(at), String(at)]);
    const { page } = await open(report(rows("d:time, n:number", ...cells)));
    const look = () =>
      page.evaluate(() => {
        const table = document.querySelector(".rows") as Element;
        return [getComputedStyle(document.body).backgroundColor, table.scrollHeight > table.clientHeight];
      });
    await page.setViewportSize({ width: 360, height: 640 });
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await look()).toEqual(["rgb(20, 23, 28)", true]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    await page.emulateMedia({ media: "print" });
    expect(await look()).toEqual(["rgb(255, 255, 255)", false]);
  });
});
