import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../errors.js";
import { folder } from "../files/folders.js";
import type { Endpoint } from "../gateway/connection/endpoint.js";
import { embeddedEndpoint } from "../gateway/embedded/embedded.js";
import { claim } from "./claim.js";

/** Raise it when the shop or PGlite changes, so that a shop made earlier the same day is not opened. */
const FORMAT = 1;

/** The demo shop. It is kept in the cache folder, edits included, until the day changes. */
export async function demoEndpoint(onNotice: (message: string) => void): Promise<Endpoint> {
  const today = localDate(new Date());
  const sql = async (): Promise<string> => {
    onNotice("Setting up the demo shop, which takes a few seconds.");
    return (await import("./shop.js")).shopSql(today);
  };
  const temporary = (reason: string): Endpoint => {
    onNotice(`${reason}, so this is a temporary copy: changes to it will not be kept.`);
    return embeddedEndpoint({ sql, label: "demo (temporary copy)" });
  };

  const home = folder("cache", "demo");
  const name = `shop-${FORMAT}-${today}`;
  let release: Awaited<ReturnType<typeof claim>>;
  try {
    release = await claim(home);
    if (!release) return temporary("Another pgtalk has the demo shop open");
    const outdated = (await readdir(home)).filter((entry) => entry.startsWith("shop-") && entry !== name);
    for (const entry of outdated) await rm(join(home, entry), { recursive: true });
  } catch (error) {
    await release?.();
    return temporary(`The demo shop cannot be stored (${messageOf(error)})`);
  }

  const shop = embeddedEndpoint({ sql, dataDir: join(home, name), label: "demo" });
  let closing: Promise<void> | undefined;
  return {
    label: shop.label,
    capacity: shop.capacity,
    open: (signal) => shop.open(signal),
    // Only once, or it would release the next holder's claim.
    close: () => (closing ??= shop.close().finally(release)),
  };
}

function localDate(now: Date): string {
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
