import { randomBytes } from "node:crypto";
import { messageOf, SqlExecutionError } from "../errors.js";
import { formatConnection, parseConnection } from "./connection/connection-string.js";
import { serverEndpoint } from "./connection/server.js";
import { type Database, openDatabase } from "./database.js";
import { ownedDriver } from "./owned-driver.js";

/**
 * A new database that holds `script`: on the server that `connection` names or, with none, in PGlite.
 * Closing it drops it, and nothing else. The script is the user's own file, and runs with no policy.
 */
export async function openScratch(
  connection: string | undefined,
  script: string,
  signal?: AbortSignal,
): Promise<Database> {
  // pg_dump fences its output with these two commands, which only psql knows.
  const sql = `${script.replace(/^\\(un)?restrict \w+\r?$/gm, "")}\n;ANALYZE`;
  if (/^COPY .* FROM stdin;\r?$/m.test(sql)) {
    throw new SqlExecutionError("sql_error", "COPY FROM stdin needs psql. Make the file with pg_dump --inserts.");
  }
  if (connection === undefined) {
    const { embeddedEndpoint } = await import("./embedded/embedded.js");
    return openDatabase(embeddedEndpoint({ sql, label: "scratch" }), signal);
  }

  const name = `pgtalk_scratch_${randomBytes(8).toString("hex")}`;
  const inside = formatConnection({ ...parseConnection(connection), dbname: name });
  await runScript(connection, `CREATE DATABASE ${name}`, signal).catch((cause) => {
    if (!(cause instanceof SqlExecutionError)) throw cause;
    const advice = "Use a role with CREATEDB, or name no database to use PGlite.";
    throw new SqlExecutionError(cause.code, `Cannot make a scratch database: ${messageOf(cause)}. ${advice}`, cause);
  });
  const drop = (): Promise<void> => runScript(connection, `DROP DATABASE ${name} WITH (FORCE)`);
  try {
    await runScript(inside, sql, signal);
    const database = await openDatabase(await serverEndpoint(inside), signal);
    const { close } = database;
    database.close = () => close().finally(drop);
    return database;
  } catch (error) {
    await drop();
    throw error;
  }
}

async function runScript(connection: string, sql: string, signal?: AbortSignal): Promise<void> {
  const driver = await ownedDriver(await serverEndpoint(connection), signal);
  await driver.script(sql).finally(() => driver.close());
}
