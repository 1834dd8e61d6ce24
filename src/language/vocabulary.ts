import { isPartOf } from "../schema/naming.js";
import type { Snapshot } from "../schema/snapshot.js";
import { stem, termsOf, wordsOf } from "../schema/words.js";
import { withoutChartWords } from "./chart-request.js";
import { CANNOT_ANSWER } from "./claims.js";
import { isQueryWord, type Question, type Setting } from "./question.js";

// A small model seldom says that it cannot answer: it invents a table or a column. What gives that away is that the
// invention is named after a word of the question that nothing in the database goes by.

export interface Vocabulary {
  known: string[];
  unknown: string[];
  /** Names that the question capitalises, and that no table or column has. */
  proper: string[];
  /** Unknown words in a row, which mostly name a thing, where one alone may be a synonym. */
  phrase: string | undefined;
}

/** Unlike a query word, one of these may still name a column, as "sent" does `sent_at`. */
const VERB_OR_ADVERB = /(ed|ly)$|^(taken|given|shown|seen|chosen|written|driven|flown|bought|brought|sold|sent|kept)$/;

/** Sorts the words of a question by whether the database has heard of them. Names of things are left out. */
export function vocabularyOf({ question, briefing }: Setting, asked: Question, snapshot: Snapshot): Vocabulary {
  const { line } = asked;
  const parts = snapshot.tables.flatMap((table) => [table, ...table.columns]);
  const names = [...new Set(parts.map(({ name }) => name))];
  const jsonKeys = [...briefing.samples.values()].flatMap(({ keys }) => [...keys].flat(2));
  const texts = [...parts.map(({ comment = "" }) => comment), ...briefing.notes.definitions, ...jsonKeys];
  const described = new Set(termsOf([...texts, withoutChartWords(question).slice(line.length)].join(" ")));
  const proper = new Set(wordsOf(line.match(/(?<![.?!] )(?<= )\p{Lu}\S*/gu)?.join(" ") ?? ""));
  const words = [...new Set(wordsOf(line))].filter((word) => asked.words.includes(word) && !isQueryWord(word));
  const known = words.filter((word) => names.some((name) => isPartOf(word, name)));
  // Verbs and adverbs say how things are related, which the schema does in other words.
  const unknown = words.filter(
    (word) => !known.includes(word) && !described.has(stem(word)) && !proper.has(word) && !VERB_OR_ADVERB.test(word),
  );
  const marked = (line.toLowerCase().match(/\p{L}+|\S/gu) ?? []).map((word) => (unknown.includes(word) ? word : "|"));
  const phrase = !asked.isEnglish ? undefined : /\p{L}+( \p{L}+)+/u.exec(marked.join(" "))?.[0];
  return {
    known: [...known, ...asked.matches.map(({ value }) => value)],
    unknown,
    proper: words.filter((word) => proper.has(word) && !known.includes(word) && !described.has(stem(word))),
    phrase,
  };
}

/** How doubtful it would be to decline, on the scale of a candidate's doubt. `first` is what came of the first draft. */
export function doubtOfDeclining(
  { known, unknown, proper }: Vocabulary,
  asked: Question,
  draft: string,
  first?: { sql: string; error?: unknown },
): number {
  const tables: string[] = draft.match(/(?<=\b(from|join) )\w+/gi) ?? [];
  if (first && tables.some((name) => proper.includes(name.toLowerCase()) && (first.error || !first.sql.includes(name))))
    return 0;
  if (unknown.length === 0) return first || known.length > 0 || asked.previous ? Infinity : 0;
  if (!first) return known.length > unknown.length || asked.previous ? 2.5 : 0;
  if (!asked.isEnglish) return Infinity;
  if (unknown.length >= 3 && unknown.length >= 2 * known.length) return known.length > 0 || asked.previous ? 0.45 : -1;
  const isForeign = (text: string): boolean => unknown.some((word) => isPartOf(word, text));
  const names = draft.replace(/'[^']*'|\bas \w+/gi, " ").match(/\w+/g) ?? [];
  const aliases: string[] = draft.match(/(?<=\bas )\w+/gi) ?? [];
  const isKept = (name: string): boolean => !first.error && first.sql.includes(name);
  if (names.some((name) => isForeign(name) && !aliases.includes(name) && !isKept(name))) return 1.2;
  if ((draft.match(/'[^']*'/g) ?? []).some(isForeign)) return 3;
  return known.length === 0 && !asked.previous
    ? 2
    : unknown.length >= 2 || asked.quoted.length > asked.matches.length
      ? 4
      : Infinity;
}

export function declining(vocabulary: Vocabulary): string {
  return vocabulary.unknown.length > 0 ? `${CANNOT_ANSWER}: n${unknownTo(vocabulary).slice(1)}` : `${CANNOT_ANSWER}.`;
}

export function unknownTo({ unknown, proper }: Vocabulary): string {
  const words = (unknown.length > 0 ? unknown : proper).slice(0, 4).map((word) => `"${word}"`);
  return `No table or column seems to be about ${new Intl.ListFormat("en", { type: "disjunction" }).format(words)}.`;
}

export function passedOver({ phrase }: Vocabulary, sql: string): string[] {
  if (!phrase || wordsOf(sql.match(/'[^']*'/g)?.join(" ") ?? "").some((word) => phrase.includes(word))) return [];
  return [`No table or column seems to be about "${phrase}", so this answer may ignore it.`];
}
