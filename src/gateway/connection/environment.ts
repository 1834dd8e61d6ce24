import { homedir } from "node:os";
import { join } from "node:path";
import { formatConnection } from "./connection-string.js";
import { KEYWORDS, type Parameters } from "./keywords.js";

export type Environment = Record<string, string | undefined>;

const DB_VARIABLES = { host: "DB_HOST", port: "DB_PORT", user: "DB_USER", password: "DB_PASSWORD", dbname: "DB_NAME" };

/** The connection that the environment names, if any. It is "" where libpq's own variables say it all. */
export function connectionFromEnv(env: Environment): string | undefined {
  if (env.DATABASE_URL) return env.DATABASE_URL;
  const own = formatConnection(read(DB_VARIABLES, env));
  if (own) return own;
  return env.PGDATABASE || env.PGHOST || env.PGHOSTADDR || env.PGSERVICE ? "" : undefined;
}

export function libpqVariables(env: Environment): Parameters {
  return read(KEYWORDS, env);
}

/** Where libpq looks for one of the user's files: at `unix` in the home folder, or at `windows` in its own. */
export function userFile(env: Environment, unix: string, windows: string): string {
  if (process.platform === "win32") return join(env.APPDATA ?? homedir(), "postgresql", windows);
  return join(env.HOME || homedir(), unix);
}

function read(variables: Record<string, string | null>, env: Environment): Parameters {
  return Object.fromEntries(
    Object.entries(variables).flatMap(([keyword, name]) => (name && env[name] ? [[keyword, env[name]]] : [])),
  );
}
