import { hash } from "node:crypto";
import { z } from "zod";
import { groupBy } from "../group-by.js";
import { qualifiedName, quoteName } from "../sql/quote.js";
import type { Operation } from "../sql/writes.js";
import type { Relation } from "./capture/catalogue.js";
import type { NetChange } from "./capture/ledger.js";
import type { Unseen } from "./capture/recorder.js";
import { differences, keyOf, operationOf } from "./capture/rows.js";
import type { Change } from "./preview.js";
import { type Trace, tracesOf } from "./traces.js";
import { type Actor, pickSettings, VALUE_SETTINGS } from "./transaction.js";

/** What a preview promised, as digests: plain JSON that holds no cell, for a later process to apply against. */
export const FINGERPRINT = z.object({
  settings: z.record(z.string(), z.string()),
  changes: z.array(
    z.object({
      /** Its table, operation and cause. */
      name: z.string(),
      table: z.string(),
      count: z.int(),
      /** Of the rows that it meets. Null if a trigger picks them by chance. */
      rows: z.number().nullable(),
      /** Of each column's new values. Null if they are made anew in each run. */
      columns: z.array(z.tuple([z.string(), z.number().nullable()])),
      /** Of which of those values stand together in an inserted row. */
      tuples: z.number(),
    }),
  ),
});
export type Fingerprint = z.infer<typeof FINGERPRINT>;

/** For each group of changes, by name, the columns that are made anew in each run, or `true` if its very rows are. */
export type Volatile = Map<string, Set<string> | true>;

/** Sums of digests for the rows of one table, operation and cause. A sum does not depend on the order of the rows. */
export interface Group {
  label: string;
  /** Absent for rows that were only counted. */
  table?: Relation;
  operation: Operation;
  cause: Change["cause"];
  count: number;
  /** Of every old value. */
  met: number;
  /** The same, but for a row that a trigger updates, of only its key: its other columns may change meanwhile. */
  rows: number;
  /** By position, for the columns that get a value. */
  columns: Map<number, number>;
  assigned: Set<number>;
  /** By position, the traces that all of a column's new values bear. */
  traces: Map<number, Trace[]>;
  /** An inserted row has no old values to be known by, so the digests of its cells are kept, row after row. */
  cells: number[];
}

const MODULUS = 2 ** 48;

function digestOf(text: string): number {
  return Number.parseInt(hash("sha1", text).slice(0, 12), 16);
}

/**
 * Side effects that one role could only count, and another sees, are compared by their number: a log that only the
 * reviewer may read is no conflict. Whoever sees less than was promised is excused only a log.
 */
function comparable(promised: Fingerprint["changes"], now: Fingerprint["changes"]): Fingerprint["changes"][] {
  type Promised = Fingerprint["changes"][number];
  const kindOf = ({ name, table }: Promised): string =>
    name.endsWith(" statement") ? name : `${table} ${name.split(" ").at(-2)}`;
  const total = (changes: Promised[]): number => changes.reduce((sum, { count }) => sum + count, 0);
  // What was only counted is named by its table's oid.
  const unseen = (changes: Promised[], kind: string): number =>
    total(changes.filter((change) => kindOf(change) === kind && /^\d/.test(change.name)));
  const differs = (kind: string): boolean => {
    const more = unseen(now, kind) - unseen(promised, kind);
    return more < 0 || (more > 0 && kind.endsWith(" insert"));
  };
  return [promised, now].map((changes) =>
    [...groupBy(changes, kindOf)].flatMap(([kind, group]) => {
      const { table } = group[0] as Promised;
      return differs(kind) ? { name: kind, table, count: total(group), rows: 0, columns: [], tuples: 0 } : group;
    }),
  );
}

/** What one run of a plan did, in a form that can be compared with another. */
export class Digests {
  readonly groups = new Map<string, Group>();
  #last: Group | undefined;
  readonly #traces: Trace[];

  constructor(private readonly actor: Actor) {
    this.#traces = tracesOf(actor);
  }

  add(change: NetChange): void {
    const { table, cause, before, after, assigned } = change;
    const operation = operationOf(change);
    // Rows come in runs of one kind.
    const isLike = this.#last?.table === table && this.#last.operation === operation && this.#last.cause === cause;
    const group = isLike
      ? (this.#last as Group)
      : this.#group(qualifiedName(table), { label: table.label, table, operation, cause });
    this.#last = group;
    group.count++;
    for (const at of assigned) group.assigned.add(at);
    // A trigger or a default may record who acts, and a proposal is applied by someone else.
    const value = (at: number): string => {
      const cell = after?.cells[at];
      const isActor = (cell === this.actor.role || cell === this.actor.login) && !assigned.includes(at);
      return isActor ? "role" : JSON.stringify(cell);
    };
    const addTo = (at: number, digest: number): void => {
      group.columns.set(at, ((group.columns.get(at) ?? 0) + digest) % MODULUS);
      const traces = group.traces.get(at) ?? this.#traces;
      if (traces.length === 0) return;
      const borne = traces.filter(({ isIn }) => isIn(after?.cells[at] ?? ""));
      group.traces.set(at, borne);
    };
    if (!before) {
      for (const [at, cell] of after?.cells.entries() ?? []) {
        const digest = cell === null ? 0 : digestOf(value(at));
        if (cell !== null) addTo(at, digest);
        group.cells.push(digest);
      }
      return;
    }
    const met = Number.parseInt(change.digest.slice(0, 12), 16);
    const row = cause === "trigger" && after && table.key.length > 0 ? digestOf(keyOf(table, before.cells)) : met;
    group.met = (group.met + met) % MODULUS;
    group.rows = (group.rows + row) % MODULUS;
    for (const at of after ? differences(before.cells, after.cells) : []) {
      addTo(at, digestOf(`${row} ${JSON.stringify(before.cells[at])} ${value(at)}`));
    }
  }

  addUnseen(unseen: Unseen[]): void {
    for (const { oid, table, operation, cause, count } of unseen)
      this.#group(oid, { label: table, operation, cause }).count += count;
  }

  fingerprint(volatile: Volatile): Fingerprint {
    const changes = [...this.groups].map(([name, { label, table, count, rows, columns, cells }]) => {
      const excused = volatile.get(name);
      const names = table?.columns.map((column) => column.name) ?? [];
      const isPromised = names.map((column) => excused !== true && !excused?.has(column));
      let tuples = 0;
      for (let start = 0; start < cells.length; start += names.length) {
        tuples =
          (tuples + digestOf(String(cells.slice(start, start + names.length).filter((_, at) => isPromised[at])))) %
          MODULUS;
      }
      const sums = names.map((column, at): [string, number | null] => [
        column,
        isPromised[at] ? (columns.get(at) ?? 0) : null,
      ]);
      return {
        name,
        table: label,
        count,
        rows: excused === true ? null : rows,
        columns: sums.filter(([, sum]) => sum !== 0),
        tuples,
      };
    });
    return { settings: pickSettings(this.actor.settings, VALUE_SETTINGS), changes };
  }

  /** How this run breaks what a preview promised, if it does. With `isAnothers`, another role may have made the preview. */
  breach(promised: Fingerprint, { isAnothers = false } = {}): string | undefined {
    const volatile: Volatile = new Map(
      promised.changes.map(({ name, rows, columns }) => [
        name,
        rows === null || new Set(columns.flatMap(([column, sum]) => (sum === null ? column : []))),
      ]),
    );
    const sides = [promised.changes, this.fingerprint(volatile).changes] as const;
    const [before, now] = (isAnothers ? comparable(...sides) : sides).map((changes) =>
      changes.filter(({ rows }) => rows !== null),
    );
    const pairs = [...(before ?? []), ...(now ?? [])].map(({ name, table }) => {
      const [one, other] = [before, now].map((changes) => changes?.find((change) => change.name === name));
      return { table, one, other };
    });
    for (const { table, one, other } of pairs) {
      if (one?.count !== other?.count || one?.rows !== other?.rows) {
        return `The rows of ${table} that it meets are no longer those of the preview`;
      }
      const [sums, others] = [new Map(one?.columns), new Map(other?.columns)];
      const column = [...sums.keys(), ...others.keys()].find((name) => sums.get(name) !== others.get(name));
      if (column !== undefined)
        return `It would write other values to ${table}.${quoteName(column)} than in the preview`;
      if (one?.tuples !== other?.tuples) return `It would insert other rows into ${table} than in the preview`;
    }
    return undefined;
  }

  #group(table: string, kind: Pick<Group, "label" | "table" | "operation" | "cause">): Group {
    const name = `${table} ${kind.operation} ${kind.cause}`;
    const group = this.groups.get(name) ?? {
      ...kind,
      count: 0,
      met: 0,
      rows: 0,
      columns: new Map(),
      assigned: new Set(),
      traces: new Map(),
      cells: [],
    };
    this.groups.set(name, group);
    return group;
  }
}
