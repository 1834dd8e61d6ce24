import type { Transaction } from "../../gateway/driver.js";
import { groupBy } from "../../group-by.js";
import { arrayOf, qualifiedName } from "../../sql/quote.js";
import { CATALOGUE_SQL } from "./catalogue-query.js";

export interface Column {
  name: string;
  type: string;
  generated: boolean;
  alwaysIdentity: boolean;
  default: string | null;
  /** Whether its values can be long. */
  toastable: boolean;
  /** Whether this role may set it. */
  updatable: boolean;
  /** Whether it may decide the row's partition. */
  partitions: boolean;
  /** Whether a unique or exclusion constraint may depend on it. */
  unique: boolean;
}

export interface Relation {
  oid: string;
  schema: string;
  name: string;
  /** The name as a user would write it. */
  label: string;
  /** `pg_class.relkind`. */
  kind: string;
  isPartition: boolean;
  parents: string[];
  /** Its foreign keys. One that `restricts` keeps the parent's row from being deleted. */
  references: { parent: string; restricts: boolean }[];
  readable: boolean;
  insertable: boolean;
  deletable: boolean;
  /** Whether row security applies to this role. */
  rowSecurity: boolean;
  /** `pg_rewrite.ev_type` of each rule. */
  rules: string[];
  view: { definition: string; reads: string[] } | null;
  triggers: { securityDefiner: boolean; source: string }[];
  columns: Column[];
  /** Sets of columns that are unique and never NULL, the primary key first. */
  keys: string[][];
  /** The positions of the columns of the first of them. */
  key: number[];
}

/** One that cascades or sets a value. The actions are `pg_constraint`'s letters. */
export interface ForeignKey {
  child: string;
  columns: string[];
  parent: string;
  targets: string[];
  operators: string[];
  onDelete: string;
  onUpdate: string;
}

interface Listing {
  named: [name: string, oid: string][] | null;
  relations: Relation[];
  foreignKeys: ForeignKey[];
}

/** The tables that an edit can reach. It is read inside each transaction, so it is never stale. */
export class Catalogue {
  readonly foreignKeys: ForeignKey[];
  readonly triggers: Relation["triggers"];
  readonly #triggered: Set<Relation | undefined>;
  readonly #named: Map<string, string>;
  readonly #relations: Map<string, Relation>;
  readonly #heirs: Map<string, { relation: Relation }[]>;

  static async read(tx: Transaction, names: string[], oids: Iterable<string> = []): Promise<Catalogue> {
    const [outcome] = await tx.run({ sql: CATALOGUE_SQL, values: [arrayOf([...new Set(names)]), arrayOf([...oids])] });
    return new Catalogue(JSON.parse(outcome?.cells[0]?.[0] ?? ""));
  }

  private constructor({ named, relations, foreignKeys }: Listing) {
    for (const relation of relations) relation.key = positionsOf(relation, relation.keys[0] ?? []);
    this.foreignKeys = foreignKeys;
    this.triggers = relations.flatMap((relation) => relation.triggers);
    this.#named = new Map([
      ...relations.map((relation) => [qualifiedName(relation), relation.oid] as const),
      ...(named ?? []),
    ]);
    this.#relations = new Map(relations.map((relation) => [relation.oid, relation]));
    const links = relations.flatMap((relation) => relation.parents.map((parent) => ({ parent, relation })));
    this.#heirs = groupBy(links, (link) => link.parent);
    this.#triggered = new Set(relations.filter(({ triggers }) => triggers.length > 0).map(({ oid }) => this.home(oid)));
  }

  named(name: string): Relation | undefined {
    return this.get(this.#named.get(name) ?? "");
  }

  get(oid: string): Relation | undefined {
    return this.#relations.get(oid);
  }

  /**
   * The table through which a relation's rows are read and restored, if this role can read one. For a partition that
   * is its root, so that a row which moves stays in one table.
   */
  home(oid: string): Relation | undefined {
    const relation = this.get(oid);
    const above = relation?.isPartition ? this.home(relation.parents[0] ?? "") : undefined;
    return above ?? (relation?.readable && "rp".includes(relation.kind) ? relation : undefined);
  }

  root(relation: Relation): Relation {
    const parent = relation.isPartition && this.get(relation.parents[0] ?? "");
    return parent ? this.root(parent) : relation;
  }

  /** A table with its partitions, and with `heirs` also the tables that inherit from it. */
  family(relation: Relation, heirs = false): Relation[] {
    const below = heirs || relation.kind === "p" ? (this.#heirs.get(relation.oid) ?? []) : [];
    return [relation, ...below.flatMap((link) => this.family(link.relation, heirs))];
  }

  /** Whether a table that rows are read through, or any of its partitions, has one. */
  hasTriggers(table: Relation): boolean {
    return this.#triggered.has(table);
  }

  /** The tables that a table's foreign keys point to. With `restricting`, only by keys that block a delete. */
  parentsOf(table: Relation, restricting = false): Set<Relation> {
    const keys = this.family(table).flatMap(({ references }) => references);
    return new Set(
      keys.flatMap(({ parent, restricts }) => (restricts || !restricting ? (this.home(parent) ?? []) : [])),
    );
  }

  /** Whether a foreign key can change rows of this root table that this role does not see. */
  hidesCascades(oid: string): boolean {
    return this.foreignKeys.some(({ child, parent }) => {
      const relation = this.get(child);
      const hidden = relation?.rowSecurity || !this.home(child) || !this.home(parent) || this.get(parent)?.rowSecurity;
      return relation && hidden && this.root(relation).oid === oid;
    });
  }
}

export function positionsOf({ columns }: Relation, names: string[]): number[] {
  return names.map((name) => columns.findIndex((column) => column.name === name)).filter((at) => at >= 0);
}

/** For a FROM clause. Heirs are left out: they may have more columns, and no key or foreign key covers them. */
export function rowsOf(relation: Relation): string {
  return `${relation.kind === "p" ? "" : "ONLY "}${qualifiedName(relation)}`;
}
