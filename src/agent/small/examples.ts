import type { Example } from "../../notes/notes.js";
import { joinCondition } from "../../schema/describe.js";
import { keyOf, spells } from "../../schema/naming.js";
import type { Samples } from "../../schema/samples.js";
import { type Column, type Link, otherEnd, type Table } from "../../schema/snapshot.js";
import { singular, wordsOf } from "../../schema/words.js";
import { quoteName, quoteText } from "../../sql/quote.js";

// A small model copies what it is shown. Examples made from the schema itself show it the real names and joins.

/** A reply that is begun with SELECT has this one way to say that the schema holds no answer. */
export const NO_QUERY = "SELECT NULL";

const SHARE = /\b(proportion|percent(age)?|fraction|share|rate|out of)\b/i;

const spoken = ({ name }: { name: string }): string => wordsOf(name).join(" ");
const one = (table: Table): string => singular(spoken(table));
const many = (table: Table): string =>
  `${one(table)
    .replace(/(?<=[^aeiou])y$/, "ie")
    .replace(/(?<=s|x|ch|sh)$/, "e")}s`;
const sql = (column: Column): string => quoteName(column.name);

/** A table, with the parts that its columns can play in a question. */
interface Cast {
  table: Table;
  label: Column | undefined;
  measure: Column | undefined;
  category: Column | undefined;
  date: Column | undefined;
}

function castOf(table: Table, samples: Samples): Cast {
  const keys = new Set([
    ...table.primaryKey,
    ...table.links.flatMap((link) => (link.from === table ? link.columns : link.targets)),
  ]);
  const plain = table.columns.filter(({ name, generated }) => !keys.has(name) && !/id$/i.test(name) && !generated);
  const texts = plain.filter((column) => column.family === "text" && wordsIn(column, samples).length > 0);
  const named = plain.find(({ name, family }) => family === "text" && /name|title/i.test(name));
  const label = named ?? texts[0];
  const valued = plain.filter((column) => column !== label && wordsIn(column, samples).length > 1);
  const numbers = plain.filter((column) => column.family === "number");
  return {
    table,
    label,
    measure: numbers.find(({ name }) => !/year|code|no$|number$|zip/i.test(name)) ?? numbers[0],
    category: valued.find((column) => column.labels || samples.get(column)?.category) ?? valued[0],
    date: table.columns.find(({ name, type }) => /^(date|timestamp)/.test(type) && !/update|modif|birth/i.test(name)),
  };
}

const outgoing = (table: Table): Link[] => table.links.filter((link) => link.from === table);
const isBridge = ({ table, label }: Cast): boolean =>
  !label && outgoing(table).length === 2 && table.columns.length <= 4;

/** Those of a column's values that are short words. */
function wordsIn(column: Column, samples: Samples): string[] {
  return (column.labels ?? samples.get(column)?.values ?? []).filter((value) =>
    /^\p{L}[^@]{0,20}(?<=\S)$/u.test(value),
  );
}

/** One with a `cue` is spared where time is short, unless the question holds that cue. */
export interface CuedExample extends Example {
  cue?: RegExp;
}

export function readExamples(tables: Table[], samples: Samples): CuedExample[] {
  const cast = tables.filter((table) => table.kind === "table").map((table) => castOf(table, samples));
  const links = cast.flatMap((child) =>
    child.table.links.flatMap((link) => {
      const label = cast.find(({ table }) => table === link.to)?.label;
      // Of two links between the same tables, a question could not say which it means.
      const plain = child.table.links.filter(({ from, to }) => from === link.from && to === link.to).length === 1;
      if (link.from !== child.table || link.to === link.from || link.columns.length > 1 || !label || !plain) return [];
      const join = `${link.to.ref} JOIN ${link.from.ref} ON ${joinCondition(link)}`;
      // The rows of a table that only pairs two others are spoken of as those of the far one.
      const onward = isBridge(child) ? outgoing(child.table).find(({ to }) => to !== link.to) : undefined;
      const children = many(onward?.to ?? link.from);
      const measure = onward ? undefined : child.measure;
      return [{ link, onward, children, measure, label, join, name: `${link.to.ref}.${sql(label)}` }];
    }),
  );
  const bridged = links.flatMap(({ onward, ...near }) => {
    const label = cast.find(({ table }) => table === onward?.to)?.label;
    const [value] = label ? wordsIn(label, samples) : [];
    return onward && label && value ? [{ ...near, onward, far: `${onward.to.ref}.${sql(label)}`, value }] : [];
  });
  // Each example takes the next table or link in turn, so that between them they show as many as they can.
  let turn = 0;
  const next = <T>(choices: T[]): T[] => (choices.length > 0 ? [choices[turn++ % choices.length] as T] : []);
  const measured = cast.flatMap(({ table, label, measure }) => (measure ? [{ table, label, measure }] : []));
  const ranked = measured.flatMap(({ label, ...rest }) => (label ? [{ ...rest, label }] : []));
  const grouped = cast.flatMap(({ category, ...rest }) => (category ? [{ ...rest, category }] : []));
  const dated = cast.flatMap(({ table, date }) => (date ? [{ table, date }] : []));

  return [
    ...next(links).map(({ link, children, label, join, name }) => ({
      question: `What is the ${spoken(label)} of the ${one(link.to)} with the most ${children}?`,
      sql: `SELECT ${name} FROM ${join} GROUP BY ${name} ORDER BY count(*) DESC LIMIT 1`,
    })),
    { question: "Why do glaciers look blue?", sql: NO_QUERY },
    ...next(ranked).map(({ table, label, measure }) => ({
      cue: /\b(than|above|below|over|under) (the )?(average|mean)/i,
      question: `What are the ${spoken(label)} and ${spoken(measure)} of ${many(table)} whose ${spoken(measure)} is above average?`,
      sql: `SELECT ${sql(label)}, ${sql(measure)} FROM ${table.ref} WHERE ${sql(measure)} > (SELECT avg(${sql(measure)}) FROM ${table.ref})`,
    })),
    ...next(links).map(({ link, children, label }) => ({
      cue: /\b(not|no|never|without)\b|n't\b/i,
      question: `List the ${spoken(label)} of ${many(link.to)} that have no ${children}.`,
      sql: `SELECT ${sql(label)} FROM ${link.to.ref} WHERE ${quoteName(String(link.targets))} NOT IN (SELECT ${quoteName(String(link.columns))} FROM ${link.from.ref}${nullGuard(link)})`,
    })),
    ...next(grouped).map(({ table, category }) => ({
      cue: /\b(at least|at most|(more|fewer|less) than|or more)\b/i,
      question: `Show each ${spoken(category)} with at least 2 ${many(table)}, and how many it has.`,
      sql: `SELECT ${sql(category)}, count(*) FROM ${table.ref} GROUP BY ${sql(category)} HAVING count(*) >= 2`,
    })),
    ...next(grouped).flatMap(({ table, category }) =>
      wordsIn(category, samples)
        .slice(0, 1)
        .map((value) => ({
          cue: SHARE,
          question: `What is the ratio of ${value} ${many(table)} to all ${many(table)}?`,
          sql: `SELECT count(*) FILTER (WHERE ${sql(category)} = ${quoteText(value)}) * 1.0 / count(*) FROM ${table.ref}`,
        })),
    ),
    ...next(dated).map(({ table, date }) => ({
      cue: /\b(dai|(day|week|month|quarter|year))(s|ly)?\b/i,
      question: `How many ${many(table)} were there per month in the past 90 days?`,
      sql: `SELECT date_trunc('month', ${sql(date)}) AS month, count(*) FROM ${table.ref} WHERE ${sql(date)} >= current_date - interval '90 days' GROUP BY 1 ORDER BY 1`,
    })),
    ...next(links).map(({ link, children, measure, join, name }) => ({
      question: `What is the ${measure ? `total ${spoken(measure)}` : "number"} of ${children} for each ${one(link.to)}?`,
      sql: `SELECT ${name}, ${measure ? `sum(${link.from.ref}.${sql(measure)})` : "count(*)"} FROM ${join} GROUP BY ${name}`,
    })),
    ...next(links).flatMap(({ children, label, join, name }) =>
      wordsIn(label, samples)
        .slice(0, 1)
        .map((value) => ({
          question: `How many ${children} does ${value} have?`,
          sql: `SELECT count(*) FROM ${join} WHERE ${name} = ${quoteText(value)}`,
        })),
    ),
    ...next(bridged).map(({ link, onward, label, join, name, far, value }) => ({
      question: `Find the ${spoken(label)} of ${many(link.to)} with the ${one(onward.to)} ${value}.`,
      sql: `SELECT ${name} FROM ${join} JOIN ${onward.to.ref} ON ${joinCondition(onward)} WHERE ${far} = ${quoteText(value)}`,
    })),
    ...next(grouped).map(({ table, category }) => ({
      cue: /\b(common|frequent|popular)/i,
      question: `Which ${spoken(category)} is the most common among ${many(table)}?`,
      sql: `SELECT ${sql(category)} FROM ${table.ref} GROUP BY ${sql(category)} ORDER BY count(*) DESC LIMIT 1`,
    })),
    ...next(measured).map(({ table, measure }) => ({
      cue: /\b(maximum|minimum)\b/i,
      question: `Give the average and maximum ${spoken(measure)} of all ${many(table)}.`,
      sql: `SELECT avg(${sql(measure)}), max(${sql(measure)}) FROM ${table.ref}`,
    })),
    ...next(ranked).map(({ table, label, measure }) => ({
      question: `What is the ${spoken(label)} of the ${one(table)} with the lowest ${spoken(measure)}?`,
      sql: `SELECT ${sql(label)} FROM ${table.ref} ORDER BY ${sql(measure)} ASC LIMIT 1`,
    })),
    ...next(cast).map(({ table }) => ({
      cue: /^how many \w+( \w+)? are there\W*$/i,
      question: `How many ${many(table)} are there?`,
      sql: `SELECT count(*) FROM ${table.ref}`,
    })),
  ];
}

/**
 * A ratio has several shapes, and a small model tells them apart only if it has just seen the right one. So the question
 * is shown one, on the tables that it names.
 */
export function ratioExample(question: string, tables: Table[], samples: Samples): Example[] {
  if (!/\bratio\b/i.test(question)) return [];
  const words = wordsOf(question);
  const placeOf = (table: Table): number => words.findIndex((word) => spells([word], table.name));
  const stored = tables.filter(({ kind }) => kind === "table");
  const named = stored.filter((table) => placeOf(table) >= 0).sort((a, b) => placeOf(a) - placeOf(b));
  const cast = [...named, ...stored].map((table) => castOf(table, samples));
  const over = (above: string, below: string): string => `${above} * 1.0 / NULLIF(${below}, 0)`;
  const counting = (condition: string): string => `count(*) FILTER (WHERE ${condition})`;

  const { table, measure } = cast.find((each) => each.measure) ?? {};
  if (table && measure && /\b(above|below|over|under|than) \d|[<>]/i.test(question)) {
    const toAll = /\bto (the )?(all|total)|out of/i.test(question);
    const things = `${many(table)} with ${spoken(measure)}`;
    return [
      {
        question: `What is the ratio of ${things} above 7 to ${toAll ? `all ${many(table)}` : `${things} below 7`}?`,
        sql: `SELECT ${over(counting(`${sql(measure)} > 7`), toAll ? "count(*)" : counting(`${sql(measure)} < 7`))} FROM ${table.ref}`,
      },
    ];
  }

  const [first, second] = named;
  const isGrouped = /\b(each|per|by|every)\b/i.test(question);
  if (first && second && !isGrouped && /\bratio of (the )?(total )?(number of )?\w+ to\b/i.test(question)) {
    const [above, below] = [stored.at(-1) ?? first, stored[0] ?? second];
    const total = ({ ref }: Table): string => `(SELECT count(*) FROM ${ref})`;
    const question = `What is the ratio of ${many(above)} to ${many(below)}?`;
    return [{ question, sql: `SELECT ${over(total(above), total(below))}` }];
  }
  const link = first?.links.find((each) => each.from !== each.to && otherEnd(each, first) === second);
  const [child, parent] = link ? [keyOf(link.from), keyOf(link.to)] : [];
  const group = link && castOf(link.to, samples).label;
  if (link && child && parent && group && isGrouped) {
    const distinct = (of: Table, key: Column): string => `count(DISTINCT ${of.ref}.${sql(key)})`;
    const name = `${link.to.ref}.${sql(group)}`;
    return [
      {
        question: `What is the ratio of ${many(link.from)} to ${many(link.to)} for each ${spoken(group)}?`,
        sql: `SELECT ${name}, ${over(distinct(link.from, child), distinct(link.to, parent))} FROM ${link.to.ref} LEFT JOIN ${link.from.ref} ON ${joinCondition(link)} GROUP BY ${name}`,
      },
    ];
  }

  const sorted = cast.find((each) => each.category);
  const [a, b] = sorted?.category ? wordsIn(sorted.category, samples) : [];
  if (!sorted?.category || !a || !b) return [];
  const [test, things] = [`${sql(sorted.category)} = `, many(sorted.table)];
  const toAll = /\bto (the )?(all|total)|out of/i.test(question);
  return [
    {
      question: `What is the ratio of ${a} ${things} to ${toAll ? "all" : b} ${things}?`,
      sql: `SELECT ${over(counting(test + quoteText(a)), toAll ? "count(*)" : counting(test + quoteText(b)))} FROM ${sorted.table.ref}`,
    },
  ];
}

/** One NULL in its list makes NOT IN find nothing. */
function nullGuard({ from, columns: [name = ""] }: Link): string {
  return from.columns.some((column) => column.name === name && column.notNull)
    ? ""
    : ` WHERE ${quoteName(name)} IS NOT NULL`;
}

export function writeExamples(tables: Table[], samples: Samples): Example[] {
  const keyed = tables.filter((table) => table.kind === "table" && table.primaryKey.length === 1);
  const examples = keyed.flatMap((table): Example[] => {
    const { label, measure } = castOf(table, samples);
    if (!label) return [];
    const key = quoteName(String(table.primaryKey));
    return [
      {
        question: `rename ${one(table)} 12 to Aster`,
        sql: `UPDATE ${table.ref} SET ${sql(label)} = 'Aster' WHERE ${key} = 12`,
      },
      {
        question: `remove the ${one(table)} called Aster`,
        sql: `DELETE FROM ${table.ref} WHERE ${sql(label)} = 'Aster'`,
      },
      measure
        ? {
            question: `add a ${one(table)} Aster with ${spoken(measure)} 5`,
            sql: `INSERT INTO ${table.ref} (${sql(label)}, ${sql(measure)}) VALUES ('Aster', 5)`,
          }
        : { question: `add a ${one(table)} Aster`, sql: `INSERT INTO ${table.ref} (${sql(label)}) VALUES ('Aster')` },
    ];
  });
  // One of each kind, on different tables where there are several.
  return [8, 4, 0].flatMap((index) => examples[index % Math.max(1, examples.length)] ?? []);
}
