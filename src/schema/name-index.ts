import { distance } from "fastest-levenshtein";
import type { Table } from "./snapshot.js";
import { synonymsOf } from "./synonyms.js";
import { fold, isUnspaced, stem, termsOf } from "./words.js";

const WEIGHTS = { table: 1, column: 0.6, schema: 0.4, prose: 0.25 };
/** What a word is worth in a name whose other words the question lacks: `order` is less of `order_gift_note`. */
const PARTLY = 0.25;
/** What a likely typo, abbreviation or piece of a word is worth. */
const NEARLY = 0.5;
/** What a word with another ending is worth: заказов for заказы. */
const INFLECTED = 0.9;
const SYNONYM = 0.4;
const LONGEST_NAME = 63;

/** A name or a comment. Many tables may share one, as they do `created_at`. */
interface Label {
  weight: number;
  /** How many letters a question must match to match all of it. */
  letters: number;
  tables: Table[];
}

/** How strongly a word points at each table, from 0 to 1. */
export type Pointers = Map<Table, number>;

/** Finds the words of a question in the names and comments of a schema. */
export class NameIndex {
  /** By the root of each word in them. */
  readonly #labels = new Map<string, Label[]>();

  constructor(tables: Table[]) {
    const known = new Map<string, Label>();
    const add = (table: Table, field: keyof typeof WEIGHTS, text: string): void => {
      const key = `${field} ${text}`;
      const label = known.get(key) ?? this.#newLabel(field, text);
      known.set(key, label);
      label.tables.push(table);
    };
    const schemas = new Map<string, string[]>();
    for (const { schema, name } of tables) append(schemas, schema, name);
    const tags = new Map([...schemas].map(([schema, names]) => [schema, tagLength(names)]));

    for (const table of tables) {
      const { schema, name, comment, columns } = table;
      const columnTag = tagLength(columns.map((column) => column.name));
      if (schema !== "public") add(table, "schema", schema);
      if (comment) add(table, "prose", comment);
      for (const each of spellings(name, tags.get(schema))) add(table, "table", each);
      for (const column of columns) {
        for (const each of spellings(column.name, columnTag)) add(table, "column", each);
        if (column.comment) add(table, "prose", column.comment);
        if (column.labels) add(table, "prose", column.labels.join(" "));
      }
    }
  }

  /** Text without spaces may be cut into words differently in a question and in a name, so these are found as they stand. */
  unspacedWordsIn(question: string): string[] {
    if (!isUnspaced(question)) return [];
    const text = fold(question);
    return [...this.#labels.keys()].filter((word) => isUnspaced(word) && text.includes(word));
  }

  /** For each of a question's terms, the tables that it points at. A table counts by its best name alone. */
  match(terms: Set<string>): Map<string, Pointers> {
    const isWord = (text: string): boolean =>
      text === "id" || (text.length > 2 && (terms.has(stem(text)) || this.#labels.has(stem(text))));
    const matches = [...terms].map((term) => ({ term, labels: this.#find(term, isWord) }));
    const matched = new Map<Label, number>();
    for (const { term, labels } of matches) {
      for (const [label, likeness] of labels) matched.set(label, (matched.get(label) ?? 0) + likeness * term.length);
    }
    return new Map(
      matches.map(({ term, labels }) => {
        const pointers: Pointers = new Map();
        for (const [label, likeness] of labels) {
          const share = Math.min(1, (matched.get(label) ?? 0) / label.letters);
          const strength = likeness * label.weight * (PARTLY + (1 - PARTLY) * share);
          for (const table of label.tables) raise(pointers, table, strength);
        }
        return [term, pointers];
      }),
    );
  }

  #find(term: string, isWord: (text: string) => boolean): Map<Label, number> {
    const found = new Map<Label, number>();
    const unspaced = isUnspaced(term);
    const mayBeTypo = term.length > 4 && !this.#labels.has(term);
    for (const [word, labels] of this.#labels) {
      const isTypo = mayBeTypo && Math.abs(word.length - term.length) < 2 && distance(word, term) < 2;
      const likeness = likenessOf(term, word, isWord, unspaced) || (isTypo ? NEARLY : 0);
      if (likeness > 0) for (const label of labels) raise(found, label, likeness);
    }
    for (const label of synonymsOf(term).flatMap((word) => this.#labels.get(word) ?? [])) {
      if (label.weight === WEIGHTS.table) raise(found, label, SYNONYM);
    }
    return found;
  }

  #newLabel(field: keyof typeof WEIGHTS, text: string): Label {
    const roots = new Set(termsOf(text));
    // Nobody asks in all the words of a comment, so any one matches it whole.
    const letters = field === "prose" ? 1 : [...roots].join("").length;
    const label = { weight: WEIGHTS[field], letters, tables: [] };
    for (const root of roots) append(this.#labels, root, label);
    return label;
  }
}

/**
 * Unquoted names lose their capitals, so `UnitPrice` is stored as `unitprice`. A term inside a word counts in full if
 * the rest is words too, which tells it from the "age" in `language`.
 */
function likenessOf(term: string, word: string, isWord: (text: string) => boolean, unspaced: boolean): number {
  if (word === term) return 1;
  if (unspaced) return term.length > 1 && word.includes(term) ? NEARLY : 0;
  if (isInflection(term, word)) return INFLECTED;
  const at = term.length > 2 && word.length <= LONGEST_NAME ? word.indexOf(term) : -1;
  if (at < 0) return word.length > 3 && term.startsWith(word) ? NEARLY : 0;
  const isWords = (text: string): boolean =>
    text === "" || isWord(text) || [...text].some((_, cut) => isWord(text.slice(0, cut)) && isWord(text.slice(cut)));
  const rest = word.slice(at + term.length);
  const [starts, ends] = [isWords(word.slice(0, at)), isWords(rest) || isWords(rest.replace(/^(e?s|ed?|ing)/, ""))];
  if (starts && ends) return 1;
  return (starts || ends) && term.length > 4 ? NEARLY : 0;
}

/** Russian, Greek, Korean and many others change a noun's last letters by its case. */
function isInflection(a: string, b: string): boolean {
  if (a[0] !== b[0] || a.charCodeAt(0) < 0x370) return false;
  let shared = 0;
  while (shared < a.length && a[shared] === b[shared]) shared++;
  const [shorter, longer] = [Math.min(a.length, b.length) - shared, Math.max(a.length, b.length) - shared];
  return shared > 2 && longer <= 3 && shorter <= (shared > 3 ? 2 : 1);
}

/** Some schemas start every table's name with a tag such as `tbl`, or every column's with one for its table. */
function tagLength(names: string[]): number {
  const [first = ""] = names;
  let length = 0;
  while (length < first.length && names.every((name) => name[length] === first[length])) length++;
  return names.length > 2 && length > 1 ? length : 0;
}

function spellings(name: string, tag = 0): string[] {
  return tag > 0 ? [name, name.slice(tag)] : [name];
}

export function raise<Key>(strengths: Map<Key, number>, key: Key, strength: number): void {
  if (strength > (strengths.get(key) ?? 0)) strengths.set(key, strength);
}

function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
