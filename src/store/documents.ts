import { messageOf, StorageError } from "../errors.js";

/** Documents of one kind that belong together, such as the reports on one database. */
export interface DocumentGroup {
  /** A plain word such as `report`. It names a folder too. */
  kind: string;
  /** Any text. */
  scope: string;
  /** Of the value's format, 1 by default. It is stored with the value, and a later one is not opened. */
  version?: number;
}

export interface DocumentKey extends DocumentGroup {
  /** Any text. Names that differ only in case are different documents. */
  name: string;
}

interface StoredDocument<T> {
  name: string;
  /** When it was last written, in ISO 8601. */
  at: string;
  value: T;
}

/** Each write sets the expiry anew. Without `ttlMs`, the document stays until it is deleted. */
interface Expiry {
  ttlMs?: number | undefined;
}

/** JSON values by name, of up to some tens of megabytes. One that has expired is as good as deleted. */
export interface Documents {
  /** Whether they are in PostgreSQL, where other machines see them. */
  readonly shared: boolean;
  get<T>(key: DocumentKey): Promise<T | undefined>;
  /** Newest first, with every value, so keep large ones in a kind of their own. One that cannot be opened goes to `onProblem`. */
  list<T>(group: DocumentGroup, onProblem?: (message: string) => void): Promise<StoredDocument<T>[]>;
  put<T>(key: DocumentKey, value: T, expiry?: Expiry): Promise<void>;
  /**
   * Stores and gives what `change` returns, while no process can write that document. Undefined deletes it.
   * What `change` throws is passed on, and nothing is written.
   */
  update<T, Next extends T | undefined = T | undefined>(
    key: DocumentKey,
    change: (old: T | undefined) => Next,
    expiry?: Expiry,
  ): Promise<Next>;
  /** False if there was none. It removes a damaged one too. */
  delete(key: DocumentKey): Promise<boolean>;
  /** Frees the space of those that have expired. */
  sweep(): Promise<void>;
}

/** A document as it was stored. `place` tells the user where it is. */
export interface DocumentText {
  text: string;
  place: string;
}

/** One document, while its lock is held. */
export interface LockedDocument {
  read(): Promise<DocumentText | undefined>;
  write(text: string, ttlMs: number | undefined): Promise<void>;
  remove(): Promise<boolean>;
}

/** The means by which files or tables keep documents. None gives one that has expired. */
export interface DocumentBackend extends Pick<Documents, "shared" | "sweep"> {
  place: string;
  read(key: DocumentKey): Promise<DocumentText | undefined>;
  readAll(group: DocumentGroup): Promise<DocumentText[]>;
  locked<T>(key: DocumentKey, work: (document: LockedDocument) => Promise<T>): Promise<T>;
}

/** Adds what all backends share: the format, and errors that say where. */
export function documentsOn(backend: DocumentBackend): Documents {
  const unusable = (cause: unknown): never => {
    if (cause instanceof StorageError) throw cause;
    const message = `The store in ${backend.place} cannot be used: ${messageOf(cause)}`;
    throw new StorageError("store_failed", message, { cause });
  };

  return {
    shared: backend.shared,
    sweep: () => backend.sweep().catch(unusable),
    delete: (key) => backend.locked(key, (document) => document.remove()).catch(unusable),

    put: (key, value, { ttlMs } = {}) =>
      backend.locked(key, (document) => document.write(encode(key, value, ttlMs), ttlMs)).catch(unusable),

    async get<T>(key: DocumentKey) {
      const stored = await backend.read(key).catch(unusable);
      return stored && decode<T>(stored, key).value;
    },

    async list<T>(group: DocumentGroup, onProblem?: (message: string) => void) {
      const documents: StoredDocument<T>[] = [];
      for (const stored of await backend.readAll(group).catch(unusable)) {
        try {
          documents.push(decode<T>(stored, group));
        } catch (error) {
          onProblem?.(messageOf(error));
        }
      }
      return documents.sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
    },

    update<T, Next>(key: DocumentKey, change: (old: T | undefined) => Next, { ttlMs }: Expiry = {}) {
      let isChanging = false;
      const work = async (document: LockedDocument): Promise<Next> => {
        const stored = await document.read();
        isChanging = true;
        const value = change(stored && decode<T>(stored, key).value);
        isChanging = false;
        await (value === undefined ? document.remove() : document.write(encode(key, value, ttlMs), ttlMs));
        return value;
      };
      return backend.locked(key, work).catch((error) => (isChanging ? Promise.reject(error) : unusable(error)));
    },
  };
}

/** `expiresAt` comes early, so that a sweep need read only the start of a file. */
function encode({ kind, scope, name, version = 1 }: DocumentKey, value: unknown, ttlMs: number | undefined): string {
  const now = Date.now();
  const expiresAt = ttlMs === undefined ? undefined : new Date(now + ttlMs);
  return JSON.stringify({ version, expiresAt, at: new Date(now), kind, scope, name, value });
}

function decode<T>({ text, place }: DocumentText, { version = 1 }: DocumentGroup): StoredDocument<T> {
  let record: Partial<StoredDocument<T> & { version: number }> | null = null;
  try {
    record = JSON.parse(text);
  } catch {
    // Reported below, like any other damage.
  }
  if (typeof record?.version === "number" && record.version > version) {
    const message = `${place} was saved by a newer pgtalk, and is left as it is. Upgrade pgtalk to read it.`;
    throw new StorageError("document_too_new", message);
  }
  const { name, at, value } = record ?? {};
  if (typeof name === "string" && typeof at === "string" && value !== undefined) return { name, at, value };
  throw new StorageError("document_damaged", `${place} is damaged, and is left as it is. Mend or remove it.`);
}
