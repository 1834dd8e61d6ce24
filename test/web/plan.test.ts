import { describe, expect, test } from "vitest";
import { expectAccessible, lacksChromium, screenshots, useBrowser } from "../support/browser.js";
import { testServer } from "../support/serve.js";
import { freshDatabase, lacksServer } from "../support/server.js";

describe.skipIf(lacksServer() || lacksChromium())("the plan of a query", () => {
  const open = useBrowser();

  test("is told in words and steps, with advice that can be measured", async () => {
    const url = await freshDatabase(`
      CREATE TABLE orders AS SELECT i AS id, i % 4000 AS "<b>", i % 9 AS shop FROM generate_series(1, 60000) i;
      CREATE TABLE shops AS SELECT i AS id, 'shop ' || i AS name FROM generate_series(0, 8) i;
      ANALYZE`);
    const server = await testServer(url);
    expect((await server.as().post("/api/plan", { sql: "SELECT 1" })).status).toBe(401);
    expect((await server.post("/api/plan", {})).body.error.code).toBe("invalid_request");
    expect((await server.post("/api/tune", { sql: "DROP TABLE orders" })).body.error.code).toBe("statement_refused");
    expect((await server.post("/api/plan", { sql: "DELETE FROM orders", analyze: true })).body.measured).toBe(false);

    const sql = 'SELECT name, count(*) FROM orders JOIN shops s ON s.id = shop WHERE "<b>" = 7 GROUP BY 1 ORDER BY 2';
    await server.post("/api/sql", { sql, session: "slow" });
    const page = await open(`${server.url}/chats/slow#token=${server.token}`);
    await page.getByRole("button", { name: "Query plan" }).click();
    const region = (name: string) => page.getByRole("region", { name });
    await region("What would help").getByText("Not measured").waitFor();
    expect(await region("Summary").innerText()).toMatch(/Estimated.*reading all of orders.*chosen by <b>/s);
    expect(await page.locator(".plan-heavy").innerText()).toMatch(/9\d%.*Read all of orders.*"<b>" = 7/s);
    await expectAccessible(page);
    await screenshots(page, "plan");

    await page.getByRole("button", { name: "Run and time it" }).click();
    await region("Summary").getByText("15 of 60,000 rows").waitFor();
    await page.getByRole("button", { name: "Measure on a copy" }).click();
    await region("What would help").getByText("Measured on a copy").waitFor();
    // Both serve the query, and the clock decides between them.
    expect(await region("What would help").innerText()).toMatch(/ON public\.orders \((shop, )?"<b>"/);
    await screenshots(page, "plan-measured");
  });
});
