import { type Doubt, LIKELY, type Rewrite, SLIGHT } from "../../analysis/doubt.js";
import type { Query, Use } from "../../analysis/query.js";
import { spanOf } from "../../analysis/repair/site.js";
import {
  isKey,
  isPartOf,
  isPartOfAName,
  keyOf,
  labelOf,
  namesColumn,
  referredBy,
  spells,
} from "../../schema/naming.js";
import type { Column, Table } from "../../schema/snapshot.js";
import { singular, stem, termsOf, wordsOf } from "../../schema/words.js";
import { quoteName } from "../../sql/quote.js";
import { as } from "../../sql/tree.js";
import { isQueryWord, type Question } from "../question.js";
import { NEGATION } from "./conditions.js";

// The tables and columns that a question names should be in its query.

/** The query's tables, and those that they refer to. */
function within({ tables }: Query): Table[] {
  return [...new Set([...tables, ...tables.flatMap((table) => table.links.map((link) => link.to))])];
}

export function uncovered(asked: Question, query: Query): Doubt[] {
  const { columns, tables, snapshot } = query;
  const used = [...tables, ...columns].map(({ name }) => name);
  const described = new Set(columns.flatMap(({ comment = "" }) => termsOf(comment)));
  const literals = query.constants.map(({ value }) => value);
  const left = [...new Set(asked.words)].filter(
    (word) => ![...used, ...literals].some((name) => isPartOf(word, name)) && !described.has(stem(word)),
  );
  const hasLabel = query.uses.some((use) => query.isListed(use) && use.column.family === "text");
  // Another column beside a group would split it.
  const mayShow = (table: Table): boolean =>
    query.top?.select.groupClause
      ? query.uses.some(
          (use) => query.isListed(use) && use.table === table && [keyOf(table), labelOf(table)].includes(use.column),
        )
      : query.outputs.length > 0 && query.aggregates.length === 0;
  const pairs = wordsOf(asked.prose).map((word, at, all) => word + singular(all[at + 1] ?? " "));
  const isLeft = (name: string): boolean =>
    (pairs.includes(wordsOf(name).join("")) && !used.includes(name)) ||
    left.some((word) => isPartOf(word, name) && !isQueryWord(word) && !(hasLabel && /^names?$/.test(word)));

  const missed = within(query).flatMap((table) =>
    table.columns
      .filter((column) => isLeft(column.name) && namesColumn(asked.words, table, column) && !columns.includes(column))
      .filter(
        (column) =>
          !isKey(table, column) || asked.words.some((word) => /^(id|code)s?$/.test(word) && left.includes(word)),
      )
      .filter(() => tables.includes(table) || spells(asked.words, table.name))
      .map((column) => ({ table, column })),
  );
  const unnamed = query.uses.filter((use) => !isAccountedFor(asked, use));
  const ofColumns = [...new Set(missed.map(({ column }) => column.name))].map((name): Doubt => {
    const text = `The question seems to speak of ${name}, which the query does not use.`;
    const suggestions = missed
      .filter(({ column }) => column.name === name)
      .flatMap(({ table, column }) => [
        ...swaps(query, unnamed, table, column, text),
        ...(mayShow(table) ? [{ splices: [query.withOutput(query.nameFor(table, column))], why: text }] : []),
      ]);
    return { weight: 1.5 * SLIGHT, text, suggestions };
  });
  const ofTables = snapshot.tables
    .filter(
      (table) =>
        table.kind === "table" && isLeft(table.name.replace(/_?names?$/, "")) && spells(asked.words, table.name),
    )
    .filter((table) => !missed.some((miss) => miss.table === table || miss.column.name === table.name))
    .filter((table) => !query.uses.some((use) => referredBy(use) === table))
    .map((table): Doubt => {
      const text = `The question seems to speak of ${table.ref}, which the query does not use.`;
      // Rows that refer to it can stand for it.
      return { weight: within(query).includes(table) ? SLIGHT / 2 : 1.5 * SLIGHT, text };
    });
  const stray = [...new Map(unnamed.map((use) => [use.column, use])).values()].map(({ column, block, reference }) => {
    const text = `The query uses ${column.name}, which the question does not seem to speak of.`;
    const isNullTest = block
      .own("NullTest")
      .some(({ arg, nulltesttype }) => as(arg, "ColumnRef") === reference && nulltesttype === "IS_NULL");
    const dropped = isNullTest && !NEGATION.test(asked.given) && query.withoutConditionAt(reference.location, block);
    return { weight: SLIGHT / 2, text, suggestions: dropped ? [{ splices: [dropped], why: text }] : [] };
  });
  return [...ofColumns, ...ofTables.slice(0, 2), ...(asked.isEnglish ? stray : [])];
}

function isAccountedFor({ given, matches }: Question, { table, column }: Use): boolean {
  const words = wordsOf(given).filter((word) => word.length > 1);
  return (
    isKey(table, column) ||
    column === labelOf(table) ||
    matches.some((match) => match.column === column) ||
    words.some((word) => isPartOf(word, column.name) && !isPartOf(word, table.name))
  );
}

/** Puts a column that the question names in the place of one that it does not. */
function swaps(query: Query, unnamed: Use[], table: Table, column: Column, why: string): Rewrite[] {
  const alike = [...new Set(unnamed.map((use) => use.column))].filter(
    ({ family }) => family === column.family || column.family === "number",
  );
  return alike.map((other) => ({
    splices: unnamed
      .filter((use) => use.column === other)
      .map(({ reference, block }) => ({ ...spanOf(query.text, reference), text: query.nameFor(table, column, block) })),
    why,
  }));
}

/** "All information about the boats" is every column. */
export function wholeRows({ prose }: Question, query: Query): Doubt[] {
  const { top, outputs, snapshot } = query;
  const word = /\b(?<=(?:all|the|show|list|find|give|me|full|their) )(info|information|details|everything)\b/.exec(
    prose,
  );
  if (!top || !word || top.own("A_Star").length > 0 || query.aggregates.length > 0 || top.select.groupClause) return [];
  const source = top.column(outputs[0]?.val)?.source;
  const isName = snapshot.tables.some(({ columns }) => columns.some(({ name }) => isPartOf(word[0], name)));
  if (!source || isName) return [];
  const text = "The question asks for whole rows, and the query shows only some columns.";
  const star = top.sources.length > 1 ? `${quoteName(source.alias)}.*` : "*";
  const isAlone = outputs.every(({ val }) => top.column(val)?.source === source);
  const splice = isAlone ? { ...query.clauses().select, text: star } : query.withOutput(star);
  return [{ weight: SLIGHT, text, suggestions: [{ splices: [splice], why: text }] }];
}

/** Someone who asks which customer wants the whole name. */
export function halfNames({ prose, isEnglish }: Question, query: Query): Doubt[] {
  const [half, ...others] = query.shown.filter(({ column }) => isPartOfAName(column));
  const parts = half?.table.columns.filter(isPartOfAName) ?? [];
  const reference = query.uses.find((use) => use.column === half?.column && query.isListed(use))?.reference;
  if (!half || !reference || others.length > 0 || parts.length !== 2 || !isEnglish) return [];
  if (/\b(first|last|given|family|sur) ?names?\b/.test(prose)) return [];
  const text = `${half.column.name} alone does not say who is meant.`;
  const names = parts.map((column) => query.nameFor(half.table, column)).join(", ");
  // An alias, or a position in GROUP BY or ORDER BY, would come to mean another column.
  const isFixed = query.outputs.some(({ name, val }) => name && as(val, "ColumnRef") === reference);
  const other = parts.find((column) => column !== half.column) as Column;
  const splice =
    isFixed || /(by|,) \d/.test(query.outline)
      ? query.withOutput(query.nameFor(half.table, other))
      : { ...spanOf(query.text, reference), text: names };
  return [{ weight: SLIGHT, text, suggestions: [{ splices: [splice], why: text }] }];
}

/** Someone who asks which customer wants a name, and not only a key. */
export function bareKeys({ words, prose }: Question, query: Query): Doubt[] {
  const { shown } = query;
  if (!/^(which|who)\b/.test(prose) || words.some((word) => /^(id|code|key)s?$/.test(word))) return [];
  return shown.flatMap((bound): Doubt[] => {
    const owner = referredBy(bound) ?? (String(bound.table.primaryKey) === bound.column.name ? bound.table : undefined);
    const label = owner && labelOf(owner);
    if (!owner || !label || label === bound.column || bound.column.family !== "number") return [];
    if (shown.some(({ table, column }) => table === owner && column.family === "text")) return [];
    const text = `A key alone does not say which row of ${owner.ref} is meant.`;
    return [
      {
        weight: LIKELY / 2,
        text,
        suggestions: [{ splices: [query.withOutput(query.nameFor(owner, label))], why: text }],
      },
    ];
  });
}
