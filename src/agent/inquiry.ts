import { gatewayFor, type Source } from "../gateway/database.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Limits } from "../gateway/limits.js";
import { type Notes, readNotes } from "../notes/notes.js";
import type { PrivacyOptions } from "../privacy/columns.js";
import { Privacy } from "../privacy/privacy.js";
import type { Knowledge } from "../schema/knowledge.js";
import type { Samples } from "../schema/samples.js";
import type { Snapshot, Table } from "../schema/snapshot.js";
import { type CostOptions, costLimit } from "./cost.js";
import type { AgentEvent, Emit } from "./events.js";

export interface InquiryOptions extends Partial<Limits>, PrivacyOptions, CostOptions {
  /** The path of a Markdown file with a team's definitions and known-good SQL. */
  notes?: string | undefined;
  /** Is told of each step as it happens. */
  onEvent?: ((event: AgentEvent) => void) | undefined;
  /** Stops the model, and cancels the running statement on the server. The call rejects with its reason. */
  signal?: AbortSignal | undefined;
}

/** The database as one question meets it: under that question's limits, privacy and signal. */
export interface Inquiry {
  gateway: Gateway;
  knowledge: Knowledge;
  /** Undefined if the schema could not be read. */
  snapshot: Snapshot | undefined;
  privacy: Privacy;
  notes: Notes;
  maxCost: number;
  allowCostly: CostOptions["allowCostly"];
  emit: Emit;
  samples(tables: Table[]): Promise<Samples>;
}

export async function openInquiry(source: Source, knowledge: Knowledge, options: InquiryOptions): Promise<Inquiry> {
  const gateway = gatewayFor(source, options);
  const maxCost = costLimit(options);
  const notes = options.notes === undefined ? { definitions: [], examples: [] } : await readNotes(options.notes);
  const snapshot = await knowledge.snapshot(gateway);
  const privacy = await Privacy.open(gateway, snapshot, options);
  return {
    gateway,
    knowledge,
    snapshot,
    privacy,
    notes,
    maxCost,
    allowCostly: options.allowCostly,
    emit: options.onEvent ?? (() => {}),
    samples: (tables) => knowledge.samples(gateway, tables, privacy.isVisible),
  };
}
