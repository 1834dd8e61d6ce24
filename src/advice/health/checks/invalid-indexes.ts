import { qualifiedName } from "../../../sql/quote.js";
import { amount, size } from "../../quantities.js";
import { readRows } from "../../read-rows.js";
import type { Check } from "../examination.js";
import type { Fault } from "../finding.js";
import { dropIndex, withLockTimeout } from "../fixes.js";
import { covers, type Index } from "../indexes.js";
import type { Table } from "../tables.js";

interface State {
  oid: number;
  isBuilding: boolean;
  /** Null while its table is locked. */
  definition: string | null;
}

// Any role sees the lock that a concurrent build holds throughout, while the build's progress is hidden from most.
function statesSql(indexes: Index[]): string {
  return `
    WITH locks AS MATERIALIZED (
      SELECT relation, mode, pid, granted FROM pg_catalog.pg_locks
      WHERE database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()))
    SELECT indexrelid::int8 AS oid,
      indrelid IN (SELECT relation FROM locks WHERE mode = 'ShareUpdateExclusiveLock' AND pid NOT IN (
        SELECT pid FROM pg_catalog.pg_stat_progress_vacuum UNION SELECT pid FROM pg_catalog.pg_stat_progress_analyze)) AS "isBuilding",
      CASE WHEN NOT EXISTS (SELECT FROM locks WHERE mode = 'AccessExclusiveLock' AND relation IN (indrelid, indexrelid))
        THEN pg_get_indexdef(indexrelid) END AS definition
    FROM pg_catalog.pg_index WHERE NOT indisvalid AND indexrelid = ANY ('{${indexes.map(({ oid }) => oid)}}'::oid[])`;
}

export const invalidIndexes: Check = async (examination, { unseen }) => {
  const { gateway, server } = examination;
  const indexes = await examination.indexes();
  const invalid = [...indexes.values()].flat().filter(({ isValid, parent }) => !isValid && parent?.isValid !== false);
  if (invalid.length === 0) return [];
  if (server.isStandby) {
    unseen(
      `Of the indexes, ${amount(invalid.length)} are not valid, but a standby cannot tell whether they are being built. Run this on the primary.`,
    );
    return [];
  }
  const states = new Map((await readRows<State>(gateway, statesSql(invalid))).map((state) => [state.oid, state]));
  return invalid.flatMap((index): Fault | [] => {
    const { isBuilding = true, definition } = states.get(index.oid) ?? {};
    if (isBuilding) return [];
    const found = { severity: "warning" as const, object: qualifiedName(index) };
    if (!index.isPartitioned) {
      const evidence = `This index on ${qualifiedName(index.table)} is not valid, and takes ${size(index.pages * server.pageBytes)}.`;
      return {
        ...found,
        evidence: definition ? `${evidence} It was made by: ${definition}` : evidence,
        ...mend(index, indexes),
      };
    }
    if (!definition) {
      unseen(`${qualifiedName(index)} is not valid, but its table is locked. Run this again later.`);
      return [];
    }
    return {
      ...found,
      evidence: `This index has a valid part on ${index.parts.filter(({ isValid }) => isValid).length} of the ${amount(index.table.partitions.length, "partition")} of ${qualifiedName(index.table)}.`,
      why: "A partitioned index becomes valid when every partition has its part. Until then, queries on the others go without.",
      fix: complete(index, index.table, index, { root: index, shape: shapeOf(definition), indexes }).join("\n"),
    };
  });
};

function mend(index: Index, indexes: Map<Table, Index[]>): Pick<Fault, "why" | "fix"> {
  const failed = "A concurrent build or drop failed. No query can use it, while writes may still have to keep it up.";
  const isFree = !index.constraint && !index.isPart && !index.isMarked;
  const isSpare = indexes
    .get(index.table)
    ?.some(
      (other) =>
        covers(other, index) && (!index.isUnique || (other.isUnique && other.traits.length === index.traits.length)),
    );
  if (isFree && (isSpare || !index.isLive)) return { why: `${failed} It is a leftover.`, fix: dropIndex(index) };
  // It enforces nothing yet, and the rows that stopped its build would stop the next.
  if (isFree && !index.isReady && (index.isUnique || index.expressions || index.predicate)) {
    const cause = index.isUnique ? "duplicate values" : "a value that its expression fails on";
    return {
      why: `${failed} The likely cause is ${cause}: mend those rows, and then create it again.`,
      fix: dropIndex(index),
    };
  }
  return {
    why: `${failed} The fix builds it again, and blocks no reads or writes.`,
    fix: `REINDEX INDEX CONCURRENTLY ${qualifiedName(index)};`,
  };
}

/** What follows the table's name: "USING btree (a) WHERE …". */
function shapeOf(definition: string): string {
  return definition.replace(/^(?:"[^"]*"|[^"])*? (?=USING )/, "");
}

interface Build {
  root: Index;
  shape: string;
  indexes: Map<Table, Index[]>;
}

/** Gives each partition of `table` its part of `parent`, which `existing` is if it is there already. */
function complete(
  parent: Pick<Index, "schema" | "name">,
  table: Table,
  existing: Index | undefined,
  build: Build,
): string[] {
  const { root, indexes } = build;
  return table.partitions.flatMap((partition) => {
    const attached = existing?.parts.find((part) => part.table === partition);
    if (attached?.isValid) return [];
    const isTwin = (other: Index): boolean =>
      !other.isPart &&
      other.isUnique === root.isUnique &&
      other.constraint === root.constraint &&
      other.traits.length === root.traits.length &&
      covers(other, root);
    const found = attached ?? indexes.get(partition)?.find(isTwin);
    const part = found ?? { schema: partition.schema, name: `part_${partition.oid}_${root.oid}_idx` };
    const steps = found ? [] : create(part.name, partition, build);
    if (!found?.isValid && partition.kind === "p") steps.push(...complete(part, partition, found, build));
    else if (attached) steps.push(`REINDEX INDEX CONCURRENTLY ${qualifiedName(part)};`);
    return [...steps, withLockTimeout(`ALTER INDEX ${qualifiedName(parent)} ATTACH PARTITION ${qualifiedName(part)};`)];
  });
}

function create(name: string, partition: Table, { root, shape }: Build): string[] {
  const [unique, table] = [root.isUnique ? "UNIQUE " : "", qualifiedName(partition)];
  const constraint = `ALTER TABLE ONLY ${table} ADD CONSTRAINT ${name} ${root.constraint === "p" ? "PRIMARY KEY" : "UNIQUE"}`;
  if (partition.kind === "p") {
    const columns = shape.replace(/^USING \w+ /, "");
    return [
      withLockTimeout(
        root.constraint ? `${constraint} ${columns};` : `CREATE ${unique}INDEX ${name} ON ONLY ${table} ${shape};`,
      ),
    ];
  }
  const built = `CREATE ${unique}INDEX CONCURRENTLY ${name} ON ${table} ${shape};`;
  return root.constraint ? [built, withLockTimeout(`${constraint} USING INDEX ${name};`)] : [built];
}
