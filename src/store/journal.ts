import { messageOf, StorageError } from "../errors.js";

/** What an entry is found by: eight hexadecimal digits, and when it was made, as `Date.toISOString` gives it. */
export interface EntryKey {
  id: string;
  at: string;
}

/** A header as it was stored, which may be damaged or of another version. `place` tells the user where it is. */
export interface StoredHeader extends EntryKey {
  place: string;
  text: string;
}

/** Narrows a listing. */
export interface HeaderFilter {
  /** Only those that are older than this one. */
  before?: EntryKey | undefined;
  /** Only those that still have a body. A proposal loses its own when it is closed. */
  hasBody?: boolean | undefined;
}

/**
 * Where edits, or proposals, are kept. An entry is a small JSON header and a body of lines; the caller decides what they hold.
 * Write the body first, since an entry exists once it has a header. A version 1 entry is all header.
 * A write resolves once it would survive a loss of power, and one that fails leaves what was there.
 */
export interface JournalStore {
  /** Where it is, for messages. */
  readonly place: string;
  /** The headers of every entry, or of those with that id, newest first. They are read as they are asked for. */
  headers(id?: string, filter?: HeaderFilter): AsyncIterable<StoredHeader>;
  /** Adds or replaces a header. With `ifState`, only replaces one whose `state` is still that. */
  writeHeader<Header extends EntryKey & { state: string }>(header: Header, ifState?: string): Promise<void>;
  /** No line may hold a line feed. What `lines` throws is passed on as it is. */
  writeBody(key: EntryKey, lines: Iterable<string> | AsyncIterable<string>): Promise<void>;
  readBody(key: EntryKey): AsyncIterable<string>;
  /** Frees the space of an entry whose body will not be read again. */
  deleteBody(key: EntryKey): Promise<void>;
}

/** The means by which files or tables keep a journal. A body passes as text, in chunks that may end anywhere. */
export interface JournalBackend extends Omit<JournalStore, "writeBody" | "readBody"> {
  writeChunks(key: EntryKey, chunks: AsyncIterable<string>): Promise<void>;
  readChunks(key: EntryKey): AsyncIterable<string>;
}

/** What a journal holds. It names its folder or its table too. */
export type Subject = "journal" | "proposals";

const TITLES = { journal: "The undo journal", proposals: "The proposals" };
const CHUNK_CHARACTERS = 2 ** 18;

/** Adds what all backends share: lines, and errors that say what became of the edit. */
export function journalOn(backend: JournalBackend, subject: Subject): JournalStore {
  const { place } = backend;
  const unwritable = (cause: unknown): never => {
    const message = `${TITLES[subject]} in ${place} cannot be written, so nothing was changed: ${messageOf(cause)}`;
    throw new StorageError(`${subject}_unwritable`, message, { cause });
  };
  async function* reading<T>(items: AsyncIterable<T>): AsyncIterable<T> {
    try {
      yield* items;
    } catch (cause) {
      const message = `${TITLES[subject]} in ${place} cannot be read: ${messageOf(cause)}`;
      throw new StorageError(`${subject}_unreadable`, message, { cause });
    }
  }

  return {
    place,
    headers: (id, filter) => reading(backend.headers(id, filter)),
    writeHeader: (header, ifState) => backend.writeHeader(header, ifState).catch(unwritable),
    deleteBody: (key) => backend.deleteBody(key).catch(unwritable),

    async writeBody(key, lines) {
      let isSourceFault = false;
      async function* chunks(): AsyncIterable<string> {
        let chunk = "";
        try {
          for await (const line of lines) {
            chunk += `${line}\n`;
            if (chunk.length < CHUNK_CHARACTERS) continue;
            yield chunk;
            chunk = "";
          }
        } catch (error) {
          isSourceFault = true;
          throw error;
        }
        yield chunk;
      }
      await backend
        .writeChunks(key, chunks())
        .catch((error: unknown) => (isSourceFault ? Promise.reject(error) : unwritable(error)));
    },

    // Not node:readline, which also ends a line at U+2028, a character that JSON leaves unescaped.
    async *readBody(key) {
      let rest = "";
      for await (const chunk of reading(backend.readChunks(key))) {
        const lines = chunk.split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop() ?? "";
        yield* lines;
      }
      if (rest) throw new StorageError(`${subject}_unreadable`, `The entry ${key.id} in ${place} is cut short.`);
    },
  };
}
