import { describe, expect, test } from "vitest";
import { expectAccessible, lacksChromium, PHONE, screenshots, useBrowser } from "../support/browser.js";
import { liveTeam } from "../support/live-team.js";
import { testServer } from "../support/serve.js";
import { direct } from "../support/server.js";
import { lacksCluster, logIn } from "../support/team.js";

const NOTE = "Call the customer before <b>Friday</b>, and check the card. They asked twice about the delivery window.";
const SETUP = `ALTER TABLE orders ADD note text, ADD reference text, ADD is_gift boolean DEFAULT true, ADD grade text DEFAULT 't';
  UPDATE orders SET note = '${NOTE}' WHERE id = 3`;
const CANCEL =
  "UPDATE orders SET state = 'canceled', reference = '', is_gift = false, grade = 'f', note = replace(note, 'Friday', 'Monday') WHERE id = 3";

describe.skipIf(lacksChromium() || lacksCluster())("the edits page", () => {
  const open = useBrowser();

  test("one person proposes a change, another applies it, and the two undo it", async () => {
    const url = await liveTeam(SETUP);
    const script = [{ sql: CANCEL }, "Order 3 is canceled."];
    const server = await testServer(url, { login: "postgres", store: url, allowEdits: true, approval: true, script });
    const pageOf = async (role: string, path: string) =>
      open(`${server.url}${path}#token=${(await logIn(server, role)).token}`);
    const state = async () => (await direct(url, "SELECT state FROM orders WHERE id = 3"))[0]?.[0];
    const press = (within, name: string) => within.getByRole("button", { name, exact: true }).click();

    const support = await pageOf("support", "/edits/new");
    await support.getByLabel("What should change?").fill("Cancel order 3");
    await screenshots(support, "edits-new");
    await press(support, "Preview the change");
    await support.getByText("You proposed this, so someone else must apply it.").waitFor();
    expect(await support.getByRole("button", { name: "Apply" }).count()).toBe(0);
    await screenshots(support, "edits-own");

    const lead = await pageOf("lead", "/edits");
    await lead.getByRole("link", { name: /Edits 1 waiting/ }).waitFor();
    await lead.getByText("If applied: 1 row updated in orders").waitFor();
    await screenshots(lead, "edits-waiting");
    await lead.getByRole("link", { name: "Cancel order 3" }).click();
    const changed = lead.getByRole("group", { name: "Change 1 row in orders" });
    await changed.waitFor();
    expect(await changed.locator("mark").allTextContents()).toEqual(["Friday", "Monday"]);
    expect(await changed.locator("del").allTextContents()).toEqual(["open", NOTE, "NULL", "true", "t"]);
    expect(await changed.locator("ins").getByRole("img", { name: "empty text" }).count()).toBe(1);
    await lead.getByRole("group", { name: "Delete 2 rows from holds" }).waitFor();
    await expectAccessible(lead);
    await press(lead, "Apply…");
    expect(await lead.getByRole("dialog").textContent()).toContain("It deletes 2 rows and changes 1 row, in 2 tables");
    await screenshots(lead, "edits-confirm");
    expect(await state()).toBe("open");
    await press(lead.getByRole("dialog"), "Apply");
    await lead.getByRole("link", { name: "History and undo" }).click();
    expect(await state()).toBe("canceled");

    await press(lead, "Request an undo…");
    await lead.getByLabel("Reason").fill("It was order 4");
    await screenshots(lead, "edits-undo");
    await press(lead, "Request the undo");
    await lead.getByText("You asked for this undo, so someone else must carry it out.").waitFor();
    expect(await state()).toBe("canceled");

    // The author's page, left open, learns of it when they come back to the tab.
    await support.evaluate("dispatchEvent(new Event('focus'))");
    await support.getByRole("link", { name: "History and undo" }).waitFor();
    await support.setViewportSize(PHONE);
    await support.getByRole("main").getByRole("link", { name: "Edits" }).click();
    await support.getByText("Undo requested by").waitFor();
    await expectAccessible(support);
    await support.getByRole("link", { name: "Cancel order 3" }).click();
    await press(support, "Undo…");
    await support.getByRole("group", { name: "Add 2 rows to holds" }).waitFor();
    await expectAccessible(support);
    await press(support.getByRole("dialog"), "Undo");
    await support.getByText("Undone by").waitFor();
    await screenshots(support, "edits-undone");
    expect(await support.getByRole("main").getByRole("listitem").allTextContents()).toEqual([
      expect.stringMatching(/^Proposed by support \(you\)/),
      expect.stringMatching(/^Applied by lead/),
      expect.stringMatching(/^Undo requested by lead.*It was order 4/),
      expect.stringMatching(/^Undone by support/),
    ]);
    expect(await state()).toBe("open");
  });
});
