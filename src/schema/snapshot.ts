import type { AttachedTable } from "../attachments/attachment.js";
import { qualifiedName } from "../sql/quote.js";

export interface Column {
  /** Its table's oid and its own number, as `16402.3`. A rename does not change it. */
  id?: string | undefined;
  name: string;
  type: string;
  /** With its modifier, where it has one: `character varying(64)`, `geometry(Point,4326)`. */
  fullType?: string;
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
  /** The only values that a CHECK allows, as SQL: `'s'`, `'m'`. */
  allowed?: string[];
  /** Whether the planner's statistics found no value twice; undefined if there are none, or the table has a key and no need of them. */
  distinct?: boolean;
}

export interface Table {
  schema: string;
  name: string;
  /** The name as SQL needs it: quoted, and with its schema unless the search path finds it. */
  ref: string;
  kind: "table" | "view" | "materialized view" | "foreign table" | "attached table";
  /** The file behind an attached table, whose `schema` is empty. */
  attached?: AttachedTable;
  comment: string | undefined;
  /** The planner's estimate; 0 if it has none. */
  rows: number;
  columns: Column[];
  primaryKey: string[];
  /** Every set of columns that is unique, the primary key among them. */
  uniques: string[][];
  /** Columns that are unique among the rows that pass a predicate, such as `deleted_at IS NULL`. */
  partialUniques: { columns: string[]; predicate: string }[];
  /** Each CHECK's condition, with the columns in it. */
  checks: { columns: string[]; condition: string }[];
  /** The query of a view or a materialized view. */
  definition?: string;
  /** What a view's query reads; undefined if that is not known, or not all of it is in the snapshot. */
  sources?: Table[];
  /** Each as `audit AFTER UPDATE EXECUTE audit()`. */
  triggers: string[];
  /** Whether row security applies to the role that reads; for a view, to a table under it. */
  rowSecurity: boolean;
  /** The settings that its policies read, such as `app.account_id`. */
  policySettings: string[];
  /** The column that marks a row as deleted, and the test that live rows pass, such as `IS NULL`. */
  softDelete?: { column: Column; live: string };
  /** Whether it belongs to a platform or an extension, as Supabase's `auth.users` does, and not to the application. */
  platform?: boolean;
  /** Whether it may hold another tenant's rows: it lacks the row security that others have, or is in their schema. */
  ofOthers?: boolean;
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
  /** False for a guess from names. */
  declared: boolean;
  /** Whether the targets are unique, by a key or by the planner's statistics. If not, the join may repeat rows. */
  unique: boolean;
  onDelete?: "CASCADE" | "SET NULL" | "SET DEFAULT";
}

export interface Snapshot {
  tables: Table[];
  timeZone: string;
  searchPath: string[];
  /** Groups of schemas that have the same tables. */
  copies: string[][];
  /** What could not be read and why, in sentences for the user. */
  lost: string[];
  /** Whether a table was locked, so that its constraints, policies or views are missing. */
  provisional: boolean;
  /** Where the `tables` option leaves some out: all that the role can read. */
  unrestricted?: Snapshot;
  /** The table that a name in SQL means. A partition gives the table that it is folded into. */
  find(schema: string | undefined, name: string): Table | undefined;
}

export function fullName(table: { schema: string; name: string }): string {
  return table.schema ? `${table.schema}.${table.name}` : table.name;
}

/** A table of which nothing is known but its name. */
export function bareTable(schema: string, name: string): Table {
  const keys = { primaryKey: [], uniques: [], partialUniques: [], links: [] };
  const rules = { checks: [], triggers: [], rowSecurity: false, policySettings: [] };
  const ref = qualifiedName({ schema, name });
  return {
    schema,
    name,
    ref,
    kind: "table",
    comment: undefined,
    rows: 0,
    columns: [],
    partitions: [],
    ...keys,
    ...rules,
  };
}

export function columnOf(table: Table, name: string): Column | undefined {
  return table.columns.find((column) => column.name === name);
}

/** Whether pgtalk may look into it unasked. A view may cost anything, and may be made of private columns. */
export function maySample({ kind, platform, ofOthers }: Table): boolean {
  return kind === "table" && !platform && !ofOthers;
}

/** The planner counts every tenant's rows, so under row security there is no figure to give. */
export function estimatedRows({ rows, rowSecurity, ofOthers }: Table): number | undefined {
  return rows > 0 && !rowSecurity && !ofOthers ? rows : undefined;
}

export function otherEnd(link: Link, table: Table): Table {
  return link.from === table ? link.to : link.from;
}
