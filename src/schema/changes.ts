import { quoteName } from "../sql/quote.js";
import { fullName, type Snapshot, type Table } from "./snapshot.js";

/** What differs between two snapshots, a line for each table or column. */
export function schemaChanges(before: Snapshot | undefined, after: Snapshot): string[] {
  const byName = (tables: Table[]): Map<string, Table> => new Map(tables.map((table) => [fullName(table), table]));
  const [old, now] = [byName(before?.tables ?? []), byName(after.tables)];
  const lines: string[] = [];
  for (const [name, table] of old) if (!now.has(name)) lines.push(`- ${table.kind} ${table.ref}`);
  for (const [name, table] of now) {
    const earlier = old.get(name);
    if (!earlier) {
      lines.push(`+ ${table.kind} ${table.ref}`);
      continue;
    }
    const [was, is] = [parts(earlier), parts(table)];
    for (const [part] of was) if (!is.has(part)) lines.push(`- ${part}`);
    for (const [part, shape] of is) {
      if (!was.has(part)) lines.push(`+ ${part} ${shape}`);
      else if (was.get(part) !== shape) lines.push(`~ ${part}: ${was.get(part)} → ${shape}`);
    }
  }
  return lines;
}

function parts(table: Table): Map<string, string> {
  const shapes = new Map<string, string>();
  for (const { name, type, notNull, labels } of table.columns) {
    const shape = type + (labels ? ` (${labels.join(", ")})` : "") + (notNull ? " not null" : "");
    shapes.set(`column ${table.ref}.${quoteName(name)}`, shape);
  }
  if (table.primaryKey.length > 0) shapes.set(`primary key of ${table.ref}`, `(${table.primaryKey.join(", ")})`);
  for (const { from, columns, to, declared } of table.links) {
    if (declared && from === table) shapes.set(`foreign key ${table.ref} (${columns.join(", ")})`, `to ${to.ref}`);
  }
  return shapes;
}
