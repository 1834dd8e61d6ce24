import { type Column, columnOf, type Table } from "./snapshot.js";
import { isFiller, singular, stem, wordsOf } from "./words.js";

/** Whether a word of a question is part of a name: whole, run together with others, or cut short as `dest` is. */
export function isPartOf(word: string, name: string): boolean {
  const [root, parts] = [stem(word), wordsOf(name)];
  return (
    parts.some((part) => stem(part) === root || (part.length > 3 && word.startsWith(part))) ||
    (singular(word).length > 3 && parts.join("").includes(root) && root !== "count") ||
    (/^ids?$/.test(word) && name.toLowerCase().endsWith("id"))
  );
}

/** Whether words spell out a name, but for the parts in `implied`. */
export function spells(words: string[], name: string, implied: string[] = []): boolean {
  const pieces = [...words, ...implied].flatMap((word) => [word, singular(word), stem(word)]);
  const isSpelt = (part: string): boolean =>
    part === "" ||
    /^(num|no|nr)$/.test(part) ||
    pieces.some(
      (piece) =>
        stem(part) === piece ||
        (part.length > 2 && piece.startsWith(part)) ||
        (piece.length > 4 && part.slice(0, -1) === piece),
    ) ||
    pieces.some((piece) => piece.length > 2 && part.startsWith(piece) && isSpelt(part.slice(piece.length)));
  const parts = wordsOf(name).filter((part) => !isFiller(part));
  return words.some((word) => isPartOf(word, name)) && parts.every(isSpelt);
}

export function namesColumn(words: string[], table: Table, column: Column): boolean {
  return spells(words, column.name, [...wordsOf(table.name), "name"]);
}

export function isKey(table: Table, { name }: Column): boolean {
  return (
    String(table.primaryKey) === name ||
    table.links.some((link) => (link.from === table ? link.columns : link.targets).includes(name))
  );
}

/** The table that a column, by itself, is a foreign key to. */
export function referredBy({ table, column }: { table: Table; column: Column }): Table | undefined {
  return table.links.find((link) => link.from === table && String(link.columns) === column.name)?.to;
}

/** The one column that identifies a row: the primary key, or else what others refer to. */
export function keyOf(table: Table): Column | undefined {
  const name = table.primaryKey.length > 0 ? table.primaryKey : table.links.find((link) => link.to === table)?.targets;
  return columnOf(table, String(name));
}

/** The column that a person would know a row by. */
export function labelOf(table: Table): Column | undefined {
  const texts = table.columns.filter(({ family }) => family === "text");
  return (
    texts.find(({ name }) => spells(["name", "title"], name, wordsOf(table.name))) ??
    texts.find(({ name }) => spells(wordsOf(table.name), name)) ??
    texts.find(({ name }) => /name|title/i.test(name))
  );
}

/** A person's first or last name. */
export function isPartOfAName({ name }: Column): boolean {
  return /^(first|last|given|family|sur|f|l)_?name$/i.test(name);
}
