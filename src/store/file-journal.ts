import { rm } from "node:fs/promises";
import { join } from "node:path";
import { namesIn, readText, streamText, writePrivate } from "../files/files.js";
import { folder } from "../files/folders.js";
import { type EntryKey, type JournalBackend, type JournalStore, journalOn, type Subject } from "./journal.js";

const HEADER_FILE = /^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d)(\d{3})Z-([0-9a-f]{8})\.json$/;

/** `TIME-ID.json` holds an entry's header, and `TIME-ID.jsonl` its body. */
export function fileJournal(subject: Subject = "journal"): JournalStore {
  const root = folder("data", subject);
  const headerName = ({ at, id }: EntryKey): string => `${at.replace(/[-:.]/g, "")}-${id}.json`;
  const headerPath = (key: EntryKey): string => join(root, headerName(key));
  const bodyPath = (key: EntryKey): string => `${headerPath(key)}l`;

  const backend: JournalBackend = {
    place: root,

    async *headers(wanted, { before, hasBody } = {}) {
      const names = new Set((await namesIn(root)).sort().reverse());
      for (const name of names) {
        const id = HEADER_FILE.exec(name)?.[7];
        if (!id || (wanted !== undefined && id !== wanted)) continue;
        if ((before && name >= headerName(before)) || (hasBody && !names.has(`${name}l`))) continue;
        const at = name.replace(HEADER_FILE, "$1-$2-$3:$4:$5.$6Z");
        const place = join(root, name);
        // A file that cannot be read counts as damaged, and does not hide the others.
        yield { id, at, place, text: (await readText(place).catch(() => "")) ?? "" };
      }
    },

    async writeHeader(header, ifState) {
      const path = headerPath(header);
      if (ifState !== undefined && JSON.parse((await readText(path)) ?? "{}").state !== ifState) return;
      await writePrivate(path, JSON.stringify(header));
    },

    writeChunks: (key, chunks) => writePrivate(bodyPath(key), chunks),
    readChunks: (key) => streamText(bodyPath(key)),
    deleteBody: (key) => rm(bodyPath(key), { force: true }),
  };
  return journalOn(backend, subject);
}
