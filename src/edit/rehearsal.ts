import { ConnectionError, EditError, PgtalkError } from "../errors.js";
import type { Transaction } from "../gateway/driver.js";
import { stampOf } from "./commit.js";
import type { StoredTable } from "./entry.js";
import { parseLine } from "./entry-line.js";
import { describeChange } from "./preview.js";
import { REHEARSED_ROWS, type Run } from "./run.js";
import { isRace } from "./transaction.js";
import { logWarning, restore } from "./undo/restore.js";

/** What trying an edit's undo showed. */
export interface Rehearsal {
  warnings: string[];
  /** Why it cannot be undone, if so. */
  obstacle: string | undefined;
  /** With what the journal is to remember of each. */
  tables: StoredTable[];
  disturbed?: string[];
}

const REASONS = {
  size: "the table is too large to look through",
  privileges: "this role cannot read the table",
  "row security": "row security hides them",
  unwatched: "the table could not be looked through",
};

/** Undoes a trial in its own transaction, so that what the preview says of undo has been seen to happen. */
export async function rehearseUndo(tx: Transaction, run: Run, tables: StoredTable[]): Promise<Rehearsal> {
  const { unseen, options } = run.recorder;
  const warnings = unseen.map((change) => {
    const described = describeChange({ ...change, cause: "statement" });
    return `Undo does not itself reverse ${described}. They are counted and not shown, as ${REASONS[change.why]}.`;
  });
  const isWhole = run.sample.length === run.lineCount;
  let obstacle = obstacleTo(run);
  try {
    if (!obstacle) {
      const recorded = {
        edit: await stampOf(tx),
        settings: run.actor.settings,
        tables,
        unseen,
        lines: run.sample.map(parseLine),
      };
      const restored = await restore(tx, recorded, { scanLimit: options.scanLimit });
      if (isWhole) return { ...restored, warnings: [...warnings, ...restored.warnings], obstacle };
    }
  } catch (error) {
    if (!(error instanceof PgtalkError) || error instanceof ConnectionError || isRace(error)) throw error;
    // Some rows without the rest may well break a constraint.
    if (isWhole || error.code !== "undo_conflict") {
      if (!(error instanceof EditError) && error.code !== "statement_refused") throw error;
      // Nobody else has written in a trial, whatever a conflict says.
      const why = error.message
        .replace(/^Nothing was undone[:.] |(, so nothing was undone)?\.$/g, "")
        .replace(/^The data has changed since the edit \((.*)\)$/s, "$1");
      obstacle = `its undo was tried, and failed (${why})`;
    }
  }
  if (obstacle) warnings.push(`This edit cannot be undone: ${obstacle}.`);
  else if (run.catalogue.triggers.length > 0) {
    const isLog = (table: string): boolean =>
      run.changes.every(
        (change) =>
          change.table !== table ||
          (change.operation === "insert" && change.rows.length > 0 && change.cause === "trigger"),
      );
    warnings.push(
      ...run.changes.filter(({ table }) => isLog(table)).map(({ table, count }) => logWarning(table, count)),
      `Its undo fires triggers, and was tried on only the first ${REHEARSED_ROWS.toLocaleString("en")} rows of each table.`,
    );
  }
  return { warnings, obstacle, tables };
}

export function obstacleTo({ recorder, lineCount }: Run): string | undefined {
  if (!recorder.isCounted) return "the server's track_counts is off, so what triggers do cannot be seen";
  if (recorder.misread.length > 0) return `the rows of ${recorder.misread.join(", ")} could not be followed`;
  return lineCount === 0 ? "none of its rows can be seen" : undefined;
}
