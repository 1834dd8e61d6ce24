import { isQueryWord } from "../../language/question.js";
import { type Detail, describeTable } from "../../schema/describe.js";
import type { Column, Table } from "../../schema/snapshot.js";
import { termsOf, wordsOf } from "../../schema/words.js";
import { quoteName } from "../../sql/quote.js";

const LAST_CHANGE = /updat|modif|chang/i;

/**
 * A long schema, shortened for a model that takes seconds to read a hundred tokens. Views, and a column that most tables
 * have for the time of their last change, are left out. They become `asides` to a question whose words point at them.
 */
export function condense(tables: Table[], detail: Detail, question: string): { schema: string; asides: string[] } {
  const views = tables.filter(({ kind }) => kind.endsWith("view"));
  // Where views are most of what a role can read, they are the schema.
  const kept = views.length * 2 < tables.length ? tables.filter((table) => !views.includes(table)) : tables;
  const holders = (name: string): Table[] => kept.filter(({ columns }) => columns.some((each) => each.name === name));
  const omits = ({ name, family }: Column): boolean =>
    family === "time" && LAST_CHANGE.test(name) && holders(name).length * 2 > kept.length;

  const termsIn = (table: Table): string[] => [table, ...table.columns].flatMap(({ name }) => termsOf(name));
  const explained = new Set(kept.flatMap(termsIn));
  // "Total" asks for a sum, and points at no view that has a column `total_sales`.
  const terms = wordsOf(question).flatMap((word) => (isQueryWord(word) ? [] : termsOf(word)));
  const unexplained = terms.filter((term) => !explained.has(term));
  const named = tables.filter((table) => termsIn(table).some((term) => unexplained.includes(term)));
  const omitted = new Set(kept.flatMap(({ columns }) => columns.filter(omits).map(({ name }) => quoteName(name))));
  return {
    schema: kept.map((table) => describeTable(table, { ...detail, omits, clipped: true })).join("\n"),
    asides: [
      ...named.slice(0, 3).map((view) => describeTable(view, detail)),
      ...(LAST_CHANGE.test(question) ? [...omitted].map((name) => `Most tables also have ${name}`) : []),
    ],
  };
}
