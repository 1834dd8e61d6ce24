import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { userInfo } from "node:os";
import { isAbsolute, join } from "node:path";
import { quoteName } from "../../sql/quote.js";
import { checkValue, invalidConnection, parseConnection } from "./connection-string.js";
import { type Environment, libpqVariables, userFile } from "./environment.js";
import type { Keyword, Parameters } from "./keywords.js";
import { readService } from "./service-file.js";

/** libpq's default is fixed when it is built: the first of these by Linux distributions, the last by everyone else. */
export const DEFAULT_SOCKET_FOLDERS = ["/var/run/postgresql", "/run/postgresql", "/tmp"];

const AUTH_METHODS = ["password", "md5", "gss", "sspi", "scram-sha-256", "oauth", "none"];
const TLS_VERSIONS = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"] as const;

export interface Server {
  /** A name, an IP address or a socket folder. */
  host: string;
  /** The IP address to use in place of looking `host` up. */
  hostaddr: string | undefined;
  port: number;
  /** The Unix socket, if the server is reached through one. */
  path: string | undefined;
}

export type Settings = ReturnType<typeof settle>;

/** Everything that libpq would use. Strongest first: the string, its service, the environment, the defaults. */
export async function readSettings(connection: string, env: Environment): Promise<Settings> {
  const given = parseConnection(connection);
  const service = given.service ?? env.PGSERVICE;
  return settle({ ...libpqVariables(env), ...(service ? await readService(service, env) : {}), ...given }, env);
}

function settle(given: Parameters, env: Environment) {
  for (const [keyword, value] of Object.entries(given)) checkValue(keyword, value);
  refuseUnsupported(given);
  const user = given.user || userInfo().username;
  const dbname = given.dbname || user;
  const startup = {
    user,
    database: dbname,
    application_name: given.application_name || given.fallback_application_name || "pgtalk",
    options: given.options,
    timezone: env.PGTZ,
    datestyle: env.PGDATESTYLE,
  };
  const kinds = ["any", "read-write", "read-only", "primary", "standby", "prefer-standby"] as const;
  return {
    servers: servers(given),
    user,
    dbname,
    searchPath: given.schema ? quoteName(given.schema) : given.currentSchema || given.search_path,
    password: given.password,
    passfile: given.passfile || userFile(env, ".pgpass", "pgpass.conf"),
    startup: Object.fromEntries(Object.entries(startup).filter(([, value]) => value)),
    /** Seconds for each address; zero or less waits for ever. */
    timeout: integer(given, "connect_timeout") ?? 10,
    keepAlive: integer(given, "keepalives") !== 0,
    keepAliveIdle: integer(given, "keepalives_idle") ?? 60,
    wanted: choice(given, "target_session_attrs", kinds) ?? "any",
    shuffle: choice(given, "load_balance_hosts", ["disable", "random"]) === "random",
    channelBinding: choice(given, "channel_binding", ["disable", "prefer", "require"]) ?? "prefer",
    authMethods: authMethods(given.require_auth),
    /** Whether to refuse a server that asks for none. */
    needsPassword: false,
    tls: tls(fromPrisma(given), env),
  };
}

/** Prisma's `sslaccept=strict` checks the certificate and the name. Beside `sslaccept`, its `sslcert` is the root certificate. */
function fromPrisma(given: Parameters): Parameters {
  const accept = choice(given, "sslaccept", ["strict", "accept_invalid_certs"]);
  if (!accept || given.sslmode === "disable") return given;
  const { sslcert, ...rest } = given;
  const own = given.sslkey ? given : rest;
  if (accept !== "strict") return own;
  return { ...own, sslmode: "verify-full", sslrootcert: given.sslrootcert || (!given.sslkey && sslcert) || "system" };
}

function tls(given: Parameters, env: Environment) {
  const file = (name: string): string => userFile(env, join(".postgresql", name), name);
  const system = given.sslrootcert === "system";
  const mode =
    choice(given, "sslmode", ["disable", "allow", "prefer", "require", "no-verify", "verify-ca", "verify-full"]) ??
    (system ? "verify-full" : given.requiressl === "1" ? "require" : "prefer");
  const direct = choice(given, "sslnegotiation", ["postgres", "direct"]) === "direct";
  if (system && mode !== "verify-full") throw invalidConnection("sslrootcert=system needs sslmode=verify-full.");
  if (direct && ["disable", "allow", "prefer"].includes(mode)) {
    throw invalidConnection("sslnegotiation=direct needs sslmode=require, verify-ca or verify-full.");
  }
  return {
    mode,
    direct,
    rootcert: given.sslrootcert || file("root.crt"),
    crl: given.sslcrl || file("root.crl"),
    cert: given.sslcertmode === "disable" ? undefined : given.sslcert || file("postgresql.crt"),
    key: given.sslkey || file("postgresql.key"),
    passphrase: given.sslpassword,
    sni: given.sslsni !== "0",
    minVersion: choice(given, "ssl_min_protocol_version", TLS_VERSIONS),
    maxVersion: choice(given, "ssl_max_protocol_version", TLS_VERSIONS),
  };
}

function servers(given: Parameters): Server[] {
  const list = (text: string | undefined): string[] => (text ? text.split(",").map((item) => item.trim()) : []);
  const [hosts, addresses, ports] = [list(given.host), list(given.hostaddr), list(given.port)];
  const count = addresses.length || hosts.length || 1;
  if ((hosts.length > 0 && hosts.length !== count) || (ports.length > 1 && ports.length !== count)) {
    throw invalidConnection("The lists in host, hostaddr and port differ in length. Give one of each for each server.");
  }
  return Array.from({ length: count }, (_, at) => {
    const port = Number(ports[ports.length > 1 ? at : 0] || 5432);
    if (!Number.isInteger(port) || port < 1 || port > 65535) {
      throw invalidConnection("The port must be a number from 1 to 65535.");
    }
    const hostaddr = addresses[at] || undefined;
    if (hostaddr && !isIP(hostaddr)) throw invalidConnection("hostaddr must be an IP address. A name goes in host.");
    const host = hosts[at] || hostaddr || defaultHost(port);
    return { host, hostaddr, port, path: !hostaddr && isAbsolute(host) ? socketIn(host, port) : undefined };
  });
}

function socketIn(folder: string, port: number): string {
  return join(folder, `.s.PGSQL.${port}`);
}

function defaultHost(port: number): string {
  if (process.platform === "win32") return "localhost";
  const listening = DEFAULT_SOCKET_FOLDERS.find((folder) => existsSync(socketIn(folder, port)));
  return listening ?? DEFAULT_SOCKET_FOLDERS.find((folder) => existsSync(folder)) ?? "localhost";
}

/** The ways of logging in that `require_auth` leaves: those it lists, or all but those it lists after a "!". */
function authMethods(list: string | undefined): string[] {
  if (!list) return AUTH_METHODS;
  const sign = list.startsWith("!") ? "!" : "";
  const listed = list.split(",");
  if (!listed.every((item) => AUTH_METHODS.some((method) => item === sign + method))) {
    throw invalidConnection(`require_auth must list some of ${AUTH_METHODS.join(", ")}: all after a "!", or none.`);
  }
  return AUTH_METHODS.filter((method) => listed.includes(sign + method) === (sign === ""));
}

/** To connect without a protection that the user asked for would be worse than not to connect. */
function refuseUnsupported(given: Parameters): void {
  const asked = {
    "gssencmode=require": choice(given, "gssencmode", ["disable", "prefer", "require"]) === "require",
    "sslcertmode=require": choice(given, "sslcertmode", ["disable", "allow", "require"]) === "require",
    sslidentity: given.sslidentity,
    requirepeer: given.requirepeer,
    sslcrldir: given.sslcrldir,
  };
  for (const [name, wanted] of Object.entries(asked)) {
    if (wanted) throw invalidConnection(`pgtalk does not support ${name}. Remove it to connect without that check.`);
  }
}

function choice<const T extends string>(given: Parameters, keyword: Keyword, values: readonly T[]): T | undefined {
  const value = values.find((candidate) => candidate === given[keyword]);
  if (given[keyword] && !value) throw invalidConnection(`${keyword} must be one of ${values.join(", ")}.`);
  return value;
}

function integer(given: Parameters, keyword: Keyword): number | undefined {
  const value = given[keyword];
  if (!value) return undefined;
  if (!/^\s*[-+]?\d{1,6}\s*$/.test(value))
    throw invalidConnection(`${keyword} must be a whole number below a million.`);
  return Number(value);
}
