import type { Gateway } from "../../gateway/gateway.js";
import { unwrapped } from "../plan/expression.js";
import { nodesIn, type PlanNode, sum } from "../plan/nodes.js";
import { readRows } from "../read-rows.js";
import { SERVER_SQL, tablesSql } from "./catalogue-query.js";
import { type Index, keySql } from "./index-shape.js";

export interface Server {
  isStandby: boolean;
  role: string;
  database: string;
  mayCopy: boolean;
  randomPageCost: number;
  seqPageCost: number;
  sharedBuffers: number;
  /** The schema of each that is installed. */
  extensions: { hypopg?: string; pg_trgm?: string };
}

export interface Column {
  name: string;
  type: string;
  /** `pg_type.typcategory`. */
  category: string;
  width: number;
  /** As `pg_stats.n_distinct`: below 0, it is a part of the rows. */
  distinct: number | null;
  correlation: number | null;
}

interface ExistingIndex extends Index {
  name: string;
  definition: string;
  isPrimary: boolean;
  /** It is a part of its parent table's index. */
  isInherited: boolean;
}

/** A table itself, or a partition of it at any level. */
export interface Part {
  id: string;
  parent: string | null;
  schema: string;
  name: string;
  kind: string;
  bound: string | null;
  partitionKey: string | null;
  pages: number;
  bytes: number;
  /** As of the last VACUUM or ANALYZE. */
  countedPages: number;
  countedRows: number;
  visiblePages: number;
  isAnalyzed: boolean;
  /** Rows written since the last ANALYZE. */
  changed: number;
  inserts: number;
  updates: number;
  indexes: ExistingIndex[];
}

interface StoredTable {
  schema: string;
  name: string;
  visible: boolean;
  hasRowSecurity: boolean;
  isReadable: boolean;
  inherits: boolean;
  columns: Column[];
  /** Itself first. */
  parts: Part[];
}

export interface Table extends StoredTable {
  rows: number;
  pages: number;
  bytes: number;
  /** Those that all its rows are in. */
  indexes: ExistingIndex[];
}

export async function readServer(gateway: Gateway): Promise<Server> {
  return (await readRows<Server>(gateway, SERVER_SQL))[0] as Server;
}

/** The tables that these plans read, but for those that the `tables` option leaves out. */
export async function readTables(gateway: Gateway, plans: PlanNode[]): Promise<Table[]> {
  const scans = plans.flatMap(nodesIn).filter((node) => node.Schema && node["Relation Name"]);
  const named = new Map(
    scans.map(({ Schema: schema = "", "Relation Name": name = "" }) => [`${schema}\0${name}`, { schema, name }]),
  );
  const stored = named.size > 0 ? await readRows<StoredTable>(gateway, tablesSql([...named.values()])) : [];
  return stored.filter((table) => table.columns && (gateway.bounds.scope.tables?.has(table) ?? true)).map(withTotals);
}

function withTotals(table: StoredTable): Table {
  for (const index of table.parts.flatMap((part) => part.indexes)) {
    index.where = index.where ? unwrapped(index.where) : undefined;
    for (const key of index.keys) [key.text, key.operatorClass] = [unwrapped(key.text), key.operatorClass ?? undefined];
  }
  const [first = table.parts[0], ...others] = table.parts.filter(({ pages }) => pages > 0);
  const isIn = (part: Part, index: Index): boolean => part.indexes.some((other) => keySql(other) === keySql(index));
  return {
    ...table,
    rows: sum(table.parts.map((part) => rowsOf(part, table))),
    pages: sum(table.parts.map(({ pages }) => pages)),
    bytes: sum(table.parts.map(({ bytes }) => bytes)),
    indexes: first?.indexes.filter((index) => others.every((part) => isIn(part, index))) ?? [],
  };
}

/** As the planner reckons: its pages now, at the density last seen. */
export function rowsOf({ pages, countedPages, countedRows }: Part, { columns }: StoredTable): number {
  const perPage =
    countedPages > 0 && countedRows > 0
      ? countedRows / countedPages
      : 8168 / (28 + sum(columns.map(({ width }) => width)));
  return Math.round(pages * perPage);
}

/** The table and the part of it that a node scans. */
export function scannedBy(node: PlanNode, tables: Table[]): { table: Table; part: Part } | undefined {
  for (const table of tables) {
    const part = table.parts.find(({ schema, name }) => schema === node.Schema && name === node["Relation Name"]);
    if (part) return { table, part };
  }
  return undefined;
}
