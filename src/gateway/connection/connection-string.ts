import { UsageError } from "../../errors.js";
import { isKeyword, isSecret, type Parameters } from "./keywords.js";

/** With JDBC's prefix, or SQLAlchemy's driver as in postgresql+asyncpg://. */
const SCHEME = /^(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?:\/\//i;
/** How node-postgres, JDBC and asyncpg say sslmode. */
const SSL_PAIRS = new Map([
  ["ssl=true", "sslmode=require"],
  ["ssl=1", "sslmode=require"],
  ["ssl=false", "sslmode=disable"],
  ["ssl=0", "sslmode=disable"],
]);
const PAIR = /\s*([^\s=]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(?!')((?:[^\s\\]|\\.)*))/gsy;
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([^:[\]]*))(?::(\d*))?$/;

const ENCODE =
  "A password in a URL must be percent-encoded: write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25. " +
  "Or leave it out of the URL, and set PGPASSWORD.";
const QUOTE = "Put a value that holds spaces in single quotes, and write ' as \\' and \\ as \\\\.";

export function invalidConnection(message: string): UsageError {
  return new UsageError("invalid_connection", message);
}

/**
 * Reads a URL, key=value pairs or a database name, as libpq does.
 * Its errors quote nothing that could be a piece of a badly escaped password.
 */
export function parseConnection(connection: string): Parameters {
  const text = connection.trim();
  if (SCHEME.test(text)) return parseUrl(text.replace(SCHEME, ""));
  if (/^[^=]*(:\/|:.*@)/.test(text)) {
    throw invalidConnection("A database URL must start with postgresql:// or postgres://.");
  }
  if (text.includes("=")) return parsePairs(text);
  return text ? { dbname: text } : {};
}

/** The key=value form of `parameters`. */
export function formatConnection(parameters: Parameters): string {
  const quote = (value: string): string => (/^[^\s'\\]+$/.test(value) ? value : `'${value.replace(/['\\]/g, "\\$&")}'`);
  return Object.entries(parameters)
    .map(([keyword, value]) => `${keyword}=${quote(value)}`)
    .join(" ");
}

/** A connection string, fit to be shown. Of one that cannot be read nothing is shown, as any part may be secret. */
export function withoutPassword(connection: string): string {
  const text = connection.trim();
  let parameters: [string, string][];
  try {
    parameters = Object.entries(parseConnection(text));
  } catch {
    return "(not a valid connection string)";
  }
  if (!parameters.some(([keyword]) => isSecret(keyword)) && !/password|:.*@/.test(text)) return text;

  const scheme = SCHEME.exec(text)?.[0];
  if (!scheme) return formatConnection(Object.fromEntries(parameters.filter(([keyword]) => !isSecret(keyword))));
  const { user, hosts, dbname, query } = splitUrl(text.slice(scheme.length));
  const kept = query.filter((pair) => !isSecret(decode(pair.replace(/=.*/s, "")))).join("&");
  return `${scheme}${user && `${user}@`}${hosts}${dbname && `/${dbname}`}${kept && `${dbname ? "" : "/"}?${kept}`}`;
}

/** `host:port/database` of a label: the database, whichever account it is named with. */
export function withoutUser(label: string): string {
  return label.slice(label.lastIndexOf("@") + 1);
}

export function checkValue(keyword: string, value: string): void {
  if (value.includes("\0")) throw invalidConnection(`The connection's ${keyword} holds a zero byte. Remove it.`);
  // These two are shown, and a URL may hold a password.
  if ((keyword === "host" || keyword === "dbname") && value.includes("://")) {
    throw invalidConnection(`A URL was given as the ${keyword}. Give it as the whole connection, as in DATABASE_URL.`);
  }
}

function parsePairs(text: string): Parameters {
  const parameters: Parameters = {};
  let read = 0;
  for (const [pair, keyword = "", quoted, bare = ""] of text.matchAll(PAIR)) {
    assign(parameters, keyword, (quoted ?? bare).replace(/\\(.)/gs, "$1"), QUOTE);
    read += pair.length;
  }
  if (read < text.length) throw invalidConnection(`The connection string is not a list of key=value pairs. ${QUOTE}`);
  return parameters;
}

function splitUrl(url: string): Record<"user" | "password" | "hosts" | "dbname", string> & { query: string[] } {
  const [login = "", user = "", password = ""] = /^([^:@/]*)(?::([^@/]*))?@/.exec(url) ?? [];
  // In "host?password=a@b" the @ belongs to a parameter.
  const inQuery = isKeyword(/\?(\w+)=/.exec(login)?.[1] ?? "");
  const rest = inQuery ? url : url.slice(login.length);
  const [, hosts = "", dbname = "", query = ""] = /^([^/?]*)\/?([^?]*)\??(.*)$/s.exec(rest) ?? [];
  return {
    ...(inQuery ? { user: "", password: "" } : { user, password }),
    hosts,
    dbname,
    query: query.split("&").filter(Boolean),
  };
}

function parseUrl(url: string): Parameters {
  const { user, password, hosts, dbname, query } = splitUrl(url);
  // A raw @ or / ends a password early, and the rest of it would pass for a host, port or database.
  const names = [hosts, dbname, ...query.map((pair) => pair.replace(/=.*/s, ""))];
  if (/:.*@/s.test(url) && names.some((name) => name.includes("@"))) {
    throw invalidConnection(`The database URL has an @ out of place. ${ENCODE}`);
  }

  const servers = hosts.split(",").map((server) => HOST_AND_PORT.exec(server));
  if (servers.includes(null)) {
    throw invalidConnection(`The database URL has a host or port that cannot be read. ${ENCODE}`);
  }
  const host = servers.map((server) => server?.[1] ?? server?.[2]).join(",");
  const port = servers.map((server) => server?.[3]).join(",");

  const parameters: Parameters = {};
  for (const [keyword, value] of Object.entries({ user, password, host, port, dbname })) {
    if (value) assign(parameters, keyword, decode(value), ENCODE);
  }
  // With no stray @, the password before the host was read whole, and a parameter's name is no part of it.
  const fromQuery: Parameters = {};
  for (const pair of query) {
    const [, keyword, value = ""] =
      /^([^=]*)=(.*)$/s.exec(SSL_PAIRS.get(pair) ?? pair.replace(/^ssl=/, "sslmode=")) ?? [];
    if (!keyword) throw invalidConnection(`The database URL has a parameter that is not key=value. ${ENCODE}`);
    if (!isKeyword(decode(keyword)) && query.join().includes("@")) throw unknownParameter(ENCODE);
    assign(fromQuery, decode(keyword), decode(value), ENCODE);
  }
  return { ...parameters, ...fromQuery };
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalidConnection(`The database URL has a % that starts no valid escape. ${ENCODE}`);
  }
}

function assign(parameters: Parameters, keyword: string, value: string, advice: string): void {
  if (!isKeyword(keyword)) {
    if (Object.keys(parameters).some(isSecret) || !/^\w+$/.test(keyword)) throw unknownParameter(advice);
    throw invalidConnection(`"${keyword}" is not a connection parameter that pgtalk knows. Correct it or remove it.`);
  }
  checkValue(keyword, value);
  parameters[keyword] = value;
}

function unknownParameter(advice: string): UsageError {
  return invalidConnection(`The connection has an unknown parameter, which may be a piece of its password. ${advice}`);
}
