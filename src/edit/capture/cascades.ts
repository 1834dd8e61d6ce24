import { quoteName } from "../../sql/quote.js";
import { assignments } from "../../sql/writes.js";
import { type Catalogue, type ForeignKey, type Relation, rowsOf } from "./catalogue.js";
import type { Target } from "./targets.js";

// All parts of one statement share a snapshot. So the query that reads a write's RETURNING still sees every row as it
// was, and can walk the foreign keys to the rows that the cascades are about to change.

/** What happens to the rows that one write, or one foreign key, reaches. */
export interface Effect {
  relations: Relation[];
  deletes: boolean;
  /** The columns that it sets in rows that exist. */
  columns: string[];
  /** The columns whose old values come with a tag: see long-values.ts. */
  tagged?: number[];
  /** Absent for a write of the statement itself. */
  foreignKey?: { key: ForeignKey; onDelete: boolean };
}

/** A statement as the items of a WITH clause. Each source is a query for `oldRow`, new rel and new tid, and an effect. */
export interface Instrumented {
  withClause: string;
  sources: (Effect & { query: string })[];
}

/**
 * A cast of this text fails, which is the only way to stop a write in a WITH clause before its end. It is joined to
 * the row's number, or the planner would cast it in advance.
 */
export const TRIPWIRE = "pgtalk: too many rows ";

/** `oldRow` starts with this many elements: rel, tid, xmin and the row. */
const OWN_ELEMENTS = 4;

export function effectOf({ write, relations, column }: Target): Effect {
  const columns = assignments(write).map((set) => column(set.column));
  return { relations, deletes: write.operation === "delete" || write.operation === "merge", columns };
}

/** These effects, and after them those of every foreign key that they may set off, at any depth. */
export function withCascades(own: Effect[], catalogue: Catalogue): Effect[] {
  const waiting = new Set(cascadesIn(catalogue));
  const effects = [...own];
  for (const effect of effects) {
    for (const cascade of waiting)
      if (setsOff(effect, cascade, catalogue) && waiting.delete(cascade)) effects.push(cascade);
  }
  return effects;
}

/** An array of text with a row's place, xmin and values, and then those that a foreign key may refer to, one by one. */
export function oldRow(
  table: Relation,
  catalogue: Catalogue,
  field: (quotedName: string) => string,
  sent: (quotedName: string, position: number) => string = field,
): string {
  const columns = (catalogue.home(table.oid) as Relation).columns.map(({ name }) => name);
  const own = [...["tableoid", "ctid", "xmin"].map(field), `ROW(${columns.map(quoteName).map(sent).join(", ")})`];
  const referenced = referencedColumns(catalogue).map((name) =>
    columns.includes(name) ? field(quoteName(name)) : "NULL",
  );
  return `ARRAY[${[...own, ...referenced].map((value) => `${value}::text`).join(", ")}]`;
}

/**
 * One statement that makes the writes. It gives a row for each that they wrote or may cascade to: the number of the
 * effect that reached it, its new rel and tid, and its old rel, tid, xmin and values.
 */
export function captureSql(
  { withClause, sources }: Instrumented,
  effects: Effect[],
  catalogue: Catalogue,
  most: number,
): string {
  const seeds = sources.map(({ query }, index) => `SELECT ${index}, * FROM (${query}) s`);
  const steps = effects.flatMap((cascade, index) =>
    cascade.foreignKey ? childRows(cascade, index, effects, catalogue) : [],
  );
  // Each row that enters the lateral query restarts the scan of every partition in it, even if it is turned away there.
  const causes = effects.flatMap((effect, at) =>
    effects.some((other) => setsOff(effect, other, catalogue)) ? at : [],
  );
  const further = `UNION SELECT n.*, NULL::oid, NULL::tid FROM reached r, LATERAL (${unionOf(steps)}) n
    WHERE r.effect = ANY ('{${causes}}')`;
  return `${withClause}
    SELECT * FROM (
      WITH RECURSIVE reached (effect, was, rel, tid) AS ((${seeds.join(" UNION ALL ")}) ${steps.length > 0 ? further : ""})
      SELECT effect, rel, tid, was[1], was[2], was[3], was[4],
        CASE WHEN row_number() OVER () > ${most} THEN ('${TRIPWIRE}' || row_number() OVER ())::int END
      FROM reached
    ) captured`;
}

/** As a balanced tree, since a chain of thousands, one for each partition's own foreign key, would overflow a stack. */
function unionOf(queries: string[]): string {
  const half = queries.length >> 1;
  return half === 0
    ? queries.join("")
    : `(${unionOf(queries.slice(0, half))} UNION ALL ${unionOf(queries.slice(half))})`;
}

/** The same search that the foreign key's own trigger makes for each row of the parent. */
function childRows(cascade: Effect, index: number, effects: Effect[], catalogue: Catalogue): string {
  const { key } = cascade.foreignKey as { key: ForeignKey };
  const causes = effects.filter((effect) => setsOff(effect, cascade, catalogue));
  const referenced = referencedColumns(catalogue);
  const { columns } = catalogue.home(key.parent) as Relation;
  const conditions = key.targets.map((target, at) => {
    const value = `r.was[${OWN_ELEMENTS + 1 + referenced.indexOf(target)}]`;
    const type = columns.find(({ name }) => name === target)?.type;
    return `${value}::${type} ${key.operators[at]} c.${quoteName(key.columns[at] ?? "")}`;
  });
  const parents = new Set(catalogue.family(catalogue.get(key.parent) as Relation));
  const gates = [`r.effect IN (${causes.map((effect) => effects.indexOf(effect))})`, "r.was IS NOT NULL"];
  if (causes.some(({ relations }) => relations.some((relation) => !parents.has(relation)))) {
    gates.push(`r.was[1] = ANY (${oids([...parents])})`);
  }
  const child = catalogue.get(key.child) as Relation;
  const from = child.readable ? child : (catalogue.home(child.oid) as Relation);
  if (from !== child) conditions.push(`c.tableoid = ANY (${oids(cascade.relations)})`);
  return `(SELECT ${index}, ${oldRow(child, catalogue, (name) => `c.${name}`)} FROM ${rowsOf(from)} c
    WHERE ${[...gates, ...conditions].join(" AND ")} OFFSET 0)`;
}

/** Those whose tables this role can read. What the others change is only counted. */
function cascadesIn(catalogue: Catalogue): Effect[] {
  return catalogue.foreignKeys.flatMap((key) => {
    const child = catalogue.get(key.child);
    if (!child || !catalogue.home(key.child) || !catalogue.home(key.parent)) return [];
    return [true, false].flatMap((onDelete) => {
      const action = onDelete ? key.onDelete : key.onUpdate;
      if (!"cnd".includes(action)) return [];
      const deletes = onDelete && action === "c";
      return {
        relations: catalogue.family(child),
        deletes,
        columns: deletes ? [] : key.columns,
        foreignKey: { key, onDelete },
      };
    });
  });
}

function setsOff({ relations, deletes, columns }: Effect, { foreignKey }: Effect, catalogue: Catalogue): boolean {
  if (!foreignKey || (foreignKey.onDelete ? !deletes : columns.length === 0)) return false;
  const { parent, targets } = foreignKey.key;
  const isUnder = (relation: Relation | undefined): boolean =>
    relation?.oid === parent || (!!relation?.isPartition && isUnder(catalogue.get(relation.parents[0] ?? "")));
  if (!relations.some(isUnder)) return false;
  const mayChange = catalogue
    .home(parent)
    ?.columns.filter(({ name, generated }) => generated || columns.includes(name));
  return foreignKey.onDelete || !!mayChange?.some(({ name }) => targets.includes(name));
}

function referencedColumns({ foreignKeys }: Catalogue): string[] {
  return [...new Set(foreignKeys.flatMap(({ targets }) => targets))];
}

function oids(relations: Relation[]): string {
  return `'{${relations.map(({ oid }) => oid)}}'`;
}
