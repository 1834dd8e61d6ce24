import { SqlExecutionError } from "../../errors.js";
import type { Transaction } from "../../gateway/driver.js";
import { groupBy } from "../../group-by.js";
import { quoteName } from "../../sql/quote.js";
import type { Column, Relation } from "../capture/catalogue.js";
import type { NetChange } from "../capture/ledger.js";
import { type Cells, differences, filled, keyOf, placeKey, positionsIn } from "../capture/rows.js";
import type { Recorded, StoredTable } from "../entry.js";
import { type Change, describeChange, rowCount } from "../preview.js";
import { adoptSettings, isRace } from "../transaction.js";
import { cellConflict, conflict, failure, goneConflict, nameOf, refuse } from "./conflicts.js";
import { inParts, parentsFirst, reversedSteps, withDependencies } from "./order.js";
import { type Edited, findRows, type Move, newRow, openEdited, type Row } from "./rows.js";
import { IN_ORDER, Script } from "./script.js";
import { type Goal, needsReplacing, type Style } from "./statements.js";
import { Unwatched, Writer } from "./writer.js";

export interface Restored {
  changes: Change[];
  warnings: string[];
  /** The entry's tables, with the columns that came back by themselves. */
  tables: StoredTable[];
  /** The columns that only the undo's triggers changed, and that it put back. */
  disturbed: string[];
  script: Script | undefined;
}

/** Mending a row may set off triggers that disturb others, which the next round then mends. */
const MOST_ROUNDS = 20;
const STAMP = /^(date|time|tstzrange|tsrange|uuid)/;

/**
 * Reverses an edit in `tx`, and does not commit. Triggers fire in an undo too. So it reverses the statements, from the
 * last, sees what then differs from before the edit, and mends that.
 */
export async function restore(
  tx: Transaction,
  recorded: Recorded,
  options: { scanLimit?: number | undefined; withScript?: boolean } = {},
): Promise<Restored> {
  const watched = new Set<string>();
  const [outcome] = await tx.run({ sql: "SELECT pg_current_xact_id()" }, { sql: "SAVEPOINT undo" });
  const isLater = writtenBetween(recorded.edit.xid, outcome?.cells[0]?.[0] ?? "");
  for (;;) {
    try {
      const edited = await openEdited(tx, recorded, watched);
      for (const [table, { scanned }] of edited.tables) if (scanned) watched.add(edited.catalogue.root(table).oid);
      await adoptSettings(tx, IN_ORDER);
      await tx.run({ sql: "SET CONSTRAINTS ALL DEFERRED" });
      const rows = [...edited.rows];
      const style: Style = {
        volatile: (table) => edited.tables.get(table)?.volatile ?? [],
        rowsIn: (table) => rows.filter((row) => row.table === table),
      };
      const script = options.withScript ? new Script(style) : undefined;
      const writer = new Writer(tx, edited.catalogue, { watched, script, scanLimit: options.scanLimit });
      return { ...(await new Restoration(tx, recorded, edited, rows, writer, isLater).run()), script };
    } catch (error) {
      if (!(error instanceof Unwatched)) throw asUndoError(error);
      for (const oid of error.oids) watched.add(oid);
      await tx.run({ sql: "ROLLBACK TO undo" });
    }
  }
}

export function logWarning(table: string, count: number): string {
  return `Undo leaves in place the ${rowCount(count)} that a trigger inserted into ${table}.`;
}

class Restoration {
  readonly #byPlace = new Map<string, Row>();
  /** Tables into which the edit's triggers only inserted. */
  readonly #logs: Set<Relation>;
  /** Tables from which the edit deleted. */
  readonly #emptied: Set<Relation>;
  /** Tables such as a history, in which triggers have since built on the rows that they made in the edit. */
  readonly #histories = new Set<Relation>();
  /** The rows that the undo has written, and the columns that it asked for in each. */
  readonly #asked = new Map<Row, number[]>();
  /** Columns that a trigger does not let it set. */
  readonly #overruled = new Map<Row, Set<number>>();
  /** What triggers do to rows that others have written since. Nothing says what those should hold, so it stays. */
  readonly #sideEffects = new Set<string>();

  constructor(
    private readonly tx: Transaction,
    private readonly recorded: Recorded,
    private readonly edited: Edited,
    /** The edit's rows, and after them those that only the undo has touched. */
    private readonly rows: Row[],
    private readonly writer: Writer,
    private readonly isLater: (xmin: string) => boolean,
  ) {
    this.#logs = logsOf(edited);
    this.#emptied = new Set(edited.rows.flatMap(({ table, before, after }) => (before && !after ? table : [])));
  }

  async run(): Promise<Omit<Restored, "script">> {
    await this.#locate();
    if (this.edited.rows.every((row) => row.stays)) throw failure("all of it is the work of triggers, and would stay");
    await this.#checkForConflicts();
    const moved = new Set(this.edited.steps.flat().map(({ row }) => row));
    const triggered = this.edited.rows.filter((row) => !moved.has(row));
    for (const moves of reversedSteps(this.edited.steps)) await this.#reverse(moves, triggered);
    await this.#mend();
    this.#checkLaterChanges();
    this.#checkUnseen();
    const warnings = this.#warnings();
    const tables = [...this.edited.tables].map(([table, stored]) => ({
      ...stored,
      selfRestoring: this.#selfRestoring(table),
    }));
    return { changes: this.writer.finish(), warnings, tables, disturbed: this.#disturbed() };
  }

  /** Finds the edit's rows as they are now, and decides what each is to end with. */
  async #locate(): Promise<void> {
    const { catalogue, rows } = this.edited;
    for (const [table, group] of groupBy(
      rows.filter((row) => row.after),
      (row) => row.table,
    )) {
      const wanted = group.map(({ after, place }) => ({ cells: after ?? [], place }));
      const found = await findRows(this.tx, catalogue, table, wanted, this.recorded.edit.xid);
      for (const [at, row] of group.entries()) row.now = found[at] ?? null;
    }
    for (const row of rows) {
      const { table, cause, before, after, now } = row;
      const isAllowed = before ? !!after || table.insertable : table.deletable;
      row.stays = cause === "trigger" && (this.#logs.has(table) || !isAllowed || (!!before && !!after && !now));
      row.goal = before && [...before];
      if (!now) continue;
      this.#byPlace.set(placeKey(now), row);
      row.isWrittenSince = this.isLater(now.xmin);
      for (const at of differences(after ?? [], now.cells)) {
        if (!table.columns[at]?.generated) row.later[at] = now.cells[at];
        if (row.goal) row.goal[at] = undefined;
      }
    }
    for (const [table, group] of groupBy(rows, (row) => row.table)) {
      const isAddedTo = !this.#logs.has(table) && group.every(({ cause, after }) => cause === "trigger" && after);
      if (!isAddedTo || !group.some(({ before, later }) => !before && later.length > 0)) continue;
      for (const tables of [this.#histories, this.#logs]) tables.add(table);
      for (const row of group) row.stays = true;
    }
  }

  /** What a statement wrote must still be there. What a trigger wrote is judged at the end, as a counter may be right. */
  async #checkForConflicts(): Promise<void> {
    const rows = this.edited.rows.filter((row) => !row.stays);
    const disputed = rows.flatMap((row): Goal[] => {
      const isOwn = (at: number): boolean =>
        !row.before || (row.assigned.includes(at) && row.before[at] !== row.after?.[at]);
      const positions = positionsIn(row.later).filter(isOwn);
      return positions.length > 0 ? [{ row, cells: only(row.after ?? [], positions) }] : [];
    });
    // A column that a trigger fills anew in every update, such as updated_at, holds nobody's change.
    const probed = await this.writer.probe(
      disputed.filter((goal) => this.#hasTriggers(goal.row) && !needsReplacing(goal)),
    );
    const conflicts = disputed.flatMap((goal) => {
      const { row, cells } = goal;
      const result = probed.get(goal);
      const isStamp = (at: number): boolean => !!result && result[at] !== cells?.[at] && result[at] !== row.later[at];
      return differences(cells ?? [], row.now?.cells ?? [])
        .filter((at) => !isStamp(at))
        .map((at) => cellConflict(row, at));
    });
    refuse([...rows.filter((row) => row.after && !row.now && row.cause !== "trigger").map(goneConflict), ...conflicts]);
  }

  async #reverse(moves: Move[], triggered: Row[]): Promise<void> {
    const { catalogue } = this.edited;
    const goalsOf = (some: Move[]): Goal[] => some.flatMap((move) => goalOf(move) ?? []);
    // A key that is set back cascades by itself, so the rows of its cascade wait. Not so where a row has to be inserted.
    const relinks = goalsOf(moves).some((goal) => !goal.row.now || needsReplacing(goal));
    const first = withDependencies(
      moves.filter(({ cause }) => cause === "statement" || relinks),
      triggered,
      catalogue,
    );
    const onlyDeleted = moves.every(({ cause, after }) => cause !== "statement" || !after);
    for (const stage of onlyDeleted ? parentsFirst(first, catalogue) : [first]) {
      const goals = goalsOf(stage);
      await this.#write([...this.#inTheWayOf(goals), ...goals]);
    }
    await this.#write(goalsOf(moves.filter(({ row, cause }) => cause === "cascade" || !this.#hasTriggers(row))));
  }

  /** A parent that comes back may get new children from a trigger, and those may hold the unique keys of its old ones. */
  #inTheWayOf(goals: Goal[]): Goal[] {
    const refilled = new Set(goals.flatMap(({ row }) => (row.now ? [] : row.table)));
    const strays = refilled.size > 0 ? this.rows.filter((row) => row.isStray && isMisplaced(row)) : [];
    return strays.some(({ table }) => refilled.has(table)) ? strays.map((row) => ({ row, cells: null })) : [];
  }

  /** Rows first and then values, since the triggers of a row that comes back may set a counter right. */
  async #mend(): Promise<void> {
    let isSettled = false;
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const misplaced = this.rows
        .filter(isMisplaced)
        .reverse()
        .map((row) => ({ row, cells: row.goal }));
      const groups =
        misplaced.length > 0 ? parentsFirst(misplaced, this.edited.catalogue).slice(0, 1) : await this.#updates();
      if (groups.length === 0 && isSettled) return;
      isSettled = groups.length === 0;
      for (const goals of groups) await this.#write(goals.filter((goal) => misplaced.length > 0 || goal.row.now));
      if (isSettled) this.#follow(await this.writer.settle(), []);
    }
    throw failure("triggers keep changing the rows that are put back");
  }

  /** The updates that are still due, by table and columns, but for those that a trigger turns out to overrule. */
  async #updates(): Promise<Goal[][]> {
    const due = (): Goal[] =>
      this.rows.toReversed().flatMap((row) => {
        const isOpen = (at: number): boolean =>
          !!row.table.columns[at]?.updatable && !this.#overruled.get(row)?.has(at);
        const positions = this.#unmet(row).filter(isOpen);
        return positions.length > 0 ? { row, cells: only(row.goal ?? [], positions) } : [];
      });
    const doubtful = due().filter((goal) => this.#hasTriggers(goal.row) && !needsReplacing(goal));
    for (const [{ row, cells }, result] of await this.writer.probe(doubtful)) {
      const refused = differences(cells ?? [], result ?? row.now?.cells ?? []);
      this.#overruled.set(row, new Set([...(this.#overruled.get(row) ?? []), ...refused]));
    }
    return [
      ...groupBy(due(), ({ row, cells }) => `${row.table.oid} ${cells?.map((cell) => cell !== undefined)}`).values(),
    ];
  }

  /** The columns in which a row falls short of its goal. Where others have written too, a counter is left to its trigger. */
  #unmet(row: Row): number[] {
    if (row.stays || !row.now || !row.goal) return [];
    const isDerived = (at: number): boolean => row.isWrittenSince && this.#isLeftToTriggers(row, at);
    return differences(row.goal, row.now.cells).filter((at) => !row.table.columns[at]?.generated && !isDerived(at));
  }

  #isLeftToTriggers(row: Row, at: number): boolean {
    const { selfRestoring = [] } = this.edited.tables.get(row.table) ?? {};
    return (
      this.#asked.has(row) && !row.assigned.includes(at) && selfRestoring.includes(row.table.columns[at]?.name ?? "")
    );
  }

  async #write(goals: Goal[]): Promise<void> {
    for (const part of inParts(goals)) {
      for (const { row, cells } of part)
        this.#asked.set(row, positionsIn(cells ?? []).concat(this.#asked.get(row) ?? []));
      const { changes, inserted } = await this.writer.write(part);
      this.#follow(changes, inserted);
      for (const { row, cells } of part) noteStamps(row, cells ?? []);
    }
  }

  /** Keeps each row's present version, and takes on the rows and columns that the undo has disturbed. */
  #follow(changes: NetChange[], inserted: Row[]): void {
    const overwritten = changes.flatMap((change) => {
      return change.before
        ? { change, row: this.#byPlace.get(placeKey(change.before)) ?? this.#bystander(change) }
        : [];
    });
    for (const { change, row } of overwritten) {
      const [before, after] = [change.before?.cells ?? [], change.after];
      if (!this.#asked.has(row)) this.#asked.set(row, []);
      if (!after && row.stays && row.later.length > 0)
        refuse(positionsIn(row.later).map((at) => cellConflict(row, at)));
      if (!after && row.goal) row.goal = filled(row.goal, before);
      const isNew = (at: number): boolean =>
        row.goal?.[at] === undefined && row.later[at] === undefined && !row.table.columns[at]?.generated;
      for (const at of after && row.goal && !row.stays ? differences(before, after.cells).filter(isNew) : []) {
        const name = columnName(row.table, at);
        if (row.isWrittenSince && !this.recorded.disturbed?.includes(name)) this.#sideEffects.add(name);
        else (row.goal as Cells)[at] = before[at];
      }
      this.#byPlace.delete(placeKey(change.before as NonNullable<NetChange["before"]>));
      row.now = after?.cells.includes(undefined)
        ? { ...after, cells: filled(after.cells, row.now?.cells ?? []) }
        : after;
      if (row.now) this.#byPlace.set(placeKey(row.now), row);
      noteStamps(
        row,
        before.map((cell, at) => (change.assigned.includes(at) ? undefined : cell)),
      );
    }
    const arrivals = changes.filter((change) => !change.before);
    if (arrivals.length === 0) return;
    const own = new Set(inserted);
    const expected = groupBy(inserted.toReversed(), (row) => row.table);
    // A trigger may make anew a row that has yet to be put back, such as a default setting.
    const absent = this.rows.filter((row) => !row.now && row.goal && row.table.key.length > 0 && !own.has(row));
    const awaited = new Map(absent.map((row) => [row.table.oid + keyOf(row.table, row.goal ?? []), row]));
    for (const change of arrivals) {
      const { table, cause, after } = change;
      const known =
        cause === "statement" ? expected.get(table)?.pop() : awaited.get(table.oid + keyOf(table, after?.cells ?? []));
      const row = known ?? this.#bystander(change);
      row.now = after;
      if (cause !== "statement")
        noteStamps(
          row,
          table.columns.map(() => null),
        );
      if (after) this.#byPlace.set(placeKey(after), row);
    }
  }

  /** A row that the edit did not change is to end as the undo found it, unless it is younger than the edit. */
  #bystander({ table, cause, before, after }: NetChange): Row {
    const row = newRow(table, "trigger", before?.cells ?? null);
    row.now = before;
    row.isWrittenSince = !!before && this.isLater(before.xmin);
    if (row.isWrittenSince && cause === "cascade")
      throw conflict(`The row of ${nameOf(row)} now depends on the edit, and would be changed too`);
    if (row.isWrittenSince && !after)
      throw conflict(`A trigger would delete the row of ${nameOf(row)}, which was written after the edit`);
    // A row that the edit wrote unseen is its triggers' own, and theirs to take back.
    const isTheirs = before?.xmin === String(BigInt(this.recorded.edit.xid) % 2n ** 32n);
    const mayBeOlder = this.recorded.unseen.some(
      (change) => change.table === table.label && change.operation === "update",
    );
    row.stays = before
      ? isTheirs && (!!after || !mayBeOlder)
      : this.#logs.has(table) || !table.deletable || !(this.edited.tables.has(table) || this.#isChildOfDeleted(table));
    row.isStray = !before;
    row.goal = before && (after ? [] : before.cells);
    this.rows.push(row);
    return row;
  }

  /** Whether the edit's deletes would have cascaded to this table's rows, had there been any. It is then no log. */
  #isChildOfDeleted(table: Relation): boolean {
    const { catalogue } = this.edited;
    return catalogue.foreignKeys.some(({ child, parent, onDelete }) => {
      const home = catalogue.home(parent);
      return onDelete === "c" && catalogue.home(child) === table && !!home && this.#emptied.has(home);
    });
  }

  /** A value that a trigger wrote, that someone has changed since, and that no trigger has seen to, is a conflict too. */
  #checkLaterChanges(): void {
    const written = new Set([...this.#asked.keys()].map(({ table }) => table));
    const conflicts = this.edited.rows.flatMap((row) => {
      if (this.#histories.has(row.table) && !written.has(row.table))
        return positionsIn(row.later).map((at) => cellConflict(row, at));
      // Where a trigger acted in the statement's place, as in a soft delete, its stamp is the edit itself.
      const { volatile = [] } = (this.edited.steps.length > 0 && this.edited.tables.get(row.table)) || {};
      const isConflict = (at: number): boolean =>
        ![row.after?.[at], row.later[at]].includes(row.before?.[at]) &&
        row.now?.cells[at] === row.later[at] &&
        !volatile.includes(row.table.columns[at]?.name ?? "") &&
        !this.#isLeftToTriggers(row, at);
      return row.stays || !row.before
        ? []
        : positionsIn(row.later)
            .filter(isConflict)
            .map((at) => cellConflict(row, at));
    });
    refuse(conflicts);
  }

  /** Rows that cannot be seen cannot be put back, so the undo must not delete or cascade to more than the edit made. */
  #checkUnseen(): void {
    const countIn = (changes: Recorded["unseen"], table: string, operation: string): number =>
      changes.find((change) => change.table === table && change.operation === operation)?.count ?? 0;
    const [edit, undo] = [this.recorded.unseen, this.writer.unseen];
    for (const { table, operation, cause, count } of undo) {
      if (cause === "cascade" && !edit.some((change) => change.table === table)) {
        throw conflict(`Other rows in ${table} now depend on the edit, and would be changed too`);
      }
      const made = countIn(undo, table, "insert") + countIn(edit, table, "insert");
      if (operation === "delete" && count > made && countIn(edit, table, "delete") === 0) {
        throw conflict(`A trigger would delete rows of ${table} that the edit did not make`);
      }
    }
  }

  /** What differs from before the edit in the end. Only a trigger or a privilege excuses that. */
  #warnings(): string[] {
    const unmet = { "which a trigger sets": new Set<string>(), "which this role may not set": new Set<string>() };
    for (const row of this.rows) {
      for (const at of this.#unmet(row)) {
        const why =
          this.#overruled.get(row)?.has(at) || this.#hasTriggers(row)
            ? "which a trigger sets"
            : "which this role may not set";
        if (row.assigned.includes(at) && row.now?.cells[at] === row.after?.[at]) {
          throw failure(`a trigger keeps ${columnName(row.table, at)} from being set back`);
        }
        unmet[why].add(columnName(row.table, at));
      }
    }
    const staying = this.edited.rows.filter(
      (row) => row.stays && (row.before ? !row.now : row.now) && !this.#histories.has(row.table),
    );
    const left = [...groupBy(staying, (row) => `${row.table.oid} ${!row.before} ${!row.after}`).values()].map(
      (group) => {
        const [{ table, before, after }, count] = [group[0] as Row, group.length];
        if (!before) return logWarning(table.label, count);
        const change = describeChange({
          table: table.label,
          operation: after ? "update" : "delete",
          cause: "trigger",
          count,
        });
        return `Undo does not itself reverse ${change}: ${after ? "they have since changed or gone" : "this role may not insert there"}.`;
      },
    );
    const sideEffects = [...this.#sideEffects].filter((name) => !unmet["which a trigger sets"].has(name));
    return [
      ...Object.entries(unmet).flatMap(([why, names]) =>
        names.size > 0 ? `Undo does not restore ${[...names].join(", ")}, ${why}.` : [],
      ),
      ...left,
      ...[...this.#histories].map(
        ({ label }) => `Triggers have written to ${label} since the edit, so undo leaves that table to them.`,
      ),
      ...this.#beyondTheEdit().map(
        (change) => `The triggers that undo fires leave ${describeChange({ ...change, cause: "statement" })}.`,
      ),
      ...(sideEffects.length > 0
        ? [`In rows that were written after the edit, triggers also change ${sideEffects.join(", ")}.`]
        : []),
    ];
  }

  /** What the undo's triggers do for good in tables that the edit left alone, such as a queue of e-mails. */
  #beyondTheEdit(): Recorded["unseen"] {
    const strays = this.rows.filter((row) => row.isStray && row.stays && row.now);
    const inserts = [...groupBy(strays, ({ table }) => table.label)].map(([table, { length }]) => ({
      table,
      operation: "insert" as const,
      count: length,
    }));
    const known = [
      ...this.recorded.unseen.map(({ table }) => table),
      ...[...this.edited.tables.keys()].map(({ label }) => label),
    ];
    return [...inserts, ...this.writer.unseen].filter(({ table }) => !known.includes(table));
  }

  #disturbed(): string[] {
    const names = [...this.#asked].flatMap(([{ table, before, after }, positions]) =>
      positions.flatMap((at) => (before && after && before[at] === after[at] ? columnName(table, at) : [])),
    );
    return [...new Set(names)];
  }

  /** The columns that triggers changed in the edit, and in every row set back without being asked. */
  #selfRestoring(table: Relation): string[] {
    const verdicts = new Map<number, boolean>();
    for (const row of this.edited.rows.filter((each) => each.table === table)) {
      for (const at of differences(row.before ?? [], row.after ?? [])) {
        const cameBack =
          !row.assigned.includes(at) && !this.#asked.get(row)?.includes(at) && row.now?.cells[at] === row.before?.[at];
        verdicts.set(at, cameBack && verdicts.get(at) !== false);
      }
    }
    return [...verdicts].flatMap(([at, cameBack]) => (cameBack ? (table.columns[at] as Column).name : []));
  }

  #hasTriggers({ table }: Row): boolean {
    return this.edited.catalogue.hasTriggers(table);
  }
}

/** What takes a row back to before one statement. A value that a trigger wrote is asked for only if it still stands. */
function goalOf({ row, before, after, assigned }: Move): Goal | undefined {
  const { table, now, later } = row;
  if (!before) return now ? { row, cells: null } : undefined;
  if (!now) return after ? undefined : { row, cells: filled(before, row.goal ?? []) };
  const positions = differences(before, now.cells).filter((at) => {
    const { generated, updatable } = table.columns[at] as Column;
    if (generated || later[at] !== undefined || before[at] === after?.[at]) return false;
    return assigned.includes(at) || (updatable && (!after || after[at] === now.cells[at]));
  });
  return positions.length > 0 ? { row, cells: only(before, positions) } : undefined;
}

/** Notes the times and the like that a row holds in place of those expected. */
function noteStamps(row: Row, expected: Cells): void {
  for (const at of differences(expected, row.now?.cells ?? [])) {
    if (STAMP.test(row.table.columns[at]?.type ?? "")) row.stamped.push(at);
  }
}

function isMisplaced({ stays, now, goal }: Row): boolean {
  return !stays && !now !== !goal;
}

/** Tables into which triggers only inserted. One whose rows would keep the edit's own from being deleted is no log. */
function logsOf({ rows, catalogue }: Edited): Set<Relation> {
  const byTable = [...groupBy(rows, (row) => row.table)];
  const logs = new Set(
    byTable.flatMap(([table, group]) => (group.every((row) => row.cause === "trigger" && !row.before) ? table : [])),
  );
  const emptied = new Set(
    byTable.flatMap(([table, group]) => (!logs.has(table) && group.some((row) => !row.before) ? table : [])),
  );
  for (const parent of emptied) {
    for (const log of logs) if (catalogue.parentsOf(log, true).has(parent) && logs.delete(log)) emptied.add(log);
  }
  return logs;
}

/** Tells whether an xmin is after one transaction and not long after another. A frozen row's may be any number. */
function writtenBetween(first: string, last: string): (xmin: string) => boolean {
  const [start, span] = [Number(BigInt(first) % 2n ** 32n), Number(BigInt(last) - BigInt(first)) + 1e6];
  return (xmin) => {
    const distance = (Number(xmin) - start) >>> 0;
    return distance > 0 && distance < span;
  };
}

function only(cells: Cells, positions: number[]): Cells {
  return Array.from(cells, (cell, at) => (positions.includes(at) ? cell : undefined));
}

function columnName({ label, columns }: Relation, at: number): string {
  return `${label}.${quoteName(columns[at]?.name ?? "")}`;
}

/** A key that has been taken since, or a parent that has gone, is a conflict. The server's detail names the row. */
function asUndoError(error: unknown): unknown {
  if (!(error instanceof SqlExecutionError) || isRace(error)) return error;
  const said = [error.message, error.detail?.replace(/\.$/, "")].filter(Boolean).join(": ");
  if (error.sqlstate?.startsWith("23")) return conflict(`The data has changed since the edit (${said})`, error);
  return failure(`the server says: ${error.message}`, error);
}
