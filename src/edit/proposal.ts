import { z } from "zod";
import type { AttachedTable } from "../attachments/attachment.js";
import { StorageError } from "../errors.js";
import type { EntryKey, JournalStore, StoredHeader } from "../store/journal.js";
import { PERSON } from "./entry.js";
import { FINGERPRINT, type Fingerprint } from "./fingerprint.js";

const VERSION = 1;

const HEADER = z.object({
  version: z.literal(VERSION),
  id: z.string().regex(/^[0-9a-f]{8}$/),
  at: z.iso.datetime(),
  /** `applying EDIT` is written before that edit's journal entry, and stays if pgtalk never hears how it ended. */
  state: z.string().regex(/^(waiting|applying [0-9a-f]{8}|applied|withdrawn)$/),
  database: z.object({ label: z.string(), system: z.string().nullable(), oid: z.string() }),
  /** A digest of the settings that it was made under. */
  tenant: z.string().optional(),
  proposedBy: z.string(),
  /** The role that had logged in. */
  login: z.string().optional(),
  /** A digest of the tables that its role could read, any of which the model may have quoted. */
  grants: z.string().optional(),
  /** Its author, if it was made on the server. Only then is its preview stored. */
  person: PERSON.optional(),
  instruction: z.string(),
  statements: z.array(z.string()),
  /** The attached tables that they read. */
  sheets: z.array(z.string()).optional(),
  summary: z.string(),
  /** What its author was told of how the plan was written. What the trial finds is found anew. */
  caveats: z.object({
    warnings: z.array(z.string()),
    gaps: z.array(z.string()).optional(),
    modelWords: z.string().optional(),
  }),
  maxChanges: z.int().optional(),
  /** Who applied or withdrew it, or last tried to apply it. */
  closed: z
    .object({
      by: z.string(),
      at: z.iso.datetime(),
      editId: z.string().optional(),
      person: PERSON.optional(),
      reason: z.string().optional(),
    })
    .optional(),
});

const ATTACHED = z.object({
  name: z.string(),
  file: z.string(),
  columns: z.array(
    z.object({
      name: z.string(),
      // It is written into SQL, so nothing else may come back from the store.
      type: z.enum(["text", "bigint", "numeric", "boolean", "date", "timestamp", "timestamptz", "time"]),
      values: z.array(z.string().nullable()),
    }),
  ),
  rowNumbers: z.array(z.int()),
});

const BODY = z.object({ fingerprint: FINGERPRINT, attachments: z.array(ATTACHED) });

const ROW = z.record(z.string(), z.string().nullable()).nullable();

const PREVIEW = z.object({
  changes: z.array(
    z.object({
      table: z.string(),
      relation: z.object({ schema: z.string(), name: z.string() }).optional(),
      operation: z.enum(["insert", "update", "delete"]),
      cause: z.enum(["statement", "cascade", "trigger"]),
      count: z.int(),
      key: z.array(z.string()),
      rows: z.array(z.object({ before: ROW, after: ROW })),
    }),
  ),
  warnings: z.array(z.string()),
  undoable: z.boolean(),
});

/** The trial as its author saw it. It is kept so that to look at a proposal takes no lock and no sequence value. */
export type StoredPreview = z.infer<typeof PREVIEW>;

export type ProposalHeader = z.infer<typeof HEADER>;

/** What only an apply needs. It holds no row of the database. */
export interface ProposalBody {
  fingerprint: Fingerprint;
  attachments: AttachedTable[];
}

export async function writeProposal(
  store: JournalStore,
  header: Omit<ProposalHeader, "version">,
  body: ProposalBody,
  preview?: StoredPreview,
): Promise<void> {
  if (preview) await store.writeBody(previewKey(header), [JSON.stringify(preview)]);
  await store.writeBody(header, [JSON.stringify(body)]);
  await store.writeHeader({ version: VERSION, ...header });
}

export function parseProposal({ place, text }: StoredHeader): ProposalHeader {
  return parsed(HEADER, text, place);
}

export function readProposalBody(store: JournalStore, header: ProposalHeader): Promise<ProposalBody> {
  return readParsed(BODY, store, header);
}

export function readStoredPreview(store: JournalStore, header: ProposalHeader): Promise<StoredPreview> {
  return readParsed(PREVIEW, store, previewKey(header));
}

/** The preview is a body of its own, since it outlives the sheets of a proposal that is rejected. */
export function previewKey({ id, at }: EntryKey): EntryKey {
  return { id: `${id}-preview`, at };
}

async function readParsed<T>(schema: z.ZodType<T>, store: JournalStore, key: EntryKey): Promise<T> {
  let text = "";
  for await (const line of store.readBody(key)) text += line;
  return parsed(schema, text, `${key.id} in ${store.place}`);
}

function parsed<T>(schema: z.ZodType<T>, text: string, place: string): T {
  let isNewer = false;
  try {
    const stored = JSON.parse(text);
    isNewer = stored.version > VERSION;
    return schema.parse(stored);
  } catch (cause) {
    const why = isNewer ? "was made by a newer pgtalk. Upgrade to use it" : "is damaged. Propose the edit again";
    throw new StorageError("proposals_unreadable", `The proposal ${place} ${why}.`, { cause });
  }
}
