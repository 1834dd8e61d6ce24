import { describe, expect, test } from "vitest";
import { expectAccessible, lacksChromium, screenshots, useBrowser } from "../support/browser.js";
import { testServer } from "../support/serve.js";
import { direct, freshDatabase, lacksServer } from "../support/server.js";

describe.skipIf(lacksServer() || lacksChromium())("the health page", () => {
  const open = useBrowser();

  test("shows the findings and what was not checked, and a copied fix makes its finding go", async () => {
    const url = await freshDatabase(`
      CREATE TABLE orders (id serial PRIMARY KEY, "<b>" int);
      SELECT setval('orders_id_seq', 2100000000);
      ${'CREATE INDEX ON orders ("<b>");'.repeat(5)}`);
    const server = await testServer(url);
    expect((await server.as().get("/api/health")).status).toBe(401);
    const page = await open(`${server.url}/health#token=${server.token}`);
    const section = (name: RegExp) => page.locator("section", { has: page.getByRole("heading", { name }) });
    const twins = section(/Duplicate indexes/);
    await twins.getByRole("button", { name: "Show 1 more" }).click();
    await expect.poll(() => twins.getByRole("heading", { level: 3 }).count()).toBe(4);
    expect(await twins.innerText()).toContain('public.orders ("<b>")');
    expect(await section(/Not checked/).innerText()).toContain("CREATE EXTENSION pg_stat_statements");
    await expectAccessible(page);
    await screenshots(page, "health");

    const sequences = section(/Sequences running out/);
    expect(await sequences.innerText()).toMatch(/Critical.*97% of the way/s);
    await sequences.getByRole("button", { name: "Copy SQL" }).click();
    await direct(url, await page.evaluate("navigator.clipboard.readText()"));
    await page.getByRole("button", { name: "Check again" }).click();
    await sequences.waitFor({ state: "detached" });
  });
});
