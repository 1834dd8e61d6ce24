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

/** What `ALTER ROLE … SET` gives a role in this database. */
export interface RoleDefaults {
  timeoutMs: number | undefined;
  /** A digest of those that may choose its rows, such as a tenant's id. Undefined if it has none. */
  tenant: string | undefined;
}

/** One person's share of the connections. */
const CAPACITY = 4;
/** The server cuts a longer name short, so that many names would be one role. */
const MOST_NAME_BYTES = 63;

// PgBouncer may log everyone in as one role, and keeps a connection after its role has lost LOGIN.
const WHO = `SELECT session_user,
  (extract(epoch FROM pg_catalog.current_setting('statement_timeout')::interval) * 1000)::int,
  pg_catalog.has_table_privilege('pg_catalog.pg_roles', 'SELECT'),
  pg_catalog.has_table_privilege('pg_catalog.pg_db_role_setting', 'SELECT')
    AND pg_catalog.has_table_privilege('pg_catalog.pg_database', 'SELECT')`;
const MAY_LOG_IN = "SELECT rolcanlogin FROM pg_catalog.pg_roles WHERE rolname = session_user";
const TENANT = `
  SELECT encode(sha256(convert_to(array_agg(setting ORDER BY setdatabase, setting)::text, 'UTF8')), 'hex')
  FROM pg_catalog.pg_db_role_setting, unnest(setconfig) setting
  WHERE setrole = quote_ident(session_user)::regrole AND setting ~ '^(role=|search_path=|[^=]+[.][^=]+=)'
    AND setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))`;

/** SQLSTATEs of a server that is short of something, closed for now or stopping. They say nothing of the password. */
const OUTAGE = /^(53|55|57|58|08006)/;
/** PgBouncer has one SQLSTATE for a wrong password and for these. */
const POOLER_OUTAGE =
  /^(no more connections allowed|server login has been failing|pgbouncer cannot connect|\w+_timeout|database .* is disabled)/;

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

/** Logs in anew, to learn whether `user` still may. */
export async function checkLogin(endpoint: Endpoint, user: string): Promise<RoleDefaults> {
  const wire = new Wire(await endpoint.open());
  const row = async (sql: string): Promise<unknown[]> =>
    (await wire.send([{ sql }], { ...resolveLimits({}), signal: undefined, scope: NO_SCOPE }))[0]?.cells[0] ?? [];
  try {
    const [name, timeoutMs, seesRoles, seesSettings] = await row(WHO);
    if (name !== user) throw refused(`The server logged ${user} in as ${name}. Have the pooler keep each user's name.`);
    if (seesRoles === "t" && (await row(MAY_LOG_IN))[0] !== "t") throw refused(`${user} may not log in.`);
    const [tenant] = seesSettings === "t" ? await row(TENANT) : [];
    return { timeoutMs: Number(timeoutMs) || undefined, tenant: tenant ? String(tenant) : undefined };
  } catch (error) {
    throw error instanceof SqlExecutionError && error.sqlstate === "42704" ? refused(`${user} was dropped.`) : error;
  } finally {
    await wire.end();
  }
}

/** Whether the login itself was turned down. An error that is not known counts as that, so that no guess goes uncounted. */
export function isRefusal(error: unknown): boolean {
  if (!(error instanceof ConnectionError && error.code === "login_failed")) return false;
  return !OUTAGE.test(Object(error.cause).code) && !POOLER_OUTAGE.test(messageOf(error.cause));
}

function refused(message: string): ConnectionError {
  return new ConnectionError("login_failed", message);
}
