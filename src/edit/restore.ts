import { EditError } from "../errors.js";
import type { Command, Transaction } from "../gateway/driver.js";
import { qualifiedName, quoteName } from "../sql/quote.js";
import type { Catalogue, Relation } from "./catalogue.js";
import { findRows } from "./find.js";
import { groupBy, placeKey, type Version } from "./images.js";
import type { Drift, Trail } from "./journal.js";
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

/** Bits of `pg_trigger.tgtype`. */
const BEFORE_INSERT = 6;

interface Restored {
  tracker: Tracker;
  warnings: string[];
  drift: Drift;
}

/** Reverses an edit in `tx`, statement by statement from the last, and checks every value. It does not commit. */
export async function restore(tx: Transaction, trail: Trail): Promise<Restored> {
  await adoptSettings(tx, trail);
  const tracker = await Tracker.open(tx, trail.tables.map(qualifiedName));
  const rows = await findEdited(tracker, trail);
  await tx.run({ sql: "SET CONSTRAINTS ALL DEFERRED" }, IN_ORDER);
  for (const step of trail.steps.toReversed()) {
    const goals = step.map(({ row, before, cause }) => ({ row: rows[row] as Row, image: before, cause })).reverse();
    // A key that is set back cascades by itself, as a trigger may reverse its own work. Those rows wait a round.
    const relinks = goals.some((goal) => !goal.row.now || needsReplacing(goal));
    const first = goals.filter(({ cause }) => cause === "statement" || (cause === "cascade" && relinks));
    const onlyDeleted = goals.every(({ row, cause }) => cause !== "statement" || !row.now);
    await reach(tracker, onlyDeleted ? parentsFirst(first, tracker.catalogue) : [first], goals);
  }
  await tracker.settle();
  const edited = new Set(rows);
  checkOthers(tracker, edited, trail);
  const goals = [...originals(trail)].map(([row, image]) => ({ row: rows[row] as Row, image }));
  const drift = goals.flatMap(({ row: { table, now }, image }) =>
    image && now && now.image !== image && table.keys.length > 0
      ? { table: qualifiedName(table), from: image, to: now.image }
      : [],
  );
  return { tracker, warnings: [...shortfalls(tracker, goals), ...triggersWork(tracker, edited, trail)], drift };
}

/** With no trigger, what is left of the server's tally is only a cascade that met a row twice. */
function triggered({ catalogue, unseen }: Tracker): Trail["unseen"] {
  return catalogue.hasTriggers ? unseen : [];
}

/** What triggers wrote to other rows in the edit, and what they write in the undo, which may or may not reverse it. */
function triggersWork(tracker: Tracker, edited: Set<Row>, { unseen }: Trail): string[] {
  const own = triggered(tracker);
  const inverse = { insert: "delete", update: "update", delete: "insert" };
  const described = (change: Trail["unseen"][0]): string => describeChange({ ...change, cause: "statement" });
  // Rows that a trigger made go by cascade with the row that they were made for.
  const gone = [...tracker.rows].filter((row) => !edited.has(row) && !row.now);
  const standing = unseen.flatMap((change) => {
    const swept = change.operation === "insert" ? gone.filter(({ table }) => table.label === change.table).length : 0;
    return change.count > swept ? { ...change, count: change.count - swept } : [];
  });
  const left = standing.map((change) => {
    const answered = own.some(
      ({ table, operation }) => table === change.table && operation === inverse[change.operation],
    );
    return `Undo does not ${answered ? "itself " : ""}reverse ${described(change)}.`;
  });
  return own.length > 0 ? [...left, `Undo sets off changes of its own: ${own.map(described).join("; ")}.`] : left;
}

/**
 * A policy or a BEFORE trigger on a child may look for its parent, and would not see one that the same statement puts
 * back. So then each table waits for those that it refers to, unless they refer back to it.
 */
function parentsFirst(goals: Goal[], catalogue: Catalogue): Goal[][] {
  const waiting = groupBy(goals, (goal) => goal.row.table);
  const looks = ({ filtered, triggers }: Relation): boolean =>
    filtered || triggers.some(({ events }) => (events & BEFORE_INSERT) === BEFORE_INSERT);
  if (![...waiting.keys()].some((table) => catalogue.family(table).some(looks))) return [goals];
  const ancestry = (table: Relation): Set<Relation> => {
    const found = new Set([table]);
    for (const each of found) {
      const parents = catalogue.family(each).flatMap(({ references }) => references.map((oid) => catalogue.home(oid)));
      for (const parent of parents) if (parent && waiting.has(parent)) found.add(parent);
    }
    return found;
  };
  // A table has more ancestors than any of its own, and as many as those in a cycle with it.
  const stages = groupBy(waiting.keys(), (table) => ancestry(table).size);
  return [...stages].sort(([a], [b]) => a - b).map(([, tables]) => tables.flatMap((table) => waiting.get(table) ?? []));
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

async function reach(tracker: Tracker, stages: Goal[][], all: Goal[]): Promise<void> {
  /** Rows that a BEFORE trigger has just set otherwise than was asked. It would only do so again. */
  const overruled = new Map<Row, string>();
  const isOpen = (goal: Goal): boolean => {
    const { now } = goal.row;
    if (!now || goal.image === null) return !now !== (goal.image === null);
    return overruled.get(goal.row) !== placeKey(now) && unmet(goal).some((column) => !column.generated);
  };
  for (let round = 0; round < stages.length + MOST_ROUNDS; round++) {
    const open = (stages[round] ?? all).filter(isOpen);
    if (open.length === 0 && round >= stages.length) return;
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
  // Nor may a trigger delete more rows than the edit's triggers made, unless they too were clearing that table.
  const count = (changes: Trail["unseen"], table: string, operation: string): number =>
    changes.find((change) => change.table === table && change.operation === operation)?.count ?? 0;
  const own = triggered(tracker);
  const emptied = own.find(
    ({ table }) =>
      count(own, table, "delete") > count(own, table, "insert") + count(unseen, table, "insert") &&
      count(unseen, table, "delete") === 0,
  );
  if (emptied) throw conflict(`A trigger would delete rows of ${emptied.table} that the edit did not make`);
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
