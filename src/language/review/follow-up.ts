import { type Doubt, GRAVE, LIKELY, SLIGHT } from "../../analysis/doubt.js";
import type { Query, Use } from "../../analysis/query.js";
import { spells } from "../../schema/naming.js";
import type { Column, Table } from "../../schema/snapshot.js";
import { fold } from "../../schema/words.js";
import { insertion, isWithin } from "../../sql/text.js";
import { as } from "../../sql/tree.js";
import type { Question } from "../question.js";

// "Only those from Bergen" is the question before it, with one thing changed.

const GOES_ON =
  /^\W*(only|just|now|and|also|but|same|what about|how about|by|per|how many( are there| in total)?\W*$)|\b(those|these|them|they|the above|ones)\b|^\W*(\w+,? ){0,3}their\b/;
const NARROWS = /^\W*(only|just|and|but|what about|how about|(of|among) (those|these|them),? only)\b/;
const HOW_MANY = /^\W*how many( of (them|those|these))?( are there| is that| in total)?\W*$/;
const REGROUPS = /^\W*((now|and|split|grouped|broken down) )*(by|per|for each) \w+( \w+)?( instead)?\W*$/;
const ADDS = /\b(also|as well|too\W*$|(order|sort|rank) (them|those|these))/;
const WIDENS = /\b(all|overall|instead|regardless|any|other|rest|whole|without)\b/;

export function goesOn({ prose, previous }: Question): boolean {
  return previous !== undefined && GOES_ON.test(prose);
}

export function followUp(asked: Question, query: Query): Doubt[] {
  const { previous, prose } = asked;
  if (!previous) return [];
  if (!goesOn(asked))
    return keepsAValue(asked, previous, query) && !WIDENS.test(prose) ? lostConditions(previous, query) : [];
  const by = REGROUPS.test(prose) && previous.aggregates.length > 0 ? columnsNamed(asked, previous) : [];
  if (by.length > 0) return regrouped(by, previous, query);
  if (
    previous.outline === query.outline &&
    String(previous.constants.map(({ value }) => value)) === String(query.constants.map(({ value }) => value))
  ) {
    return [{ weight: GRAVE, text: "This is the same query as for the question before." }];
  }
  if (HOW_MANY.test(prose) && /^select distinct|group by|union|intersect|except/.test(previous.outline)) {
    return countOf(previous, query);
  }
  const shape = ({ outputs }: Query): string =>
    String(outputs.map(({ val }) => (as(val, "FuncCall") ? "figure" : "value")));
  const reshaped =
    NARROWS.test(prose) && asked.matches.length + asked.numbers.length > 0 && shape(previous) !== shape(query);
  return [
    ...(WIDENS.test(prose.replace(/all (of )?(those|these|them)/, ""))
      ? []
      : [...lostConditions(previous, query), ...lostGroupTest(previous, query)]),
    ...(ADDS.test(prose) ? lostOutputs(previous, query) : []),
    ...(reshaped
      ? [{ weight: 1.5 * SLIGHT, text: "The query gives another kind of result than the one before." }]
      : []),
  ];
}

/** A query that tests for a value which only the turn before gave has taken the question to go on from it. */
function keepsAValue({ line }: Question, previous: Query, query: Query): boolean {
  const tested = (of: Query): string[] =>
    of.constants
      .filter(({ node }) => of.top?.own("A_Const", of.top.select.whereClause ?? []).includes(node))
      .map(({ value }) => fold(value));
  return tested(query).some((value) => tested(previous).includes(value) && !fold(line).includes(value));
}

/** "How many are there?" counts the rows that were shown, and not those that they were made from. */
function countOf(previous: Query, query: Query): Doubt[] {
  if (query.outline.includes(previous.outline) || query.calls("count").some((call) => call.agg_distinct)) return [];
  const text = "The question asks how many rows the result before had.";
  const splices = [query.replacement(`SELECT count(*) FROM (${previous.text.sql}) AS shown`)];
  return [{ weight: LIKELY, text, suggestions: [{ splices, why: text }] }];
}

type Named = [Table, Column];

/** The columns that a question names, in the query's own tables or else in those that they refer to. */
function columnsNamed({ words }: Question, { tables }: Query): Named[] {
  const namedIn = (table: Table): Named[] =>
    table.columns.filter((column) => spells(words, column.name)).map((column) => [table, column]);
  const own = tables.flatMap(namedIn);
  const parents = new Set(tables.flatMap(({ links }) => links.map(({ to }) => to)));
  return own.length > 0 ? own : [...parents].flatMap(namedIn);
}

/** "Now by rig" is the figure before, for every rig. */
function regrouped(by: Named[], previous: Query, query: Query): Doubt[] {
  const isBy = ({ column }: Use): boolean => by.some(([, named]) => named === column);
  const uses = query.uses.filter(isBy);
  if (query.aggregates.length > 0 && uses.length > 0 && uses.every((use) => query.isListed(use))) {
    return lostConditions(
      previous,
      query,
      uses.map(({ column }) => column),
    );
  }
  const text = `The question asks for the figure before for each ${by[0]?.[1].name}, and the query does not give that.`;
  const { from } = previous.clauses();
  const figures = previous.aggregates.map((call) => previous.text.slice(previous.text.call(call.location ?? 0)));
  const kept = previous
    .conditions()
    .filter((span) => !previous.uses.some((use) => isBy(use) && isWithin(span, use.reference.location)))
    .map((span) => previous.text.slice(span));
  const suggestions = by.flatMap(([table, column]) => {
    const name = previous.nameFor(table, column);
    const sql =
      from &&
      `SELECT ${name}, ${figures.join(", ")} ${previous.text.slice(from)}${previous.where(kept).text} GROUP BY 1 ORDER BY 1`;
    return sql ? [{ splices: [query.replacement(sql)], why: text }] : [];
  });
  return [{ weight: GRAVE, text, suggestions }];
}

function lostGroupTest(previous: Query, query: Query): Doubt[] {
  const [{ having }, { group }] = [previous.clauses(), query.clauses()];
  if (!previous.top || !having || query.outline.includes("having")) return [];
  const clause = previous.text.slice(having);
  const text = `The question before had the condition ${clause}, and this query does not.`;
  return [
    { weight: LIKELY, text, suggestions: group ? [{ splices: [insertion(group.end, ` ${clause}`)], why: text }] : [] },
  ];
}

function lostOutputs(previous: Query, query: Query): Doubt[] {
  return previous.shown.flatMap((shown): Doubt[] => {
    if (!query.top || query.columns.includes(shown.column)) return [];
    const text = `The result before showed ${shown.column.name}, and this one does not.`;
    const splices = [query.withOutput(query.nameFor(shown.table, shown.column))];
    return [{ weight: 1.5 * SLIGHT, text, suggestions: [{ splices, why: text }] }];
  });
}

/** The conditions of the query before, on columns that this one does not test. */
function lostConditions(previous: Query, query: Query, except: Column[] = []): Doubt[] {
  const tested = query.uses
    .filter(({ block, reference }) => block.own("ColumnRef", block.select.whereClause ?? []).includes(reference))
    .map(({ column }) => column)
    .concat(except);
  return previous.conditions().flatMap((span): Doubt[] => {
    const [use, ...others] = previous.uses.filter(
      (each) => each.block === previous.top && isWithin(span, each.reference.location),
    );
    if (!use || others.length > 0 || use.reference.location !== span.start || tested.includes(use.column)) return [];
    const name = previous.text.span(span.start, 2 * (use.reference.fields?.length ?? 1) - 1);
    const condition = query.nameFor(use.table, use.column) + previous.text.slice({ start: name.end, end: span.end });
    const text = `The question before had the condition ${previous.text.slice(span)}, and this query does not.`;
    return [
      {
        weight: LIKELY,
        text,
        suggestions: query.top ? [{ splices: [query.withCondition(condition)], why: text }] : [],
      },
    ];
  });
}
