import { ConnectionError, messageOf, SqlExecutionError } from "../errors.js";
import type { Endpoint } from "./connection/endpoint.js";
import { endpointOf } from "./connection/server.js";
import type { Settings } from "./connection/settings.js";
import type { ConnectionLimit } from "./connection-limit.js";
import { resolveLimits } from "./limits.js";
import { NO_SCOPE } from "./scope.js";
import { Wire } from "./wire.js";

/** What a person typed. */
export interface Credentials {
  user: string;
  password: string;
}

/** One person's share of the connections. */
const CAPACITY = 4;
/** The server cuts a longer name short, so that many names would be one role. */
const MOST_NAME_BYTES = 63;

// PgBouncer may log everyone in as one role, and keeps a connection after its role has lost LOGIN.
const WHO = `SELECT session_user,
  (extract(epoch FROM pg_catalog.current_setting('statement_timeout')::interval) * 1000)::int,
  pg_catalog.has_table_privilege('pg_catalog.pg_roles', 'SELECT')`;
const MAY_LOG_IN = "SELECT rolcanlogin FROM pg_catalog.pg_roles WHERE rolname = session_user";

/**
 * The database of `settings`, entered with these credentials and nothing of the account that the settings name: not its
 * password, certificate or `options`. The server must ask for the password, each time.
 */
export function roleEndpoint(settings: Settings, { user, password }: Credentials, limit: ConnectionLimit): Endpoint {
  // A zero byte would end the name in the startup message, and begin a parameter. An empty password means ~/.pgpass.
  if (!user || !password || `${user}${password}`.includes("\0") || Buffer.byteLength(user) > MOST_NAME_BYTES) {
    throw refused("No role has such a name or such a password.");
  }
  const endpoint = endpointOf({
    ...settings,
    user,
    password,
    startup: { user, database: settings.dbname, application_name: settings.startup.application_name },
    needsPassword: true,
    tls: { ...settings.tls, cert: undefined },
  });
  return { ...endpoint, capacity: CAPACITY, open: (signal) => limit.connect(() => endpoint.open(signal)) };
}

/** Logs in anew, to learn whether `user` still may. Gives the role's own `statement_timeout`, if it has one. */
export async function checkLogin(endpoint: Endpoint, user: string): Promise<{ timeoutMs: number | undefined }> {
  const wire = new Wire(await endpoint.open());
  const row = async (sql: string): Promise<unknown[]> =>
    (await wire.send([{ sql }], { ...resolveLimits({}), signal: undefined, scope: NO_SCOPE }))[0]?.cells[0] ?? [];
  try {
    const [name, timeoutMs, seesRoles] = await row(WHO);
    if (name !== user) throw refused(`The server logged ${user} in as ${name}. Have the pooler keep each user's name.`);
    if (seesRoles === "t" && (await row(MAY_LOG_IN))[0] !== "t") throw refused(`${user} may not log in.`);
    return { timeoutMs: Number(timeoutMs) || undefined };
  } catch (error) {
    throw error instanceof SqlExecutionError && error.sqlstate === "42704" ? refused(`${user} was dropped.`) : error;
  } finally {
    await wire.end();
  }
}

/** Whether the login itself was turned down. PgBouncer gives the same SQLSTATE when it is only full. */
export function isRefusal(error: unknown): boolean {
  if (!(error instanceof ConnectionError && error.code === "login_failed")) return false;
  return !messageOf(error.cause).startsWith("no more connections allowed");
}

function refused(message: string): ConnectionError {
  return new ConnectionError("login_failed", message);
}
