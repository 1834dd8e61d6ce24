import { qualifiedName, quoteName } from "../../../sql/quote.js";
import { amount } from "../../quantities.js";
import type { Check } from "../examination.js";
import type { Fault } from "../finding.js";
import { comment, withLockTimeout } from "../fixes.js";
import { serves } from "../foreign-keys.js";
import type { Index } from "../indexes.js";
import { leavesOf, rowsOf, type Table } from "../tables.js";

export const unindexedForeignKeys: Check = async (examination) => {
  const tables = new Map((await examination.tables()).map((table) => [table.oid, table]));
  const [indexes, redundant] = [await examination.indexes(), await examination.redundant()];
  const faults: (Fault & { rows: number })[] = [];
  const advised = new Map<Table, string[][]>();
  for (const { name, tableOid, columns, isInherited } of await examination.foreignKeys()) {
    const table = tables.get(tableOid);
    if (!table || table.ofExtension || (isInherited && tables.has(table.parentOid ?? tableOid))) continue;
    // An invalid index has a finding of its own, or is being built.
    const lacks = (leaf: Table): boolean =>
      !indexes.get(leaf)?.some((index) => serves(index, columns) && (index.isValid || !index.isUnique));
    const rows = leavesOf(table)
      .filter(lacks)
      .reduce((sum, leaf) => sum + rowsOf(leaf), 0);
    const isAdvised = advised
      .get(table)
      ?.some((wider) => wider.slice(0, columns.length).every((each) => columns.includes(each)));
    if (rows < examination.thresholds.largeRows || isAdvised) continue;
    advised.set(table, [...(advised.get(table) ?? []), columns]);
    const list = `(${columns.map(quoteName).join(", ")})`;
    const hasTwin = (leaf: Table): boolean =>
      !!indexes.get(leaf)?.some((index) => !redundant.has(index) && isAttachable(index, columns));
    const builds = leavesOf(table).flatMap((leaf) =>
      hasTwin(leaf) ? [] : `CREATE INDEX CONCURRENTLY ON ${qualifiedName(leaf)} ${list};`,
    );
    const attach = [
      comment("This adopts the indexes of the partitions, and blocks writes for a moment."),
      withLockTimeout(`CREATE INDEX ON ${qualifiedName(table)} ${list};`),
    ];
    faults.push({
      rows,
      severity: "warning",
      object: qualifiedName(table),
      evidence: `No index starts with ${list}, the ${columns.length > 1 ? "columns" : "column"} of the foreign key ${quoteName(name)}, so a lookup reads about ${amount(rows)} rows.`,
      why: "Each DELETE of a row that it refers to scans this table while holding locks, and so may a join on the key.",
      fix: [...builds, ...(table.kind === "p" ? attach : [])].join("\n"),
    });
  }
  return faults.sort((a, b) => b.rows - a.rows).map(({ rows, ...fault }) => fault);
};

/** Whether CREATE INDEX on the parent would adopt it. For any other, that would build one while it blocks writes. */
function isAttachable(index: Index, columns: string[]): boolean {
  const { method, isValid, isUnique, isPart, predicate, hasDefaults, collates, traits } = index;
  const isPlain = method === "btree" && hasDefaults && collates.every(Boolean) && !predicate && !isUnique;
  return (
    isPlain &&
    isValid &&
    !isPart &&
    traits.length === columns.length &&
    JSON.stringify(index.columns) === JSON.stringify(columns)
  );
}
