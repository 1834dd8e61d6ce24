import { randomBytes } from "node:crypto";
import { admitEdit } from "../agent/plan.js";
import { claim, markApplied, settle, stillWaiting, waitingProposal, withdraw } from "../edit/claim.js";
import { currentRole, currentRoles, identify, isOtherTenants, isSameDatabase, tenantIn } from "../edit/identity.js";
import { Plan } from "../edit/plan.js";
import { describeChanges } from "../edit/preview.js";
import { type ProposalHeader, parseProposal, readProposalBody, writeProposal } from "../edit/proposal.js";
import { currentGrants } from "../edit/visibility/access.js";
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
  /** The name of its author, if it was made on the server. */
  person?: string | undefined;
  instruction: string;
  statements: string[];
  /** What it changes, as counts. */
  summary: string;
  gaps: string[];
  /** Who applied or withdrew it, when, and as which edit. */
  closed?:
    | { by: string; at: string; editId?: string | undefined; person?: string | undefined; reason?: string | undefined }
    | undefined;
}

/** @internal Stores a previewed plan. */
export async function propose(
  gateway: Gateway,
  plan: Plan,
  { instruction, caveats, trial }: { instruction: string; caveats: Caveats; trial: Preview },
  { confirm, maxChanges, store, actingPerson: person }: EditOptions,
): Promise<Outcome> {
  const preview = withCaveats(trial, caveats);
  if (confirm && (await confirm(structuredClone(preview))) !== true) return unapplied();
  const { role, login } = await currentRoles(gateway);
  const { fingerprint, attachments } = plan;
  const header = {
    id: randomBytes(4).toString("hex"),
    at: new Date().toISOString(),
    state: "waiting",
    database: await identify(gateway),
    tenant: tenantIn(gateway),
    proposedBy: role,
    login,
    grants: await currentGrants(gateway),
    person,
    instruction,
    statements: preview.statements,
    sheets: attachments.map(({ name }) => name),
    summary: describeChanges(preview.changes),
    caveats,
    maxChanges,
  };
  const changes = trial.changes.map((change) => ({
    ...change,
    relation: change.rows.length > 0 ? plan.tables.get(change.table) : undefined,
  }));
  const kept = person && { changes, warnings: trial.warnings, undoable: trial.undoable };
  await writeProposal(journalsOf(store).proposals, header, { fingerprint, attachments }, kept);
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
  checkConfirm(options);
  return applyWaiting(session, await waitingProposal(gateway, journalsOf(options.store), id), given);
}

/** @internal The same, for one that the caller has found. `onApplied` is told the edit's id, even if it has no undo. */
export async function applyWaiting(
  session: Session,
  header: ProposalHeader,
  given: QueryOptions & ApplyOptions,
  onApplied?: (editId: string) => void,
): Promise<EditAnswer> {
  const options = session.options(given);
  const [gateway, stores] = [session.gateway(given), journalsOf(options.store)];
  const edited = await previewAndApply(session, header, options, onApplied).catch(async (error) => {
    // Whoever got there first has changed the rows too, and that is the better explanation.
    const isOwnCommit = error instanceof EditError && error.code === "outcome_unknown";
    const why = isOwnCommit ? undefined : await stillWaiting(gateway, stores, header.id).catch((why) => why);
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
  return described(await withdraw(gateway, stores, waiting.id, { by: await currentRole(gateway) }), "withdrawn");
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

/** @internal Tries a proposal as the caller. It fails unless it does what it did for its author. */
export async function tryProposal(
  session: Session,
  header: ProposalHeader,
  options: QueryOptions & ApplyOptions,
): Promise<{ plan: Plan; trial: Preview }> {
  const { fingerprint, attachments } = await readProposalBody(journalsOf(options.store).proposals, header);
  const context = await session.context({ ...options, notes: undefined, attachments: [] });
  const gateway = context.gateway.attach(attachments);
  // The policy is asked again, since anyone who can write to the store could have written these.
  const statements: Admitted[] = [];
  for (const sql of header.statements) statements.push(await admitEdit({ ...context, gateway }, sql));
  const plan = new Plan(gateway, { maxChanges: options.maxChanges ?? header.maxChanges });
  plan.addAll(statements);
  return { plan, trial: await plan.preview({ expected: fingerprint }).catch((error) => asOutdated(error, header.id)) };
}

async function previewAndApply(
  session: Session,
  header: ProposalHeader,
  options: QueryOptions & ApplyOptions,
  onApplied?: (editId: string) => void,
): Promise<Edited> {
  const { id, at, proposedBy, instruction, caveats } = header;
  const { actingPerson: person } = options;
  const stores = journalsOf(options.store);
  const { plan, trial } = await tryProposal(session, header, options);
  const preview = withCaveats(trial, { ...caveats, proposal: { id, at, proposedBy, instruction } });
  const outcome = await confirmAndApply(preview, options, async () => {
    const by = await currentRole(session.gateway(options));
    let claimed = header;
    const done = await plan.apply({
      journal: stores.journal,
      instruction,
      person,
      proposal: { id, at, by: proposedBy, person: header.person, tenant: header.tenant },
      async guard(tx, editId) {
        claimed = await claim(tx, stores, id, { by, editId, person });
      },
    });
    await markApplied(stores.proposals, claimed);
    onApplied?.(done.id);
    return done;
  });
  const { warnings: _, ...notes } = caveats;
  return { ...outcome, ...notes, proposalId: id, results: writeResults(plan.statements, outcome, plan.affected) };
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
  const closed =
    state !== "waiting" && header.closed ? { ...header.closed, person: header.closed.person?.name } : undefined;
  const person = header.person?.name;
  return { id, at, state, proposedBy, person, instruction, statements, summary, gaps: caveats.gaps ?? [], closed };
}

function gatewayOf(session: Session, given: QueryOptions): Gateway {
  const gateway = session.gateway(given);
  if (gateway.label === undefined) throw needsDatabase("A proposal");
  return gateway;
}
