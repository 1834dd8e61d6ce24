import { type Doubt, GRAVE, LIKELY, SLIGHT } from "../../analysis/doubt.js";
import type { Query, Use } from "../../analysis/query.js";
import { spanOf } from "../../analysis/repair/site.js";
import { isPartOf, keyOf, labelOf, namesColumn, spells } from "../../schema/naming.js";
import { type Column, columnOf, type Table } from "../../schema/snapshot.js";
import { nameOf } from "../../sql/expressions.js";
import { as } from "../../sql/tree.js";
import { type Question, wordsAfter } from "../question.js";
import { COUNT } from "./counts.js";

// A query may use the right tables, and yet list or count the rows of the wrong one.

/** The table that a run of words ends on: "car models" are models. A word that may be a column names no table. */
function tableNamed(words: string[], query: Query): Table | undefined {
  const stored = query.snapshot.tables.filter(({ kind }) => kind === "table");
  const plural = words.findIndex((word) => /[^s]s$/.test(word));
  const phrase = plural < 0 ? words : words.slice(0, plural + 1);
  const named = stored.filter(
    ({ name }) => spells(phrase, name) && (plural < 0 || isPartOf(phrase.at(-1) ?? "", name)),
  );
  const [longest, next] = named.sort((a, b) => b.name.length - a.name.length);
  return plural >= 0 || !next ? longest : undefined;
}

/** "The names of the singers" needs a column of that table. */
export function shownSubject({ prose }: Question, query: Query): Doubt[] {
  const { top, outputs } = query;
  const cue = /\b(?<!(?:first|last|full) )(names?|ids?)\b[^.?]{0,40}?\b(?<!(number|count|amount) )(of|for)\b/;
  const table = tableNamed(wordsAfter(prose, cue, 2), query);
  if (!top || !table || top.own("A_Star").length > 0) return [];
  const wanted = cue.exec(prose)?.[0] ?? "";
  const shown = query.uses.filter(({ reference }) => outputs.some(({ val }) => as(val, "ColumnRef") === reference));
  const pairs: [RegExp, Column | undefined, (table: Table, column: Column) => boolean][] = [
    [/\bnames?\b/, labelOf(table), (from, { family }) => from === table && family === "text"],
    [
      /\bids?\b/,
      keyOf(table),
      (from, { name }) =>
        from === table
          ? /id$/i.test(name)
          : from.links.some((link) => link.to === table && String(link.columns) === name),
    ],
  ];
  return pairs.flatMap(([word, column, isMet]): Doubt[] => {
    if (!column || !word.test(wanted) || shown.some((use) => isMet(use.table, use.column))) return [];
    const text = `The question asks for ${table.ref}.${column.name}, which the query does not show.`;
    const name = query.nameFor(table, column);
    const mistaken = shown.find(
      (use) => use.table !== table && word.test(use.column.name.replace(/.*(?=name|id)/, "")),
    );
    const splices = mistaken
      ? query.uses
          .filter(
            (use) =>
              use.column === mistaken.column && !top.own("ColumnRef", top.select.fromClause).includes(use.reference),
          )
          .map(({ reference }) => ({ ...spanOf(query.text, reference), text: name }))
      : [query.withOutput(name)];
    return [{ weight: LIKELY, text, suggestions: [{ splices, why: text }] }];
  });
}

/** "How many dogs were treated" counts dogs, and not treatments. */
export function countedSubject({ prose }: Question, query: Query): Doubt[] {
  const { top } = query;
  const count = query.aggregates.find((call) => nameOf(call) === "count");
  const words = wordsAfter(prose, COUNT, 2);
  const table = tableNamed(words, query);
  const key = table && keyOf(table);
  if (!top || !count || count.agg_distinct || !table || !key || query.calls("count").length > 2) return [];
  const sources = top.sources.flatMap((source) => source.table ?? []);
  const children = sources.flatMap((source) =>
    table.links.filter(({ from, to }) => from === source && to === table && from !== to),
  );
  const isColumn = sources.some((source) =>
    source.columns.some(
      (column) =>
        column.family !== "number" &&
        namesColumn(words, source, column) &&
        !children.some(({ columns }) => columns.includes(column.name)),
    ),
  );
  if (sources.includes(table) ? children.length === 0 : isColumn || sources.length < top.sources.length) return [];
  // Within a group, a table that only pairs two others repeats neither.
  if (children.length > 0 && top.select.groupClause && children.every(({ from }) => from.columns.length <= 4))
    return [];

  const text = `The question counts rows of ${table.ref}, and the query seems to count something else.`;
  const [child] = children;
  const column = !sources.includes(table) && child && columnOf(child.from, String(child.columns));
  const name = column ? query.nameFor(child.from, column) : query.nameFor(table, key);
  const splices = query
    .calls("count")
    .map((call) => ({ ...query.text.call(call.location ?? 0), text: `count(DISTINCT ${name})` }));
  return [{ weight: 1.5 * SLIGHT, text, suggestions: [{ splices, why: text }] }];
}

/** "The average for each port" is grouped by something of a port's. */
export function groupedSubject({ prose }: Question, query: Query): Doubt[] {
  const { top, aggregates } = query;
  const words = wordsAfter(prose, /\b(each|per|every)\b/, 2);
  const table = tableNamed(words, query);
  const label = table && labelOf(table);
  const listed = query.uses.filter((use) => query.isListed(use));
  const isOf = (use: Use): boolean =>
    use.table === table ||
    words.some((word) => isPartOf(word, use.column.name)) ||
    use.table.links.some((link) => link.to === table && link.columns.includes(use.column.name));
  if (!top?.select.groupClause || aggregates.length === 0 || !label || listed.length === 0 || listed.some(isOf))
    return [];
  const text = `The question asks for a figure for each row of ${table.ref}, and the query groups by something else.`;
  const splices = listed
    .filter(({ column }) => column === listed[0]?.column)
    .map(({ reference }) => ({ ...spanOf(query.text, reference), text: query.nameFor(table, label) }));
  return [{ weight: GRAVE, text, suggestions: [{ splices, why: text }] }];
}
