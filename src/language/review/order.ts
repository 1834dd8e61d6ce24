import type { SortBy } from "libpg-query";
import { type Doubt, GRAVE, LIKELY, type Rewrite } from "../../analysis/doubt.js";
import type { Query } from "../../analysis/query.js";
import { spanOf } from "../../analysis/repair/site.js";
import { isPartOf } from "../../schema/naming.js";
import type { Column, Table } from "../../schema/snapshot.js";
import { wordsOf } from "../../schema/words.js";
import { nameOf } from "../../sql/expressions.js";
import { insertion } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import { numbersIn, type Question } from "../question.js";
import { measuresNamed } from "./counts.js";

// What a question says about order and extremes, set against what its query does.

const HIGH = /\b(highest|largest|biggest|greatest|longest|heaviest|tallest|latest|newest|maximum|(?<!at )most)\b/;
const LOW = /\b(lowest|smallest|fewest|shortest|lightest|cheapest|earliest|minimum|(?<!at )least)\b/;
const EXTREME = new RegExp(`${HIGH.source}|${LOW.source}|\\b(oldest|youngest|top|best|worst)\\b`);
const SORTED = /\b(order(ed)? (by|of|them|the)|in \w+( \w+)? order|sort(ed)?|(a|de)scending|alphabetical(ly)?)\b/;

/** True for the largest first, or undefined where the question leaves it open. */
function wantsDescending(prose: string, key: string): boolean | undefined {
  const [down, up] = [
    /\b(descending|decreasing|reversed?)\b/.test(prose),
    /\b(ascending|increasing|alphabetical(ly)?)\b/.test(prose),
  ];
  if (down || up) return /\brevers/.test(prose) || (down === up ? undefined : down);
  if (/\bto (the )?\w+est\b/.test(prose)) return undefined;
  // The highest rank has the lowest number.
  if (/rank|(?<![a-z])(position|place)/.test(key)) return undefined;
  const age = /\b(oldest|youngest)\b/.exec(prose)?.[0];
  const byAge = age && (age === "oldest") === /(\b|_)age(\b|_)/.test(key);
  const wishes = new Set([
    ...(HIGH.test(prose) ? [true] : []),
    ...(LOW.test(prose) ? [false] : []),
    ...(age ? [!!byAge] : []),
  ]);
  return wishes.size === 1 ? [...wishes][0] : undefined;
}

export function direction({ prose }: Question, query: Query): Doubt[] {
  const { order } = query.clauses();
  const first = as(query.top?.select.sortClause?.[0], "SortBy") as SortBy | undefined;
  const text = "The query takes things from the other end than the question asks for.";
  // DISTINCT ON must sort by its own keys first.
  if (Object.keys(query.top?.select.distinctClause?.[0] ?? {}).length > 0) return [];
  if (order && first && query.calls("min", "max").length === 0) {
    const key = query.text.until(query.text.span(order.start, 2).end, (word) =>
      /^(asc|desc|nulls|,|limit|offset|fetch|;)$/.test(word),
    );
    const wanted = wantsDescending(prose, query.text.slice(key).toLowerCase());
    if (wanted === undefined || wanted === (first.sortby_dir === "SORTBY_DESC")) return [];
    const end = first.sortby_dir === "SORTBY_DEFAULT" ? key.end : query.text.span(key.end).end;
    return [
      {
        weight: GRAVE,
        text,
        suggestions: [{ splices: [{ start: key.end, end, text: wanted ? " DESC" : " ASC" }], why: text }],
      },
    ];
  }
  const [call, ...others] = query.calls("min", "max");
  if (!call || others.length > 0 || order || /\b(than|not)\b/.test(prose)) return [];
  const written = query.text.slice(query.text.call(call.location ?? 0)).toLowerCase();
  const wanted = wantsDescending(prose, written);
  if (wanted === undefined || wanted === written.startsWith("max")) return [];
  return [
    {
      weight: GRAVE,
      text,
      suggestions: [{ splices: [{ ...query.text.span(call.location), text: wanted ? "max" : "min" }], why: text }],
    },
  ];
}

export function extremes({ prose }: Question, query: Query): Doubt[] {
  const word = EXTREME.exec(prose)?.[0];
  const { outline, top } = query;
  const sorts = outline.includes("order by");
  if (SORTED.test(prose) && !sorts)
    return [{ weight: LIKELY, text: "The question asks for an order, and the query gives none." }];
  if (!word || query.columns.some(({ name }) => isPartOf(word, name))) return [];
  if (!sorts && query.calls("min", "max").length === 0) {
    return [{ weight: GRAVE, text: `The question asks for the ${word}, and the query does not look for it.` }];
  }
  const { order } = query.clauses();
  if (
    !top ||
    !order ||
    top.select.limitCount ||
    /\b(each|per|every)\b/.test(prose) ||
    query.calls("min", "max").length > 0
  )
    return [];
  const number = numbersIn(prose.match(/(?<=\b(top|which|the|first) )\w+ /g)?.join("") ?? "")[0]?.values[0];
  const isSingle =
    /\b((what|who|which) (is|was|has)|(which|what) \w+( \w+)? (is|was|has)|(that|who|which) has)\b/.test(prose) &&
    !SORTED.test(prose);
  const count = number ?? (isSingle ? 1 : undefined);
  const text = `The question asks for the ${word}, and the query gives all.`;
  return count
    ? [{ weight: LIKELY, text, suggestions: [{ splices: [insertion(order.end, ` LIMIT ${count}`)], why: text }] }]
    : [];
}

/** "The highest price" is found by that column. */
export function extremeOf({ prose }: Question, query: Query): Doubt[] {
  const found = EXTREME.exec(prose);
  const next = found ? wordsOf(prose.slice(found.index + found[0].length)).slice(0, 2) : [];
  const dates = query.tables.flatMap((table) =>
    table.columns.flatMap((column): [Table, Column][] => (column.family === "time" ? [[table, column]] : [])),
  );
  const named = measuresNamed(next, query).filter(([, { name }]) => isPartOf(next[0] ?? "", name));
  const [[table, column] = [], ...rivals] = /\b(most recent|latest|newest|earliest)/.test(prose) ? dates : named;
  if (!table || !column || rivals.length > 0 || query.calls("avg", "sum", "count").length > 0) return [];
  const ranking = query.uses.filter(({ block, reference }) => {
    const extremes = block.own("FuncCall").filter((call) => /^(min|max)$/.test(nameOf(call)));
    return block.own("ColumnRef", [block.select.sortClause, extremes]).includes(reference);
  });
  if (ranking.length === 0 || ranking.some((use) => use.column === column)) return [];
  const text = `The question asks for the ${found?.[0]} ${column.name}, and the query goes by ${ranking[0]?.column.name}.`;
  const splices = query.uses
    .filter((use) => use.column === ranking[0]?.column && !query.isListed(use))
    .map(({ reference, block }) => ({ ...spanOf(query.text, reference), text: query.nameFor(table, column, block) }));
  return [{ weight: LIKELY, text, suggestions: [{ splices, why: text }] }];
}

export function unaskedExtremes({ given, prose, isEnglish }: Question, query: Query): Doubt[] {
  const { limit } = query.clauses();
  const cue =
    /\b(most|least|top|bottom|best|worst|first|last|max|min|recent|limit|any|popular|predominant|main|some|sample|example|few|one|range)|\w\west\b/;
  if (!isEnglish || cue.test(given)) return [];
  const text = "The query keeps only some of the rows, though the question does not ask for that.";
  if (query.top && limit) {
    const count = Number(query.text.slice(limit).match(/\d+/));
    if (numbersIn(prose).some(({ values }) => values.includes(count))) return [];
    const mend: Rewrite = { splices: query.without(limit), why: text };
    return [{ weight: LIKELY, text, suggestions: [mend] }];
  }
  const picksRows = query.calls("min", "max").length > 0 && !/\/|\bcase\b/.test(query.outline);
  return picksRows ? [{ weight: LIKELY, text }] : [];
}
