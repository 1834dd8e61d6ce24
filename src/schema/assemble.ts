import { qualifiedName, quoteName } from "../sql/quote.js";
import type { Catalogue, ColumnRow, Id, TableRow } from "./catalogue.js";
import { allowedValues, isPlatformSchema, softDeleteOf, unitOf } from "./conventions.js";
import { findCopies } from "./copies.js";
import { inferLinks } from "./infer-links.js";
import type { Column, Link, Snapshot, Table } from "./snapshot.js";

const KINDS: Record<string, Table["kind"]> = { v: "view", m: "materialized view", f: "foreign table" };
const ON_DELETE: Record<string, Link["onDelete"]> = { c: "CASCADE", n: "SET NULL", d: "SET DEFAULT" };
/** The bits of `pg_trigger.tgtype`. */
const TRIGGER_EVENTS = { INSERT: 4, UPDATE: 16, DELETE: 8, TRUNCATE: 32 };
const FAMILIES: Record<string, Column["family"]> = { S: "text", N: "number", D: "time", B: "boolean", E: "enum" };

/** Puts the catalogue's rows together as tables and the links between them. */
export function assemble(catalogue: Catalogue): Snapshot {
  const index = new TableIndex(catalogue);
  addConstraints(index, catalogue);
  addStatistics(index, catalogue);
  addDefinitions(index, catalogue);
  addRowSecurityOfViews(index, catalogue);
  addLinks(index, catalogue);
  const { timeZone, searchPath, lost = [], locked = [] } = catalogue;
  const copies = findCopies(index.tables);
  const owned = copies.filter((group) => group.some((schema) => searchPath.includes(schema)));
  const others = new Set(owned.flat().filter((schema) => !searchPath.includes(schema)));
  for (const table of index.tables) table.ofOthers = others.has(table.schema);
  return {
    tables: index.tables,
    timeZone,
    searchPath,
    copies,
    lost,
    provisional: locked.length > 0,
    find: index.finder(),
  };
}

class TableIndex {
  readonly tables: Table[] = [];
  readonly #rows: Map<Id, TableRow>;
  readonly #byId = new Map<Id, Table>();
  readonly #byName = new Map<string, Table>();

  constructor(catalogue: Catalogue) {
    this.#rows = new Map(catalogue.tables.map((row) => [row[0], row]));
    const toTable = tableReader(catalogue);
    for (const row of catalogue.tables) this.#place(row, toTable);
    // A role may read a partitioned table and none of its partitions.
    for (const [id, , , kind, , estimate] of catalogue.tables) {
      const table = kind === "p" ? this.itself(id) : undefined;
      if (table) table.rows = Math.max(table.rows, Math.round(estimate));
    }
  }

  /** Holds on to the names alone, so that the catalogue's rows can be freed. */
  finder(): Snapshot["find"] {
    const byName = this.#byName;
    return (schema, name) => byName.get(`${schema ?? ""}\0${name}`);
  }

  /** A partition gives the table that it is folded into. */
  whole(id: Id): Table | undefined {
    return this.#byId.get(id);
  }

  /** A partition gives nothing: what holds in one need not hold in the whole. */
  itself(id: Id): Table | undefined {
    const [table, row] = [this.#byId.get(id), this.#rows.get(id)];
    return table?.schema === row?.[1] && table?.name === row?.[2] ? table : undefined;
  }

  /** Undefined if the role may not read one of them. */
  columnNames(id: Id, numbers: number[]): string[] | undefined {
    const names = numbers.map((number) => this.#rows.get(id)?.[8]?.find((column) => column[0] === number)?.[1]);
    return names.every((name) => name !== undefined) ? names : undefined;
  }

  #place(row: TableRow, toTable: (row: TableRow) => Table): Table {
    const [id, schema, name, kind, visible, estimate, , parentId, columns] = row;
    const placed = this.#byId.get(id);
    if (placed) return placed;
    const parentRow = parentId ? this.#rows.get(parentId) : undefined;
    const parent = parentRow && this.#place(parentRow, toTable);
    // A child that adds no column is a partition, whether declared as one or made by inheritance.
    const folded = parent && (parentRow[3] === "p" || parent.columns.length === columns?.length);
    const table = folded ? parent : Object.assign(toTable(row), { parent });
    if (folded) table.partitions.push({ schema, name });
    else this.tables.push(table);
    if (kind !== "p") table.rows += Math.max(0, Math.round(estimate));
    this.#byId.set(id, table);
    this.#byName.set(`${schema}\0${name}`, table);
    if (visible) this.#byName.set(`\0${name}`, table);
    return table;
  }
}

function tableReader(catalogue: Catalogue): (row: TableRow) => Table {
  const comments = new Map(catalogue.comments?.map(([id, column, text]) => [`${id} ${column}`, text]));
  const extensionSchemas = new Set(catalogue.extensionSchemas?.flat());
  const toColumn = columnReader(catalogue);
  return ([id, schema, name, kind, visible, , rowSecurity, , columnRows]) => {
    const columns = (columnRows ?? []).map((row) => toColumn(row, comments.get(`${id} ${row[0]}`)));
    // The outline has names in place of oids.
    if (/^\d+$/.test(id)) for (const [at, column] of columns.entries()) column.id = `${id}.${columnRows?.[at]?.[0]}`;
    return {
      schema,
      name,
      ref: visible ? quoteName(name) : qualifiedName({ schema, name }),
      kind: KINDS[kind] ?? "table",
      comment: comments.get(`${id} 0`),
      rows: 0,
      columns,
      primaryKey: [],
      uniques: [],
      partialUniques: [],
      checks: [],
      triggers: [],
      rowSecurity,
      policySettings: [],
      softDelete: softDeleteOf(columns),
      // Whoever puts a schema first on the search path works in it, whatever its name.
      platform: schema !== catalogue.searchPath[0] && (extensionSchemas.has(schema) || isPlatformSchema(schema)),
      partitions: [],
      links: [],
    };
  };
}

function columnReader({ types = [], enums = [] }: Catalogue): (row: ColumnRow, comment: string | undefined) => Column {
  const typeById = new Map(types.map((type) => [type[0], type]));
  const labels = new Map<Id, string[]>();
  for (const [id, label] of enums) if (!labels.get(id)?.push(label)) labels.set(id, [label]);
  function baseOf(id: Id, name: string): string {
    const [, , inner = "", domainOver] = typeById.get(id) ?? [];
    return domainOver ? baseOf(inner, domainOver) : name;
  }
  return ([, name, typeId, type, notNull, generated, hasDefault, withModifier], comment) => {
    const [, category = "", inner = ""] = typeById.get(typeId) ?? [];
    const baseType = baseOf(typeId, type);
    const family = /^jsonb?$/.test(baseType) ? "json" : (FAMILIES[category] ?? "other");
    return {
      name,
      type,
      fullType: withModifier ?? undefined,
      baseType,
      family,
      notNull,
      generated,
      hasDefault,
      comment,
      labels: labels.get(typeId) ?? labels.get(inner),
      unit: unitOf({ name, family, comment }),
      allowed: undefined,
      distinct: undefined,
    };
  };
}

function addConstraints(index: TableIndex, { uniques = [], partialUniques = [], checks = [] }: Catalogue): void {
  for (const [id, primary, numbers] of uniques) {
    const [table, columns] = [index.itself(id), index.columnNames(id, numbers)];
    if (!table || !columns) continue;
    table.uniques.push(columns);
    if (primary) table.primaryKey = columns;
  }
  for (const [id, numbers, predicate] of partialUniques) {
    const columns = index.columnNames(id, numbers);
    if (columns && predicate) index.itself(id)?.partialUniques.push({ columns, predicate });
  }
  for (const [id, numbers, condition] of checks) {
    const [table, columns] = [index.itself(id), index.columnNames(id, numbers ?? [])];
    if (!table || !columns || !condition) continue;
    table.checks.push({ columns, condition });
    const column = table.columns.find(({ name }) => name === String(columns));
    if (column) column.allowed ??= allowedValues(condition);
  }
}

function addStatistics(index: TableIndex, { statistics = [] }: Catalogue): void {
  for (const [id, entries] of statistics) {
    const table = index.itself(id);
    const ofWhole = entries?.filter(([, withChildren]) => withChildren === Boolean(table?.partitions.length));
    const distinct = new Map(ofWhole?.map(([name, , isDistinct]) => [name, isDistinct]));
    for (const column of table?.columns ?? []) column.distinct = distinct.get(column.name);
  }
}

function addDefinitions(index: TableIndex, { views = [], triggers = [], policies = [] }: Catalogue): void {
  for (const [id, definition, sources] of views) {
    const view = index.itself(id);
    if (!view) continue;
    view.definition = definition?.trim().replace(/;$/, "");
    const tables = sources.map((source) => index.whole(source));
    if (tables.every((table) => table !== undefined)) view.sources = tables;
  }
  for (const [id, name, flags, routine] of triggers) {
    const timing = flags & 64 ? "INSTEAD OF" : flags & 2 ? "BEFORE" : "AFTER";
    const events = Object.entries(TRIGGER_EVENTS).flatMap(([event, flag]) => (flags & flag ? event : []));
    index.itself(id)?.triggers.push(`${quoteName(name)} ${timing} ${events.join(" OR ")} EXECUTE ${routine}()`);
  }
  for (const [id, source] of policies) {
    const table = index.itself(id);
    const read = [...source.matchAll(/current_setting\s*\(\s*'([^']+)'/gi)].flatMap((match) => match[1] ?? []);
    if (table?.rowSecurity) table.policySettings = [...new Set([...table.policySettings, ...read])];
  }
}

/** A view passes on its tables' policies, unless it runs as an owner who bypasses them. */
function addRowSecurityOfViews(index: TableIndex, { views = [] }: Catalogue): void {
  const waiting = new Map(views.flatMap(([id, , sources, policiesApply]) => (policiesApply ? [[id, sources]] : [])));
  function visit(id: Id): Table | undefined {
    const [table, sources] = [index.whole(id), waiting.get(id)];
    if (!table || !sources) return table;
    waiting.delete(id);
    const guarded = sources.flatMap((source) => visit(source) ?? []).filter(({ rowSecurity }) => rowSecurity);
    table.rowSecurity = guarded.length > 0;
    table.policySettings = [...new Set(guarded.flatMap(({ policySettings }) => policySettings))];
    return table;
  }
  for (const id of waiting.keys()) visit(id);
}

function addLinks(index: TableIndex, { foreignKeys = [] }: Catalogue): void {
  function add(link: Link): void {
    const same = (other: Link): boolean =>
      other.from === link.from && other.to === link.to && String(other.columns) === String(link.columns);
    if (link.from.links.some(same)) return;
    for (const end of new Set([link.from, link.to])) end.links.push(link);
  }
  for (const [fromId, numbers, toId, targetNumbers, action] of foreignKeys) {
    const [from, to] = [index.whole(fromId), index.whole(toId)];
    const [columns, targets] = [index.columnNames(fromId, numbers), index.columnNames(toId, targetNumbers)];
    if (!from || !to || !columns || !targets) continue;
    add({ from, columns, to, targets, declared: true, unique: true, onDelete: ON_DELETE[action] });
  }
  for (const link of inferLinks(index.tables)) add(link);
}
