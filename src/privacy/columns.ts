import { UsageError } from "../errors.js";
import { type Column, fullName, type Snapshot, type Table } from "../schema/snapshot.js";
import { wordsOf } from "../schema/words.js";

/** What a model may not see. The user always sees everything. */
export interface PrivacyOptions {
  /** Columns whose values never reach the model, as `[schema.]table.column`. */
  private?: string[] | undefined;
  /** Columns that are private only because they look like passwords, tokens or keys, and are not. */
  public?: string[] | undefined;
  /** The model sees the schema and the shape of results, but no stored value. */
  noRows?: boolean | undefined;
}

const SECRET =
  /pass(word|wd|phrase|code|hash)|(^|_)(pwd?|pass|otp|totp|salt|jwt|cvv|cvc)(_|$)|secret(?!ar)|credential|token(_|$)|(api|access|private|auth|signing|encryption|ssh|license|session)_?key/;
const ABOUT_A_SECRET = /_(at|on|date|count|type|used|expiry|expires|length|required|enabled|rate)$/;

/** `type` is the column's, where it is known: a date or a flag is no secret, whatever it is called. */
function looksSecret(column: string, type = ""): boolean {
  const name = wordsOf(column).join("_");
  return SECRET.test(name) && !ABOUT_A_SECRET.test(name) && !/^(boolean|date|timestamp)/.test(type);
}

/** Which columns are private, by name, so that it also judges tables that are newer than the snapshot. */
export class PrivateColumns {
  readonly #named: Set<string>;
  readonly #cleared: Set<string>;
  /** Whether the snapshot has any at all. */
  readonly any: boolean;
  readonly #known: Set<string>;

  constructor(snapshot: Snapshot | undefined, options: PrivacyOptions) {
    const resolve = (specs: string[] = []): string[] => specs.flatMap((spec) => columnsNamed(spec, snapshot));
    this.#named = new Set(resolve(options.private));
    this.#cleared = new Set(resolve(options.public));
    const tables = snapshot?.tables ?? [];
    this.#followForeignKeys(tables);
    this.any = tables.some((table) => table.columns.some((column) => this.covers(table, column)));
    this.#known = new Set(tables.flatMap((table) => table.columns.map((column) => column.name)));
  }

  /** A secret-looking name that is not in the snapshot, such as one in the system's own tables. */
  isSuspect(name: string): boolean {
    return !this.#known.has(name) && looksSecret(name);
  }

  covers(table: Table, column: Pick<Column, "name" | "type">): boolean {
    return this.has(lineOf(table), column.name, column.type);
  }

  /** `tables` are the full names of a table and its ancestors. */
  has(tables: string[], column: string, type?: string): boolean {
    const listed = (set: Set<string>): boolean => tables.some((table) => set.has(`${table}\0${column}`));
    return listed(this.#named) || (looksSecret(column, type) && !listed(this.#cleared));
  }

  /** Both ends of a foreign key hold the same values. */
  #followForeignKeys(tables: Table[]): void {
    const pairs = tables
      .flatMap((table) => table.links.filter((link) => link.declared && link.from === table))
      .flatMap(({ from, columns, to, targets }) => columns.map((name, at) => [key(from, name), key(to, targets[at])]));
    for (const named of this.#named) {
      for (const pair of pairs) if (pair.includes(named)) for (const end of pair) this.#named.add(end);
    }
  }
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
