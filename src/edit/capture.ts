import { qualifiedName, quoteName } from "../sql/quote.js";
import { type Catalogue, type ForeignKey, type Relation, rowsOf } from "./catalogue.js";

// All parts of one statement share a snapshot. So the query that reads a write's RETURNING still sees every row as it
// was, and can walk the foreign keys to the rows that the cascades are about to change.

/** What happens to the rows that one write, or one foreign key, reaches. */
export interface Effect {
  relations: Relation[];
  deletes: boolean;
  /** The columns that it sets in rows that exist. */
  columns: string[];
}

/** `places` is a query for the old and the new place of each row that is written: rel, tid, rel, tid. */
export interface Source extends Effect {
  places: string;
}

/** Writes as the items of a WITH clause. Their `sources` are read, and so run, in order. */
export interface Writes {
  withClause: string;
  values?: string[];
  sources: Source[];
}

interface Cascade extends Effect {
  key: ForeignKey;
  onDelete: boolean;
}

/**
 * A cast of this text fails, which is the only way to stop a write in a WITH clause before its end. It is joined to
 * the row's number, or the planner would cast it in advance.
 */
export const TRIPWIRE = "pgtalk: too many rows ";

const ACTS = /[cnd]/;

/**
 * One statement that makes the writes. It gives a row for each that they wrote or may cascade to: the number of the
 * effect that reached it, its old place, its new place, and its old image and xmin.
 */
export function captureSql(writes: Writes, catalogue: Catalogue, most: number): { sql: string; effects: Effect[] } {
  const all = cascadesIn(catalogue);
  const cascades: Cascade[] = [];
  const effects: Effect[] = [...writes.sources];
  for (const effect of effects) {
    const next = all.filter((cascade) => !cascades.includes(cascade) && setsOff(effect, cascade, catalogue));
    cascades.push(...next);
    effects.push(...next);
  }
  const seeds = writes.sources.map(({ places }, index) => `SELECT ${index}, * FROM (${places}) s`);
  const steps = cascades.map((cascade) => {
    const causes = effects.flatMap((effect, index) => (setsOff(effect, cascade, catalogue) ? index : []));
    return `(SELECT ${effects.indexOf(cascade)}, c.tableoid, c.ctid ${childrenOf(cascade.key, catalogue)}
      AND r.effect IN (${causes}) OFFSET 0)`;
  });
  const further = `UNION SELECT n.*, NULL::oid, NULL::tid FROM reached r, LATERAL (${steps.join(" UNION ALL ")}) n`;
  const homes = new Set(effects.flatMap(({ relations }) => relations.flatMap(({ oid }) => catalogue.home(oid) ?? [])));
  const images = [...homes].map(
    (home) => `(SELECT ROW(t.*)::text AS image, t.xmin AS writer FROM ${rowsOf(home)} t
      WHERE r.rel IN (${oids(catalogue.family(home))}) AND t.tableoid = r.rel AND t.ctid = r.tid OFFSET 0)`,
  );
  const sql = `${writes.withClause}
    SELECT * FROM (
      WITH RECURSIVE reached (effect, rel, tid, new_rel, new_tid) AS (
        (${seeds.join(" UNION ALL ")}) ${steps.length > 0 ? further : ""})
      SELECT r.*, was.*,
        CASE WHEN row_number() OVER () > ${most} THEN ('${TRIPWIRE}' || row_number() OVER ())::int END
      FROM reached r LEFT JOIN LATERAL (${images.join(" UNION ALL ")} LIMIT 1) was ON true
    ) captured`;
  return { sql, effects };
}

/** Those whose tables this role can read. What the others change is only counted. */
function cascadesIn(catalogue: Catalogue): Cascade[] {
  return catalogue.foreignKeys.flatMap((key) => {
    const child = catalogue.get(key.child);
    if (!child || !catalogue.home(key.child) || !catalogue.home(key.parent)) return [];
    return [true, false].flatMap((onDelete) => {
      const action = onDelete ? key.onDelete : key.onUpdate;
      const deletes = onDelete && action === "c";
      const columns = deletes ? [] : key.columns;
      return ACTS.test(action) ? { key, onDelete, deletes, columns, relations: catalogue.family(child) } : [];
    });
  });
}

function setsOff({ relations, deletes, columns }: Effect, { key, onDelete }: Cascade, catalogue: Catalogue): boolean {
  const parent = catalogue.get(key.parent) as Relation;
  const family = new Set(catalogue.family(parent));
  if (!relations.some((relation) => family.has(relation))) return false;
  if (onDelete) return deletes;
  const mayChange = parent.columns.filter(({ name, generated }) => generated || columns.includes(name));
  return columns.length > 0 && mayChange.some(({ name }) => key.targets.includes(name));
}

function childrenOf(key: ForeignKey, catalogue: Catalogue): string {
  const [parent, child] = [key.parent, key.child].map((oid) => {
    const relation = catalogue.get(oid);
    return rowsOf((relation?.readable ? relation : catalogue.home(oid)) as Relation);
  });
  const matches = key.columns.map(
    (column, at) => `p.${quoteName(key.targets[at] ?? "")} ${key.operators[at]} c.${quoteName(column)}`,
  );
  return `FROM ${parent} p JOIN ${child} c ON ${matches.join(" AND ")} WHERE p.tableoid = r.rel AND p.ctid = r.tid`;
}

function oids(relations: Relation[]): string {
  return relations.map(({ oid }) => `'${oid}'`).join(", ");
}

/** The images in a parameter as rows of their table, `v.wanted`, each parsed once. */
export function typedImages(relation: Relation, from: string): string {
  return `(SELECT u.*, u.image::${qualifiedName(relation)} AS wanted FROM ${from} OFFSET 0) v`;
}
