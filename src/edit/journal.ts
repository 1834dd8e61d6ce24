import { z } from "zod";
import { StorageError } from "../errors.js";
import type { StoredHeader } from "../store/journal.js";

const VERSION = 1;

const digits = z.string().regex(/^\d+$/);
const cause = z.enum(["statement", "cascade", "trigger"]);
/** `epoch` changes when the server restarts or recovers from a crash. */
const stamp = z.object({ xid: digits, epoch: z.string() });
const drift = z.array(z.object({ table: z.string(), from: z.string(), to: z.string() }));

const ENTRY = z.object({
  version: z.literal(VERSION),
  id: z.string().regex(/^[0-9a-f]{8}$/),
  at: z.iso.datetime(),
  /** `applying` and `undoing` are written before a commit, and stay if pgtalk never hears how it ended. */
  state: z.enum(["applying", "applied", "not applied", "undoing", "undone"]),
  database: z.object({ label: z.string(), system: z.string().nullable(), oid: z.string() }),
  instruction: z.string(),
  statements: z.array(z.string()),
  summary: z.string(),
  proposal: z.object({ id: z.string(), by: z.string(), at: z.string() }).optional(),
  edit: stamp,
  undo: stamp.optional(),
  /** Rows that its undo left otherwise than they had been, as a trigger on `updated_at` makes it do. */
  drift: drift.optional(),
  /** Why no undo may be tried. */
  obstacle: z.string().optional(),
  /** Those that decide how a value is printed and read. */
  settings: z.record(z.string(), z.string()),
  tables: z.array(z.object({ schema: z.string(), name: z.string(), columns: z.array(z.string()) })),
  /** Each row as the edit left it. */
  rows: z.array(
    z.object({ table: z.int(), after: z.object({ rel: digits, tid: z.string(), image: z.string() }).nullable() }),
  ),
  /** For each statement, the rows that it changed, as they were before it. */
  steps: z.array(z.array(z.object({ row: z.int(), before: z.string().nullable(), cause }))),
  /** What was counted but not followed. */
  unseen: z.array(z.object({ table: z.string(), operation: z.enum(["insert", "update", "delete"]), count: z.int() })),
});

export type Entry = z.infer<typeof ENTRY>;
export type Stamp = z.infer<typeof stamp>;
export type Drift = z.infer<typeof drift>;
/** All that it takes to reverse an edit. */
export type Trail = Pick<Entry, "edit" | "settings" | "tables" | "rows" | "steps" | "unseen">;

export function parseEntry({ place, text }: StoredHeader): Entry {
  let version: unknown;
  try {
    const stored = JSON.parse(text);
    version = stored.version;
    return ENTRY.parse(stored);
  } catch (cause) {
    const why =
      typeof version === "number" && version > VERSION
        ? "was written by a newer pgtalk. Upgrade to use it"
        : "is damaged or cannot be read. Move it away, or name the edit to undo";
    throw new StorageError("journal_unreadable", `The journal entry ${place} ${why}.`, { cause });
  }
}
