import { isKey, isPartOfAName, labelOf } from "../schema/naming.js";
import type { Column, Table } from "../schema/snapshot.js";
import { singular, wordsOf } from "../schema/words.js";
import { quoteName } from "../sql/quote.js";

export interface Suggestion {
  question: string;
  /** One way to answer it. */
  sql: string;
}

/** A table, with the columns that a question may name. */
interface Subject {
  table: Table;
  columns: Column[];
  isPrivate(table: Table, column: Column): boolean;
}

const CATEGORY = /^(status|state|type|kind|category|country|region|plan|tier|priority|channel|method|rating|genre)$/;
const HOUSEKEEPING = /\b(migrations?|schema|changelog|sessions?|tokens?|audit|logs?|tmp|temp|backup|old|pgtalk)\b/;
const MOST_TABLES = 30;

/**
 * Questions of several shapes about the tables that matter most. Each list holds the choices for one shape, the best
 * first. They are made of names alone, so no stored value can show in one.
 */
export function suggestQuestions(
  tables: Table[],
  isPrivate: Subject["isPrivate"],
): (Suggestion & { table: Table })[][] {
  const subjects = tables
    .filter((table) => !table.platform && table.kind !== "foreign table")
    .filter(
      ({ schema, name }) => wordsOf(name).length > 0 && !HOUSEKEEPING.test(wordsOf(`${schema} ${name}`).join(" ")),
    )
    .filter((table) => table.primaryKey.length < 2 || tables.length < 3)
    .sort((a, b) => importance(b) - importance(a))
    .slice(0, MOST_TABLES)
    .map((table) => ({ table, isPrivate, columns: table.columns.filter((column) => !isPrivate(table, column)) }));
  return [perMonth, mostOf, byCategory, count].map((shape) =>
    subjects.flatMap((subject) => {
      const suggestion = shape(subject);
      return suggestion ? { ...suggestion, table: subject.table } : [];
    }),
  );
}

function importance({ kind, links, rows }: Table): number {
  return (kind === "table" ? 2 : 0) + links.length + Math.log10(rows + 1);
}

function count({ table }: Subject): Suggestion {
  return { question: `How many ${plural(table)} are there?`, sql: `SELECT count(*) FROM ${table.ref} t${live(table)}` };
}

function byCategory({ table, columns }: Subject): Suggestion | undefined {
  const isCategory = (column: Column): boolean =>
    column.family === "enum" || (column.family === "text" && CATEGORY.test(wordsOf(column.name).at(-1) ?? ""));
  const column = columns.find((each) => isCategory(each) && !isKey(table, each));
  if (!column) return undefined;
  return {
    question: `How many ${plural(table)} are there for each ${wordsOf(column.name).join(" ")}?`,
    sql: `SELECT ${quoteName(column.name)}, count(*) FROM ${table.ref} t${live(table)} GROUP BY 1 ORDER BY 2 DESC`,
  };
}

function perMonth({ table, columns }: Subject): Suggestion | undefined {
  const isStart = ({ name, baseType }: Column): boolean =>
    /^(date|timestamp)/.test(baseType) && !/update|modif|delet|expir|birth|last|end|due|return/i.test(name);
  const column = columns.find((each) => isStart(each) && each.notNull) ?? columns.find(isStart);
  if (!column) return undefined;
  const month = `date_trunc('month', ${quoteName(column.name)}) AS month`;
  return {
    question: `How many ${plural(table)} were there each month?`,
    sql: `SELECT ${month}, count(*) FROM ${table.ref} t${live(table)} GROUP BY 1 ORDER BY 1`,
  };
}

function mostOf({ table, isPrivate }: Subject): Suggestion | undefined {
  const links = table.links.filter(({ from, to, declared }) => from === table && to !== table && declared);
  for (const { to, columns, targets } of links.toSorted((a, b) => b.to.rows - a.to.rows)) {
    const label = labelOf(to);
    const isOnlyWay = links.filter((link) => link.to === to).length === 1;
    const isOneToOne = table.uniques.some((key) => String(key) === String(columns));
    if (!label || isPrivate(to, label) || !isOnlyWay || isOneToOne || to.platform || !canRank(to, table)) continue;
    const names = isPartOfAName(label)
      ? to.columns.filter((one) => isPartOfAName(one) && !isPrivate(to, one))
      : [label];
    const shown = names.map(({ name }) => `p.${quoteName(name)}`).join(", ");
    const keys = targets.map((target) => `p.${quoteName(target)}`);
    const on = columns.map((column, at) => `t.${quoteName(column)} = ${keys[at]}`).join(" AND ");
    return {
      question: `Which five ${plural(to)} have the most ${plural(table)}?`,
      sql: `SELECT ${shown}, count(*) FROM ${table.ref} t JOIN ${to.ref} p ON ${on}${live(table)} GROUP BY ${keys.join(", ")}, ${shown} ORDER BY count(*) DESC LIMIT 5`,
    };
  }
  return undefined;
}

/** Whether a top five would say anything. A table with no estimate, beside one that has one, is too small to be analysed. */
function canRank(parent: Table, child: Table): boolean {
  const areUnknown = parent.rows === 0 && child.rows === 0;
  return areUnknown || (parent.rows > 5 && child.rows > parent.rows);
}

function live({ softDelete }: Table): string {
  return softDelete ? ` WHERE t.${quoteName(softDelete.column.name)} ${softDelete.live}` : "";
}

function plural({ name }: Table): string {
  const words = wordsOf(name);
  const last = words.pop() ?? "";
  const isPlural = singular(last) !== last || /^(people|children|staff|data|media)$|[^a-z]/.test(last);
  const many = last.replace(/(?<=[^aeiou])y$/, "ie").replace(/(s|x|ch|sh)$/, "$1e");
  return [...words, isPlural ? last : `${many}s`].join(" ");
}
