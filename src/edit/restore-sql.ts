import { qualifiedName, quoteName } from "../sql/quote.js";
import { typedImages } from "./capture.js";
import { type Catalogue, type Relation, rowsOf } from "./catalogue.js";
import { arrayOf, differences, groupBy } from "./images.js";
import type { Row, TrackedWrites } from "./tracker.js";

/** A row, and the image that it is to have; null if it is to go. */
export interface Goal {
  row: Row;
  image: string | null;
}

/** The columns in which a row falls short of its goal. */
export function unmet({ row, image }: Goal): Relation["columns"] {
  if (!row.now || image === null || image === row.now.image) return [];
  return differences(row.now.image, image).flatMap((position) => row.table.columns[position] ?? []);
}

/** No UPDATE can set a column that is GENERATED ALWAYS AS IDENTITY, so such a row is deleted and inserted. */
export function needsReplacing(goal: Goal): boolean {
  return (
    goal.row.table.columns.some(({ alwaysIdentity }) => alwaysIdentity) && unmet(goal).some((c) => c.alwaysIdentity)
  );
}

/**
 * One statement for all the tables, as foreign keys are checked only at its end: so cycles need no order. Unique keys
 * are checked row by row: so deletes come first, then updates in the order given, then inserts.
 */
export function restoring(goals: Goal[], catalogue: Catalogue): TrackedWrites {
  const values: string[] = [];
  const items: string[] = [];
  const sources: TrackedWrites["sources"] = [];
  const list = (type: string, cells: (string | null | undefined)[]): string =>
    `$${values.push(arrayOf(cells as string[]))}::${type}[]`;
  const places = (group: Goal[]): string =>
    `${list(
      "oid",
      group.map(({ row }) => row.now?.rel),
    )}, ${list(
      "tid",
      group.map(({ row }) => row.now?.tid),
    )}`;
  const images = (group: Goal[]): string =>
    list(
      "text",
      group.map(({ image }) => image),
    );
  const add = (table: Relation, sql: string, effect: Partial<TrackedWrites["sources"][0]>): void => {
    const name = `"pgtalk ${items.length}"`;
    items.push(`${name} (a, b, c, d) AS (${sql})`);
    sources.push({
      relations: catalogue.family(table),
      deletes: false,
      columns: [],
      places: `TABLE ${name}`,
      ...effect,
    });
  };
  const byTable = (wanted: (goal: Goal) => unknown): Map<Relation, Goal[]> =>
    groupBy(goals.filter(wanted), (goal) => goal.row.table);
  const replaced = new Set(goals.filter(needsReplacing));
  const atPlace = "t.tableoid = v.rel AND t.ctid = v.tid";

  for (const [table, group] of byTable((goal) => goal.image === null || replaced.has(goal))) {
    const sql = `DELETE FROM ${rowsOf(table)} t USING unnest(${places(group)}) v (rel, tid) WHERE ${atPlace}
      RETURNING v.rel, v.tid, NULL::oid, NULL::tid`;
    add(table, sql, { deletes: true });
  }
  for (const [table, group] of byTable((goal) => goal.image !== null && goal.row.now && !replaced.has(goal))) {
    const columns = [...new Set(group.flatMap(unmet))].filter((column) => !column.generated).map(({ name }) => name);
    const from = typedImages(table, `unnest(${places(group)}, ${images(group)}) u (rel, tid, image)`);
    const sets = columns.map(quoteName).map((column) => `${column} = (v.wanted).${column}`);
    const sql = `UPDATE ${rowsOf(table)} t SET ${sets.join(", ")} FROM ${from} WHERE ${atPlace}
      RETURNING v.rel, v.tid, t.tableoid, t.ctid`;
    add(table, sql, { columns });
  }
  for (const [table, group] of byTable((goal) => !goal.row.now || replaced.has(goal))) {
    const columns = table.columns.filter((column) => !column.generated).map(({ name }) => quoteName(name));
    const from = typedImages(table, `unnest(${images(group.reverse())}) u (image)`);
    const sql = `INSERT INTO ${qualifiedName(table)} AS t (${columns.join(", ")}) OVERRIDING SYSTEM VALUE
      SELECT ${columns.map((column) => `(v.wanted).${column}`).join(", ")} FROM ${from}
      RETURNING NULL::oid, NULL::tid, t.tableoid, t.ctid`;
    add(table, sql, { inserts: group.map(({ row }) => row) });
  }
  return { withClause: `WITH ${items.join(",\n")}`, values, sources };
}
