import type { Gap } from "../agent/gaps.js";
import type { Editor } from "../agent/plan.js";
import { type Change, describeChanges } from "../edit/preview.js";
import type { Admitted, Gateway } from "../gateway/gateway.js";
import type { Rows } from "../gateway/rows.js";
import { targetName, type Write, writeAt, writesIn } from "../sql/writes.js";
import { describeGap, type EditOptions } from "./edit-review.js";

const NO_TRIAL = "Through a QueryFn a write has no trial and no undo, and is applied at once.";

/** For a `QueryFn`, which has no transactions: each write is agreed to and applied by itself. */
export class HostEditor implements Editor {
  readonly isImmediate = true;
  readonly changes: Change[] = [];
  /** For each write that was applied. */
  readonly affected: (number | null)[] = [];
  readonly warnings = new Set<string>();
  #declined = false;

  constructor(
    private readonly gateway: Gateway,
    private readonly confirm: EditOptions["confirm"],
  ) {}

  async add(statement: Admitted, open: readonly Gap[]): ReturnType<Editor["add"]> {
    // Writes that were held back must not hold back the one that mends the failure, or each other.
    if (!this.confirm && open.some(({ code }) => code !== "held")) return "held";
    const gaps = open.map(describeGap);
    const preview = { statements: [statement.text], changes: [], warnings: [...gaps, NO_TRIAL], undoable: false };
    this.#declined ||=
      !!this.confirm && (await this.confirm(gaps.length > 0 ? { ...preview, gaps } : preview)) !== true;
    if (this.#declined) return "declined";

    const reply = await this.gateway.writeThroughHost(statement);
    const main = writeAt(statement.tree);
    const count = main ? countIn(reply, main) : null;
    const uncounted = writesIn(statement.tree).slice(count === null ? 0 : 1);
    if (count === 0 && uncounted.length === 0) return "no rows";
    for (const write of uncounted) {
      this.warnings.add(`The QueryFn gave no count for the ${write.operation.toUpperCase()} on ${targetName(write)}.`);
    }
    const changes = main && count ? this.#changesOf(main, count) : [];
    this.changes.push(...changes);
    this.affected.push(count);
    return { affected: count, summary: describeChanges(changes) };
  }

  discard(): void {}

  #changesOf(write: Write, count: number): Change[] {
    const [table, { operation }] = [targetName(write), write];
    if (operation !== "merge") return [{ table, operation, cause: "statement", count, key: [], rows: [] }];
    this.warnings.add(`The QueryFn does not tell what the MERGE did to each row that it changed in ${table}.`);
    return [];
  }
}

/** A host that passes its driver's result straight through gives the rows of a RETURNING, or nothing. */
function countIn({ columns, cells }: Rows, { node }: Write): number | null {
  const at = columns.indexOf("affected_rows");
  if (at < 0) return columns.length > 0 && node.returningClause ? cells.length : null;
  const count = cells[0]?.[at] ?? "";
  return /^\d+$/.test(count) ? Number(count) : null;
}
