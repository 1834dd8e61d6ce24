import { UsageError } from "../errors.js";
import type { NamedTable, TableList } from "../gateway/table-list.js";
import { findCopies } from "./copies.js";
import type { Snapshot, Table } from "./snapshot.js";

/** The snapshot as if it had no tables but the listed ones. Columns stay the same objects. */
export function restrict(snapshot: Snapshot, list: TableList): Snapshot {
  const named = (table: Table): NamedTable => ({
    schema: table.schema,
    name: table.name,
    visible: snapshot.find(undefined, table.name) === table,
  });
  const [unmatched] = list.unmatched(snapshot.tables.map(named));
  if (unmatched !== undefined) {
    const advice = unmatched.includes(".") ? "" : " Outside the search path, name it as SCHEMA.TABLE.";
    throw new UsageError(
      "invalid_option",
      `In tables, "${unmatched}" matches no table that this role can read.${advice}`,
    );
  }
  const listed = snapshot.tables.filter((table) => list.has(named(table)));
  const copies = new Map<Table | undefined, Table>(listed.map((table) => [table, { ...table, links: [] }]));
  for (const table of listed) {
    const copy = copies.get(table) as Table;
    copy.parent = copies.get(table.parent);
    copy.sources = table.sources?.flatMap((source) => copies.get(source) ?? []);
    // A view's query would name the tables under it.
    if (!table.sources || copy.sources?.length !== table.sources.length)
      Object.assign(copy, { definition: undefined, sources: undefined });
  }
  for (const link of new Set(listed.flatMap((table) => table.links))) {
    const [from, to] = [copies.get(link.from), copies.get(link.to)];
    if (!from || !to) continue;
    const copy = { ...link, from, to };
    for (const end of new Set([from, to])) end.links.push(copy);
  }
  return {
    ...snapshot,
    unrestricted: snapshot,
    copies: findCopies(listed),
    tables: [...copies.values()],
    find: (schema, name) => copies.get(snapshot.find(schema, name)),
  };
}
