import { hash } from "node:crypto";
import type { Transaction } from "../../gateway/driver.js";
import { groupBy } from "../../group-by.js";
import { assignments } from "../../sql/writes.js";
import { type Catalogue, positionsOf, type Relation } from "./catalogue.js";
import { currentVersions } from "./lookup.js";
import type { Place, Version } from "./rows.js";
import type { Target } from "./targets.js";

// An update of one integer need not send the document beside it. The server sends a digest in place of a long value
// that is unchanged, and the value is read only while the edit is small.

/** As stored, which may be compressed. That size is known without reading the value. */
const LONG_BYTES = 500;
const READ_BYTES = 2 ** 23;

/** A long value that was not sent. */
export interface Withheld {
  at: number;
  bytes: number;
  digest: string;
}

/** The columns of an UPDATE's table that are sent tagged. None where undo may need the row whole. */
export function taggedColumns({ write, table, relations }: Target, catalogue: Catalogue): number[] {
  const home = catalogue.home(table.oid) as Relation;
  const assigned = positionsOf(
    home,
    assignments(write).map(({ column }) => column),
  );
  const needsWhole = home.key.length === 0 || assigned.some((at) => home.columns[at]?.alwaysIdentity);
  if (write.operation !== "update" || needsWhole || (table.kind !== "p" && relations.length > 1)) return [];
  return home.columns.flatMap(({ toastable }, at) =>
    toastable && !home.key.includes(at) && !assigned.includes(at) ? at : [],
  );
}

/** `=` and the old value, or `#`, its size and its digest. */
export function tagged(old: string, now: string): string {
  const bytes = `convert_to(concat(${old}), 'UTF8')`;
  return `CASE WHEN pg_column_size(${old}) > ${LONG_BYTES} AND concat(${old}) = concat(${now}) COLLATE "C"
    THEN concat('#', octet_length(${old}::text), ' ', encode(sha256(${bytes}), 'hex'))
    WHEN num_nulls(${old}) = 0 THEN concat('=', ${old}) END`;
}

/** Takes the tags off a row's cells. */
export function untag({ cells }: Version, positions: number[]): Withheld[] {
  const withheld: Withheld[] = [];
  for (const at of positions) {
    const cell = cells[at];
    if (cell) cells[at] = cell[0] === "=" ? cell.slice(1) : undefined;
    if (cell?.[0] === "#") withheld.push({ at, bytes: Number.parseInt(cell.slice(1), 10), digest: cell.slice(-64) });
  }
  return withheld;
}

interface Sought {
  before: Version | null;
  place: Place | null;
  withheld: Withheld[];
}

/** Reads what rows have become, with their withheld values for as long as those add up to little. */
export class NewVersions {
  #bytes = 0;

  constructor(
    private readonly tx: Transaction,
    private readonly catalogue: Catalogue,
  ) {}

  async read(rows: Sought[]): Promise<Map<Sought, Version | undefined>> {
    const skipping = groupBy(
      rows.filter(({ place }) => place),
      ({ withheld }) => {
        for (const { bytes } of withheld) this.#bytes += bytes;
        return this.#bytes > READ_BYTES ? withheld.map(({ at }) => at).join() : "";
      },
    );
    const found = new Map<Sought, Version | undefined>();
    for (const [list, group] of skipping) {
      const skipped = list ? list.split(",").map(Number) : [];
      const versions = await currentVersions(
        this.tx,
        this.catalogue,
        group.map(({ place }) => place as Place),
        (_, at) => !skipped.includes(at),
      );
      for (const [index, row] of group.entries()) {
        const after = versions[index];
        found.set(row, after);
        for (const { at, digest } of row.withheld) {
          // Unless an AFTER trigger has changed it, the new value is the old one too.
          const cell = after?.cells[at];
          if (row.before && cell && hash("sha256", cell) === digest) row.before.cells[at] = cell;
          else if (after) after.cells[at] = undefined;
        }
      }
    }
    return found;
  }
}
