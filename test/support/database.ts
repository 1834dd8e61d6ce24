import pLimit from "p-limit";
import { afterAll, vi } from "vitest";
import { serverEndpoint } from "../../src/gateway/connection/server.js";
import { openDatabase } from "../../src/gateway/database.js";
import { embeddedEndpoint } from "../../src/gateway/embedded/embedded.js";
import { awkward, direct, freshDatabase, serverUrl } from "./server.js";

/**
 * A `Database` that holds `sql`, for a whole test file: on the server, or in PGlite where there is none.
 * Call it at the top of the file. `url` is empty in PGlite.
 */
export async function testDatabase(sql = awkward) {
  const url = serverUrl && (await freshDatabase(sql));
  const endpoint = url ? await serverEndpoint(url) : embeddedEndpoint({ sql, label: "test" });
  const opened = vi.spyOn(endpoint, "open");
  const db = await openDatabase(endpoint);
  const own = url ? await endpoint.open() : undefined;
  afterAll(async () => {
    await own?.client.end();
    await db.close();
  });
  const inTurn = pLimit(1);

  /** Runs SQL behind pgtalk's back, with pg's own parsers, and gives the last statement's result. */
  const run = (text: string) =>
    inTurn(async () => {
      // PGlite has one session, so there the Database's own connection is borrowed.
      const { client } = own ?? (await db.query("SELECT").then(() => opened.mock.results.at(-1)?.value));
      return [await client.query(text)].flat().at(-1);
    });
  /** A host's `QueryFn`, with no transaction of its own. */
  const host = async (text: string) => {
    const { fields, rows } = await run(text);
    return { columns: fields.map((field) => field.name), rows };
  };
  return { db, url, run, host };
}

/** Waits until so many statements that hold `text` are running in a database of the server. */
export function untilRunning(url: string, text: string, count: number) {
  const sql = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND state = 'active'
    AND pid <> pg_backend_pid() AND query LIKE '%${text}%' AND query NOT LIKE 'EXPLAIN%'`;
  return vi.waitUntil(async () => (await direct(url, sql)).length === count, { timeout: 10_000, interval: 20 });
}
