import type { Command, Transaction } from "../../gateway/driver.js";
import type { Cell } from "../../gateway/rows.js";
import { groupBy } from "../../group-by.js";
import { arrayOf, quoteName } from "../../sql/quote.js";
import { type Catalogue, type Relation, rowsOf } from "./catalogue.js";
import { type Place, placeKey, type Version } from "./rows.js";

/** Which columns to read. The others come back as NULL. */
export type Wanted = (table: Relation, position: number) => boolean;

/** The select list that `versionIn` reads, for the rows of `table` under the alias `t`. */
export function versionColumns(table: Relation, isWanted: Wanted = () => true): string {
  const columns = table.columns.map(({ name }, at) => (isWanted(table, at) ? `t.${quoteName(name)}` : "NULL"));
  return ["t.tableoid", "t.ctid", "t.xmin", ...columns].join(", ");
}

export function versionIn(row: Cell[], start = 0): Version {
  return { rel: row[start] ?? "", tid: row[start + 1] ?? "", xmin: row[start + 2] ?? "", cells: row.slice(start + 3) };
}

/** For each place, the version of its row that this transaction sees now: that one, or the one it was updated to. */
export async function currentVersions(
  tx: Transaction,
  catalogue: Catalogue,
  places: Place[],
  isWanted?: Wanted,
): Promise<(Version | undefined)[]> {
  const found = await versionsAt(tx, catalogue, places, isWanted);
  const gone = places.filter((place) => !found.has(placeKey(place)));
  const latest = await followUpdates(tx, catalogue, gone);
  const updated = await versionsAt(tx, catalogue, [...latest.values()], isWanted);
  return places.map((place) => found.get(placeKey(place)) ?? updated.get(placeKey(latest.get(place) ?? place)));
}

/** currtid2 follows the chain of a row's updates, and needs no key. It does need the right to read the very partition. */
async function followUpdates(tx: Transaction, catalogue: Catalogue, places: Place[]): Promise<Map<Place, Place>> {
  const chained = places.filter(({ rel }) => catalogue.get(rel)?.readable);
  if (chained.length === 0) return new Map();
  const [outcome] = await tx.run({
    sql: "SELECT pg_catalog.currtid2(rel::regclass::text, tid) FROM unnest($1::oid[], $2::tid[]) u (rel, tid)",
    values: [arrayOf(chained.map(({ rel }) => rel)), arrayOf(chained.map(({ tid }) => tid))],
  });
  const ends = chained.map((place, at) => [place, { rel: place.rel, tid: outcome?.cells[at]?.[0] ?? "" }] as const);
  return new Map(ends.filter(([place, end]) => end.tid !== place.tid));
}

/** The versions that this transaction sees at these places, by `placeKey`. */
export async function versionsAt(
  tx: Transaction,
  catalogue: Catalogue,
  places: Place[],
  isWanted?: Wanted,
): Promise<Map<string, Version>> {
  const groups = groupBy(places, ({ rel }) => {
    const relation = catalogue.get(rel);
    // Through its root, every partition would be searched for every ctid.
    return relation?.readable && !relation.rowSecurity ? relation : catalogue.home(rel);
  });
  const commands = [...groups].flatMap(([from, group]): Command[] => {
    if (!from) return [];
    const values = [arrayOf(group.map(({ tid }) => tid))];
    // The subquery hides how many there are, which could talk the planner into reading the whole table.
    let where = "t.ctid = ANY (ARRAY(SELECT DISTINCT unnest($1::tid[])))";
    if (from.kind === "p") {
      values.push(arrayOf(group.map(placeKey)));
      where += " AND concat(t.tableoid, t.ctid) = ANY ($2::text[])";
    }
    const columns = versionColumns(catalogue.home(from.oid) as Relation, isWanted);
    return [{ sql: `SELECT ${columns} FROM ${rowsOf(from)} t WHERE ${where}`, values }];
  });
  const outcomes = commands.length > 0 ? await tx.run(...commands) : [];
  const versions = outcomes.flatMap(({ cells }) => cells.map((row) => versionIn(row)));
  return new Map(versions.map((version) => [placeKey(version), version]));
}
