import type { BoundColumn } from "../../analysis/block.js";
import { type Doubt, GRAVE, LIKELY, SLIGHT } from "../../analysis/doubt.js";
import type { Query } from "../../analysis/query.js";
import { spanOf } from "../../analysis/repair/site.js";
import { isKey, isPartOf, isPartOfAName, keyOf, labelOf, namesColumn, spells } from "../../schema/naming.js";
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

/** Groups are split by a column that is not shown, or two people are taken for one because they share a name. */
export function groupKeys({ prose }: Question, query: Query): Doubt[] {
  const { top, shown } = query;
  const { group } = query.clauses();
  const keys = (top?.select.groupClause ?? []).map((node) => top?.column(node));
  if (!top || !group || !keys.every((key) => key !== undefined) || top.own("A_Star").length > 0) return [];
  const isShown = ({ column }: BoundColumn): boolean => shown.some((each) => each.column === column);
  const isPersonal = ({ column }: BoundColumn): boolean => isPartOfAName(column);

  const person = keys.find(isPersonal);
  const id = person && keyOf(person.table);
  const isAboutNames = /\b(each|per|every|common|frequent|popular|same|share\w*) (\w+ )?(sur)?names?\b/.test(prose);
  if (id && top.sources.length > 1 && !isAboutNames && !keys.some(({ table, column }) => isKey(table, column))) {
    const text = `Rows of ${person.table.ref} that share a name are counted as one.`;
    const splices = [insertion(group.end, `, ${query.nameFor(person.table, id)}`)];
    return [{ weight: SLIGHT, text, suggestions: [{ splices, why: text }] }];
  }
  const stray = keys.find((key) => !isShown(key) && !isKey(key.table, key.column) && !isPersonal(key));
  const words = wordsOf(prose);
  if (!stray || !keys.some(isShown) || words.some((word) => isPartOf(word, stray.column.name))) return [];
  const text = `The groups are split by ${stray.column.name}, which is neither asked for nor shown.`;
  const kept = keys.filter((key) => key !== stray).map(({ table, column }) => query.nameFor(table, column));
  const splices = [{ ...group, text: `GROUP BY ${kept.join(", ")}` }];
  return [{ weight: SLIGHT, text, suggestions: [{ splices, why: text }] }];
}

export function ratios({ prose }: Question, query: Query): Doubt[] {
  const word = /\b(ratio|proportion|percentage|percent|fraction)\b/.exec(prose)?.[0];
  if (!word || query.outline.includes("/") || query.calls("avg").length > 0) return [];
  if (query.columns.some(({ name }) => isPartOf(word, name) || /pct|rate/i.test(name))) return [];
  return [{ weight: LIKELY, text: `The question asks for a ${word}, and the query divides nothing.` }];
}
