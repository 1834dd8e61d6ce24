import { randomBytes } from "node:crypto";
import { admitEdit } from "../agent/plan.js";
import { claim, markApplied, settle, waitingProposal } from "../edit/claim.js";
import { currentRole, identify, isOtherTenants, isSameDatabase, tenantIn } from "../edit/identity.js";
import { Plan } from "../edit/plan.js";
import { describeChanges } from "../edit/preview.js";
import { type ProposalHeader, parseProposal, readProposalBody, writeProposal } from "../edit/proposal.js";
import { EditError, StorageError } from "../errors.js";
import type { Admitted, Gateway } from "../gateway/gateway.js";
import { journalsOf } from "../store/open.js";
import { type Edited, recordEdit, writeResults } from "./edit-record.js";
import {
  type ApplyOptions,
  type Caveats,
  checkConfirm,
  confirmAndApply,
  type EditAnswer,
  type EditOptions,
  needsDatabase,
  type Outcome,
  type Preview,
  type StoreOptions,
  unapplied,
  withCaveats,
} from "./edit-review.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

/** An edit that was previewed and stored, for someone to apply. */
export interface Proposal {
  id: string;
  /** When it was made, in ISO 8601. */
  at: string;
  /** `unknown` while it is being applied, or if the server cannot yet tell how that ended. */
  state: "waiting" | "applied" | "withdrawn" | "unknown";
  /** A database role. */
  proposedBy: string;
  instruction: string;
  statements: string[];
  /** What it changes, as counts. */
  summary: string;
  gaps: string[];
  /** Who applied or withdrew it, when, and as which edit. */
  closed?: { by: string; at: string; editId?: string | undefined } | undefined;
}

/** @internal Stores a previewed plan. */
export async function propose(
  gateway: Gateway,
  plan: Plan,
  { instruction, caveats, preview }: { instruction: string; caveats: Caveats; preview: Preview },
  { confirm, maxChanges, store }: EditOptions,
): Promise<Outcome> {
  if (confirm && (await confirm(structuredClone(preview))) !== true) return unapplied();
  const header = {
    id: randomBytes(4).toString("hex"),
    at: new Date().toISOString(),
    state: "waiting",
    database: await identify(gateway),
    tenant: tenantIn(gateway),
    proposedBy: await currentRole(gateway),
    instruction,
    statements: preview.statements,
    summary: describeChanges(preview.changes),
    caveats,
    maxChanges,
  };
  const attachments = [...new Set(plan.statements.flatMap((statement) => statement.attachments))];
  await writeProposal(journalsOf(store).proposals, header, { fingerprint: plan.fingerprint, attachments });
  return { ...unapplied(`It is stored as proposal ${header.id}.`, preview.warnings), proposalId: header.id, preview };
}

/** @internal Previews a proposal afresh, as the caller, and applies it if it still does what was proposed. */
export async function applyProposal(
  session: Session,
  id: string,
  given: QueryOptions & ApplyOptions = {},
): Promise<EditAnswer> {
  const options = session.options(given);
  const gateway = gatewayOf(session, given);
  const stores = journalsOf(options.store);
  checkConfirm(options);
  const header = await waitingProposal(gateway, stores, id);
  const edited = await previewAndApply(session, header, options).catch(async (error) => {
    // Whoever got there first has changed the rows too, and that is the better explanation.
    const isOwnCommit = error instanceof EditError && error.code === "outcome_unknown";
    const why = isOwnCommit ? undefined : await waitingProposal(gateway, stores, id).catch((why) => why);
    throw why instanceof EditError && /already_applied|withdrawn/.test(why.code) ? why : error;
  });
  // The statements are another person's SQL, which a model is shown only as it is shown the user's own.
  return recordEdit(session, { kind: "sql", question: header.statements.join(";\n") }, edited, given);
}

/** @internal */
export async function withdrawProposal(
  session: Session,
  id: string,
  given: QueryOptions & StoreOptions = {},
): Promise<Proposal> {
  const gateway = gatewayOf(session, given);
  const stores = journalsOf(session.options(given).store);
  const waiting = await waitingProposal(gateway, stores, id);
  const by = await currentRole(gateway);
  const header = await gateway.transaction((tx) => claim(tx, stores, waiting.id, { by }));
  await stores.proposals.deleteBody(header).catch(() => {});
  return described(header, "withdrawn");
}

/** @internal This database's proposals, the newest first, and a line for each that could not be read. */
export async function listProposals(
  session: Session,
  given: QueryOptions & StoreOptions = {},
): Promise<{ proposals: Proposal[]; warnings: string[] }> {
  const gateway = gatewayOf(session, given);
  const stores = journalsOf(session.options(given).store);
  const database = await identify(gateway);
  const listing = { proposals: [] as Proposal[], warnings: [] as string[] };
  for await (const stored of stores.proposals.headers()) {
    try {
      const parsed = parseProposal(stored);
      if (!isSameDatabase(parsed.database, database) || isOtherTenants(parsed, gateway)) continue;
      const { header, state } = await settle(gateway, stores, parsed);
      listing.proposals.push(described(header, state));
    } catch (error) {
      if (!(error instanceof StorageError)) throw error;
      listing.warnings.push(error.message);
    }
  }
  return listing;
}

async function previewAndApply(
  session: Session,
  header: ProposalHeader,
  options: QueryOptions & ApplyOptions,
): Promise<Edited> {
  const { id, at, proposedBy, instruction, caveats } = header;
  const stores = journalsOf(options.store);
  const { fingerprint, attachments } = await readProposalBody(stores.proposals, header);
  const context = await session.context({ ...options, notes: undefined, attachments: [] });
  const gateway = context.gateway.attach(attachments);
  // The policy is asked again, since anyone who can write to the store could have written these.
  const statements: Admitted[] = [];
  for (const sql of header.statements) statements.push(await admitEdit({ ...context, gateway }, sql));
  const plan = new Plan(gateway, { maxChanges: options.maxChanges ?? header.maxChanges });
  plan.addAll(statements);
  const trial = await plan.preview({ expected: fingerprint }).catch((error) => asOutdated(error, id));

  const preview = withCaveats(trial, { ...caveats, proposal: { id, at, proposedBy, instruction } });
  const outcome = await confirmAndApply(preview, options, async () => {
    const by = await currentRole(gateway);
    let claimed = header;
    const done = await plan.apply({
      journal: stores.journal,
      instruction,
      proposal: { id, at, by: proposedBy },
      async guard(tx, editId) {
        claimed = await claim(tx, stores, id, { by, editId });
      },
    });
    await markApplied(stores.proposals, claimed);
    return done;
  });
  const { warnings: _, ...notes } = caveats;
  return { ...outcome, ...notes, proposalId: id, results: writeResults(statements, outcome, plan.affected) };
}

/** The conflict names the table or the column. Its advice is for an edit that was just previewed, and so is replaced. */
function asOutdated(cause: unknown, id: string): never {
  if (!(cause instanceof EditError && cause.code === "edit_conflict")) throw cause;
  const what = cause.message.replace(/^.*?nothing was applied\. | Run the edit again.*$/gs, "");
  const advice =
    "Either the data has changed, and the edit must be proposed again, or this role and its settings see other rows.";
  throw new EditError("edit_conflict", `Proposal ${id} was not applied. ${what} ${advice}`, { cause });
}

function described(header: ProposalHeader, state: Proposal["state"]): Proposal {
  const { id, at, proposedBy, instruction, statements, summary, caveats } = header;
  const closed = state === "waiting" ? undefined : header.closed;
  return { id, at, state, proposedBy, instruction, statements, summary, gaps: caveats.gaps ?? [], closed };
}

function gatewayOf(session: Session, given: QueryOptions): Gateway {
  const gateway = session.gateway(given);
  if (gateway.label === undefined) throw needsDatabase("A proposal");
  return gateway;
}
