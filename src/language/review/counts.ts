import { type Doubt, GRAVE, LIKELY, type Rewrite, SLIGHT } from "../../analysis/doubt.js";
import type { Query } from "../../analysis/query.js";
import { spanOf } from "../../analysis/repair/site.js";
import { isKey, isPartOf, namesColumn, spells } from "../../schema/naming.js";
import type { Column, Table } from "../../schema/snapshot.js";
import { stem, termsOf } from "../../schema/words.js";
import { nameOf } from "../../sql/expressions.js";
import { as } from "../../sql/tree.js";
import { type Question, wordsAfter } from "../question.js";

// What a question says about counting, set against what its query does.

/** "The number of boats" is a count, and "the hull number of a boat" is not. */
export const COUNT =
  /\b(how many|counts?|(?<=^|[,.?] |\b(?:the|a|and|by|with|their|its|total|average|\w+(?:mum|st|ing)) )numbers? of)\b/;

/** Things whose number a column holds under another name. */
const HELD_AS: [RegExp, string[]][] = [
  [/^ (\w+ )?(units|copies|pieces)\b/, ["quantity", "qty"]],
  [/^ (people|inhabitants|residents)\b/, ["population"]],
];

/** The numeric columns of the query's tables that the words name, or that their comments describe so. */
export function measuresNamed(words: string[], { tables }: Pick<Query, "tables">): [Table, Column][] {
  const describes = ({ comment = "" }: Column): boolean =>
    words.length > 0 && words.slice(0, 2).every((word) => termsOf(comment).includes(stem(word)));
  return tables.flatMap((table) =>
    table.columns
      .filter((column) => column.family === "number" && !isKey(table, column) && !/id$/i.test(column.name))
      .filter((column) => namesColumn([...words, "number", "count"], table, column) || describes(column))
      .filter((column) => describes(column) || words.some((word) => isPartOf(word, column.name)))
      .map((column): [Table, Column] => [table, column]),
  );
}

/** What is counted after a cue: the rows of a table, or what a column holds the number of. */
function countedAfter(prose: string, cue: RegExp, query: Query): { namesTable: boolean; held: [Table, Column][] } {
  const words = wordsAfter(prose, cue);
  const namesTable = query.snapshot.tables.some(({ name }) => spells(words, name));
  const synonyms = HELD_AS.find(([things]) => things.test(prose.slice(cue.exec(prose)?.index).replace(cue, "")))?.[1];
  return { namesTable, held: namesTable ? [] : measuresNamed(synonyms ?? words, query) };
}

/** "The most miles" is a sum, where a column holds the miles. */
export function countsForSum({ prose }: Question, query: Query): Doubt[] {
  const { held } = countedAfter(prose, COUNT.test(prose) ? COUNT : /\b(most|fewest|least|by)\b/, query);
  const counts = query.calls("count");
  const isTaken = ([, column]: [Table, Column]): boolean =>
    query.uses.some((use) => use.column === column && !query.isListed(use));
  const isGrouping = /\b(different|distinct|unique|common|frequent|popular)\b/.test(prose);
  if (counts.length === 0 || held.length === 0 || held.some(isTaken) || isGrouping) return [];
  const text = `The query counts rows, though ${held[0]?.[1].name} seems to hold the number that is asked for.`;
  const suggestions = held.map(([table, column]) => ({
    splices: counts.map((call) => ({
      ...query.text.call(call.location ?? 0),
      text: `sum(${query.nameFor(table, column)})`,
    })),
    why: text,
  }));
  return [{ weight: LIKELY, text, suggestions }];
}

export function counting({ prose }: Question, query: Query): Doubt[] {
  if (!COUNT.test(prose) || query.calls("count", "sum").length > 0) return [];
  const { namesTable, held } = countedAfter(prose, COUNT, query);
  if (held.some(([, column]) => query.columns.includes(column))) return [];
  const measures = query.uses.filter(({ table, column }) => column.family === "number" && !isKey(table, column));
  if (measures.some(({ column }) => /num|count|qty|quantity|total/i.test(column.name))) return [];
  const text = "The question asks for a number of things, and the query counts nothing.";
  return [{ weight: namesTable ? GRAVE : SLIGHT, text, suggestions: [counted(prose, query, text)] }];
}

function counted(prose: string, query: Query, why: string): Rewrite | undefined {
  const { top, outputs } = query;
  if (!top || query.aggregates.length > 0) return undefined;
  if (/\b(each|per|every)\b/.test(prose) || top.select.groupClause)
    return { splices: [query.withOutput("count(*)")], why };
  const { select, order, limit } = query.clauses();
  if (limit || (COUNT.exec(prose)?.index ?? 0) > 30) return undefined;
  const splices = [{ ...select, text: "count(*)" }, ...query.without(order)];
  const distinct = top.select.distinctClause && query.text.tokens.findLast(({ start }) => start < select.start);
  if (!distinct) return { splices, why };
  const text = `count(DISTINCT ${query.text.slice(select)})`;
  return outputs.length === 1
    ? { splices: [{ start: distinct.start, end: select.end, text }, ...query.without(order)], why }
    : undefined;
}

/** "How many different…" */
export function countingKinds({ prose }: Question, query: Query): Doubt[] {
  const cue = /\b(how many|number of|count( the)?) (different|distinct|unique)\b/;
  const count = query.aggregates.find((call) => nameOf(call) === "count");
  if (!count || !cue.test(prose) || query.outline.includes("distinct")) return [];
  const words = wordsAfter(prose, cue, 4);
  const text = "The question asks how many differ, and the query counts repeats too.";
  const kinds = query.tables.flatMap((table) =>
    table.columns
      .filter((column) => words.some((word) => isPartOf(word, column.name)))
      .map((column) => query.nameFor(table, column)),
  );
  const argument = as(count.args?.[0], "ColumnRef");
  const suggestions = [...(argument ? [query.text.slice(spanOf(query.text, argument))] : []), ...kinds].map((name) => ({
    splices: [{ ...query.text.call(count.location ?? 0), text: `count(DISTINCT ${name})` }],
    why: text,
  }));
  return suggestions.length > 0 ? [{ weight: LIKELY, text, suggestions }] : [];
}
