import type { Schema } from "../../src/server/routes/schema.js";

export type Table = Schema["tables"][number];
export type Column = Table["columns"][number];
export type ForeignKey = Table["foreignKeys"][number];

export function tablePage(schema: string, name: string): string {
  return `/schema?${new URLSearchParams({ schema, table: name })}`;
}

/** A schema, made ready to be searched at each keystroke. */
export class Catalogue {
  readonly #entries: { table: Table; name: string; names: string; all: string }[];

  constructor(readonly tables: Table[]) {
    this.#entries = tables.map((table) => {
      const names = fold(`${table.schema}.${table.name} ${table.columns.map(({ name }) => name).join(" ")}`);
      const comments = [table, ...table.columns].map(({ comment }) => comment ?? "").join(" ");
      return { table, name: fold(table.name), names, all: `${names} ${fold(comments)}` };
    });
  }

  find(schema: string | null, name: string | null): Table | undefined {
    return this.tables.find((table) => table.name === name && table.schema === schema);
  }

  /** The foreign keys of other tables that point at this one. */
  linksTo({ schema, name }: Table): { from: Table; key: ForeignKey }[] {
    return this.tables.flatMap((from) =>
      from.foreignKeys.filter((key) => key.table === name && key.schema === schema).map((key) => ({ from, key })),
    );
  }

  /** The tables that hold every word: first by their own name, then by a column's, then by a comment. */
  search(words: string[]): Table[] {
    const ranks: Table[][] = [[], [], [], [], []];
    const whole = words.join("_");
    for (const { table, name, names, all } of this.#entries) {
      const holds = (text: string): boolean => words.every((word) => text.includes(word));
      if (!holds(all)) continue;
      ranks[name === whole ? 0 : name.startsWith(whole) ? 1 : holds(name) ? 2 : holds(names) ? 3 : 4]?.push(table);
    }
    return ranks.flat();
  }
}

/** "customers.email" and "order items" are two words each. */
export function wordsOf(search: string): string[] {
  return fold(search).match(/[^\s."]+/g) ?? [];
}

/** The columns for which a table was found, rather than for its own name. */
export function matchingColumns(table: Table, words: string[]): Column[] {
  const own = fold(`${table.schema} ${table.name}`);
  const others = words.filter((word) => !own.includes(word));
  if (others.length === 0) return [];
  return table.columns.filter(({ name, comment = "" }) =>
    others.every((word) => fold(`${name} ${comment}`).includes(word)),
  );
}

/** Without case or accents. */
function fold(text: string): string {
  return text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "");
}
