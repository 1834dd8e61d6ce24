import { quoteName } from "../sql/quote.js";
import type { Snapshot, Table } from "./snapshot.js";
import { wordsOf } from "./words.js";

const MOST_NAMED = 8;

/** Groups of schemas that have the same tables, as with a schema for each tenant. A few may differ, as in mid-migration. */
export function findCopies(tables: Table[]): string[][] {
  const shapes = new Map<string, string[]>();
  for (const { schema, name, columns } of tables) {
    const shape = [name, ...columns.map((column) => column.name).sort()].join("\0");
    if (!shapes.get(schema)?.push(shape)) shapes.set(schema, [shape]);
  }
  type Group = { schemas: string[]; size: number };
  const groups = new Set<Group>();
  const groupsWith = new Map<string, Group[]>();
  for (const [schema, own] of shapes) {
    const shared = new Map<Group, number>();
    for (const group of own.flatMap((shape) => groupsWith.get(shape) ?? []))
      shared.set(group, (shared.get(group) ?? 0) + 1);
    const [alike] = [...shared].find(([{ size }, count]) => 2 * count > Math.max(size, own.length)) ?? [];
    const group = alike ?? { schemas: [], size: own.length };
    group.schemas.push(schema);
    groups.add(group);
    if (!alike) for (const shape of own) if (!groupsWith.get(shape)?.push(group)) groupsWith.set(shape, [group]);
  }
  // Two schemas with one table in common may be chance.
  return [...groups].filter(({ schemas, size }) => schemas.length > (size > 1 ? 1 : 2)).map(({ schemas }) => schemas);
}

/**
 * The tables, with each group of copies shown once: the schema on the search path, and one that the text names.
 * `remarks` tell a model of the rest.
 */
export function withoutCopies(snapshot: Snapshot, text: string): { tables: Table[]; remarks: string[] } {
  const hidden = new Set<string>();
  const remarks: string[] = [];
  for (const group of snapshot.copies) {
    const own = snapshot.searchPath.find((schema) => group.includes(schema));
    const named = namedIn(text, group).filter((schema) => schema !== own);
    const shown = [own ?? [], named[0] ?? own ?? group[0] ?? []].flat();
    const others = [...new Set([...named, ...group])].filter((schema) => !shown.includes(schema));
    for (const schema of others) hidden.add(schema);
    // A tenant is not told who the others are.
    const told = own === undefined || own === "public" ? others : named.slice(1);
    if (told.length === 0) continue;
    const more = told.length > MOST_NAMED ? ` and ${told.length - MOST_NAMED} more` : "";
    const advice = own || named[0] ? "" : " If the question does not say which is meant, ask.";
    const names = told.slice(0, MOST_NAMED).map(quoteName).join(", ");
    remarks.push(`The tables of ${quoteName(shown.at(-1) ?? "")} are also in the schemas ${names}${more}.${advice}`);
  }
  const isShown = (table: Table): boolean =>
    !hidden.has(table.schema) || snapshot.find(undefined, table.name) === table;
  return { tables: hidden.size > 0 ? snapshot.tables.filter(isShown) : snapshot.tables, remarks };
}

/** "Tenant 42" names `tenant_042`, and "Acme" names `tenant_acme`. The longest name comes first. */
function namedIn(text: string, schemas: string[]): string[] {
  const words = (name: string): string[] => wordsOf(name).map((word) => word.replace(/^0+(?=\d)/, ""));
  const said = ` ${words(text).join(" ")} `;
  const names = schemas.map((schema) => ({ schema, parts: words(schema) }));
  const uses = new Map<string, number>();
  for (const part of names.flatMap(({ parts }) => parts)) uses.set(part, (uses.get(part) ?? 0) + 1);
  return names
    .filter(({ parts }) => {
      const telling = parts.filter((part) => 2 * (uses.get(part) ?? 0) <= schemas.length).join(" ");
      return said.includes(` ${parts.join(" ")} `) || (/\p{L}{3}/u.test(telling) && said.includes(` ${telling} `));
    })
    .sort((a, b) => b.parts.length - a.parts.length)
    .map(({ schema }) => schema);
}
