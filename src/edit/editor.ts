import type { Admitted, Gateway } from "../gateway/gateway.js";
import { fileJournal } from "../store/file-journal.js";
import { Plan } from "./plan.js";
import type { Change, Confirm } from "./preview.js";

/** What a write did, in its trial or for good. */
export interface Step {
  /** How many rows it wrote itself; null if a host did not say. */
  affected: number | null;
  /** All that the edit changes so far. */
  changes: Change[];
}

/** What was applied. */
interface Ending {
  changes: Change[];
  undoId: string | undefined;
  /** For each statement that was taken. */
  affected: Step["affected"][];
  warnings: string[];
}

/** Takes an edit's writes one by one. */
export interface Editor {
  /** Whether a write that is taken has been applied already. */
  readonly isImmediate: boolean;
  add(statement: Admitted): Promise<Step | "no rows" | "declined">;
  /** Drops every write so far. Absent where they have been applied. */
  discard?(): void;
  /** `caveats` are shown with the preview. It gives undefined if that is declined, or has nothing to show. */
  finish(instruction: string, caveats: string[]): Promise<Ending | undefined>;
}

/** For a `Database`: writes are only tried, until the whole plan has been previewed and agreed to. */
export function planningEditor(gateway: Gateway, confirm: Confirm | undefined, maxChanges: number | undefined): Editor {
  let plan = new Plan(gateway, { maxChanges });
  return {
    isImmediate: false,
    async add(statement) {
      return (await plan.add(statement)) ?? "no rows";
    },
    discard() {
      plan = new Plan(gateway, { maxChanges });
    },
    async finish(instruction, caveats) {
      const preview = await plan.preview();
      if (preview.changes.length === 0) return undefined;
      const warnings = [...caveats, ...preview.warnings];
      // The caller gets a copy, since what is applied is checked against the plan's own.
      if (confirm && (await confirm(structuredClone({ ...preview, warnings }))) !== true) return undefined;
      const { id, changes } = await plan.apply({ journal: fileJournal(), instruction });
      return { changes, undoId: preview.undoable ? id : undefined, affected: plan.affected, warnings };
    },
  };
}
