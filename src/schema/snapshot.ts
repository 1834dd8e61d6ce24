import type { Gateway } from "../gateway/gateway.js";
import { qualifiedName, quoteName } from "../sql/quote.js";
import { softDeleteOf, unitOf } from "./conventions.js";
import { inferLinks } from "./infer-links.js";
import { SNAPSHOT_SQL } from "./snapshot-query.js";

export interface Column {
  name: string;
  type: string;
  /** The type under any domain. */
  baseType: string;
  family: "text" | "number" | "time" | "boolean" | "enum" | "json" | "other";
  notNull: boolean;
  generated: boolean;
  hasDefault: boolean;
  comment: string | undefined;
  /** Of an enum, or of an array or a domain of one. */
  labels: string[] | undefined;
  /** Going by its name or its comment. */
  unit?: "cents";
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
  /** Columns that are unique among the rows that pass a predicate, such as `deleted_at IS NULL`. */
  partialUniques: { columns: string[]; predicate: string }[];
  /** The query of a view or a materialized view. */
  definition?: string;
  /** Whether row security applies to the role that reads. */
  rowSecurity: boolean;
  /** The settings that its policies read, such as `app.account_id`. */
  policySettings: string[];
  /** The column that marks a row as deleted, and the test that live rows pass, such as `IS NULL`. */
  softDelete?: { column: Column; live: string };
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
  types: [Id, category: string, inner: Id, domainOver: string | null][];
  enums: [Id, label: string][];
  uniques: [Id, primary: boolean, number[], predicate: string | null][];
  views: [Id, definition: string | null][];
  policies: [Id, source: string | null][];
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
          partialUniques: [],
          rowSecurity: false,
          policySettings: [],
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

  for (const [id, primary, numbers, predicate] of catalogue.uniques) {
    const table = byId.get(id);
    const names = namesOf(id, numbers);
    // What is unique in one partition need not be so in the whole.
    if (!table || !names || table.name !== rows.get(id)?.[2]) continue;
    if (predicate) table.partialUniques.push({ columns: names, predicate });
    else table.uniques.push(names);
    if (primary) table.primaryKey = names;
  }
  for (const table of tables) table.softDelete = softDeleteOf(table.columns);
  for (const [id, definition] of catalogue.views) {
    const view = byId.get(id);
    if (view) view.definition = definition?.trim().replace(/;$/, "");
  }
  for (const [id, source] of catalogue.policies) {
    const table = byId.get(id);
    if (!table || table.name !== rows.get(id)?.[2]) continue;
    table.rowSecurity = true;
    const read = (source ?? "").matchAll(/current_setting\s*\(\s*'([^']+)'/gi);
    table.policySettings = [...new Set([...read].flatMap((match) => match[1] ?? []))];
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
  function baseOf(id: Id, name: string): string {
    const [, , inner = "", domainOver] = typeById.get(id) ?? [];
    return domainOver ? baseOf(inner, domainOver) : name;
  }
  return ([, name, typeId, type, notNull, generated, hasDefault, comment]) => {
    const [, category = "", inner = ""] = typeById.get(typeId) ?? [];
    const baseType = baseOf(typeId, type);
    const family = /^jsonb?$/.test(baseType) ? "json" : (FAMILIES[category] ?? "other");
    return {
      name,
      type,
      baseType,
      family,
      unit: unitOf({ name, family, comment: comment ?? undefined }),
      notNull,
      generated,
      hasDefault,
      comment: comment ?? undefined,
      labels: labels.get(typeId) ?? labels.get(inner),
    };
  };
}
