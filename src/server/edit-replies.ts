import { z } from "@hono/zod-openapi";

const Actor = z
  .object({
    name: z.string().describe("The person or, for what was done in the CLI, the role."),
    role: z.string().optional(),
    isYou: z.boolean(),
  })
  .openapi("Actor");
export type Actor = z.infer<typeof Actor>;

const Refusal = z
  .object({ code: z.string(), message: z.string() })
  .optional()
  .describe("Why the caller may not do this, if they may not.");

const Row = z.record(z.string(), z.string().nullable()).nullable();

const Change = z
  .object({
    table: z.string(),
    operation: z.enum(["insert", "update", "delete"]),
    cause: z.enum(["statement", "cascade", "trigger"]),
    count: z.number(),
    key: z.array(z.string()),
    rows: z.array(z.object({ before: Row, after: Row })).describe("The first 1,000, as PostgreSQL prints them."),
    booleans: z.array(z.string()).optional().describe("The columns in which `t` and `f` are true and false."),
    withheld: z.boolean().optional().describe("The caller may not read its rows."),
  })
  .openapi("Change");
export type Change = z.infer<typeof Change>;

const effects = { changes: z.array(Change), warnings: z.array(z.string()) };

const described = {
  id: z.string(),
  at: z.string(),
  instruction: z.string(),
  statements: z.array(z.string()),
  summary: z.string(),
  withheld: z.string().optional().describe("Why its text or its rows are left out, if they are."),
};

const paged = {
  next: z.string().optional().describe("Give it as `after` for older ones. A page may be short and still have one."),
  warnings: z.array(z.string()),
};

const ProposalSummary = z.object({
  ...described,
  state: z.enum(["waiting", "applied", "rejected", "withdrawn", "unknown"]),
  proposedBy: Actor,
  gaps: z.array(z.string()).describe("The model's writes that failed, with nothing in their place."),
  closed: z
    .object({ by: Actor, at: z.string(), editId: z.string().optional(), reason: z.string().optional() })
    .optional(),
});
export type ProposalSummary = z.infer<typeof ProposalSummary>;

export const Proposal = ProposalSummary.extend({
  preview: z
    .object({
      statements: z.array(z.string()),
      ...effects,
      undoable: z.boolean(),
      gaps: z.array(z.string()).optional(),
      modelWords: z.string().optional(),
    })
    .optional(),
  isUndone: z.boolean(),
  refusals: z.object({ apply: Refusal, reject: Refusal }),
}).openapi("Proposal");
export type Proposal = z.infer<typeof Proposal>;

export const Proposals = z.object({ proposals: z.array(ProposalSummary), ...paged });
export type Proposals = z.infer<typeof Proposals>;

export const Applied = z.object({
  answer: z.string(),
  applied: z.literal(true),
  proposalId: z.string(),
  editId: z.string(),
  undoId: z.string().optional().describe("The edit's id again, unless it cannot be undone."),
  ...effects,
});
export type Applied = z.infer<typeof Applied>;

const EditSummary = z.object({
  ...described,
  state: z.enum(["applied", "not applied", "undone", "unknown"]),
  appliedBy: Actor,
  proposal: z.object({ id: z.string(), by: Actor, at: z.string() }).optional(),
  undoRequest: z.object({ by: Actor, at: z.string(), reason: z.string().optional() }).optional(),
  undone: z
    .object({ by: Actor, at: z.string().optional(), requestedBy: Actor.optional(), reason: z.string().optional() })
    .optional(),
});
export type EditSummary = z.infer<typeof EditSummary>;

export const Edit = EditSummary.extend({ ...effects, refusals: z.object({ undo: Refusal }) }).openapi("Edit");
export type Edit = z.infer<typeof Edit>;

export const Edits = z.object({ edits: z.array(EditSummary), ...paged });
export type Edits = z.infer<typeof Edits>;

export const UndoPreview = z.object({ id: z.string(), ...effects });
export type UndoPreview = z.infer<typeof UndoPreview>;

export const Undone = UndoPreview.extend({ answer: z.string(), applied: z.boolean() });
export type Undone = z.infer<typeof Undone>;

export const UndoScript = z.object({ id: z.string(), sql: z.string(), warnings: z.array(z.string()) });
export type UndoScript = z.infer<typeof UndoScript>;
