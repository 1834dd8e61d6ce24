import type { Outcome, Transaction } from "../gateway/driver.js";
import { quoteName } from "../sql/quote.js";
import { typedImages } from "./capture.js";
import { type Catalogue, type Relation, rowsOf } from "./catalogue.js";
import { arrayOf, groupBy, type Place, placeKey, type Version } from "./images.js";

const VERSION = "t.tableoid, t.ctid, ROW(t.*)::text";

function versionsIn(outcome: Outcome | undefined): Version[] {
  return (outcome?.cells ?? []).map(([rel, tid, image]) => ({ rel, tid, image }) as Version);
}

/** The version of a row that lies at each place, or with `catalogue` the one that it has since been updated to. */
export async function versionsAt(
  tx: Transaction,
  table: Relation,
  places: Place[],
  catalogue?: Catalogue,
): Promise<(Version | undefined)[]> {
  if (places.length === 0) return [];
  // currtid2 follows the chain of a row's updates. It needs the right to read the very partition, and no key.
  const chained = catalogue?.family(table).filter((relation) => relation.readable) ?? [];
  const sql = `
    SELECT t.* FROM (
      SELECT u.*, CASE WHEN u.rel = ANY ($3::oid[]) THEN pg_catalog.currtid2(u.rel::regclass::text, u.tid) END AS latest
      FROM unnest($1::oid[], $2::tid[]) WITH ORDINALITY u (rel, tid, position) OFFSET 0
    ) v LEFT JOIN LATERAL (
      SELECT ${VERSION} FROM ${rowsOf(table)} t WHERE t.tableoid = v.rel AND t.ctid = ANY (ARRAY[v.tid, v.latest]) LIMIT 1
    ) t ON true ORDER BY v.position`;
  const lists = [places.map(({ rel }) => rel), places.map(({ tid }) => tid), chained.map(({ oid }) => oid)];
  const [outcome] = await tx.run({ sql, values: lists.map(arrayOf) });
  return versionsIn(outcome).map((version) => (version.image === null ? undefined : version));
}

/** Every row that this transaction has written to a table. It reads the whole table. */
export async function writtenRows(tx: Transaction, table: Relation): Promise<Version[]> {
  const sql = `SELECT ${VERSION} FROM ${rowsOf(table)} t WHERE t.xmin = pg_current_xact_id()::xid`;
  return versionsIn((await tx.run({ sql }))[0]);
}

/**
 * For each image, a row of its own that is exactly like it: at the place where it was last seen, or else by its key.
 * With no key the table is searched, and a twin that is older than the transaction `since` is not taken for the row.
 */
export async function findRows(
  tx: Transaction,
  table: Relation,
  wanted: (Version | { image: string })[],
  since?: string,
): Promise<(Version | undefined)[]> {
  const placed = wanted.filter((version) => "tid" in version);
  const inPlace = (await versionsAt(tx, table, placed)).flatMap((seen, at) =>
    seen && seen.image === placed[at]?.image ? seen : [],
  );
  const found = new Map(inPlace.map((version) => [placeKey(version), version]));
  if (found.size < wanted.length) {
    const images = arrayOf([...new Set(wanted.map(({ image }) => image))]);
    const key = table.keys[0]?.map(quoteName).map((column) => `t.${column} = (v.wanted).${column}`);
    const recent = since ? `AND age(t.xmin) <= age('${BigInt(since)}'::xid8::xid)` : "";
    const sql = key
      ? `SELECT t.* FROM ${typedImages(table, "unnest($1::text[]) u (image)")},
           LATERAL (SELECT ${VERSION} FROM ${rowsOf(table)} t WHERE ${key.join(" AND ")} OFFSET 0) t`
      : `SELECT ${VERSION} FROM ${rowsOf(table)} t WHERE ROW(t.*)::text = ANY ($1::text[]) ${recent}`;
    const [outcome] = await tx.run({ sql, values: [images] });
    for (const version of versionsIn(outcome)) found.set(placeKey(version), version);
  }
  const alike = groupBy([...found.values()].reverse(), (version) => version.image);
  return wanted.map(({ image }) => alike.get(image)?.pop());
}
