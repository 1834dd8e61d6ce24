import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { lacks } from "./needs.js";
import { findProgram } from "./programs.js";

export const PHONE = { width: 375, height: 720 };

export const executablePath =
  process.env.TEST_CHROMIUM ?? ["chromium", "chromium-browser", "google-chrome"].map(findProgram).find(Boolean);

/** For `describe.skipIf`. */
export const lacksChromium = () => lacks(executablePath, "Chromium: put it on PATH, or set TEST_CHROMIUM");

const DISABLED_FEATURES = [
  // Each new profile would start a renderer for an address bar that nobody sees, which costs more than our page does.
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,LensOverlay",
  // Chromium reads only the last such flag, so Playwright's own that keep it offline and predictable are repeated.
  "MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable",
  "PaintHolding,DestroyProfileOnBrowserClose,AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect",
];

interface OpenOptions extends BrowserContextOptions {
  /** Origins other than the address's own that the page may reach, such as a login provider's. */
  origins?: string[];
}

/**
 * One Chromium for the enclosing `describe`. Each `open` is a new profile, which closes with its test. The test fails
 * if a page throws, logs an error, breaks the content security policy or reaches for another origin.
 * The pages are those in dist/web, which `npm run build:web` makes.
 */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: [`--disable-features=${DISABLED_FEATURES}`] });
  });
  afterAll(() => browser?.close());

  return async function open(address: string, { origins = [], ...options }: OpenOptions = {}): Promise<Page> {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      reducedMotion: "reduce",
      permissions: ["clipboard-read", "clipboard-write"],
      ...options,
    });
    context.setDefaultTimeout(30_000);
    const allowed = [new URL(address).origin, ...origins];
    const faults: string[] = [];
    context.on("weberror", (thrown) => faults.push(`Thrown: ${thrown.error().stack}`));
    context.on("console", (message) => {
      // Chromium logs a breach of the policy as an error. It also logs every 4xx, which a page is meant to handle.
      const isStatus = message.text().startsWith("Failed to load resource");
      if (message.type() === "error" && !isStatus) faults.push(`Logged: ${message.text()}`);
    });
    context.on("request", (request) => {
      const { protocol, origin } = new URL(request.url());
      if (protocol !== "data:" && !allowed.includes(origin)) faults.push(`Requested: ${request.url()}`);
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(address);
    return page;
  };
}

/** Runs axe on the page as it is: every rule in light, and again for contrast in dark. */
export async function expectAccessible(page: Page) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const violations = await page.evaluate(`(async () => {
    const { dataset } = document.documentElement;
    const [before, found] = [dataset.theme, []];
    for (const [theme, options] of [["light", {}], ["dark", { runOnly: ["color-contrast"] }]]) {
      dataset.theme = theme;
      const { violations } = await axe.run(document, { ...options, resultTypes: ["violations"], preload: false });
      for (const { id, nodes } of violations) found.push(...nodes.map((node) => [theme, id, node.html, node.failureSummary].join(" | ")));
    }
    dataset.theme = before;
    return found;
  })()`);
  expect(violations).toEqual([]);
}

/** With TEST_SCREENSHOTS set to a folder, saves the page there at both widths and in both themes, to be looked at. */
export async function screenshots(page: Page, name: string) {
  const folder = process.env.TEST_SCREENSHOTS;
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  const before = page.viewportSize() ?? PHONE;
  for (const size of before.width === PHONE.width ? [PHONE] : [before, PHONE]) {
    await page.setViewportSize(size);
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(folder, `${name}-${size.width}-${colorScheme}.png`) });
    }
  }
  await page.setViewportSize(before);
}
