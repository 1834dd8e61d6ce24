import type { Samples } from "./samples.js";
import type { Column, Table } from "./snapshot.js";
import { isFiller, singular, stem, termsOf, wordsOf } from "./words.js";

/** A stored value that a question mentions. */
export interface Match {
  table: Table;
  column: Column;
  value: string;
}

const MOST_WORDS = 8;
const MOST_MATCHES = 8;

/** Samples outlive a question, and splitting them into words would take most of its time. */
const phraseCache = new WeakMap<string[], string[]>();

function phrasesOf(values: string[]): string[] {
  const phrases = phraseCache.get(values) ?? values.map((value) => wordsOf(value).map(singular).join(""));
  phraseCache.set(values, phrases);
  return phrases;
}

/** Stored values that appear in the question, whatever their case, accents or plural. */
export function matchValues(question: string, tables: Table[], samples: Samples): Match[] {
  const words = wordsOf(question);
  const phrases = new Map<string, [start: number, end: number]>();
  for (let start = 0; start < words.length; start++) {
    for (let end = start + 1; end <= Math.min(words.length, start + MOST_WORDS); end++) {
      phrases.set(words.slice(start, end).map(singular).join(""), [start, end]);
    }
  }
  let names: Set<string> | undefined;
  const isInNames = (word: string): boolean => {
    names ??= new Set(tables.flatMap((table) => [table, ...table.columns]).flatMap(({ name }) => termsOf(name)));
    return names.has(stem(word));
  };
  const written = new Set(
    question.match(/[\p{L}\p{N}]+(-[\p{L}\p{N}]+)*/gu)?.flatMap((code) => [code, ...code.split("-")]),
  );

  const found: (Match & { start: number; end: number })[] = [];
  for (const table of tables) {
    for (const column of table.columns) {
      const values = column.labels ?? samples.get(column)?.values;
      if (!values) continue;
      const valuePhrases = phrasesOf(values);
      for (let at = 0; at < values.length; at++) {
        const place = phrases.get(valuePhrases[at] as string);
        if (!place) continue;
        const [value, [start, end]] = [values[at] as string, place];
        // "are" is not the country code ARE, nor is "id" a value, unless it is written just so.
        const common = words
          .slice(start, end)
          .every((word) => singular(word).length < 3 || isFiller(word) || /^\d+$/.test(word));
        const isName = !column.labels && !samples.get(column)?.category && wordsOf(value).every(isInNames);
        const exact = written.has(value) && /^\p{Lu}[\p{Lu}\d-]+$/u.test(value);
        if (exact || !(common || isName)) found.push({ table, column, value, start, end });
      }
    }
  }
  const within = (a: (typeof found)[number], b: (typeof found)[number]): boolean =>
    b.start <= a.start && a.end <= b.end && b.end - b.start > a.end - a.start;
  return found.filter((match) => !found.some((other) => within(match, other))).slice(0, MOST_MATCHES);
}
