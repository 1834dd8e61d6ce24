import { qualifiedName } from "../../../sql/quote.js";
import { amount, percent, size, someOf } from "../../quantities.js";
import type { Check, Examination } from "../examination.js";
import type { Fault } from "../finding.js";
import { comment } from "../fixes.js";
import type { Index } from "../indexes.js";
import { optionOf, type Table } from "../tables.js";
import { type ColumnWidth, tupleBytes } from "../widths.js";
import { hasManyDeadRows } from "./vacuum.js";

/** Estimated from the planner's statistics, since measuring it would read every page. */
export const bloat: Check = async (examination, { unseen }) => {
  const { server, thresholds } = examination;
  const [widths, indexes, redundant] = [
    await examination.widths(),
    await examination.indexes(),
    await examination.redundant(),
  ];
  const tables = await examination.largeTables();
  const hidden = tables.filter(
    ({ isReadable, rowSecurity, pages }) =>
      (!isReadable || rowSecurity) && pages * server.pageBytes >= thresholds.bloatBytes,
  );
  if (hidden.length > 0) {
    const names = hidden.map(qualifiedName);
    const cure = hidden.some(({ isReadable }) => !isReadable)
      ? examination.grant(server.version >= 140_000 ? "pg_read_all_data" : `SELECT ON ${names.join(", ")}`)
      : "Row security hides them from all but the owner and roles with BYPASSRLS.";
    unseen(`The column statistics of ${someOf(names)} are hidden. ${cure}`);
  }
  return tables.flatMap((table) => {
    const columns = widths.get(table.oid) ?? [];
    // Until a vacuum and an ANALYZE, the figures say little.
    const isKnown =
      table.tuples >= 0 && !hasManyDeadRows(table, thresholds) && table.changed < thresholds.largeRows + table.tuples;
    if (!isKnown || (table.tuples > 0 && columns.some(({ width }) => width === null))) return [];
    const kept = (indexes.get(table) ?? []).filter((index) => !redundant.has(index));
    return (
      tableBloat(examination, table, columns) ?? kept.flatMap((index) => indexBloat(examination, index, columns) ?? [])
    );
  });
};

function tableBloat(examination: Examination, table: Table, columns: ColumnWidth[]): Fault | undefined {
  const waste = wasteIn(examination, table, tupleBytes(23 + Math.ceil(columns.length / 8), columns), 100);
  // Before 14, a table that was never vacuumed is said to have no rows.
  if (!waste || table.live > 2 * table.tuples + 1000) return undefined;
  const caveat = comment(
    "This rewrites the table, and blocks its reads and writes until it ends. It skips one that is in use. pg_repack does it online.",
  );
  return {
    ...waste,
    why: "Scans read the empty space too. New rows will reuse it, so leave it if the table will grow again.",
    fix: `${caveat}\nVACUUM (FULL, ANALYZE, SKIP_LOCKED) ${qualifiedName(table)};`,
  };
}

function indexBloat(examination: Examination, index: Index, all: ColumnWidth[]): Fault | undefined {
  const columns = index.columns.flatMap((name) => all.find((column) => column.name === name) ?? []);
  // The widths are those of the whole table's columns, which tell nothing of an expression or of some rows.
  const isPlain = index.method === "btree" && !index.predicate && columns.length === index.columns.length;
  if (!isPlain || !index.isValid || index.constraint === "x") return undefined;
  const waste = wasteIn(examination, index, tupleBytes(8, columns), 90);
  const why = "A bloated index takes more cache, and more reads for each range. The fix blocks no reads or writes.";
  return waste && { ...waste, why, fix: `REINDEX INDEX CONCURRENTLY ${qualifiedName(index)};` };
}

function wasteIn(
  { server, thresholds }: Examination,
  relation: Table | Index,
  rowBytes: number,
  fillfactor: number,
): Omit<Fault, "why" | "fix"> | undefined {
  const room = ((server.pageBytes - 40) * Number(optionOf(relation, "fillfactor") ?? fillfactor)) / 100;
  const needed = Math.ceil(relation.tuples / Math.max(1, Math.floor(room / rowBytes))) * server.pageBytes;
  const bytes = relation.pages * server.pageBytes;
  if (!(bytes - needed >= Math.max(thresholds.bloatBytes, thresholds.bloatShare * bytes))) return undefined;
  return {
    severity: bytes - needed >= 100 * 2 ** 20 ? "warning" : "info",
    object: qualifiedName(relation),
    evidence: `It takes ${size(bytes)}, where its ${amount(relation.tuples, "row")} would fit in about ${size(needed)}: an estimated ${percent(1 - needed / bytes)} is empty.`,
  };
}
