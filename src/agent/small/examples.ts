import type { Example } from "../../notes/notes.js";
import { joinCondition } from "../../schema/describe.js";
import type { Samples } from "../../schema/samples.js";
import type { Column, Link, Table } from "../../schema/snapshot.js";
import { singular, wordsOf } from "../../schema/words.js";
import { quoteName, quoteText } from "../../sql/quote.js";

// A small model copies what it is shown. Examples made from the schema itself show it the real names and joins.

const spoken = ({ name }: { name: string }): string => wordsOf(name).join(" ");
const one = (table: Table): string => singular(spoken(table));
const many = (table: Table): string =>
  `${one(table)
    .replace(/(?<=[^aeiou])y$/, "ie")
    .replace(/(?<=s|x|ch|sh)$/, "e")}s`;
const sql = (column: Column): string => quoteName(column.name);

/** The parts that a table's columns can play in a question. */
function partsOf(table: Table, samples: Samples): Partial<Record<"label" | "measure" | "category", Column>> {
  const keys = new Set([
    ...table.primaryKey,
    ...table.links.flatMap((link) => (link.from === table ? link.columns : link.targets)),
  ]);
  const plain = table.columns.filter(({ name }) => !keys.has(name) && !/id$/i.test(name));
  const texts = plain.filter((column) => column.family === "text");
  const label = texts.find(({ name }) => /name|title/i.test(name)) ?? texts[0];
  const valued = plain.filter((column) => column !== label && sampleOf(column, samples) !== undefined);
  return {
    label,
    measure: plain.find((column) => column.family === "number"),
    category: valued.find((column) => column.labels || samples.get(column)?.category) ?? valued[0],
  };
}

function sampleOf(column: Column, samples: Samples): string | undefined {
  return (column.labels ?? samples.get(column)?.values)?.find((value) => /^\p{L}.{0,24}$/u.test(value));
}

export function readExamples(tables: Table[], samples: Samples): Example[] {
  const cast = tables.filter((table) => table.kind === "table").map((table) => ({ table, ...partsOf(table, samples) }));
  const links = cast
    .flatMap(({ table }) => table.links.filter((link) => link.from === table && link.to !== table))
    .flatMap((link) => {
      const [child, parent] = [link.from, link.to].map((end) => cast.find(({ table }) => table === end));
      return child && parent?.label && link.columns.length === 1 ? [{ link, child, parent, label: parent.label }] : [];
    });
  // Each example takes the next table or link in turn, so that between them they show as many as they can.
  let turn = 0;
  const next = <T>(choices: T[]): T[] => (choices.length > 0 ? [choices[turn++ % choices.length] as T] : []);
  const measured = cast.flatMap(({ table, label, measure }) => (label && measure ? [{ table, label, measure }] : []));
  const grouped = cast.flatMap(({ table, category }) => (category ? [{ table, category }] : []));
  const joined = ({ from, to, ...link }: Link): string =>
    `${to.ref} JOIN ${from.ref} ON ${joinCondition({ from, to, ...link })}`;

  return [
    ...next(links).map(({ link, label }) => ({
      question: `Which ${one(link.to)} has the most ${many(link.from)}? Give the ${spoken(label)}.`,
      sql: `SELECT ${link.to.ref}.${sql(label)} FROM ${joined(link)} GROUP BY ${link.to.ref}.${sql(label)} ORDER BY count(*) DESC LIMIT 1`,
    })),
    ...next(measured).map(({ table, label, measure }) => ({
      question: `What are the ${spoken(label)} and ${spoken(measure)} of ${many(table)} whose ${spoken(measure)} is above average?`,
      sql: `SELECT ${sql(label)}, ${sql(measure)} FROM ${table.ref} WHERE ${sql(measure)} > (SELECT avg(${sql(measure)}) FROM ${table.ref})`,
    })),
    ...next(links).map(({ link, label }) => ({
      question: `List the ${spoken(label)} of ${many(link.to)} that have no ${many(link.from)}.`,
      sql: `SELECT ${sql(label)} FROM ${link.to.ref} WHERE ${quoteName(String(link.targets))} NOT IN (SELECT ${quoteName(String(link.columns))} FROM ${link.from.ref}${nullGuard(link)})`,
    })),
    ...next(grouped).map(({ table, category }) => ({
      question: `Show each ${spoken(category)} with at least 2 ${many(table)}, and how many it has.`,
      sql: `SELECT ${sql(category)}, count(*) FROM ${table.ref} GROUP BY ${sql(category)} HAVING count(*) >= 2`,
    })),
    ...next(links).flatMap(({ link, label }) => {
      const value = sampleOf(label, samples);
      if (value === undefined) return [];
      return {
        question: `How many ${many(link.from)} does ${value} have?`,
        sql: `SELECT count(*) FROM ${joined(link)} WHERE ${link.to.ref}.${sql(label)} = ${quoteText(value)}`,
      };
    }),
    ...next(measured).map(({ table, label, measure }) => ({
      question: `What is the ${spoken(label)} of the ${one(table)} with the lowest ${spoken(measure)}?`,
      sql: `SELECT ${sql(label)} FROM ${table.ref} ORDER BY ${sql(measure)} ASC LIMIT 1`,
    })),
    ...next(cast).map(({ table }) => ({
      question: `How many ${many(table)} are there?`,
      sql: `SELECT count(*) FROM ${table.ref}`,
    })),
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
    const { label, measure } = partsOf(table, samples);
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
