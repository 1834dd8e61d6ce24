import { once } from "node:events";
import { Caller, type Workspace } from "../../app/caller.js";
import { databaseLabel } from "../../app/database.js";
import { checkModelRuntime, providerFor } from "../../app/model.js";
import { readSchemaAhead } from "../../app/read-ahead.js";
import type { Session } from "../../app/session.js";
import { countFrom, type Kind, oneOf, text } from "../../config/kinds.js";
import { ModelError, UsageError } from "../../errors.js";
import { withoutUser } from "../../gateway/connection/connection-string.js";
import type { Database } from "../../gateway/database.js";
import { traceOf } from "../../server/failure.js";
import { LIMITS } from "../../server/limits.js";
import { LOGINS } from "../../server/options.js";
import { startServer } from "../../server/server.js";
import { type Context, contextOf, type Invocation, modelOptions, withModel } from "../context.js";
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
  const provider = await providerFor({ ...shared, signal });
  if (provider === "local") await offerRuntime(context);
  const options = { ...shared, provider, maxChanges: settings.maxChanges };
  const serveOn = (database: Database | undefined): Promise<void> =>
    withStore(context, async (store) => {
      const label = await databaseLabel(settings);
      // With no account of its own, the label's user is whoever started the process, which must not part people's chats.
      const workspace = { database, store, options, label: database ? label : withoutUser(label) };
      // With OIDC the server's own role may read nothing, and each person has a schema of their own.
      const own = chosen.login === "token" ? await checkedSession(workspace, signal) : undefined;
      const server = await startServer({
        ...chosen,
        ...logins,
        workspace,
        dbUrl: settings.dbUrl,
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
      if (own) void readSchemaAhead(own, { ...options, signal });
      if (!signal.aborted) await once(signal, "abort");
      if (!context.json) tell("Stopping, once the requests in hand are done.");
      await server.close();
    });
  // With the postgres login each person has connections of their own, and the server needs no role.
  await (chosen.login === "postgres" && namesDatabase(settings) ? serveOn(undefined) : withDatabase(context, serveOn));
}

/** Without the built-in model's runtime, all but questions still works. */
async function offerRuntime(context: Context): Promise<void> {
  await withModel(context, checkModelRuntime).catch((error) => {
    if (!(error instanceof ModelError)) throw error;
    tell(`No question can be answered yet. ${error.message}`, "yellow");
  });
}

/** Wrong options, such as a private column that does not exist, fail at the start and not at the first question. */
async function checkedSession(workspace: Workspace, signal: AbortSignal): Promise<Session> {
  const session = await new Caller(workspace, { id: "", name: "" }).open({ signal });
  await session.context();
  return session;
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
