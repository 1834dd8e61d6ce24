import type { Transaction } from "../gateway/driver.js";
import { qualifiedName } from "../sql/quote.js";
import { CATALOGUE_SQL } from "./catalogue-query.js";
import { arrayOf, groupBy } from "./images.js";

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
  /** The tables that its foreign keys point to. */
  references: string[];
  readable: boolean;
  /** Whether row security applies to this role. */
  filtered: boolean;
  /** `pg_rewrite.ev_type` of each rule. */
  rules: string[];
  /** `events` is `pg_trigger.tgtype`. */
  triggers: { name: string; events: number }[];
  columns: { name: string; type: string; generated: boolean; alwaysIdentity: boolean }[];
  /** Sets of columns that are unique and never NULL, the primary key first. */
  keys: string[][];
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
  named: [name: string, oid: string][];
  relations: Relation[];
  foreignKeys: ForeignKey[];
}

/** The tables that an edit can reach. It is read inside each transaction, so it is never stale. */
export class Catalogue {
  readonly foreignKeys: ForeignKey[];
  readonly hasTriggers: boolean;
  readonly #named: Map<string, string>;
  readonly #relations: Map<string, Relation>;
  readonly #heirs: Map<string, { relation: Relation }[]>;

  static async read(tx: Transaction, names: string[]): Promise<Catalogue> {
    const [outcome] = await tx.run({ sql: CATALOGUE_SQL, values: [arrayOf(names)] });
    return new Catalogue(JSON.parse(outcome?.cells[0]?.[0] ?? ""));
  }

  private constructor({ named, relations, foreignKeys }: Listing) {
    this.foreignKeys = foreignKeys;
    this.hasTriggers = relations.some((relation) => relation.triggers.length > 0);
    this.#named = new Map(named);
    this.#relations = new Map(relations.map((relation) => [relation.oid, relation]));
    const links = relations.flatMap((relation) => relation.parents.map((parent) => ({ parent, relation })));
    this.#heirs = groupBy(links, (link) => link.parent);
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

  /** Whether a foreign key can change rows in the table of this label that this role does not see. */
  hidesChildren(label: string): boolean {
    return this.foreignKeys.some(({ child, parent }) => {
      const relation = this.get(child);
      const hidden = relation?.filtered || !this.home(child) || !this.home(parent);
      return relation && hidden && this.root(relation).label === label;
    });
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
}

/** For a FROM clause. Heirs are left out: they may have more columns, and no key or foreign key covers them. */
export function rowsOf(relation: Relation): string {
  return `${relation.kind === "p" ? "" : "ONLY "}${qualifiedName(relation)}`;
}
