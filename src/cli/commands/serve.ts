import { once } from "node:events";
import { databaseLabel } from "../../app/database.js";
import { countFrom, type Kind, oneOf, text } from "../../config/kinds.js";
import { UsageError } from "../../errors.js";
import type { Database } from "../../gateway/database.js";
import { traceOf } from "../../server/failure.js";
import { LIMITS } from "../../server/limits.js";
import { LOGINS } from "../../server/options.js";
import { startServer } from "../../server/server.js";
import { contextOf, type Invocation, modelOptions } from "../context.js";
import { namesDatabase, withDatabase, withStore } from "../database.js";
import { grace } from "../failure.js";
import { print, printJson, tell } from "../screen.js";
import { type LoginFlags, loginOptions } from "./login-flags.js";

const DEFAULT_PORT = 7432;
const LOG_BACKLOG_BYTES = 2 ** 20;

interface ServeFlags extends LoginFlags {
  host?: string;
  port?: string;
  login?: string;
  allowEdits?: boolean;
  approval?: boolean;
}

/** Serves until a signal arrives, and then finishes what is running. */
export async function serve(invocation: Invocation, flags: ServeFlags, version: string): Promise<void> {
  const chosen = checkedFlags(flags, invocation);
  const context = await contextOf(invocation, { longLived: true });
  const { settings, signal } = context;
  const logins = loginOptions(flags, chosen.login, settings.role);
  // Nobody at this terminal answers for the people who ask, and each request has a signal and a listener of its own.
  const { allowCostly, onEvent, signal: _, attachments, ...shared } = modelOptions(context);
  const options = { ...shared, maxChanges: settings.maxChanges };
  const serveOn = (database: Database | undefined): Promise<void> =>
    withStore(context, async (store) => {
      const workspace = { database, store, options, label: await databaseLabel(settings) };
      const sharedStore = settings.store !== undefined;
      const server = await startServer({
        ...chosen,
        ...logins,
        workspace,
        dbUrl: settings.dbUrl,
        sharedStore,
        version,
        log,
      });
      process.on("unhandledRejection", (error) => log(`Unexpected: ${traceOf(error)}`));
      grace.ms += LIMITS.drainMs;
      const { url, token = null, link } = server;
      if (context.json) printJson({ url, token, link });
      else {
        tell("pgtalk is ready. Open this link, and press Ctrl-C here to stop.");
        print(link);
      }
      if (!signal.aborted) await once(signal, "abort");
      await server.close();
    });
  // With the postgres login each person has connections of their own, and the server needs no role.
  await (chosen.login === "postgres" && namesDatabase(settings) ? serveOn(undefined) : withDatabase(context, serveOn));
}

function checkedFlags(flags: ServeFlags, { attachments }: Invocation) {
  const refuse = (message: string): never => {
    throw new UsageError("wrong_usage", message);
  };
  const read = <T>(name: keyof ServeFlags, kind: Kind<T>, fallback: T): T =>
    kind.read(flags[name] ?? fallback) ?? refuse(`--${name} must be ${kind.expects}.`);
  const { allowEdits = false, approval = false } = flags;
  if (approval && !allowEdits) refuse("--approval is for edits, so it needs --allow-edits.");
  if (attachments.length > 0) refuse("pgtalk serve takes no --attach. Drop the file on a chat instead.");
  return {
    host: read("host", text, "127.0.0.1"),
    port: read("port", countFrom(0, 65_535), DEFAULT_PORT),
    login: read("login", oneOf(...LOGINS), "token"),
    allowEdits,
    approval,
  };
}

/** If nothing reads the log, lines are dropped, so that they cannot fill the memory. */
function log(line: string): void {
  if (process.stderr.writableLength < LOG_BACKLOG_BYTES) process.stderr.write(`${line}\n`);
}
