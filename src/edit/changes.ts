import type { Relation } from "./capture/catalogue.js";
import type { NetChange } from "./capture/ledger.js";
import type { Unseen } from "./capture/recorder.js";
import { operationOf, type Version } from "./capture/rows.js";
import type { Change } from "./preview.js";

const CAUSES: Change["cause"][] = ["statement", "cascade", "trigger"];
/** As many as the default cap, so that only an edit with a raised cap has rows that are not listed. */
const LISTED_ROWS = 1000;

/** Gathers net changes to rows into what a preview shows. */
export class ChangeList {
  readonly #groups = new Map<string, { count: number; listed: NetChange[] }>();

  add(change: NetChange): void {
    const name = `${change.table.oid} ${operationOf(change)} ${change.cause}`;
    const group = this.#groups.get(name) ?? { count: 0, listed: [] };
    this.#groups.set(name, group);
    if (++group.count <= LISTED_ROWS) group.listed.push(change);
  }

  /** By cause, and then in the order in which the rows were written. */
  with(unseen: Unseen[]): Change[] {
    const groups = [...this.#groups.values()].map(({ count, listed }) => {
      const [first] = listed.sort((a, b) => a.row - b.row) as [NetChange];
      return { first, count, listed };
    });
    const seen = groups
      .sort((a, b) => a.first.row - b.first.row)
      .map(({ first, count, listed }): Change => {
        const { table, cause } = first;
        const rows = listed.map(({ before, after }) => ({
          before: valuesOf(table, before),
          after: valuesOf(table, after),
        }));
        return { table: table.label, operation: operationOf(first), cause, count, key: table.keys[0] ?? [], rows };
      });
    const counted = unseen.map(({ table, operation, cause, count }) => ({
      table,
      operation,
      cause,
      count,
      key: [],
      rows: [],
    }));
    return [...seen, ...counted].sort((a, b) => CAUSES.indexOf(a.cause) - CAUSES.indexOf(b.cause));
  }
}

function valuesOf({ columns }: Relation, version: Version | null): Change["rows"][0]["before"] {
  return (
    version &&
    Object.fromEntries(version.cells.flatMap((cell, at) => (cell === undefined ? [] : [[columns[at]?.name, cell]])))
  );
}
