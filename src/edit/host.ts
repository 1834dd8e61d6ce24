import type { Gateway } from "../gateway/gateway.js";
import type { Rows } from "../gateway/rows.js";
import { targetName, type Write, writeAt, writesIn } from "../sql/writes.js";
import type { Editor, Step } from "./editor.js";
import type { Change, Confirm } from "./preview.js";

const NO_TRIAL = "Through a QueryFn a write has no trial and no undo, and is applied at once.";

/** For a `QueryFn`, which has no transactions: each write is agreed to and applied by itself. */
export function hostEditor(gateway: Gateway, confirm: Confirm | undefined): Editor {
  const changes: Change[] = [];
  const affected: Step["affected"][] = [];
  const warnings = new Set<string>();
  let declined = false;
  return {
    isImmediate: true,
    async add(statement) {
      const preview = { statements: [statement.text], changes: [], warnings: [NO_TRIAL], undoable: false };
      declined ||= !!confirm && (await confirm(preview)) !== true;
      if (declined) return "declined";
      const reply = await gateway.writeThroughHost(statement);
      const main = writeAt(statement.tree);
      const count = main ? countIn(reply, main) : null;
      const uncounted = writesIn(statement.tree).slice(count === null ? 0 : 1);
      if (count === 0 && uncounted.length === 0) return "no rows";
      if (main && count && main.operation !== "merge") {
        changes.push({
          table: targetName(main),
          operation: main.operation,
          cause: "statement",
          count,
          key: [],
          rows: [],
        });
      }
      for (const write of uncounted) {
        warnings.add(`The QueryFn gave no count for the ${write.operation.toUpperCase()} on ${targetName(write)}.`);
      }
      affected.push(count);
      return { affected: count, changes };
    },
    finish: async (_, caveats) => ({ changes, undoId: undefined, affected, warnings: [...caveats, ...warnings] }),
  };
}

/** A host that passes its driver's result straight through gives the rows of a RETURNING, or nothing. */
function countIn({ columns, cells }: Rows, { node }: Write): number | null {
  const at = columns.indexOf("affected_rows");
  if (at < 0) return columns.length > 0 && node.returningClause ? cells.length : null;
  const count = cells[0]?.[at] ?? "";
  return /^\d+$/.test(count) ? Number(count) : null;
}
