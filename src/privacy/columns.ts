import { UsageError } from "../errors.js";
import { type Column, columnOf, fullName, type Snapshot, type Table } from "../schema/snapshot.js";
import { looksSecret } from "./secret-names.js";

/** What a model may not see. The user always sees everything. */
export interface PrivacyOptions {
  /** Columns whose values never reach the model, as `[schema.]table.column`. */
  private?: string[] | undefined;
  /** Columns that are private only because they look like passwords, tokens or keys, and are not. */
  public?: string[] | undefined;
  /** The model sees the schema and the shape of results, but no stored value. */
  noRows?: boolean | undefined;
}

/** How a column is known. Tables go by their full names: its own, and those of the tables that it inherits from. */
export interface ColumnIdentity {
  tables: string[];
  name: string;
  type?: string;
  /** Its `Column.id` in each of them, which a rename does not change. */
  ids: string[];
}

/** Columns that hold the values of private ones, in ways that the snapshot does not show. */
export interface RelatedColumns {
  /** What the private columns of views are made of, and private columns under their new names. */
  same: ColumnIdentity[];
  inherited: [child: string, parent: string, column: string][];
}

/** Which columns are private. It goes by name too, so that it can judge tables that are newer than the snapshot. */
export class PrivateColumns {
  /** The ids of those in the snapshot, and of any more that are found. */
  readonly ids = new Set<string>();
  /** The names of those in the snapshot. */
  readonly names = new Set<string>();
  /** Those that were named in a view. */
  readonly inViews: { view: Table; column: Column }[] = [];
  /** A regular expression, in PostgreSQL as well, for a JSON key that makes its document private. */
  keyPattern: string | undefined;
  #keyTest: RegExp | undefined;
  /** Such keys, in lower case and without separators. */
  readonly #keys = new Set<string>();
  readonly #tables: Table[];
  readonly #named: Set<string>;
  readonly #cleared: Set<string>;

  constructor(snapshot: Snapshot | undefined, options: PrivacyOptions) {
    const resolve = (option: "private" | "public", specs = options[option] ?? []): Set<string> => {
      if (Array.isArray(specs) && specs.every((spec) => typeof spec === "string")) {
        return new Set(specs.flatMap((spec) => columnsNamed(spec, snapshot)));
      }
      throw new UsageError("invalid_option", `${option} must be a list of names, such as ["users.email"].`);
    };
    this.#tables = snapshot?.tables ?? [];
    this.#named = resolve("private");
    this.#cleared = resolve("public");
    for (const table of this.#named.size > 0 ? this.#tables : []) {
      for (const column of table.columns.filter(({ name }) => this.#named.has(key(table, name)))) {
        if (column.id) this.ids.add(column.id);
        if (table.kind.endsWith("view")) this.inViews.push({ view: table, column });
        this.#keys.add(folded(column.name));
      }
    }
  }

  /** Adds every column that holds the same values as a private one. */
  extend({ same, inherited }: RelatedColumns = { same: [], inherited: [] }): void {
    for (const { tables, name, ids } of same) {
      for (const table of tables) this.#named.add(`${table}\0${name}`);
      for (const id of ids) this.ids.add(id);
      this.#keys.add(folded(name));
    }
    this.#followLinks(inherited);
    for (const table of this.#tables) {
      for (const { id, name, type } of table.columns.filter((column) => this.covers(table, column))) {
        if (id) this.ids.add(id);
        this.names.add(name);
        // The `value` of `api_keys` is a secret, but not each document with a key "value" is.
        if (looksSecret(name, type)) this.#keys.add(folded(name));
      }
    }
    this.#keys.delete("");
    const spellings = [...this.#keys].map((name) => [...name].join("[_ -]?"));
    // In JSON inside a string, or inside a row, the quotes are escaped or doubled. hstore has => for the colon.
    this.keyPattern = spellings.length > 0 ? `"_?(${spellings.join("|")})[\\\\"]*"\\s*(:|=>)` : undefined;
    this.#keyTest = this.keyPattern === undefined ? undefined : new RegExp(this.keyPattern, "i");
  }

  /** Whether a text holds JSON with a private column's name as a key. */
  holdsPrivateKey = (text: string): boolean => this.#keyTest?.test(text) ?? false;

  /** Whether a JSON key, or a step of a path, is such a name. */
  isPrivateKey = (path: string): boolean =>
    [path, ...path.split(/[^\p{L}\p{N}_]+/u)].some((step) => this.#keys.has(folded(step)));

  /** A secret-looking name that is not in the snapshot, such as one in the system's own tables. */
  isSuspect(name: string): boolean {
    return looksSecret(name) && !this.#tables.some((table) => columnOf(table, name));
  }

  covers(table: Table, { name, type, id }: Pick<Column, "name" | "type" | "id">): boolean {
    return this.has({ tables: lineOf(table), name, type, ids: id ? [id] : [] });
  }

  has(column: ColumnIdentity): boolean {
    const { tables, name, type, ids } = column;
    if (isListed(column, this.#named) || ids.some((id) => this.ids.has(id))) return true;
    // The store's own schema holds whole rows and results.
    if (tables.some((table) => table.startsWith("pgtalk."))) return true;
    // An attached table has no schema. Its "E-mail address" likely holds the values of a private `email`.
    const isAttached = tables.some((table) => !table.includes("."));
    const echoes =
      isAttached &&
      [...this.#keys].some((known) => (known.length > 3 ? folded(name).includes(known) : folded(name) === known));
    return (
      (echoes || tables.some((table) => looksSecret(name, type, table.split(".").at(-1)))) && !this.isPublic(column)
    );
  }

  isPublic(column: ColumnIdentity): boolean {
    return isListed(column, this.#cleared);
  }

  /** Both ends of a foreign key hold the same values, and a parent shows those of its children. */
  #followLinks(inherited: RelatedColumns["inherited"]): void {
    const pairs = this.#tables
      .flatMap((table) => table.links.filter((link) => link.declared && link.from === table))
      .flatMap(({ from, columns, to, targets }) => columns.map((name, at) => [key(from, name), key(to, targets[at])]));
    for (const [child, parent, column] of inherited) pairs.push([`${child}\0${column}`, `${parent}\0${column}`]);
    for (const table of this.#tables) {
      const secrets = table.links.length > 0 ? table.columns.filter((column) => this.covers(table, column)) : [];
      for (const { name } of secrets) this.#named.add(key(table, name));
    }
    for (const named of this.#named) {
      for (const pair of pairs) if (pair.includes(named)) for (const end of pair) this.#named.add(end);
    }
  }
}

function isListed({ tables, name }: ColumnIdentity, list: Set<string>): boolean {
  return tables.some((table) => list.has(`${table}\0${name}`));
}

function folded(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

function lineOf(table: Table): string[] {
  return [fullName(table), ...(table.parent ? lineOf(table.parent) : [])];
}

/** A parent shows its children's rows, so a column is named by the oldest table that has it. */
function key(table: Table, column: string | undefined): string {
  const { parent } = table;
  return parent?.columns.some(({ name }) => name === column) ? key(parent, column) : `${fullName(table)}\0${column}`;
}

/** Letter case counts only inside double quotes, and a name without a schema covers every schema. */
function columnsNamed(spec: string, snapshot: Snapshot | undefined): string[] {
  const parts = spec.match(/"(?:[^"]|"")+"|[^."]+/g)?.flatMap((part) => part.trim() || []) ?? [];
  if (parts.length < 2 || parts.length > 3) {
    throw new UsageError("unknown_private_column", `Name a column as [SCHEMA.]TABLE.COLUMN, not "${spec}".`);
  }
  const is = (part: string | undefined, name: string): boolean =>
    part === undefined ||
    (part.startsWith('"')
      ? part.slice(1, -1).replaceAll('""', '"') === name
      : part.toLowerCase() === name.toLowerCase());
  const isTable = (schema: string, name: string): boolean => is(parts.at(-3), schema) && is(parts.at(-2), name);
  const found = (snapshot?.tables ?? [])
    .filter((table) => [table, ...table.partitions].some(({ schema, name }) => isTable(schema, name)))
    .flatMap((table) => table.columns.filter(({ name }) => is(parts.at(-1), name)).map(({ name }) => key(table, name)));
  if (found.length > 0) return found;
  const why = snapshot
    ? "matches no column that this role can read"
    : "cannot be checked, as the schema could not be read";
  throw new UsageError("unknown_private_column", `"${spec}" ${why}.`);
}
