import { fileJournal } from "./file-journal.js";
import type { EntryKey, HeaderFilter, JournalStore, StoredHeader } from "./journal.js";
import { postgresDocuments } from "./postgres-documents.js";
import { postgresJournal } from "./postgres-journal.js";
import { postgresSessions } from "./postgres-sessions.js";
import { openTables } from "./postgres-tables.js";
import type { Store } from "./store.js";

export async function postgresStore(connection: string): Promise<Store> {
  const tables = await openTables(connection);
  return {
    ...postgresSessions(tables),
    journal: withLocalEntries(postgresJournal(tables, "journal"), fileJournal()),
    proposals: postgresJournal(tables, "proposals"),
    documents: postgresDocuments(tables),
  };
}

/** Edits made on this machine without the store, or before it held a journal, stay in files and can still be undone. */
function withLocalEntries(shared: JournalStore, local: JournalStore): JournalStore {
  const found = new Set<string>();
  const holderOf = ({ id, at }: EntryKey): JournalStore => (found.has(at + id) ? local : shared);
  async function* localHeaders(id: string | undefined, filter?: HeaderFilter): AsyncGenerator<StoredHeader, undefined> {
    for await (const header of local.headers(id, filter)) {
      found.add(header.at + header.id);
      yield header;
    }
  }

  return {
    place: shared.place,
    async *headers(id, filter) {
      const files = localHeaders(id, filter);
      // A server may have no data folder that it can read.
      let file = (await files.next().catch(() => undefined))?.value;
      for await (const row of shared.headers(id, filter)) {
        for (; file && file.at > row.at; file = (await files.next()).value) yield file;
        yield row;
      }
      if (file) yield file;
      yield* files;
    },
    writeHeader: (header, ifState) => holderOf(header).writeHeader(header, ifState),
    writeBody: (key, lines) => holderOf(key).writeBody(key, lines),
    readBody: (key) => holderOf(key).readBody(key),
    deleteBody: (key) => holderOf(key).deleteBody(key),
  };
}
