import { hash } from "node:crypto";
import type { Relation } from "./catalogue.js";
import { type Cells, differences, filled, identityOf, type RowChange, sizeOf, type Version } from "./rows.js";

/** The net change to one row. It has neither `before` nor `after` if it came and went. */
export interface NetChange extends RowChange {
  /** Rows are numbered in the order in which they were first written. */
  row: number;
  /** Of all the row's old values, those that are not kept too. */
  digest: string;
}

/** A change as the journal takes it: one statement's or, with no `step`, the net change that a scan found. */
export interface Logged extends RowChange {
  row: number;
  step: number | undefined;
}

/** Once this many characters have been kept, an update's long values are kept only if they change. */
const KEPT_WHOLE = 2 ** 24;
const SHORT = 200;

/** Folds the changes that statements and scans make to each row into one, and hands that on once it is final. */
export class Ledger {
  /** How many rows it has met. */
  size = 0;
  #step = 0;
  #characters = 0;
  readonly #held: NetChange[] = [];
  /** Held rows, by what they are known by now. */
  readonly #current = new Map<string, NetChange>();
  /** Keys may change hands within a statement, so these join `#current` only at its end. */
  #touched: NetChange[] = [];

  constructor(private readonly onFinal: (change: NetChange) => void) {}

  /** A row that is not `held` is final at once, so that one large statement takes no memory. */
  add(change: RowChange, held: boolean): Logged {
    const identity = change.before && this.#current.size > 0 ? identityOf(change.table, change.before) : "";
    let net = this.#current.get(identity);
    if (net) {
      this.#current.delete(identity);
      Object.assign(net, this.#trimmed(followed(net, change)));
      this.#touched.push(net);
    } else {
      net = this.#first(change);
      if (held) this.#held.push(net);
      if (held) this.#touched.push(net);
      else this.onFinal(net);
    }
    // Not spread, which for every row of a large edit takes V8 many times as long.
    const { table, cause, before, after, assigned } = change;
    return { table, cause, before, after, assigned, row: net.row, step: this.#step };
  }

  endStep(): void {
    for (const net of this.#touched) if (net.after) this.#current.set(identityOf(net.table, net.after), net);
    this.#touched = [];
    this.#step++;
  }

  /** Puts what a scan found in place of what the statements told of that table. They still say what the cause was. */
  async *replace(table: Relation, scanned: AsyncIterable<RowChange[]>): AsyncGenerator<Logged[]> {
    const open = new Set(this.#held.filter((net) => net.table === table));
    const origins = new Map(
      [...open].flatMap((net) => (net.before ? [[identityOf(table, net.before), net] as const] : [])),
    );
    for await (const changes of scanned) {
      yield changes.map((change) => {
        const { before, after } = change;
        const told =
          (before && origins.get(identityOf(table, before))) || (after && this.#current.get(identityOf(table, after)));
        const explained = told ? { ...change, cause: told.cause, assigned: told.assigned } : change;
        const claimed = told && open.delete(told) ? told : undefined;
        const net = this.#first(explained, claimed?.row);
        if (claimed) Object.assign(claimed, net);
        else this.onFinal(net);
        return { ...explained, row: net.row, step: undefined };
      });
    }
    yield [...open].map((net) => ({ ...Object.assign(net, { before: null, after: null }), step: undefined }));
  }

  close(): void {
    for (const net of this.#held.splice(0)) if (net.before || net.after) this.onFinal(net);
  }

  #first(change: RowChange, row = this.size++): NetChange {
    const digest = change.before ? (change.before.digest ?? hash("sha1", JSON.stringify(change.before.cells))) : "";
    const { table, cause, before, after, assigned } = this.#trimmed(change);
    return { table, cause, before, after, assigned, row, digest };
  }

  #trimmed(change: RowChange): RowChange {
    const { table, before, after } = change;
    this.#characters += sizeOf(before?.cells) + sizeOf(after?.cells);
    if (this.#characters <= KEPT_WHOLE || !before || !after || table.key.length === 0) return change;
    const needed = [...table.key, ...differences(before.cells, after.cells)];
    const isDropped = (cell: Cells[0], at: number): boolean => (cell?.length ?? 0) > SHORT && !needed.includes(at);
    if (!before.cells.some(isDropped)) return change;
    // Cloned, since V8 keeps the whole of a string alive for the sake of any slice of it.
    const trim = (version: Version): Version =>
      structuredClone({ ...version, cells: version.cells.map((cell, at) => (isDropped(cell, at) ? undefined : cell)) });
    return { ...change, before: trim(before), after: trim(after) };
  }
}

function followed(first: RowChange, next: RowChange): RowChange {
  const before = first.before && { ...first.before, cells: filled(first.before.cells, next.before?.cells ?? []) };
  const after = next.after && { ...next.after, cells: filled(next.after.cells, first.after?.cells ?? []) };
  return { ...first, before, after, assigned: [...new Set([...first.assigned, ...next.assigned])] };
}
