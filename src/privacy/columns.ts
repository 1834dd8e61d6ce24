import { UsageError } from "../errors.js";
import { type Column, fullName, type Snapshot, type Table } from "../schema/snapshot.js";
import { singular, wordsOf } from "../schema/words.js";
import type { Kin } from "./kin.js";

/** What a model may not see. The user always sees everything. */
export interface PrivacyOptions {
  /** Columns whose values never reach the model, as `[schema.]table.column`. */
  private?: string[] | undefined;
  /** Columns that are private only because they look like passwords, tokens or keys, and are not. */
  public?: string[] | undefined;
  /** The model sees the schema and the shape of results, but no stored value. */
  noRows?: boolean | undefined;
}

const SECRET = new RegExp(
  [
    "pass(word|wd|phrase|code|hash)|secret(?!ar)|credential",
    "(^|_)(pwd?|pass|otp|totp|salt|jwt|cvv|cvc)(_|$)|(^|_)pin(_hash)?$",
    "token(_|$|hash)|(access|refresh|auth|api)_?tokens",
    "(api|access|private|auth|signing|encryption|ssh|licen[cs]e|session|master|hmac|stripe|webhook|hashed)_?key",
    "(^|_)key_(hash|digest)|(recovery|backup|reset)_codes?",
  ].join("|"),
);
const ABOUT_A_SECRET = /_(id|at|on|date|count|type|used|expiry|expires|length|required|enabled|rate)$/;
/** In a table such as `api_keys`, these hold what it is named for. */
const THE_THING_ITSELF = /^(key|value|hash|digest|code)$/;

/** `type` is the column's, where it is known: a date, a flag or a measure is no secret, whatever it is called. */
function looksSecret(column: string, type = "", table = ""): boolean {
  const name = wordsOf(column).join("_");
  if (ABOUT_A_SECRET.test(name) || /^(boolean|date|timestamp|real|double)/.test(type)) return false;
  return SECRET.test(name) || (THE_THING_ITSELF.test(name) && SECRET.test(wordsOf(table).map(singular).join("_")));
}

/** Which columns are private, by name, so that it also judges tables that are newer than the snapshot. */
export class PrivateColumns {
  readonly #named: Set<string>;
  readonly #cleared: Set<string>;
  /** The names of those in the snapshot. */
  readonly names: ReadonlySet<string>;
  /** Those that were named in a view. */
  readonly inViews: { view: Table; name: string }[];
  readonly #known: Set<string>;

  constructor(snapshot: Snapshot | undefined, options: PrivacyOptions, kin: Kin = { beneath: [], inherited: [] }) {
    const resolve = (option: "private" | "public", specs = options[option] ?? []): Set<string> => {
      if (Array.isArray(specs) && specs.every((spec) => typeof spec === "string")) {
        return new Set(specs.flatMap((spec) => columnsNamed(spec, snapshot)));
      }
      throw new UsageError("invalid_option", `${option} must be a list of names, such as ["users.email"].`);
    };
    this.#named = resolve("private");
    for (const [table, column] of kin.beneath) this.#named.add(`${table}\0${column}`);
    this.#cleared = resolve("public");
    const tables = snapshot?.tables ?? [];
    this.inViews = tables
      .filter(({ kind }) => kind.endsWith("view"))
      .flatMap((view) => view.columns.flatMap(({ name }) => (this.#named.has(key(view, name)) ? { view, name } : [])));
    this.#followLinks(tables, kin);
    const covered = tables.flatMap((table) => table.columns.filter((column) => this.covers(table, column)));
    this.names = new Set(covered.map((column) => column.name));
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
    return (
      listed(this.#named) ||
      (tables.some((table) => looksSecret(column, type, table.split(".").at(-1))) && !listed(this.#cleared))
    );
  }

  /** Both ends of a foreign key hold the same values, and a parent shows those of its children. */
  #followLinks(tables: Table[], { inherited }: Kin): void {
    const pairs = tables
      .flatMap((table) => table.links.filter((link) => link.declared && link.from === table))
      .flatMap(({ from, columns, to, targets }) => columns.map((name, at) => [key(from, name), key(to, targets[at])]));
    for (const [child, parent, column] of inherited) pairs.push([`${child}\0${column}`, `${parent}\0${column}`]);
    for (const table of tables) {
      const secrets = table.links.length > 0 ? table.columns.filter((column) => this.covers(table, column)) : [];
      for (const { name } of secrets) this.#named.add(key(table, name));
    }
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
