import MiniSearch from "minisearch";
import { otherEnd, type Snapshot, type Table } from "./snapshot.js";
import { isFiller, stem, termsOf, wordsOf } from "./words.js";

const WEIGHTS = { name: 3, schema: 1, columns: 1, comments: 0.3 };
/** What a table gains from its best neighbour, and from the best table two joins away or in its schema. */
const SHARE = { neighbour: 0.5, group: 0.6 };

/** Ranks tables by their bearing on a question: BM25 over names and comments, spread along joins. */
export class TableSearch {
  readonly #tables: Table[];
  readonly #index: MiniSearch;

  constructor({ tables }: Snapshot) {
    this.#tables = tables;
    const split = compoundSplitter(tables);
    this.#index = new MiniSearch({
      fields: Object.keys(WEIGHTS),
      tokenize: (text) => (text ? text.split(" ") : []),
      processTerm: (term) => term,
    });
    const terms = (names: string[]): string => [...new Set(names.flatMap(split))].join(" ");
    this.#index.addAll(
      tables.map(({ schema, name, comment, columns }, id) => ({
        id,
        name: terms([name]),
        schema: terms(schema === "public" ? [] : [schema]),
        columns: terms(columns.map((column) => column.name)),
        comments: termsOf([comment, ...columns.flatMap((column) => [column.comment, column.labels])].join(" ")).join(
          " ",
        ),
      })),
    );
  }

  /** The tables that bear on the question at all, the most relevant first. */
  rank(question: string): Table[] {
    const words = wordsOf(question);
    // "high schoolers" is also looked up as "highschooler".
    const pairs = words.slice(1).map((word, index) => stem(words[index] + word));
    const own = new Map<Table, number>();
    const bySchema = new Map<string, number>();
    for (const term of new Set([...termsOf(question), ...pairs])) {
      const best = new Map<string, number>();
      const near = term.length > 4 && !pairs.includes(term);
      for (const { id, score } of this.#index.search(term, { boost: WEIGHTS, prefix: near, fuzzy: near && 1 })) {
        const table = this.#tables[id] as Table;
        own.set(table, (own.get(table) ?? 0) + score);
        best.set(table.schema, Math.max(best.get(table.schema) ?? 0, score));
      }
      for (const [schema, score] of best) bySchema.set(schema, (bySchema.get(schema) ?? 0) + score);
    }

    const sizes = new Map<string, number>();
    for (const { schema } of this.#tables) sizes.set(schema, (sizes.get(schema) ?? 0) + 1);
    const scored = this.#tables.map((table) => {
      const neighbour = table.links.reduce((most, link) => Math.max(most, own.get(otherEnd(link, table)) ?? 0), 0);
      const group = (bySchema.get(table.schema) ?? 0) / Math.log10(9 + (sizes.get(table.schema) ?? 1));
      const direct = (own.get(table) ?? 0) + SHARE.neighbour * neighbour;
      return { table, score: direct + SHARE.group * group };
    });
    return scored
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .map(({ table }) => table);
  }
}

/**
 * Gives the terms of a name. Unquoted names lose their capitals, so `CountryLanguage` is stored as `countrylanguage`:
 * such a word also yields the words that begin and end it, judged by the schema's own vocabulary.
 */
function compoundSplitter(tables: Table[]): (name: string) => string[] {
  const names = new Set(tables.flatMap((table) => [table.name, ...table.columns.map((column) => column.name)]));
  const vocabulary = new Set([...names].flatMap(wordsOf).map(stem));
  const known = new Map<string, string[]>();
  function split(word: string): string[] {
    const terms = [stem(word)];
    for (let cut = 2; cut <= word.length - 2; cut++) {
      const parts = [word.slice(0, cut), word.slice(cut)];
      const isWord = (part: string): boolean => vocabulary.has(stem(part)) && !isFiller(part);
      if (parts.every(isWord)) terms.push(...parts.filter((part) => part.length > 2).map(stem));
      else terms.push(...parts.filter((part) => part.length > 4 && isWord(part)).map(stem));
    }
    return terms;
  }
  return (name) => {
    const terms = known.get(name) ?? wordsOf(name).flatMap((word) => (isFiller(word) ? [] : split(word)));
    known.set(name, terms);
    return terms;
  };
}
