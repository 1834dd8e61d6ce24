import { type Doubt, GRAVE, LIKELY } from "../../analysis/doubt.js";
import type { Query } from "../../analysis/query.js";
import { spanOf } from "../../analysis/repair/site.js";
import { isPartOf, labelOf, namesColumn, spells } from "../../schema/naming.js";
import { wordsOf } from "../../schema/words.js";
import { insertion } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import { type Question, wordsAfter } from "../question.js";
import { measuresNamed } from "./counts.js";

// What a question says about averages, totals, groups and ratios, set against what its query does.

const EACH = /\b(each|per|every|by)\b/;
const CUES = {
  avg: /\b(average|mean|avg)\b/,
  sum: /\b(total(?! (?:number|count))|sum|combined)\b/,
  max: /\b(max|maximum)\b/,
  min: /\b(min|minimum)\b/,
};
const MEANING = { avg: "an average", sum: "a total", max: "a maximum", min: "a minimum" };

export function missingAggregates({ prose }: Question, query: Query): Doubt[] {
  return Object.entries(CUES).flatMap(([name, cue]): Doubt[] => {
    const word = cue.exec(prose)?.[0];
    if (!word || query.calls(name).length > 0) return [];
    if (query.columns.some((column) => isPartOf(word, column.name) || wordsOf(column.name).includes(name))) return [];
    const isExtreme = name === "max" || name === "min";
    if ((isExtreme && query.outline.includes("order by")) || (name === "sum" && query.calls("count").length > 0))
      return [];
    const text = `The question asks for ${MEANING[name as keyof typeof CUES]}, and the query takes none.`;
    const words = wordsAfter(prose, cue);
    const suggestions = query.outputs.flatMap(({ val }) => {
      const [bound, reference] = [query.top?.column(val), as(val, "ColumnRef")];
      if (!bound || !reference || !words.some((each) => isPartOf(each, bound.column.name))) return [];
      const { start, end } = spanOf(query.text, reference);
      return [{ splices: [insertion(start, `${name}(`), insertion(end, ")")], why: text }];
    });
    const added = measuresNamed(words, query).map(([table, column]) => ({
      splices: [query.withOutput(`${name}(${query.nameFor(table, column)})`)],
      why: text,
    }));
    return [
      { weight: name === "sum" ? LIKELY : GRAVE, text, suggestions: query.aggregates.length > 0 ? added : suggestions },
    ];
  });
}

const ACCOUNTS_FOR = {
  count:
    /\b(many|number|count|total|most|least|fewest|more|fewer|less|times|often|frequen|popular|common|ratio|percent|proportion|share|per\b|amount|top|only|exactly|both|all\b)/,
  avg: /\b(average|mean|avg|typical)/,
  sum: /\b(total|sum|combined|together|overall|how m|number|most|least|top|best|est\b|revenue|sales|value|worth|cost|amount|spen[dt]|earn|ratio|percent|share|each|per\b|by\b)|est\b/,
};

export function unaskedAggregates({ given, isEnglish }: Question, query: Query): Doubt[] {
  // "Orders in the last week" may ask for a list or for a figure.
  if (!/\b(what|which|who|when|where|how|list|show|find|give|return|tell|name)\b/.test(given)) return [];
  // Beside a list of groups, a figure that was not asked for does no harm.
  const shown = query.top?.select.groupClause ? query.aggregates : [];
  return Object.entries(ACCOUNTS_FOR).flatMap(([name, cue]): Doubt[] => {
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
        suggestions: bare ? [{ splices: [{ ...span, text: bare }], why: text }] : [],
      },
    ];
  });
}

export function grouping({ prose, given, isEnglish }: Question, query: Query): Doubt[] {
  const { top, aggregates, outputs } = query;
  if (!top || aggregates.length === 0) return [];
  const each = /\b(each|per)\b/;
  if (!top.select.groupClause && each.test(prose) && !query.outline.includes("group by")) {
    const words = wordsAfter(prose, each);
    const text = "The question asks for a figure for each of several things, and the query gives one for all.";
    const suggestions = query.snapshot.tables.flatMap((table) => {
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
    return suggestions.length > 0 || prose.includes("each") ? [{ weight: GRAVE, text, suggestions }] : [];
  }
  const { group, having, order, select } = query.clauses();
  const asksForOne =
    /(^\W*|, )(how many|count|(what is|find|give( me)?|return|show) the (total |average )?(number|count|total|average))\b/.test(
      prose,
    );
  if (
    !group ||
    having ||
    !isEnglish ||
    !asksForOne ||
    EACH.test(given) ||
    /\b(and|(?<!(number of|how many) )different|most|least|group)\b|est\b/.test(prose)
  )
    return [];
  const text = "The question asks for one figure, and the query gives one for each group.";
  const figures = outputs
    .flatMap(({ val }) => as(val, "FuncCall") ?? [])
    .map((call) => query.text.slice(query.text.call(call.location ?? 0)));
  const splices = [{ ...select, text: figures.join(", ") }, ...query.without(group), ...query.without(order)];
  return [{ weight: LIKELY, text, suggestions: figures.length > 0 ? [{ splices, why: text }] : [] }];
}

export function ratios({ prose }: Question, query: Query): Doubt[] {
  const word = /\b(ratio|proportion|percentage|percent|fraction)\b/.exec(prose)?.[0];
  if (!word || query.outline.includes("/") || query.calls("avg").length > 0) return [];
  if (query.columns.some(({ name }) => isPartOf(word, name) || /pct|rate/i.test(name))) return [];
  return [{ weight: LIKELY, text: `The question asks for a ${word}, and the query divides nothing.` }];
}
