import type { Gap } from "../agent/gaps.js";
import type { Person } from "../edit/entry.js";
import type { Plan } from "../edit/plan.js";
import { type Change, describeChanges, type Preview as Trial } from "../edit/preview.js";
import { UsageError } from "../errors.js";
import type { SessionStore } from "../store/store.js";
import type { Answer } from "./answer.js";

/** What an edit would do, as a trial that was rolled back has shown it. */
export interface Preview extends Trial {
  /** The model's writes that failed, with nothing in their place, if there are any. They are among the `warnings` too. */
  gaps?: string[];
  /** What the model said last. Nothing has checked it. */
  modelWords?: string;
  /** The proposal that is being applied. */
  proposal?: { id: string; at: string; proposedBy: string; instruction: string };
}

export interface StoreOptions {
  /** From `openStore`: where the undo journal and proposals are kept. Default: files in pgtalk's data folder. */
  store?: SessionStore | undefined;
  /** @internal Who acts, on the server. */
  actingPerson?: Person | undefined;
}

export interface ApplyOptions extends StoreOptions {
  /** Is shown the preview, or with a `QueryFn` each write. Without it, the edit is applied unless it has a gap. */
  confirm?: ((preview: Preview) => boolean | Promise<boolean>) | undefined;
  /** An edit that changes more rows is refused, cascades and triggers included. Default 1,000. Needs a `Database`. */
  maxChanges?: number | undefined;
}

export interface EditOptions extends ApplyOptions {
  /** Stores the previewed plan for `apply`, and changes nothing. Needs a `Database`. */
  propose?: boolean | undefined;
}

export interface EditAnswer extends Answer, Pick<Preview, "gaps" | "modelWords"> {
  /** False if nothing was written, or `confirm` declined. */
  applied: boolean;
  /** What was applied, as the database reported it. */
  changes: Change[];
  /** For `undo`. Undefined if there is nothing that it can take back. */
  undoId: string | undefined;
  /** The proposal that was stored, or that was to be applied. */
  proposalId?: string;
  /** What a proposal that was stored would do. */
  preview?: Preview;
}

/** @internal How an edit ended. */
export type Outcome = Omit<EditAnswer, "queries" | "results" | "usage">;

/** @internal What the reader of a preview should know of how its plan was written. */
export type Caveats = Pick<Preview, "warnings" | "gaps" | "modelWords" | "proposal">;

/** @internal */
export function checkConfirm({ confirm }: ApplyOptions): void {
  if (confirm !== undefined && typeof confirm !== "function") {
    throw new UsageError("invalid_option", "confirm must be a function.");
  }
}

/** @internal */
export function withCaveats(trial: Trial, caveats: Caveats): Preview {
  return { ...trial, ...caveats, warnings: [...caveats.warnings, ...trial.warnings] };
}

/** @internal Every plan is applied through here: if `confirm` agrees, or if there is none and the plan has no gap. */
export async function confirmAndApply(
  preview: Preview,
  { confirm }: ApplyOptions,
  apply: () => ReturnType<Plan["apply"]>,
): Promise<Outcome> {
  // The caller gets a copy, since what is applied is checked against the plan's own.
  const isAgreed = confirm ? (await confirm(structuredClone(preview))) === true : !preview.gaps;
  if (!isAgreed && !preview.gaps) return unapplied();
  if (!isAgreed)
    return unapplied("The edit is not whole: a write failed, and nothing took its place.", preview.warnings);
  const { id, changes } = await apply();
  return { ...applied(changes, preview), undoId: preview.undoable ? id : undefined };
}

/** @internal */
export function applied(changes: Change[], { gaps, warnings }: Caveats): Outcome {
  const what = describeChanges(changes) || "the statements ran, and no changed row was reported";
  return { answer: `Applied${gaps ? " in part" : ""}: ${what}.`, warnings, applied: true, changes, undoId: undefined };
}

/** @internal */
export function unapplied(why = "", warnings: string[] = []): Outcome {
  return { answer: `Nothing was changed. ${why}`.trim(), warnings, applied: false, changes: [], undoId: undefined };
}

/** @internal */
export function describeGap({ sql, reason }: Gap): string {
  return `Another statement failed, and is not part of this edit: ${reason}\n${sql}`.trimEnd();
}

export function needsDatabase(what: string): UsageError {
  return new UsageError("needs_database", `${what} needs a Database from connect(): a QueryFn allows no trial.`);
}
