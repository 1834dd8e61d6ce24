import type { Sandbox } from "../../gateway/sandbox.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import { looseTokens } from "../../sql/tokens.js";
import { unlessRefused } from "../plan/planner.js";
import type { Part, Table } from "./catalogue.js";
import { keySql } from "./index-shape.js";
import type { Candidate } from "./pricing.js";
import type { Extract } from "./sample.js";

/** Each copy and each index takes a place in the server's lock table, which all sessions share. */
const MOST_PARTS = 100;

/** Why a temporary copy would not behave as the table does. */
export function whyNotCopied(table: Table): string | undefined {
  const { name, parts } = table;
  if (table.hasRowSecurity) return `${name} has row security, which a copy would lack`;
  if (!table.isReadable) return `the role may not read all of ${name}`;
  if (table.inherits) return `${name} uses table inheritance`;
  if (parts.some(({ kind }) => kind === "f")) return `${name} has a foreign partition`;
  return parts.length > MOST_PARTS ? `${name} has over ${MOST_PARTS} partitions` : undefined;
}

/** Temporary copies of tables, and the candidates that are built on them. */
export class Copies {
  /** The name of the copy of each table and partition. */
  readonly names = new Map<Part, string>();
  /** The candidate that each index is, or is a part of. */
  readonly built = new Map<string, Candidate>();

  constructor(readonly extracts: Extract[]) {
    for (const { table } of extracts) {
      // A copy hides any table of its name on the search path. That serves functions which name it, if it is that table.
      for (const part of table.parts)
        this.names.set(part, table.visible && !part.parent ? part.name : `pgtalk_copy_${this.names.size}`);
    }
  }

  async copy(sandbox: Sandbox, { table, select }: Extract): Promise<void> {
    const tables = table.parts.map((part) => {
      const parent = table.parts.find(({ id }) => id === part.parent);
      // Defaults, sequences, triggers and foreign keys are left behind.
      const columns = parent
        ? `PARTITION OF ${this.#name(parent)} ${part.bound}`
        : `(LIKE ${qualifiedName(table)} INCLUDING STATISTICS INCLUDING STORAGE)`;
      return `CREATE TABLE ${this.#name(part)} ${columns}${part.partitionKey ? ` PARTITION BY ${part.partitionKey}` : ""}`;
    });
    const indexes = table.parts.flatMap((part) =>
      part.indexes
        .filter(({ isInherited }) => !isInherited)
        .map(({ isPrimary, keys, definition }, at) => {
          // Only a primary key lets a query group by it and select other columns.
          if (isPrimary)
            return `ALTER TABLE ${this.#name(part)} ADD PRIMARY KEY (${keys.map(({ text }) => text).join(", ")})`;
          const using = looseTokens(definition).find(({ text }) => text === "USING")?.start;
          const unique = definition.startsWith("CREATE UNIQUE") ? "UNIQUE " : "";
          return `CREATE ${unique}INDEX pgtalk_index_${part.id}_${at} ON ${this.#name(part)} ${definition.slice(using)}`;
        }),
    );
    await sandbox.build(...tables, `INSERT INTO ${this.#name(table.parts[0])} ${select}`, ...indexes);
  }

  /** Gives false if the rows do not allow it, as when one is too long. Else the candidate gets its true size. */
  async index(sandbox: Sandbox, candidate: Candidate): Promise<boolean> {
    const leaves = candidate.table.parts.filter(({ partitionKey }) => !partitionKey);
    const names = leaves.map((_, at) => `pgtalk_trial_${candidate.id}_${at}`);
    const statements = leaves.map(
      (part, at) => `CREATE INDEX ${names[at]} ON ${this.#name(part)} ${keySql(candidate)}`,
    );
    if (!(await unlessRefused(sandbox.build(...statements).then(() => true)))) return false;
    for (const name of names) this.built.set(name, candidate);
    const sizes = `SELECT sum(pg_catalog.pg_relation_size('pg_temp.' || name)) FROM unnest('{${names}}'::text[]) name`;
    const fraction = this.extracts.find(({ table }) => table === candidate.table)?.fraction ?? 1;
    candidate.bytes = Number((await sandbox.read(sizes))[0]?.[0]) / fraction;
    return true;
  }

  /** After the indexes, so that their expressions get statistics too. */
  analyze(sandbox: Sandbox): Promise<void> {
    return sandbox.build(...this.extracts.map(({ table }) => `ANALYZE ${this.#name(table.parts[0])}`));
  }

  partNamed(schema: string | undefined, name: string | undefined): Part | undefined {
    return [...this.names.keys()].find((part) => part.schema === schema && part.name === name);
  }

  #name(part: Part | undefined): string {
    return `pg_temp.${quoteName((part && this.names.get(part)) ?? "")}`;
  }
}
