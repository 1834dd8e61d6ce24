import { groupBy } from "../../../group-by.js";
import { qualifiedName, quoteName } from "../../../sql/quote.js";
import { percent, someOf } from "../../quantities.js";
import { isTenant } from "../../tenant.js";
import type { Check, Examination } from "../examination.js";
import type { Fault } from "../finding.js";
import { comment, withLockTimeout } from "../fixes.js";
import { type FedColumn, readFedColumns, readLastValues, readSequences, type Sequence } from "../sequences.js";
import type { Table } from "../tables.js";

type Column = FedColumn & { table: Table };

const TYPES = { 2: "smallint", 4: "integer", 8: "bigint" };

export const sequences: Check = async (examination, { unseen }) => {
  const { gateway } = examination;
  const tables = new Map((await examination.tables()).map((table) => [table.oid, table]));
  const fed = groupBy(await readFedColumns(gateway), ({ sequenceOid }) => sequenceOid);
  const columnsOf = ({ oid }: Sequence): Column[] =>
    (fed.get(oid) ?? []).flatMap((column) =>
      tables.has(column.tableOid) ? { ...column, table: tables.get(column.tableOid) as Table } : [],
    );
  const isLoose = (sequence: Sequence): boolean =>
    !fed.has(sequence.oid) && !isTenant(gateway) && (gateway.bounds.scope.tables?.has(sequence) ?? true);
  const all = (await readSequences(gateway)).filter((sequence) => isLoose(sequence) || columnsOf(sequence).length > 0);

  const denied = all.filter(({ access }) => !access);
  if (denied.length > 0) {
    const schemas = [...new Set(denied.map(({ schema }) => quoteName(schema)))].join(", ");
    unseen(
      `The role may not read ${someOf(denied.map(qualifiedName))}. ${examination.grant(`SELECT ON ALL SEQUENCES IN SCHEMA ${schemas}`)}`,
    );
  }
  const values = await readLastValues(
    gateway,
    all.filter(({ access, isLocked }) => access && !isLocked),
  );
  const unread = all.filter((sequence) => sequence.access && !values.has(sequence));
  if (unread.length > 0)
    unseen(`Locked or dropped, and so not read: ${someOf(unread.map(qualifiedName))}. Run this again later.`);
  return [...values].flatMap(([sequence, last]) =>
    last === null ? [] : judge(examination, sequence, BigInt(last), columnsOf(sequence)),
  );
};

function judge({ thresholds, forModel }: Examination, sequence: Sequence, last: bigint, columns: Column[]): Fault[] {
  const { ascends, cycles } = sequence;
  const [start, end] = (ascends ? [sequence.min, sequence.max] : [sequence.max, sequence.min]).map(BigInt) as [
    bigint,
    bigint,
  ];
  const ahead = (value: bigint): bigint => (ascends ? value : -value);
  const endOf = (bytes: number): bigint =>
    ascends ? 2n ** BigInt(8 * bytes - 1) - 1n : -(2n ** BigInt(8 * bytes - 1));
  const shareOf = (limit: bigint): number => {
    // The values on the other side of zero were never its own, unless it is among them.
    const from = ahead(start) < 0n && ahead(limit) > 0n ? 0n : start;
    return ahead(last) >= ahead(limit) ? 1 : Number(last - from) / Number(limit - from);
  };
  const narrow = columns
    .filter(({ bytes }) => bytes < 8 && shareOf(endOf(bytes)) >= thresholds.sequenceShare)
    // A sequence that starts again within the column's range never leaves it.
    .filter(({ bytes }) => !cycles || ahead(end) > ahead(endOf(bytes)))
    .sort((a, b) => a.bytes - b.bytes || Number(a.refers) - Number(b.refers));
  const endsItself = !cycles && shareOf(end) >= thresholds.sequenceShare;
  const [first] = narrow;
  if (!first && !endsItself) return [];

  const byColumn = first && !(endsItself && ahead(end) < ahead(endOf(first.bytes)));
  const limit = byColumn ? endOf(first.bytes) : end;
  const named = ({ table, name }: Column): string => `${qualifiedName(table)}.${quoteName(name)}`;
  const bound = byColumn
    ? `the end of ${someOf(narrow.map((column) => `${named(column)} (${TYPES[column.bytes]})`))}`
    : "its own limit";
  // The last value is a key of some row.
  const reached = forModel ? "" : ` It is at ${last.toLocaleString("en")}.`;
  const used = narrow.filter(({ isUsed }) => isUsed).map(named);
  const caveat =
    used.length > 0
      ? ` A view, policy, trigger or partition key uses ${someOf(used)}, and must be dropped first and made again.`
      : "";
  return [
    {
      severity: shareOf(limit) >= 0.9 ? "critical" : "warning",
      object: qualifiedName(sequence),
      evidence: `It has gone ${percent(shareOf(limit))} of the way to ${limit.toLocaleString("en")}, ${bound}.${reached}`,
      why: `Past that, every INSERT that needs a value fails.${caveat}`,
      fix:
        end === endOf(8) && !first
          ? comment("No type is wider than bigint. The keys must be renumbered.")
          : widen(sequence, narrow, endsItself && end !== endOf(8)),
    },
  ];
}

function widen(sequence: Sequence, columns: Column[], itself: boolean): string {
  const byTable = groupBy(columns, ({ table }) => table);
  const changes = [...byTable].map(
    ([table, own]) =>
      `ALTER TABLE ${qualifiedName(table)} ${own.map(({ name }) => `ALTER COLUMN ${quoteName(name)} TYPE bigint`).join(", ")};`,
  );
  const unbound = `ALTER SEQUENCE ${qualifiedName(sequence)} AS bigint NO ${sequence.ascends ? "MAXVALUE" : "MINVALUE"};`;
  const widening = withLockTimeout(...changes, ...(itself ? [unbound] : []));
  if (columns.length === 0) return widening;
  const caveat = comment(
    "This rewrites the table, and blocks its reads and writes until it ends. If it is large, fill a new bigint column in batches instead.",
  );
  // A column loses its statistics with its type.
  return [caveat, widening, `ANALYZE ${[...byTable.keys()].map(qualifiedName).join(", ")};`].join("\n");
}
