import type { AttachedTable } from "../attachments/attachment.js";
import { quoteText } from "../sql/quote.js";
import { LONGEST_VALUE, type Samples } from "./samples.js";
import { bareTable, type Column, type Snapshot, type Table } from "./snapshot.js";

const FIRST_ROWS = 3;
const SAMPLED_ROWS = 2000;
const FAMILIES: Record<string, Column["family"]> = {
  text: "text",
  bigint: "number",
  numeric: "number",
  boolean: "boolean",
};

const tables = new WeakMap<AttachedTable, Table>();

/** The snapshot as one question sees it: the attached tables first, as if the database had them. */
export function withAttached(snapshot: Snapshot, attached: readonly AttachedTable[]): Snapshot {
  if (attached.length === 0) return snapshot;
  const own = attached.map(tableOf);
  return {
    ...snapshot,
    tables: [...own, ...snapshot.tables],
    find: (schema, name) => own.find((table) => !schema && table.name === name) ?? snapshot.find(schema, name),
  };
}

function tableOf(attached: AttachedTable): Table {
  const { name, file, columns, rowNumbers } = attached;
  const table: Table = tables.get(attached) ?? {
    ...bareTable("", name),
    kind: "attached table",
    attached,
    comment: `the user's file ${JSON.stringify(file)}, ${rowNumbers.length} rows, read-only: select from it or join it, and never retype its values`,
    rows: rowNumbers.length,
    columns: columns.map(({ name, type, values }) => ({
      name,
      type,
      baseType: type,
      family: FAMILIES[type] ?? "time",
      notNull: !values.includes(null),
      generated: false,
      hasDefault: false,
      comment: undefined,
      labels: undefined,
    })),
    uniques: columns.flatMap(({ name, values }) => (new Set(values).size === values.length ? [[name]] : [])),
  };
  tables.set(attached, table);
  return table;
}

/** Samples of the attached tables among these. They need no query. */
export function attachedSamples(among: Table[], visible: (table: Table, column: Column) => boolean): Samples {
  const samples: Samples = new Map();
  for (const table of among) {
    for (const [index, { values: all }] of (table.attached?.columns ?? []).entries()) {
      const column = table.columns[index] as Column;
      if (!visible(table, column)) continue;
      const seen = column.family === "text" ? all.slice(0, SAMPLED_ROWS).filter((value) => value !== null) : [];
      const values = [...new Set(seen)].filter((value) => value.length <= LONGEST_VALUE);
      samples.set(column, { values, category: values.length * 2 <= seen.length, keys: new Map() });
    }
  }
  return samples;
}

/** An attached table's first rows, in the columns that were sampled, which a private one never is. */
export function firstRows({ attached, columns }: Table, samples: Samples): string | undefined {
  if (!attached?.rowNumbers.length || !columns.some((column) => samples.has(column))) return undefined;
  const cell = (column: Column, index: number, row: number): string => {
    const value = attached.columns[index]?.values[row] ?? null;
    if (!samples.has(column)) return "private";
    if (value === null) return "NULL";
    const short = value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE).toWellFormed()}…` : value;
    return column.family === "number" || column.family === "boolean" ? short : quoteText(short);
  };
  const rows = attached.rowNumbers
    .slice(0, FIRST_ROWS)
    .map((_, row) => columns.map((column, at) => cell(column, at, row)));
  return `first rows: ${rows.map((row) => `(${row.join(", ")})`).join(", ")}`;
}
