import { folder } from "../files/folders.js";
import { fileStore } from "./file-store.js";
import type { SessionStore } from "./store.js";

/**
 * Opens the JSON files in pgtalk's data folder or, given a connection string, a store in that PostgreSQL database.
 *
 * @example
 * const store = await openStore("postgresql://pgtalk@localhost/chats");
 */
export async function openStore(connection?: string): Promise<SessionStore> {
  if (connection === undefined) return fileStore(folder("data", "sessions"));
  const { postgresStore } = await import("./postgres-store.js");
  return postgresStore(connection);
}
