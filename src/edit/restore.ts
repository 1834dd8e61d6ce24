import { EditError } from "../errors.js";
import type { Command, Transaction } from "../gateway/driver.js";
import { qualifiedName, quoteName } from "../sql/quote.js";
import type { Relation } from "./catalogue.js";
import { findRows } from "./find.js";
import { groupBy, placeKey, type Version } from "./images.js";
import type { Trail } from "./journal.js";
import { describeChange, rowCount } from "./preview.js";
import { type Goal, needsReplacing, restoring, unmet } from "./restore-sql.js";
import { type Row, Tracker } from "./tracker.js";
import { adoptSettings, originals, tablesOf } from "./trail.js";

/** Putting a row back may set off cascades and triggers that disturb others, which the next round then mends. */
const MOST_ROUNDS = 8;

/** Leaves the planner only one way to join: row by row through the ctid, in the order of the list. */
const IN_ORDER: Command = {
  sql: `SELECT pg_catalog.set_config(name, 'off', true)
        FROM unnest('{enable_hashjoin,enable_mergejoin,enable_seqscan}'::text[]) name`,
};

/** Reverses an edit in `tx`, statement by statement from the last, and checks every value. It does not commit. */
export async function restore(tx: Transaction, trail: Trail): Promise<{ tracker: Tracker; warnings: string[] }> {
  await adoptSettings(tx, trail);
  const tracker = await Tracker.open(tx, trail.tables.map(qualifiedName));
  const rows = await findEdited(tracker, trail);
  await tx.run({ sql: "SET CONSTRAINTS ALL DEFERRED" }, IN_ORDER);
  for (const step of trail.steps.toReversed()) {
    const goals = step.map(({ row, before, cause }) => ({ row: rows[row] as Row, image: before, cause })).reverse();
    // A key that is set back cascades by itself, as a trigger may reverse its own work. Those rows wait a round.
    const relinks = goals.some((goal) => !goal.row.now || needsReplacing(goal));
    const first = goals.filter(({ cause }) => cause === "statement" || (cause === "cascade" && relinks));
    await reach(tracker, first, goals);
  }
  await tracker.settle();
  checkOthers(tracker, new Set(rows), trail);
  const goals = [...originals(trail)].map(([row, image]) => ({ row: rows[row] as Row, image }));
  const left = trail.unseen.map(
    (change) => `Undo does not reverse ${describeChange({ ...change, cause: "statement" })}.`,
  );
  return { tracker, warnings: [...shortfalls(tracker, goals), ...left] };
}

async function findEdited(tracker: Tracker, trail: Trail): Promise<Row[]> {
  const tables = tablesOf(trail, tracker.catalogue);
  const rows = trail.rows.map(
    ({ table, after }): Row => ({
      table: tables[table] as Relation,
      first: after?.image ?? null,
      now: after ?? undefined,
    }),
  );
  const present = rows.filter((row) => row.now);
  for (const [table, group] of groupBy(present, (row) => row.table)) {
    const wanted = group.map((row) => row.now as Version);
    const found = await findRows(tracker.tx, table, wanted, trail.edit.xid);
    const missing = found.filter((version) => !version).length;
    if (missing > 0) throw conflict(`${rowCount(missing)} in ${table.label} changed after the edit`);
    for (const [at, row] of group.entries()) row.now = found[at];
  }
  for (const row of rows) tracker.rows.add(row);
  return rows;
}

async function reach(tracker: Tracker, first: Goal[], all: Goal[]): Promise<void> {
  /** Rows that a BEFORE trigger has just set otherwise than was asked. It would only do so again. */
  const overruled = new Map<Row, string>();
  const isOpen = (goal: Goal): boolean => {
    const { now } = goal.row;
    if (!now || goal.image === null) return !now !== (goal.image === null);
    return overruled.get(goal.row) !== placeKey(now) && unmet(goal).some((column) => !column.generated);
  };
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const open = (round === 0 ? first : all).filter(isOpen);
    if (open.length === 0 && round > 0) return;
    if (open.length === 0) continue;
    const moves = await tracker.run(restoring(open, tracker.catalogue));
    const written = new Set(moves.map((move) => move.row));
    const skipped = open.find(({ row }) => !written.has(row));
    if (skipped) throw failure(`a trigger or a policy keeps a row in ${skipped.row.table.label} from being put back`);
    for (const { row, before, left } of moves) if (before && left) overruled.set(row, placeKey(left));
  }
}

/** A cascade must not take with it a row that has come to depend on the edit, unless the edit's triggers made it. */
function checkOthers(tracker: Tracker, edited: Set<Row>, { edit, unseen }: Trail): void {
  const xid = String(BigInt(edit.xid) % 2n ** 32n);
  const mayBeOld = ({ label }: Relation): boolean => unseen.some((c) => c.table === label && c.operation === "update");
  const other = [...tracker.rows].find(
    (row) => !edited.has(row) && (row.writer !== xid || (!row.now && mayBeOld(row.table))),
  );
  const hidden = tracker.unseen.find(
    ({ table, operation }) =>
      operation !== "insert" && tracker.catalogue.hidesChildren(table) && !unseen.some((c) => c.table === table),
  );
  const table = other?.table.label ?? hidden?.table;
  if (table) throw conflict(`Other rows in ${table} now depend on the edit, and would be changed too`);
}

/** What differs from the original in the end. Only a trigger excuses that. */
function shortfalls({ catalogue }: Tracker, goals: Goal[]): string[] {
  return [...groupBy(goals, (goal) => goal.row.table)].flatMap(([table, group]) => {
    const columns = [...new Set(group.flatMap(unmet))].map(({ name }) => `${table.label}.${quoteName(name)}`);
    const misplaced = group.some(({ row, image }) => !row.now !== (image === null));
    if (misplaced || (columns.length > 0 && !catalogue.hasTriggers)) {
      throw failure(`the rows of ${table.label} do not come back as they were`);
    }
    return columns.length > 0 ? `Undo does not restore ${columns.join(", ")}, which a trigger sets.` : [];
  });
}

export function conflict(what: string, cause?: unknown): EditError {
  return new EditError("undo_conflict", `${what}, so nothing was undone.`, { cause });
}

function failure(why: string): EditError {
  return new EditError("undo_failed", `Nothing was undone: ${why}.`);
}
