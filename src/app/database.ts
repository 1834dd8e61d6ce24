import { formatConnection, parseConnection } from "../gateway/connection/connection-string.js";
import { serverEndpoint } from "../gateway/connection/server.js";
import { type Database, gatewayFor, openDatabase } from "../gateway/database.js";
import type { QueryOptions } from "./options.js";

/** The demo, or a server. */
export interface DatabaseChoice {
  demo: boolean;
  dbUrl?: string | undefined;
}

export async function openChosen(
  { demo, dbUrl }: DatabaseChoice,
  { signal, onEvent }: QueryOptions,
): Promise<Database> {
  const endpoint = demo
    ? await (await import("../demo/demo.js")).demoEndpoint((text) => onEvent?.({ type: "notice", text }))
    : await serverEndpoint(dbUrl);
  return openDatabase(endpoint, signal);
}

/** What sessions call that database. Nothing is opened. */
export async function databaseLabel({ demo, dbUrl }: DatabaseChoice): Promise<string> {
  return demo ? "demo" : (await serverEndpoint(dbUrl)).label;
}

export function withPassword(connection: string, password: string): string {
  return formatConnection({ ...parseConnection(connection), password });
}

/** `user@host:port/database`, for people. */
export function connectedTo(database: Database): string {
  return gatewayFor(database).label ?? "";
}
