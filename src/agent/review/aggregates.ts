import { isKey, isPartOf, labelOf, namesColumn, spells } from "../../schema/naming.js";
import type { Column, Table } from "../../schema/snapshot.js";
import { isFiller, stem, termsOf, wordsOf } from "../../schema/words.js";
import { insertion } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import { type Mend, spanOf } from "../repair/site.js";
import { type Asked, isQueryWord } from "./asked.js";
import { nameOf, type Query } from "./query.js";
import { GRAVE, LIKELY, SLIGHT, type Suspicion } from "./suspicion.js";

// What a question says about counting, summing and grouping, set against what its query does.

export const COUNT = /\b(how many|(?<!(?:phone|cell|house|flight|order|serial|account) )numbers? of|count(?:s| of)?)\b/;
const EACH = /\b(each|per|every|by)\b/;
const CUES = {
  avg: /\b(average|mean|avg)\b/,
  sum: /\b(total(?! (?:number|count))|sum|combined)\b/,
  max: /\b(max|maximum)\b/,
  min: /\b(min|minimum)\b/,
};
const MEANING = { avg: "an average", sum: "a total", max: "a maximum", min: "a minimum" };

/** The few words after a cue, which say what it applies to. */
export function wordsAfter(prose: string, cue: RegExp, most = 3): string[] {
  const found = cue.exec(prose);
  const rest = found ? wordsOf(prose.slice(found.index + found[0].length).split(/[.?…]/)[0] ?? "") : [];
  const from = rest.findIndex((word) => !isFiller(word) && !isQueryWord(word));
  const words = from < 0 || from > 4 ? [] : rest.slice(from, from + most);
  const end = words.findIndex((word) => isFiller(word));
  return end < 0 ? words : words.slice(0, end);
}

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

export function counting({ prose }: Asked, query: Query): Suspicion[] {
  if (!COUNT.test(prose)) return [];
  const words = wordsAfter(prose, COUNT);
  const namesTable = query.snapshot.tables.some(({ name }) => words.length > 0 && spells(words, name));
  const held = namesTable ? [] : measuresNamed(words, query);
  const [count, ...otherCounts] = query.calls("count");
  const isUsed = ([, column]: [Table, Column]): boolean => query.columns.includes(column);
  const isTaken = ([, column]: [Table, Column]): boolean =>
    query.uses.some((use) => use.column === column && !query.isListed(use));

  if (count && held.length > 0 && !held.some(isTaken) && !/\b(different|distinct|unique)\b/.test(prose)) {
    const text = `The query counts rows, though ${held[0]?.[1].name} seems to hold the number that is asked for.`;
    const mends = held.map(([table, column]) => ({
      splices: [count, ...otherCounts].map((call) => ({
        ...query.text.call(call.location ?? 0),
        text: `sum(${query.nameFor(table, column)})`,
      })),
      why: text,
    }));
    return [{ weight: LIKELY, text, mends }];
  }
  if (count || query.calls("sum").length > 0 || held.some(isUsed)) return [];
  const measures = query.uses.filter(({ table, column }) => column.family === "number" && !isKey(table, column));
  if (measures.some(({ column }) => /num|count|qty|quantity|total/i.test(column.name))) return [];
  const text = "The question asks for a number of things, and the query counts nothing.";
  return [{ weight: namesTable ? GRAVE : SLIGHT, text, mends: [counted(prose, query, text)] }];
}

function counted(prose: string, query: Query, why: string): Mend | undefined {
  const { top, outputs } = query;
  if (!top || query.aggregates.length > 0) return undefined;
  if (EACH.test(prose.replace(/\bby\b/, "")) || top.select.groupClause)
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
export function countingKinds({ prose }: Asked, query: Query): Suspicion[] {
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
  const mends = [...(argument ? [query.text.slice(spanOf(query.text, argument))] : []), ...kinds].map((name) => ({
    splices: [{ ...query.text.call(count.location ?? 0), text: `count(DISTINCT ${name})` }],
    why: text,
  }));
  return mends.length > 0 ? [{ weight: LIKELY, text, mends }] : [];
}

export function missingAggregates({ prose }: Asked, query: Query): Suspicion[] {
  return Object.entries(CUES).flatMap(([name, cue]): Suspicion[] => {
    const word = cue.exec(prose)?.[0];
    if (!word || query.calls(name).length > 0) return [];
    if (query.columns.some((column) => isPartOf(word, column.name) || wordsOf(column.name).includes(name))) return [];
    const isExtreme = name === "max" || name === "min";
    if ((isExtreme && query.outline.includes("order by")) || (name === "sum" && query.calls("count").length > 0))
      return [];
    const text = `The question asks for ${MEANING[name as keyof typeof CUES]}, and the query takes none.`;
    const words = wordsAfter(prose, cue);
    const mends = query.outputs.flatMap(({ val }) => {
      const [bound, reference] = [query.top?.column(val), as(val, "ColumnRef")];
      if (!bound || !reference || !words.some((each) => isPartOf(each, bound.column.name))) return [];
      const { start, end } = spanOf(query.text, reference);
      return [{ splices: [insertion(start, `${name}(`), insertion(end, ")")], why: text }];
    });
    const added = measuresNamed(words, query).map(([table, column]) => ({
      splices: [query.withOutput(`${name}(${query.nameFor(table, column)})`)],
      why: text,
    }));
    return [{ weight: name === "sum" ? LIKELY : GRAVE, text, mends: query.aggregates.length > 0 ? added : mends }];
  });
}

const ACCOUNTS_FOR = {
  count:
    /\b(many|number|count|total|most|least|fewest|more|fewer|less|times|often|frequen|popular|common|ratio|percent|proportion|share|per\b|amount|top|only|exactly|both|all\b)/,
  avg: /\b(average|mean|avg|typical)/,
  sum: /\b(total|sum|combined|together|overall|how m|number|most|least|top|best|est\b|revenue|sales|spen[dt]|earn|ratio|percent|share|each|per\b|by\b)|est\b/,
};

export function unaskedAggregates({ given, isEnglish }: Asked, query: Query): Suspicion[] {
  // Beside a list of groups, a figure that was not asked for does no harm.
  const shown = query.top?.select.groupClause ? query.aggregates : [];
  return Object.entries(ACCOUNTS_FOR).flatMap(([name, cue]): Suspicion[] => {
    const call = query.calls(name).find((each) => !shown.includes(each));
    if (!call || !isEnglish || cue.test(given)) return [];
    const text = `The query uses ${name}(), which the question does not seem to ask for.`;
    const span = query.text.call(call.location ?? 0);
    const argument = as(call.args?.[0], "ColumnRef");
    const bare =
      argument && query.aggregates.includes(call) ? query.text.slice(spanOf(query.text, argument)) : undefined;
    return [
      {
        weight: LIKELY,
        text,
        culprit: `${name}(`,
        mends: bare ? [{ splices: [{ ...span, text: bare }], why: text }] : [],
      },
    ];
  });
}

export function grouping({ prose, given, isEnglish }: Asked, query: Query): Suspicion[] {
  const { top, aggregates, outputs } = query;
  if (!top || aggregates.length === 0) return [];
  const each = /\b(each|per)\b/;
  if (!top.select.groupClause && each.test(prose) && !query.outline.includes("group by")) {
    const words = wordsAfter(prose, each);
    const text = "The question asks for a figure for each of several things, and the query gives one for all.";
    const mends = query.snapshot.tables.flatMap((table) => {
      const label = spells(words, table.name) ? labelOf(table) : undefined;
      const own = query.tables.includes(table)
        ? table.columns.filter((column) => namesColumn(words, table, column))
        : [];
      return [...(label ? [label] : []), ...own].map((column) => ({
        splices: [query.withOutput(query.nameFor(table, column))],
        why: text,
      }));
    });
    // "Miles per gallon" groups nothing.
    return mends.length > 0 || prose.includes("each") ? [{ weight: GRAVE, text, mends }] : [];
  }
  const { group, having, order, select } = query.clauses();
  const asksForOne =
    /^\W*(how many|count|(what is|find|give( me)?|return|show) the (total |average )?(number|count|total|average))\b/.test(
      prose,
    );
  if (
    !group ||
    having ||
    !isEnglish ||
    !asksForOne ||
    EACH.test(given) ||
    /\b(and|different|most|least|group)\b|est\b/.test(prose)
  )
    return [];
  const text = "The question asks for one figure, and the query gives one for each group.";
  const figures = outputs
    .flatMap(({ val }) => as(val, "FuncCall") ?? [])
    .map((call) => query.text.slice(query.text.call(call.location ?? 0)));
  const splices = [{ ...select, text: figures.join(", ") }, ...query.without(group), ...query.without(order)];
  return [{ weight: LIKELY, text, mends: figures.length > 0 ? [{ splices, why: text }] : [] }];
}

/** PostgreSQL divides whole numbers without a remainder. */
export function ratios({ prose }: Asked, query: Query): Suspicion[] {
  const slash = query.text.tokens.find(({ text }) => text === "/");
  if (!slash) {
    const word = /\b(ratio|proportion|percentage|percent|fraction)\b/.exec(prose)?.[0];
    const isMet =
      !word ||
      query.calls("avg").length > 0 ||
      query.columns.some(({ name }) => isPartOf(word, name) || /pct|rate/i.test(name));
    return isMet ? [] : [{ weight: LIKELY, text: `The question asks for a ${word}, and the query divides nothing.` }];
  }
  if (query.calls("count").length === 0 || /::|cast \(|\d\.0\b/.test(query.outline)) return [];
  const text = "Dividing whole numbers drops the remainder.";
  return [{ weight: GRAVE, text, mends: [{ splices: [insertion(slash.start, "* 1.0 ")], why: text }] }];
}
