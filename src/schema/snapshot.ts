import type { Gateway } from "../gateway/gateway.js";
import { qualifiedName, quoteName } from "../sql/quote.js";
import { inferLinks } from "./infer-links.js";
import { SNAPSHOT_SQL } from "./snapshot-query.js";

export interface Column {
  name: string;
  type: string;
  family: "text" | "number" | "time" | "boolean" | "enum" | "json" | "other";
  notNull: boolean;
  generated: boolean;
  hasDefault: boolean;
  comment: string | undefined;
  /** Of an enum, or of an array or a domain of one. */
  labels: string[] | undefined;
}

export interface Table {
  schema: string;
  name: string;
  /** The name as SQL needs it: quoted, and with its schema unless the search path finds it. */
  ref: string;
  kind: "table" | "view" | "materialized view" | "foreign table";
  comment: string | undefined;
  /** The planner's estimate; 0 if it has none. */
  rows: number;
  columns: Column[];
  primaryKey: string[];
  /** Every set of columns that is unique, the primary key among them. */
  uniques: string[][];
  /** The partitions that are folded into this table. */
  partitions: { schema: string; name: string }[];
  /** The table that it inherits from and adds columns to. */
  parent?: Table;
  /** Its joins, in either direction. */
  links: Link[];
}

/** A foreign key, or columns that look like one. */
export interface Link {
  from: Table;
  columns: string[];
  to: Table;
  targets: string[];
  declared: boolean;
}

export interface Snapshot {
  tables: Table[];
  timeZone: string;
  /** The table that a name in SQL means. A partition gives the table that it is folded into. */
  find(schema: string | undefined, name: string): Table | undefined;
}

type Id = string;
type ColumnRow = [number, name: string, Id, type: string, boolean, generated: boolean, boolean, comment: string | null];
type TableRow = [
  Id,
  string,
  string,
  kind: string,
  visible: boolean,
  number,
  string | null,
  Id | null,
  ColumnRow[] | null,
];
interface Catalogue {
  timeZone: string;
  tables: TableRow[];
  types: [Id, category: string, inner: Id][];
  enums: [Id, label: string][];
  uniques: [Id, primary: boolean, number[]][];
  foreignKeys: [Id, number[], Id, number[]][];
}

const KINDS: Record<string, Table["kind"]> = { v: "view", m: "materialized view", f: "foreign table" };
const FAMILIES: Record<string, Column["family"]> = { S: "text", N: "number", D: "time", B: "boolean", E: "enum" };

export function fullName(table: { schema: string; name: string }): string {
  return `${table.schema}.${table.name}`;
}

export function columnOf(table: Table, name: string): Column | undefined {
  return table.columns.find((column) => column.name === name);
}

export function otherEnd(link: Link, table: Table): Table {
  return link.from === table ? link.to : link.from;
}

export async function readSnapshot(gateway: Gateway, sql = SNAPSHOT_SQL): Promise<Snapshot> {
  const catalogue = await gateway.catalogue<Catalogue>(sql, "snapshot");
  const rows = new Map(catalogue.tables.map((row) => [row[0], row]));
  const toColumn = columnReader(catalogue);
  const byId = new Map<Id, Table>();
  const byName = new Map<string, Table>();
  const tables: Table[] = [];

  function place([id, schema, name, kind, visible, estimate, comment, parentId, columns]: TableRow): Table {
    const placed = byId.get(id);
    if (placed) return placed;
    const parentRow = parentId ? rows.get(parentId) : undefined;
    const parent = parentRow && place(parentRow);
    // A child that adds no column is a partition, whether declared as one or made by inheritance.
    const folded = parent && (parentRow[3] === "p" || parent.columns.length === columns?.length);
    const table: Table = folded
      ? parent
      : {
          schema,
          name,
          ref: visible ? quoteName(name) : qualifiedName({ schema, name }),
          kind: KINDS[kind] ?? "table",
          comment: comment ?? undefined,
          rows: 0,
          columns: (columns ?? []).map(toColumn),
          primaryKey: [],
          uniques: [],
          partitions: [],
          parent,
          links: [],
        };
    if (folded) table.partitions.push({ schema, name });
    else tables.push(table);
    if (kind !== "p") table.rows += Math.max(0, Math.round(estimate));
    byId.set(id, table);
    byName.set(`${schema}\0${name}`, table);
    if (visible) byName.set(`\0${name}`, table);
    return table;
  }
  for (const row of catalogue.tables) place(row);

  /** Undefined if the role may not read one of them. */
  function namesOf(id: Id, numbers: number[]): string[] | undefined {
    const names = numbers.map((number) => rows.get(id)?.[8]?.find((column) => column[0] === number)?.[1]);
    return names.every((name) => name !== undefined) ? names : undefined;
  }

  for (const [id, primary, numbers] of catalogue.uniques) {
    const table = byId.get(id);
    const names = namesOf(id, numbers);
    // What is unique in one partition need not be so in the whole.
    if (!table || !names || table.name !== rows.get(id)?.[2]) continue;
    table.uniques.push(names);
    if (primary) table.primaryKey = names;
  }

  function addLink(link: Link): void {
    const same = (other: Link): boolean =>
      other.from === link.from && other.to === link.to && String(other.columns) === String(link.columns);
    if (link.from.links.some(same)) return;
    for (const end of new Set([link.from, link.to])) end.links.push(link);
  }
  for (const [fromId, numbers, toId, targetNumbers] of catalogue.foreignKeys) {
    const [from, to] = [byId.get(fromId), byId.get(toId)];
    const [columns, targets] = [namesOf(fromId, numbers), namesOf(toId, targetNumbers)];
    if (from && to && columns && targets) addLink({ from, columns, to, targets, declared: true });
  }
  for (const link of inferLinks(tables)) addLink(link);

  return { tables, timeZone: catalogue.timeZone, find: (schema, name) => byName.get(`${schema ?? ""}\0${name}`) };
}

function columnReader({ types, enums }: Catalogue): (row: ColumnRow) => Column {
  const typeById = new Map(types.map((type) => [type[0], type]));
  const labels = new Map<Id, string[]>();
  for (const [id, label] of enums) labels.set(id, [...(labels.get(id) ?? []), label]);
  return ([, name, typeId, type, notNull, generated, hasDefault, comment]) => {
    const [, category = "", inner = ""] = typeById.get(typeId) ?? [];
    return {
      name,
      type,
      family: /^jsonb?$/.test(type) ? "json" : (FAMILIES[category] ?? "other"),
      notNull,
      generated,
      hasDefault,
      comment: comment ?? undefined,
      labels: labels.get(typeId) ?? labels.get(inner),
    };
  };
}
