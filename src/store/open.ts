import { folder } from "../files/folders.js";
import type { Documents } from "./documents.js";
import { fileJournal } from "./file-journal.js";
import { fileSessions } from "./file-sessions.js";
import type { SessionStore, Store } from "./store.js";

/**
 * Opens the store for sessions, the undo journal, proposals and reports: files in pgtalk's data folder or, given a connection
 * string, tables in that PostgreSQL database.
 *
 * @example
 * const store = await openStore("postgresql://pgtalk@localhost/team");
 */
export async function openStore(connection?: string): Promise<Store> {
  if (connection === undefined) {
    return { ...fileSessions(folder("data", "sessions")), ...journalsOf(undefined), documents: documentsOf(undefined) };
  }
  const { postgresStore } = await import("./postgres-store.js");
  return postgresStore(connection);
}

/** @internal Where edits and proposals go. With no store, or a `SessionStore` of the caller's own, that is files. */
export function journalsOf(store: (SessionStore & Partial<Store>) | undefined): Pick<Store, "journal" | "proposals"> {
  if (store?.journal?.headers && store.proposals) return { journal: store.journal, proposals: store.proposals };
  return { journal: fileJournal("journal"), proposals: fileJournal("proposals") };
}

/** @internal Where reports and the server's records go. As with `journalsOf`, that is files unless the store has its own. */
export function documentsOf(store: (SessionStore & Partial<Store>) | undefined): Documents {
  if (store?.documents?.update) return store.documents;
  const root = folder("data", "documents");
  const files = async (): Promise<Documents> => (await import("./file-documents.js")).fileDocuments(root);
  return {
    shared: false,
    get: async (key) => (await files()).get(key),
    list: async (group, onProblem) => (await files()).list(group, onProblem),
    put: async (key, value, expiry) => (await files()).put(key, value, expiry),
    update: async (key, change, expiry) => (await files()).update(key, change, expiry),
    delete: async (key) => (await files()).delete(key),
    sweep: async () => (await files()).sweep(),
  };
}
