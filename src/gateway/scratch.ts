import { randomBytes } from "node:crypto";
import { abortable } from "../abort.js";
import { messageOf, SqlExecutionError } from "../errors.js";
import { formatConnection, parseConnection } from "./connection/connection-string.js";
import { serverEndpoint } from "./connection/server.js";
import { type Database, openDatabase } from "./database.js";
import { withoutPsql } from "./dump.js";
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
  // Among other statements, the server refuses those that reach other databases, such as DROP DATABASE.
  const sql = `${withoutPsql(script)}\n;ANALYZE`;
  if (connection === undefined) {
    const { embeddedEndpoint } = await import("./embedded/embedded.js");
    return openDatabase(embeddedEndpoint({ sql, label: "scratch" }), signal);
  }

  const name = `pgtalk_scratch_${randomBytes(8).toString("hex")}`;
  // The schema that the connection names is not in the new database.
  const { schema, currentSchema, search_path, ...server } = parseConnection(connection);
  const inside = formatConnection({ ...server, dbname: name });
  await runScript(connection, `CREATE DATABASE ${name}`, signal).catch((cause) => {
    if (!(cause instanceof SqlExecutionError)) throw cause;
    const advice = "Use a role with CREATEDB, or give --demo to use PGlite.";
    throw new SqlExecutionError(cause.code, `Cannot make a scratch database: ${messageOf(cause)}. ${advice}`, cause);
  });
  // FORCE also ends a script that is still loading.
  const drop = (): Promise<void> => runScript(connection, `DROP DATABASE ${name} WITH (FORCE)`);
  try {
    await abortable(runScript(inside, sql, signal), signal).catch((error) => {
      throw withLine(error, sql);
    });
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

function withLine(error: unknown, sql: string): unknown {
  if (!(error instanceof SqlExecutionError) || !error.position) return error;
  let [line, left] = [1, error.position];
  for (const char of sql) {
    if (--left === 0) break;
    if (char === "\n") line++;
  }
  return new SqlExecutionError(error.code, `Line ${line}: ${error.message}`, error);
}
