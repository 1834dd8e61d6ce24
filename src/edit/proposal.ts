import { z } from "zod";
import type { AttachedTable } from "../attachments/attachment.js";
import { StorageError } from "../errors.js";
import type { JournalStore, StoredHeader } from "../store/journal.js";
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
  instruction: z.string(),
  statements: z.array(z.string()),
  summary: z.string(),
  /** What its author was told of how the plan was written. What the trial finds is found anew. */
  caveats: z.object({
    warnings: z.array(z.string()),
    gaps: z.array(z.string()).optional(),
    modelWords: z.string().optional(),
  }),
  maxChanges: z.int().optional(),
  /** Who applied or withdrew it, or last tried to apply it. */
  closed: z.object({ by: z.string(), at: z.iso.datetime(), editId: z.string().optional() }).optional(),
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
): Promise<void> {
  await store.writeBody(header, [JSON.stringify(body)]);
  await store.writeHeader({ version: VERSION, ...header });
}

export function parseProposal({ place, text }: StoredHeader): ProposalHeader {
  return parsed(HEADER, text, place);
}

export async function readProposalBody(store: JournalStore, header: ProposalHeader): Promise<ProposalBody> {
  let text = "";
  for await (const line of store.readBody(header)) text += line;
  return parsed(BODY, text, `${header.id} in ${store.place}`);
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
