import type { Page } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { expectAccessible, lacksChromium, screenshots, useBrowser } from "../support/browser.js";
import { freePort } from "../support/cluster.js";
import { CLIENT, startProvider } from "../support/oidc-provider.js";
import { testServer } from "../support/serve.js";
import { lacksCluster, logIn, passwordOf, teamDatabase } from "../support/team.js";

const missing = lacksChromium() || lacksCluster();
const url = missing ? "" : await teamDatabase(["support", "analyst"]);

const box = (page: Page) => page.getByRole("textbox", { name: "Ask a question" });
const alert = (page: Page) => page.getByRole("alert").textContent();
async function look(page: Page, name: string) {
  await expectAccessible(page);
  await screenshots(page, name);
}
async function signOut(page: Page, person: string) {
  await page.getByRole("button", { name: person, exact: true }).click();
  await page.getByRole("menuitem", { name: "Sign out", exact: true }).click();
}

describe.skipIf(missing)("the login page", () => {
  const open = useBrowser();

  test("takes a password, and keeps a draft through an ended login for its author alone", async () => {
    const server = await testServer(url, { login: "postgres" });
    const page = await open(server.url);
    async function signIn(user: string, password = passwordOf(user)) {
      await page.getByLabel("User name").fill(user);
      await page.getByLabel("Password").fill(password);
      await page.keyboard.press("Enter");
    }
    async function withEndedLogin(act: () => Promise<void>) {
      await (await logIn(server, "support")).post("/api/logout", { everywhere: true });
      await act();
      await page.getByRole("heading", { name: "Sign in again" }).waitFor();
    }

    await signIn("support", "wrong");
    expect(await alert(page)).toContain("The user name or the password is wrong");
    await look(page, "login-password");
    await signIn("support");
    await box(page).fill("Which orders are late?");
    await withEndedLogin(() => box(page).press("Enter"));
    await screenshots(page, "login-expired");
    await signIn("support");
    expect(await box(page).inputValue()).toBe("Which orders are late?");

    await page.getByRole("link", { name: "Reports" }).click();
    await page.getByRole("link", { name: "New report" }).click();
    const description = page.getByLabel("Description");
    await description.fill("For the weekly call");
    await withEndedLogin(() => page.getByLabel("Search chats").fill("late"));
    await signIn("support");
    expect(await description.inputValue()).toBe("For the weekly call");
    await withEndedLogin(() => page.getByLabel("Search chats").fill("late"));
    await signIn("analyst");
    expect(await description.inputValue()).toBe("");
    await page.getByRole("link", { name: "New chat" }).click();
    expect(await box(page).inputValue()).toBe("");

    const token: string = await page.evaluate("localStorage['pgtalk.token']");
    await signOut(page, "analyst");
    await page.getByRole("heading", { name: "Sign in", exact: true }).waitFor();
    expect((await server.as(token).get("/api/me")).body.error.code).toBe("login_ended");
  });

  test("takes a pasted link, and warns before it ends it", async () => {
    const server = await testServer(url);
    const page = await open(server.url);
    const paste = (text: string) =>
      page
        .getByLabel("Link or token")
        .fill(text)
        .then(() => page.keyboard.press("Enter"));
    await paste(server.link.slice(0, -9));
    expect(await alert(page)).toContain("That link does not work");
    await look(page, "login-link");
    await paste(server.link);
    await signOut(page, "owner");
    await page.getByRole("dialog").getByRole("button", { name: "Sign out" }).click();
    await page.getByLabel("Link or token").waitFor();
    expect((await server.get("/api/me")).status).toBe(401);
  });

  test("goes to the provider and back to the same address, with no token in any request's address", async () => {
    const port = await freePort();
    const provider = await startProvider(`http://127.0.0.1:${port}/api/login/callback`, {
      member: { email: "support@example.com", groups: ["helpdesk"] },
    });
    onTestFinished(async () => void (await provider.close()));
    const roles = [{ role: "support", claim: "groups", value: "helpdesk" }];
    const oidc = { ...CLIENT, issuer: provider.issuer, scope: "openid profile email", roles, settings: {} };
    const server = await testServer(url, { login: "oidc", port, oidc });
    const page = await open(`${server.url}/chats/late?from=mail`, { origins: [provider.issuer] });
    const requested: string[] = [];
    page.on("request", (request) => requested.push(request.url().replace(/#.*/, "")));
    async function signIn(account: string) {
      await page.getByRole("link", { name: "Sign in with your work account" }).click();
      await page.getByRole("link", { name: account }).click();
    }

    await signIn("cancel");
    expect(await alert(page)).toContain("cancelled");
    await look(page, "login-provider");
    await signIn("member");
    await page.getByText("support@example.com").waitFor();
    expect(page.url()).toBe(`${server.url}/chats/late?from=mail`);
    expect(requested.join()).not.toContain(await page.evaluate("localStorage['pgtalk.token']"));
    expect(await page.context().cookies(server.url)).toEqual([]);
  });
});
