import type { Block } from "../../analysis/block.js";
import { gapBetween } from "../../analysis/checks/values.js";
import { type Doubt, GRAVE, LIKELY, type Rewrite, SLIGHT } from "../../analysis/doubt.js";
import { type Filter, filtersOf } from "../../analysis/filters.js";
import type { Query } from "../../analysis/query.js";
import { spanOf } from "../../analysis/repair/site.js";
import type { Match } from "../../schema/matches.js";
import { isKey, isPartOf, namesColumn } from "../../schema/naming.js";
import { fold, wordsOf } from "../../schema/words.js";
import { operatorOf } from "../../sql/expressions.js";
import { quoteText } from "../../sql/quote.js";
import { as } from "../../sql/tree.js";
import { numbersIn, type Question } from "../question.js";

// The values that a question mentions should be in its query, in the columns that hold them, and no others should.

const squash = (text: string): string => wordsOf(text).join("");

export function missingValues(asked: Question, query: Query): Doubt[] {
  const written = query.constants.map(({ value }) => squash(value)).filter(Boolean);
  const isWritten = (value: string): boolean =>
    written.some((each) => each.includes(squash(value)) || gapBetween(value, each) <= 0.2);
  const names = [...query.tables, ...query.columns].map(({ name }) => name);
  const stored = [...new Set(asked.matches.map(({ value }) => squash(value)))].flatMap((value): Doubt[] => {
    const matches = asked.matches.filter((match) => squash(match.value) === value);
    const { value: shown } = matches[0] as Match;
    // "dogs" may be a table as well as a kind of pet.
    if (isWritten(shown) || names.some((name) => isPartOf(fold(shown), name))) return [];
    const suggestions = matches.map(({ table, column, value }) => ({
      splices: [query.withCondition(`${query.nameFor(table, column)} = ${quoteText(value)}`)],
      why: `The question mentions ${quoteText(value)}, which ${table.ref}.${column.name} holds.`,
    }));
    return [{ weight: LIKELY, text: unused(quoteText(shown)), suggestions: query.top ? suggestions : [] }];
  });
  const quoted = asked.quoted
    .filter((text) => !isWritten(text) && !squash(query.text.sql).includes(squash(text)))
    .filter((text) => !asked.matches.some(({ value }) => squash(value) === squash(text)));

  const figures = (query.text.sql.replace(/\bt\d\b/gi, "").match(/\d+(\.\d+)?/g) ?? []).map(Number);
  const parts = [...figures, ...figures.map(Math.floor)];
  const numbers = asked.numbers.filter(
    ({ values }) =>
      !values.some((value) =>
        parts.some((part) => Math.abs(part - value) <= (value > 2 ? 1 : 0) || part === value - 1),
      ),
  );
  return [
    ...stored,
    ...quoted.map((text) => ({
      weight: LIKELY,
      text: unused(quoteText(text)),
      suggestions: searches(asked, query, text),
    })),
    ...numbers.map(({ written }) => ({ weight: GRAVE, text: unused(written) })),
  ];
}

/** "With 'sea' in its name" looks inside a column that the question names, the most fully named first. */
function searches({ prose, words }: Question, query: Query, text: string): Rewrite[] {
  if (!query.top || !/\b(contain\w*|substring|includ\w+|in (its|their|the))\b/.test(prose)) return [];
  const pattern = quoteText(`%${text.replace(/[\\%_]/g, "\\$&")}%`);
  return query.tables
    .flatMap((table) => table.columns.map((column) => ({ table, column })))
    .filter(({ table, column }) => column.family === "text" && namesColumn(words, table, column))
    .sort((a, b) => wordsOf(b.column.name).length - wordsOf(a.column.name).length)
    .map(({ table, column }) => ({
      splices: [query.withCondition(`${query.nameFor(table, column)} ILIKE ${pattern}`)],
      why: `The question looks for ${quoteText(text)} in ${column.name}.`,
    }));
}

/** "Active members" tests `is_active`. */
export function missingFlags({ prose, samples, isEnglish }: Question, query: Query): Doubt[] {
  if (!isEnglish || /\b(whether|if)\b/.test(prose)) return [];
  return query.tables.flatMap((table) =>
    table.columns.flatMap((column): Doubt[] => {
      const word = wordsOf(column.name)
        .join("")
        .replace(/^(is|has)(?=.{4})/, "");
      const values = samples.get(column)?.values ?? [];
      const yes = values.find((value) => /^(t|y|yes|true)$/i.test(value));
      const isSpelt =
        yes !== undefined && values.length === 2 && values.some((value) => /^(f|n|no|false)$/i.test(value));
      const said = new RegExp(`\\b(non-?|un|in)?${word}\\b`).exec(prose);
      if (!said || (column.type !== "boolean" && !isSpelt) || query.uses.some((use) => use.column === column))
        return [];
      // The block that reads the table may be a subquery, which a "not" before it already turns round.
      const block = query.blocks.findLast(({ sources }) => sources.some((source) => source.table === table));
      const isDenied = !!said[1] || (block === query.top && /(\bnot|n't) (\w+ )?$/.test(prose.slice(0, said.index)));
      const name = query.nameFor(table, column, block);
      const condition = isSpelt
        ? `${name} ${isDenied ? "<>" : "="} ${quoteText(yes)}`
        : `${isDenied ? "NOT " : ""}${name}`;
      const text = `The question says "${said[0]}", and the query does not test ${column.name}.`;
      return [{ weight: LIKELY, text, suggestions: [{ splices: [query.withCondition(condition, block)], why: text }] }];
    }),
  );
}

function unused(what: string): string {
  return `The question mentions ${what}, and the query does not use it.`;
}

/** A value that the question mentions, compared with another column than the one that holds it. */
export function misplacedValues(asked: Question, query: Query): Doubt[] {
  return query.blocks.flatMap((block) =>
    filtersOf(block).flatMap((filter): Doubt[] => {
      const { column, table, value } = filter;
      const holders = asked.matches.filter((match) => squash(match.value) === squash(value));
      const linked = table.links.filter((link) => link.from === table && String(link.columns) === column.name);
      const isHeld = (match: Match): boolean =>
        match.column === column ||
        linked.some(({ to, targets }) => to === match.table && String(targets) === match.column.name);
      if (holders.length === 0 || holders.some(isHeld)) return [];
      // The samples are not whole, so a text column may hold the value too. Running the query tells.
      const weight = column.family === "text" && !isKey(table, column) ? SLIGHT : GRAVE;
      const suggestions = holders.map((match) => moved(query, block, filter, match));
      return [
        {
          weight,
          text: `${quoteText(value)} is stored in ${holders[0]?.table.ref}.${holders[0]?.column.name}.`,
          suggestions,
        },
      ];
    }),
  );
}

function moved(query: Query, block: Block, { literal }: Filter, { table, column, value }: Match): Rewrite | undefined {
  const comparison = block.own("A_Expr").findLast((each) => block.own("A_Const", each).includes(literal));
  const reference = as(comparison?.lexpr, "ColumnRef");
  if (!reference) return undefined;
  return {
    splices: [
      { ...spanOf(query.text, reference), text: query.nameFor(table, column, block) },
      { ...query.text.span(literal.location), text: quoteText(value) },
    ],
    why: `${quoteText(value)} is stored in ${table.ref}.${column.name}.`,
  };
}

/** A value that is mentioned once, and must be in two columns at a time. */
export function repeatedValues({ line }: Question, query: Query): Doubt[] {
  const spans = query.conditions();
  const filters = (query.top ? filtersOf(query.top) : []).map((filter) => ({
    ...filter,
    place: spans.findLast(({ start }) => start <= (filter.literal.location ?? 0)),
  }));
  return filters.flatMap((filter, at): Doubt[] => {
    const first = filters
      .slice(0, at)
      .find(({ value, place }) => value === filter.value && place && place !== filter.place);
    if (!first || squash(line).split(squash(filter.value)).length > 2) return [];
    const text = `The question mentions ${quoteText(filter.value)} once, and the query tests two columns for it.`;
    const suggestions = [filter, first].flatMap(({ literal }) => query.withoutConditionAt(literal.location) ?? []);
    return [{ weight: GRAVE, text, suggestions: suggestions.map((splice) => ({ splices: [splice], why: text })) }];
  });
}

/** A condition on a value that nothing in the question accounts for. */
export function inventedValues(asked: Question, query: Query): Doubt[] {
  if (!asked.isEnglish) return [];
  const words = wordsOf(asked.given);
  const said = ` ${words.join(" ")} `;
  const numbers = numbersIn(asked.given).flatMap(({ values }) => values);
  const isGiven = (value: string, isText: boolean): boolean => {
    if (isText && said.includes(` ${wordsOf(value).join(" ")} `)) return true;
    if (!isText || /^[\d.]+$/.test(value))
      return (
        Number(value) <= Math.max(1, asked.matches.length) ||
        numbers.some((number) => Math.abs(number - Number(value)) <= 1)
      );
    // A date is given by its year, or else relative to today.
    if (/^\d{4}-\d\d/.test(value)) return /\b(\d{4}|today|yesterday|ago|this|last|past|next)\b/.test(asked.given);
    if (/^\d+ \w+$/.test(value))
      return /\b(ago|this|last|past|next|recent|within|since|yesterday|today|older|days|weeks|months|years)/.test(
        asked.given,
      );
    // Codes and flags, such as 'F' and 'true', stand for words that cannot be checked.
    if (squash(value).length <= 2 || /^(true|false|yes)$/i.test(value)) return true;
    // An abbreviation stands for a name in the question, or for a word that begins as it does.
    if (squash(value).length === 3)
      return / \p{Lu}/u.test(asked.line) || words.some((word) => word[0] === squash(value)[0]);
    return wordsOf(value).some((part) =>
      words.some(
        (word) =>
          word.length > 2 &&
          (gapBetween(part, word) <= 0.34 || word.slice(0, 2) + word.at(3) === part.slice(0, 2) + part.at(3)),
      ),
    );
  };

  return query.blocks.flatMap((block) => {
    const tests = block.own("A_Expr", [block.select.whereClause, block.select.havingClause]);
    // A CASE or a FILTER bends a figure as surely as a WHERE does.
    const computed = block
      .own("A_Expr", block.select.targetList ?? [])
      .filter((each) => /^[<>=]+$/.test(operatorOf(each)));
    const operands = [...tests, ...computed]
      .flatMap(({ rexpr }) => as(rexpr, "List")?.items ?? [rexpr])
      .map((node) => as(as(node, "TypeCast")?.arg ?? node, "A_Const"));
    return query.constants.flatMap(({ node, value, isText }): Doubt[] => {
      if (!operands.includes(node) || isGiven(value, isText)) return [];
      const culprit = query.text.slice(query.text.span(node.location));
      const text = `The query tests for ${culprit}, which the question does not mention.`;
      if (block.own("A_Const", computed).includes(node)) return [{ weight: LIKELY, text, culprit }];
      // A subquery that loses its only condition says nothing any more.
      const place =
        block.outer && query.conditions(block).length === 1 && query.withoutConditionAt(node.location, block.outer);
      const dropped = place || query.withoutConditionAt(node.location, block);
      const splices = dropped ? [dropped] : query.without(query.clauses(block).having);
      return [{ weight: LIKELY, text, culprit, suggestions: [{ splices, why: text }] }];
    });
  });
}
