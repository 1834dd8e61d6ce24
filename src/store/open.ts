import { folder } from "../files/folders.js";
import { fileJournal } from "./file-journal.js";
import { fileSessions } from "./file-sessions.js";
import type { SessionStore, Store } from "./store.js";

/**
 * Opens the store for sessions, the undo journal and proposals: files in pgtalk's data folder or, given a connection
 * string, tables in that PostgreSQL database.
 *
 * @example
 * const store = await openStore("postgresql://pgtalk@localhost/team");
 */
export async function openStore(connection?: string): Promise<Store> {
  if (connection === undefined) return { ...fileSessions(folder("data", "sessions")), ...journalsOf(undefined) };
  const { postgresStore } = await import("./postgres-store.js");
  return postgresStore(connection);
}

/** @internal Where edits and proposals go. With no store, or a `SessionStore` of the caller's own, that is files. */
export function journalsOf(store: (SessionStore & Partial<Store>) | undefined): Pick<Store, "journal" | "proposals"> {
  if (store?.journal?.headers && store.proposals) return { journal: store.journal, proposals: store.proposals };
  return { journal: fileJournal("journal"), proposals: fileJournal("proposals") };
}
