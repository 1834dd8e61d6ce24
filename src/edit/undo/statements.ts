import type { Cell } from "../../gateway/rows.js";
import { groupBy } from "../../group-by.js";
import { arrayOf, qualifiedName, quoteName, quoteText } from "../../sql/quote.js";
import { type Column, type Relation, rowsOf } from "../capture/catalogue.js";
import { type Cells, filled } from "../capture/rows.js";
import { isRecent } from "../capture/scan.js";
import { failure } from "./conflicts.js";
import type { Row } from "./rows.js";

/** A row, and the values that it is to get; null if it is to go. */
export interface Goal {
  row: Row;
  cells: Cells | null;
}

export interface Reversal {
  sql: string;
  values: Cell[];
  /** The rows that it puts back, in the order in which it does. */
  inserted: Row[];
}

export interface Style {
  /**
   * For a script that is run later: values are written out, and each row must still hold what it holds now, but for the
   * columns named here, which will not come out the same.
   */
  volatile?: (table: Relation) => string[];
  /** For a script too: all the rows of a table that the undo deals with. */
  rowsIn?: (table: Relation) => Row[];
  /** Whether rows may be passed over without an error. */
  lenient?: boolean;
}

/** A failed cast is the only way for plain SQL to raise an error. This is followed by the table's name. */
export const MISSED = "pgtalk: nothing was undone, as the rows are not as expected in ";

/** No UPDATE can set a column that is GENERATED ALWAYS AS IDENTITY, so such a row is deleted and inserted. */
export function needsReplacing({ row, cells }: Goal): boolean {
  return (
    !!row.now &&
    !!cells &&
    row.table.columns.some(({ alwaysIdentity }, at) => alwaysIdentity && cells[at] !== undefined)
  );
}

/** A unique key is checked row by row, so rows that pass values on to each other must be updated in the order given. */
export function needsOrder(goals: Goal[]): boolean {
  const setsUnique = ({ row, cells }: Goal): boolean =>
    !!row.now && row.table.columns.some(({ unique }, at) => unique && cells?.[at] !== undefined);
  return goals.filter(setsUnique).length > 1;
}

/** One statement for all the tables, as foreign keys are checked only at its end: deletes, then updates, then inserts. */
export function reversal(goals: Goal[], style: Style = {}): Reversal {
  const values: Cell[] = [];
  const byTable = (wanted: (goal: Goal) => unknown): Goal[][] => [
    ...groupBy(goals.filter(wanted), ({ row }) => row.table).values(),
  ];
  const inserts = byTable((goal) => !goal.row.now || needsReplacing(goal)).map((group) => group.reverse());
  const isSwept = ({ row, cells }: Goal): boolean =>
    !!style.rowsIn && !cells && row.isStray && row.table.key.length > 0;
  const writes = [
    ...byTable(isSwept).map((group) => ({ group, sql: sweep(group, style) })),
    ...byTable((goal) => (!goal.cells || needsReplacing(goal)) && !isSwept(goal)).map((group) => ({
      group,
      sql: deletion(new List(group, values, style)),
    })),
    ...byTable((goal) => goal.cells && goal.row.now && !needsReplacing(goal)).map((group) => ({
      group,
      sql: update(new List(group, values, style)),
    })),
    ...inserts.map((group) => ({ group, sql: insertion(new List(group, values, style)) })),
  ];
  const items = writes.map(({ sql }, at) => `write_${at + 1} AS (\n  ${sql}\n  RETURNING 1 AS done\n)`);
  // Reading the writes in turn is also what makes them run in turn.
  const checks = writes.map(({ group }, at) => {
    const count = `(SELECT count(*) FROM write_${at + 1})`;
    const message = quoteText(`${MISSED}${group[0]?.row.table.label}: it found `);
    return `\n  WHEN ${count} ${style.lenient ? "< 0" : `<> ${group.length}`}\n    THEN (${message} || ${count})::int`;
  });
  const sql = `WITH ${items.join(", ")}\nSELECT CASE${checks.join("")}\nEND AS checked`;
  return { sql, values, inserted: inserts.flat().map(({ row }) => row) };
}

function deletion(list: List): string {
  const where = [...list.identify(false), ...list.expect([...list.table.columns.keys()])];
  return `DELETE FROM ${rowsOf(list.table)} t\n  USING ${list.source()}\n  WHERE ${where.join("\n    AND ")}`;
}

/** A script cannot know the keys that its triggers will draw. It knows those of all the other rows that it writes. */
function sweep(goals: Goal[], style: Style): string {
  const { table } = (goals[0] as Goal).row;
  const going = new Set(goals.map(({ row }) => row));
  const others = (style.rowsIn?.(table) ?? []).filter((row) => row.now && !going.has(row));
  const list = new List(
    others.map((row) => ({ row, cells: null })),
    [],
    style,
  );
  const spared = others.length > 0 ? list.identify(false).join(" AND ") : "";
  return `DELETE FROM ${rowsOf(table)} t -- the rows that triggers have just made
  WHERE ${isRecent("t.xmin")}${spared && ` AND NOT EXISTS (SELECT FROM ${list.source()} WHERE ${spared})`}`;
}

function update(list: List): string {
  const { table, goals } = list;
  const identity = list.identify(needsOrder(goals));
  const positions = [...table.columns.keys()].filter((at) => goals.some(({ cells }) => cells?.[at] !== undefined));
  const expected = list.expect(positions, ({ cells }, at) => cells?.[at] !== undefined);
  const sets = positions.map((at) => {
    const column = quoteName(table.columns[at]?.name ?? "");
    const value = list.typed("set", at, ({ cells }) => cells?.[at]);
    return `${column} = ${list.only(at, ({ cells }) => cells?.[at] !== undefined, value, `t.${column}`)}`;
  });
  return `UPDATE ${rowsOf(table)} t SET ${sets.join(", ")}\n  FROM ${list.source()}\n  WHERE ${[...identity, ...expected].join("\n    AND ")}`;
}

function insertion(list: List): string {
  const { table, goals } = list;
  const whole = new Map(goals.map((goal) => [goal, filled(goal.cells ?? [], goal.row.now?.cells ?? [])]));
  const positions = [...table.columns.keys()].filter((at) => !table.columns[at]?.generated);
  if ([...whole.values()].some((cells) => positions.some((at) => cells[at] === undefined))) {
    throw failure(`a row of ${table.label} that a trigger deleted could not be kept whole`);
  }
  const columns = positions.map((at) => quoteName(table.columns[at]?.name ?? ""));
  const values = positions.map((at) => list.typed("", at, (goal) => whole.get(goal)?.[at]));
  const overriding = table.columns.some(({ alwaysIdentity }) => alwaysIdentity) ? " OVERRIDING SYSTEM VALUE" : "";
  return `INSERT INTO ${qualifiedName(table)} (${columns.join(", ")})${overriding}\n  SELECT ${values.join(", ")}\n  FROM ${list.source()}`;
}

/** The list `v` that a write joins to its table `t`, with a row for each goal: arrays to run, or VALUES to print. */
class List {
  readonly table: Relation;
  readonly #fields = new Map<string, { cells: Cells; isSql: boolean }>();

  constructor(
    readonly goals: Goal[],
    private readonly values: Cell[],
    private readonly style: Style,
  ) {
    this.table = goals[0]?.row.table as Relation;
  }

  /** A field that holds values of the column at this position, as an expression of that column's type. */
  typed(role: string, at: number, cellOf: (goal: Goal) => Cells[0]): string {
    const { type } = this.table.columns[at] as Column;
    return this.#field(this.#label(role, at), cellOf) + (type === "text" ? "" : `::${type}`);
  }

  /** `then` for the goals that `applies` to, and `otherwise` for the rest. */
  only(at: number, applies: (goal: Goal) => boolean, then: string, otherwise: string): string {
    if (this.goals.every(applies)) return then;
    const flag = this.#field(this.#label("changes", at), (goal) => String(applies(goal)));
    return `CASE WHEN ${flag}::bool THEN ${then} ELSE ${otherwise} END`;
  }

  /** By key or, where there is none or the order matters, by ctid, which leaves the planner one way to join. */
  identify(isOrdered: boolean): string[] {
    const { table, style } = this;
    const name = (at: number): string => quoteName(table.columns[at]?.name ?? "");
    if (table.key.length > 0 && !isOrdered) {
      return table.key.map((at) => `t.${name(at)} = ${this.typed("now", at, ({ row }) => row.now?.cells[at])}`);
    }
    if (!style.volatile) {
      const [rel, tid] = (["rel", "tid"] as const).map((part) => this.#field(part, ({ row }) => row.now?.[part]));
      return [`t.ctid = ${tid}::tid`, `t.tableoid = ${rel}::oid`];
    }
    const telling = table.key.length > 0 ? table.key : this.#stable([...table.columns.keys()]);
    const twins = new Map<string, number>();
    const placeOf = ({ row }: Goal): string => {
      const matches = telling.map((at) => {
        const value = `${literal(row.now?.cells[at])}::${table.columns[at]?.type}`;
        return table.key.length > 0
          ? `${name(at)} = ${value}`
          : `${name(at)}::text IS NOT DISTINCT FROM ${value}::text`;
      });
      const where = matches.join(" AND ") || "true";
      const earlier = twins.get(where) ?? 0;
      twins.set(where, earlier + 1);
      return `(SELECT ctid FROM ${rowsOf(table)} WHERE ${where} ORDER BY ctid OFFSET ${earlier} LIMIT 1)`;
    };
    // Partitions share ctids, so the values are checked too.
    return [`t.ctid = ${this.#field("tid", placeOf, true)}`, ...telling.map((at) => this.#holds(at))];
  }

  /** For a script, the conditions that these columns still hold what they hold now. */
  expect(positions: number[], applies: (goal: Goal, at: number) => boolean = () => true): string[] {
    const { table, style } = this;
    // `identify` has checked the key, or with none every column.
    if (!style.volatile || table.key.length === 0) return [];
    const checked = this.#stable(positions).filter((at) => !table.key.includes(at));
    return checked.map((at) => this.only(at, (goal) => applies(goal, at), this.#holds(at), "true"));
  }

  source(): string {
    const names = `v (${[...this.#fields.keys()].join(", ")})`;
    const fields = [...this.#fields.values()];
    if (!this.style.volatile) {
      return `unnest(${fields.map(({ cells }) => `$${this.values.push(arrayOf(cells))}::text[]`).join(", ")}) ${names}`;
    }
    const rows = this.goals.map(
      (_, at) => `\n    (${fields.map(({ cells, isSql }) => (isSql ? cells[at] : literal(cells[at]))).join(", ")})`,
    );
    return `(VALUES${rows.join(",")}\n  ) ${names}`;
  }

  /** As text, since not every type has an equality. */
  #holds(at: number): string {
    const { name, type } = this.table.columns[at] as Column;
    const cast = type === "text" ? "" : "::text";
    return `t.${quoteName(name)}${cast} IS NOT DISTINCT FROM ${this.typed("now", at, ({ row }) => row.now?.cells[at])}${cast}`;
  }

  #stable(positions: number[]): number[] {
    const volatile = this.style.volatile?.(this.table) ?? [];
    const stamped = new Set(this.goals.flatMap(({ row }) => row.stamped));
    return positions.filter(
      (at) =>
        !volatile.includes(this.table.columns[at]?.name ?? "") &&
        !this.table.columns[at]?.generated &&
        !stamped.has(at),
    );
  }

  /** A name is cut off at 63 bytes, and two must not become one. */
  #label(role: string, at: number): string {
    const { name } = this.table.columns[at] as Column;
    return role ? `${role}_${Buffer.byteLength(name) > 50 ? at : name}` : name;
  }

  #field(label: string, cellOf: (goal: Goal) => Cells[0], isSql = false): string {
    const name = quoteName(label);
    if (!this.#fields.has(name)) this.#fields.set(name, { cells: this.goals.map(cellOf), isSql });
    return `v.${name}`;
  }
}

/** Control characters are escaped, so that a value survives a terminal, a ticket and a change of line ends. */
function literal(cell: Cells[0]): string {
  if (typeof cell !== "string") return "NULL";
  const hidden = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
  if (!hidden.test(cell)) return quoteText(cell);
  const escaped = cell.replace(/['\\]/g, "$&$&");
  return `E'${escaped.replace(hidden, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`)}'`;
}
