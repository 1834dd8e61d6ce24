import type { Match } from "./matches.js";
import { NameIndex, type Pointers, raise } from "./name-index.js";
import { otherEnd, type Snapshot, type Table } from "./snapshot.js";
import { termsOf } from "./words.js";

/** What a word is worth to a table that holds it as a value, and what is left of its worth after one join. */
const STORED = 0.8;
const JOINED = 0.75;
/** Puts the table that a word names ahead of those that only lie near it. */
const OWN = 0.25;

/** These say what to compute rather than from what. The phrases are dropped, and the words count for little. */
const PHRASES_OF_QUERY =
  /\b(number of|count (the|of)|(order|sort|group)(ed)? by|(a|de)scending( order)?|alphabetical(ly| order)?|in order)\b/gi;
const WORDS_OF_QUERY = new Set(
  termsOf(`count number total sum average mean maximum minimum max min most least highest lowest largest smallest top
    distinct different unique more less greater only per after before between last first past sort day week month year`),
);
const LITTLE = 0.3;

/**
 * Ranks tables by their bearing on a question. Each word counts once for a table, by the nearest place that has it:
 * the table itself, or one up to two joins away. So tables that together cover the question rise together, along with
 * those that join them.
 */
export class TableSearch {
  readonly #tables: Table[];
  readonly #names: NameIndex;
  readonly #schemaSizes = new Map<string, number>();

  constructor({ tables }: Snapshot) {
    this.#tables = tables;
    this.#names = new NameIndex(tables);
    for (const { schema } of tables) this.#schemaSizes.set(schema, (this.#schemaSizes.get(schema) ?? 0) + 1);
  }

  /** The tables that bear on the question at all, the most relevant first. `stored` are values that it mentions. */
  rank(question: string, stored: Match[] = []): Table[] {
    const terms = termsOf(question.replace(PHRASES_OF_QUERY, " ")).filter((term) => !/^\d\d?$/.test(term));
    const matches = this.#names.match(new Set([...terms, ...this.#names.unspacedWordsIn(question)]));
    for (const { table, value } of stored) {
      for (const term of termsOf(value)) raise(matches.get(term) ?? new Map(), table, STORED);
    }

    const scores = new Map<Table, number>();
    const schemaScores = new Map<string, number>();
    for (const [term, pointers] of matches) {
      const weight = this.#rarity(pointers) * (WORDS_OF_QUERY.has(term) ? LITTLE : 1);
      for (const [table, strength] of spread(pointers)) {
        scores.set(table, (scores.get(table) ?? 0) + weight * (strength + OWN * (pointers.get(table) ?? 0)));
      }
      const best = new Map<string, number>();
      for (const [{ schema }, strength] of pointers) raise(best, schema, strength);
      for (const [schema, strength] of best) {
        // A large schema has most words somewhere, so having one says less.
        const share = strength / (this.#schemaSizes.get(schema) ?? 1) ** 0.25;
        schemaScores.set(schema, (schemaScores.get(schema) ?? 0) + weight * share);
      }
    }
    return this.#tables
      .map((table) => ({ table, score: (scores.get(table) ?? 0) + (schemaScores.get(table.schema) ?? 0) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .map(({ table }) => table);
  }

  #rarity(pointers: Pointers): number {
    let tables = 1;
    for (const strength of pointers.values()) tables += strength;
    return Math.log(1 + this.#tables.length / tables);
  }
}

/** Passes a word's worth along two joins. A table that joins everything, such as `users`, passes on less. */
function spread(pointers: Pointers): Pointers {
  const reached = new Map(pointers);
  let front = pointers;
  for (let joins = 0; joins < 2; joins++) {
    const next: Pointers = new Map();
    for (const [table, strength] of front) {
      for (const link of table.links) {
        const other = otherEnd(link, table);
        const passed = (strength * JOINED) / (table.links.length * other.links.length) ** 0.15;
        if (passed <= (reached.get(other) ?? 0)) continue;
        reached.set(other, passed);
        next.set(other, passed);
      }
    }
    front = next;
  }
  return reached;
}
