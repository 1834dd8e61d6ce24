import type { Admitted } from "../gateway/gateway.js";
import { callsIn } from "../sql/calls.js";
import { quoteName } from "../sql/quote.js";
import { as, nodesOf } from "../sql/tree.js";
import { assignments, targetName, writesIn } from "../sql/writes.js";
import type { Catalogue } from "./catalogue.js";
import { groupBy } from "./images.js";
import type { Change } from "./preview.js";

// Two runs of a plan never agree in everything: a sequence or a clock moves on. These tell that from a conflict.

const CLOCK = /^(now|age|\w+_timestamp|today|tomorrow|yesterday)$/i;

function nameOf(table: string, column: string): string {
  return `${table}.${quoteName(column)}`;
}

/** A table in which two runs met other rows, or rows with other values. */
export function metOtherRows(one: Change[], other: Change[]): string | undefined {
  const met = (changes: Change[], table: string): string =>
    changes
      .filter((change) => change.table === table)
      .flatMap(({ operation, count, rows }) => [
        `${operation} ${count}`,
        ...rows.map(({ before }) => operation + JSON.stringify(before)),
      ])
      .sort()
      .join();
  return [...new Set([...one, ...other].map(({ table }) => table))].find(
    (table) => met(one, table) !== met(other, table),
  );
}

/** The columns to which two runs wrote other values. */
export function wroteOtherValues(one: Change[], other: Change[]): string[] {
  const [first, second] = [one, other].map((changes) => {
    const written = changes.flatMap(({ table, rows }) =>
      rows.flatMap(({ before, after }, _, all) => {
        const old = all.length > 1 ? JSON.stringify(before) : "";
        const cells = Object.entries(after ?? {}).filter(([column, cell]) => cell !== before?.[column]);
        return cells.map(([column, cell]) => ({ name: nameOf(table, column), value: old + JSON.stringify(cell) }));
      }),
    );
    const columns = [...groupBy(written, ({ name }) => name)];
    return new Map(columns.map(([name, cells]) => [name, String(cells.map(({ value }) => value).sort())]));
  }) as [Map<string, string>, Map<string, string>];
  return [...new Set([...first.keys(), ...second.keys()])].filter((name) => first.get(name) !== second.get(name));
}

/** The same, leaving aside the tables in which they met other rows: a deferred trigger runs only in the second. */
export function movingColumns(one: Change[], other: Change[]): string[] {
  return [...groupBy(one, ({ table }) => table)].flatMap(([table, first]) => {
    const shown = (change: Change): boolean => change.table === table && change.rows.length > 0;
    const both = [first.filter(shown), other.filter(shown)] as const;
    return metOtherRows(...both) ? [] : wroteOtherValues(...both);
  });
}

/** Whether chance may decide which rows a statement meets. */
export function drawsLots({ tree }: Admitted): boolean {
  return nodesOf(tree, "RangeTableSample").length > 0 || callsIn(tree).some(({ name }) => name === "random");
}

/** The columns that the statements themselves fill, from nothing but constants and stored values. */
export function determinedColumns(statements: Admitted[], catalogue: Catalogue): Set<string> {
  const filled = statements.flatMap(({ tree, functions = [] }) => {
    const varying = new Set(functions.filter((entry) => entry.volatile || !entry.shipped).map(({ name }) => name));
    const varies = (...parts: unknown[]): boolean =>
      nodesOf(parts, "SQLValueFunction").length + nodesOf(parts, "SetToDefault").length > 0 ||
      nodesOf(parts, "A_Const").some(({ sval }) => CLOCK.test(sval?.sval ?? "")) ||
      callsIn({ List: { items: parts } } as Admitted["tree"]).some(({ name }) => CLOCK.test(name) || varying.has(name));
    const inputs = nodesOf(tree, "CommonTableExpr");
    return writesIn(tree).flatMap((write) => {
      const table = catalogue.home(catalogue.named(targetName(write))?.oid ?? "");
      const { cols, selectStmt, fromClause } = write.node;
      const listed = cols?.map((column) => as(column, "ResTarget")?.name ?? "");
      const inserted = selectStmt ? (listed ?? table?.columns.map(({ name }) => name) ?? []) : [];
      return [...inserted.map((column) => ({ column, value: undefined })), ...assignments(write)].map(
        ({ column, value }) => ({
          name: nameOf(table?.label ?? "", column),
          varies: varies(value, selectStmt, fromClause, inputs),
        }),
      );
    });
  });
  const varying = new Set(filled.filter(({ varies }) => varies).map(({ name }) => name));
  return new Set(filled.map(({ name }) => name).filter((name) => !varying.has(name)));
}
