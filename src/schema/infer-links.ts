import type { Column, Link, Table } from "./snapshot.js";
import { singular, wordsOf } from "./words.js";

interface Key {
  table: Table;
  column: Column;
}

const KEY_ENDING = /(id|code|key|no|number)$/;
const normalizeName = (name: string): string => wordsOf(name).join("");

/** Many databases declare no foreign keys. This finds the joins that names make plain, within each schema. */
export function inferLinks(tables: Table[]): Link[] {
  const stored = tables.filter((table) => table.kind !== "view" && table.kind !== "materialized view");
  const keys = keysByName(stored);
  const links: Link[] = [];
  for (const from of stored) {
    const declared = new Set(from.links.flatMap((link) => (link.from === from ? link.columns : [])));
    for (const column of from.columns) {
      if (declared.has(column.name) || isPolymorphic(from, column)) continue;
      const key = spellings(column.name)
        .map((name) => keys.get(`${from.schema}\0${name}`))
        .find((found) => found !== undefined);
      if (!key || key.table === from || !comparable(key.column, column)) continue;
      // A table's own key is no reference, unless it carries the other's very name.
      if (String(from.primaryKey) === column.name && !namesTable(column.name, key.table)) continue;
      links.push(guess({ table: from, column }, key));
    }
  }
  return [...links, ...naturalLinks(stored, links)];
}

function guess({ table: from, column }: Key, key: Key): Link {
  return {
    from,
    columns: [column.name],
    to: key.table,
    targets: [key.column.name],
    declared: false,
    unique: isUnique(key),
  };
}

function isUnique({ table, column }: Key): boolean {
  return column.distinct === true || table.uniques.some((names) => String(names) === column.name);
}

/** Where there are no statistics to ask, only a column that is named for its whole table is taken for a key. */
function mayBeKey(key: Key): boolean {
  if (isUnique(key)) return true;
  const noun = normalizeName(key.column.name).replace(KEY_ENDING, "").replace(/name$/, "");
  return (
    key.column.distinct === undefined &&
    key.table.primaryKey.length === 0 &&
    (noun.length < 2 || nounsOf(key.table).includes(noun))
  );
}

function comparable(a: Column, b: Column): boolean {
  return a.family === b.family && (a.family !== "other" || a.baseType === b.baseType);
}

/** Beside `item_type`, `item_id` refers to a different table in each row. */
function isPolymorphic(table: Table, { name }: Column): boolean {
  const noun = /^(item|resource|record|owner|object|entity|target|subject|source)_?id$/i.exec(name)?.[1]?.toLowerCase();
  return noun !== undefined && table.columns.some((other) => normalizeName(other.name) === `${noun}type`);
}

function nounsOf({ name }: Table): string[] {
  const plural = normalizeName(name);
  const irregular = plural.replace(/people$/, "person").replace(/children$/, "child");
  return [...new Set([singular(plural), plural, plural.replace(/s$/, ""), irregular])];
}

/** Tables that no keys connect may still share a text column that names a row of one of them, as `state.state_name`. */
function naturalLinks(tables: Table[], inferred: Link[]): Link[] {
  const islands = islandsOf([...tables.flatMap((table) => table.links), ...inferred]);
  const holders = new Map<string, Key[]>();
  for (const table of tables) {
    for (const column of table.columns.filter(({ family }) => family === "text")) {
      const id = `${table.schema}\0${column.name}`;
      if (!holders.get(id)?.push({ table, column })) holders.set(id, [{ table, column }]);
    }
  }
  const named = ({ table, column }: Key): boolean =>
    singular(normalizeName(table.name).replace(/list$/, "")) === normalizeName(column.name).replace(/name$/, "");
  const leads = ({ table, column }: Key): boolean =>
    !islands.has(table) && table.primaryKey.length === 0 && table.columns[0] === column && /.name$/i.test(column.name);

  return [...holders.values()].flatMap((keys) => {
    if (keys.length < 2) return [];
    const [key, ...rivals] = keys.some(named) ? keys.filter(named) : keys.filter(leads);
    if (!key || rivals.length > 0 || !mayBeKey(key)) return [];
    const to = key.table;
    return keys
      .filter(({ table }) => (islands.get(table) ?? table) !== (islands.get(to) ?? to))
      .map((holder) => guess(holder, key));
  });
}

/** For each linked table, one that stands for all those that it is connected with. */
function islandsOf(links: Link[]): Map<Table, Table> {
  const neighbours = new Map<Table, Table[]>();
  for (const { from, to } of links) {
    if (!neighbours.get(from)?.push(to)) neighbours.set(from, [to]);
    if (!neighbours.get(to)?.push(from)) neighbours.set(to, [from]);
  }
  const islands = new Map<Table, Table>();
  for (const first of neighbours.keys()) {
    if (islands.has(first)) continue;
    const reached = new Set([first]);
    for (const table of reached) {
      islands.set(table, first);
      for (const next of neighbours.get(table) ?? []) reached.add(next);
    }
  }
  return islands;
}

/** The column's name, then its shorter endings: `billing_address_id` also refers to what `address_id` does. */
function spellings(column: string): string[] {
  const name = normalizeName(column);
  if (!KEY_ENDING.test(name)) return [name];
  const words = wordsOf(column);
  // Only where words are run together may one start at any letter: `border_id` is no `order_id`.
  if (words.length > 1)
    return words.map((_, start) => words.slice(start).join("")).filter((end) => end.replace(KEY_ENDING, ""));
  return Array.from({ length: Math.max(1, name.length - 5) }, (_, start) => name.slice(start));
}

/** For each name that a reference might have, the key that it means; null where two tables claim it. */
function keysByName(tables: Table[]): Map<string, Key | null> {
  const claims = new Map<string, { key: Key | null; strength: number }>();
  function claim(key: Key, name: string, strength: number): void {
    const id = `${key.table.schema}\0${name}`;
    const held = claims.get(id);
    if (!held || held.strength < strength) claims.set(id, { key, strength });
    else if (held.strength === strength && held.key?.table !== key.table) held.key = null;
  }

  const starts = new Map<string, number>();
  for (const { schema, name } of tables) {
    for (const start of new Set([0, 2, 3].map((length) => `${schema}\0${name.slice(0, length).toLowerCase()}`))) {
      starts.set(start, (starts.get(start) ?? 0) + 1);
    }
  }

  for (const table of tables) {
    const column = keyOf(table);
    if (!column || !mayBeKey({ table, column })) continue;
    const key = { table, column };
    const own = normalizeName(column.name);
    for (const noun of nounsOf(table)) {
      claim(key, noun + own, 3);
      claim(key, `${noun}id`, 3);
      // `flights.airline` is a reference only if it is a number; as text it is more likely the name itself.
      if (column.family === "number") claim(key, noun, 3);
    }
    if (own.replace(KEY_ENDING, "") === "" || !KEY_ENDING.test(own)) continue;
    // `aid` is the key of `author` rather than of `author_keyword`.
    claim(key, own, namesTable(column.name, table) ? 1 + 1 / table.name.length : 0);
    // Some schemas start every name with a tag of two or three letters.
    for (const tag of [2, 3]) {
      const isTag =
        (starts.get(`${table.schema}\0${own.slice(0, tag)}`) ?? 0) * 2 > (starts.get(`${table.schema}\0`) ?? 0);
      if (isTag && namesTable(column.name, table) && own.length - tag > 5) claim(key, own.slice(tag), -1);
    }
  }
  return new Map([...claims].map(([id, { key }]) => [id, key]));
}

function keyOf(table: Table): Column | undefined {
  const { primaryKey, columns } = table;
  if (primaryKey.length === 1) return columns.find((column) => column.name === String(primaryKey));
  return columns.find(({ name }) => KEY_ENDING.test(normalizeName(name)) && namesTable(name, table));
}

/** Whether a key's name is its table's name, or the start of it, and an ending such as `id`. */
function namesTable(column: string, table: Table): boolean {
  const start = normalizeName(column).replace(KEY_ENDING, "");
  return nounsOf(table).some((noun) => noun.startsWith(start));
}
