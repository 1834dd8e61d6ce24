import type { Documents } from "./documents.js";
import type { JournalStore } from "./journal.js";
import type { Turn } from "./turn.js";

export interface SessionKey {
  /** The database that the session is about, as `user@host:port/database`. */
  database: string;
  /** Any text. Names that differ only in case are different sessions. */
  name: string;
}

export interface SessionSummary extends SessionKey {
  turns: number;
  /** When its last turn ended, in ISO 8601. */
  at: string;
  lastQuestion: string;
  /** Why its last turn cannot be read, if it cannot. */
  problem?: string;
}

/** Where conversations are kept. */
export interface SessionStore {
  /** Every turn, oldest first; none for a new session. Throws a `StorageError` if one cannot be read. */
  load(key: SessionKey): Promise<Turn[]>;
  /** Adds a turn, whole or not at all, and touches no other. */
  append(key: SessionKey, turn: Turn): Promise<void>;
  /** The sessions on one database, or on all, newest first. */
  list(database?: string): Promise<SessionSummary[]>;
  /** False if there was no such session. */
  delete(key: SessionKey): Promise<boolean>;
  close(): Promise<void>;
}

/** All that pgtalk keeps, in files or in PostgreSQL. Processes that share one need nothing else of each other. */
export interface Store extends SessionStore {
  /** @internal */
  readonly journal: JournalStore;
  /** @internal */
  readonly proposals: JournalStore;
  /** @internal */
  readonly documents: Documents;
}
