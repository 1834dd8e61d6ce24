import { z } from "zod";
import { StorageError } from "../errors.js";
import type { JournalStore, StoredHeader } from "../store/journal.js";
import type { Relation } from "./capture/catalogue.js";
import { type Line, parseLine } from "./entry-line.js";
import { linesOfVersion1, VERSION_1_BODY } from "./entry-v1.js";

// An entry of the journal is a header, which says what an edit was, and a line for each change to a row.

export const VERSION = 2;

const digits = z.string().regex(/^\d+$/);
/** A transaction. `epoch` changes when the server restarts or recovers from a crash. */
const STAMP = z.object({ xid: digits, epoch: z.string() });

/** Someone who has logged in to the server. Several people may share a role. */
export const PERSON = z.object({ id: z.string(), name: z.string() });
export type Person = z.infer<typeof PERSON>;

const TABLE = z.object({
  schema: z.string(),
  name: z.string(),
  /** Each with its type. A line's values fit only these. */
  columns: z.array(z.string()),
  /** Whether it was looked through for the work of triggers. */
  scanned: z.boolean().optional(),
  /** The columns that a clock, a sequence or chance filled. */
  volatile: z.array(z.string()).optional(),
  /** The columns that triggers set back by themselves when the undo was tried, as they do a counter. */
  selfRestoring: z.array(z.string()).optional(),
});

const COMMON = z.object({
  id: z.string().regex(/^[0-9a-f]{8}$/),
  at: z.iso.datetime(),
  /** `applying` and `undoing` are written before a commit, and stay if pgtalk never hears how it ended. */
  state: z.enum(["applying", "applied", "not applied", "undoing", "undone"]),
  database: z.object({ label: z.string(), system: z.string().nullable(), oid: z.string() }),
  /** The role that applied it, and the one that had logged in. Version 1 has neither. */
  role: z.string().optional(),
  login: z.string().optional(),
  person: PERSON.optional(),
  /** A digest of the settings that it was given. */
  tenant: z.string().optional(),
  proposal: z
    .object({
      id: z.string(),
      by: z.string(),
      at: z.string(),
      person: PERSON.optional(),
      tenant: z.string().optional(),
    })
    .optional(),
  instruction: z.string(),
  statements: z.array(z.string()),
  /** The attached tables that they read. */
  sheets: z.array(z.string()).optional(),
  summary: z.string(),
  edit: STAMP,
  undo: STAMP.extend({
    role: z.string().optional(),
    login: z.string().optional(),
    at: z.string().optional(),
    person: PERSON.optional(),
    /** Who asked for it, where an undo takes two people. */
    requester: PERSON.optional(),
    reason: z.string().optional(),
  }).optional(),
  /** Why no undo may be tried. */
  obstacle: z.string().optional(),
  /** Those that decide how a value is printed and read. */
  settings: z.record(z.string(), z.string()),
  tables: z.array(TABLE),
  /** Columns that only the undo's triggers changed when it was tried, and that it had to put back. */
  disturbed: z.array(z.string()).optional(),
  /** What was counted but not seen. */
  unseen: z.array(z.object({ table: z.string(), operation: z.enum(["insert", "update", "delete"]), count: z.int() })),
});

const ENTRY = z.discriminatedUnion("version", [
  COMMON.extend({ version: z.literal(VERSION), lines: z.int() }),
  COMMON.extend({ version: z.literal(1), ...VERSION_1_BODY.shape }),
]);

export type Entry = z.infer<typeof ENTRY>;
export type Stamp = z.infer<typeof STAMP>;
export type StoredTable = z.infer<typeof TABLE>;

/** All that it takes to reverse an edit. */
export interface Recorded extends Pick<Entry, "edit" | "settings" | "tables" | "disturbed" | "unseen"> {
  lines: Line[];
}

export function layoutOf({ columns }: Relation): string[] {
  return columns.map(({ name, type }) => `${name} ${type}`);
}

export function parseEntry({ place, text }: StoredHeader): Entry {
  let version: unknown;
  try {
    const stored = JSON.parse(text);
    version = stored.version;
    return ENTRY.parse(stored);
  } catch (cause) {
    if (typeof version !== "number" || version <= VERSION) throw damaged(place, cause);
    const message = `The journal entry ${place} was written by a newer pgtalk. Upgrade to use it.`;
    throw new StorageError("journal_unreadable", message, { cause });
  }
}

/** With `most`, only the first lines. */
export async function readRecorded(journal: JournalStore, entry: Entry, most = Infinity): Promise<Recorded> {
  if (entry.version === 1) return { ...entry, lines: await linesOfVersion1(entry) };
  const lines: Line[] = [];
  const place = `${entry.id} in ${journal.place}`;
  try {
    for await (const text of journal.readBody(entry)) if (lines.push(parseLine(text)) === most) break;
  } catch (cause) {
    throw cause instanceof StorageError ? cause : damaged(place, cause);
  }
  if (lines.length !== Math.min(entry.lines, most) || lines.some(({ table }) => !entry.tables[table]))
    throw damaged(place);
  return { ...entry, lines };
}

function damaged(place: string, cause?: unknown): StorageError {
  const message = `The journal entry ${place} is damaged or cannot be read. Move it away, or name the edit to undo.`;
  return new StorageError("journal_unreadable", message, { cause });
}
