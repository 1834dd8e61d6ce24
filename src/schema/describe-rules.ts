import { quoteName } from "../sql/quote.js";
import { type Column, estimatedRows, type Table } from "./snapshot.js";

// What a table's description says beyond its columns. A small model is shown none of it.

type IsPrivate = (table: Table, column: Column) => boolean;

const LONGEST_VIEW = { prompt: 500, whole: 4000 };
const LITERAL = /'(?:[^']|'')*'|\b\d+\b/g;

/** Unique sets of columns, which tell whether a join repeats rows. With `whole`, the CHECKs too. */
export function constraintsOf(table: Table, isPrivate: IsPrivate, whole: boolean): string[] {
  const unique = (columns: string[]): string => `UNIQUE (${columns.map(quoteName).join(", ")})`;
  const shown = (sql: string): string => withoutSecrets(sql, [table], isPrivate).replace(/\s*\n\s*/g, " ");
  return [
    ...table.uniques
      .filter((columns) => columns.length > 1 && String(columns) !== String(table.primaryKey))
      .map(unique),
    ...table.partialUniques.map(({ columns, predicate }) => `${unique(columns)} WHERE ${shown(predicate)}`),
    ...(whole ? table.checks.map(({ condition }) => `CHECK (${shown(condition)})`) : []),
  ];
}

export function factsOf(table: Table, isPrivate: IsPrivate, { whole = false, brief = false }): (string | undefined)[] {
  // Two digits say enough, and keep the prompt the same while the table grows.
  const rows = table.attached ? undefined : estimatedRows(table)?.toPrecision(2);
  return [
    rows && `about ${Number(rows)} rows`,
    table.rowSecurity ? "under row security" : undefined,
    table.platform ? "the platform's own" : undefined,
    ...(whole ? table.triggers.map((trigger) => `TRIGGER ${trigger}`) : []),
    brief ? undefined : definitionOf(table, isPrivate, whole ? LONGEST_VIEW.whole : LONGEST_VIEW.prompt),
  ];
}

/** Of a long query, the outputs go first: the columns are listed anyway, while the joins and filters are news. */
function definitionOf(view: Table, isPrivate: IsPrivate, longest: number): string | undefined {
  if (view.definition === undefined) return undefined;
  const beneath = new Set([view]);
  for (const table of beneath) for (const source of table.sources ?? []) beneath.add(source);
  const sql = withoutSecrets(view.definition, [...beneath], isPrivate);
  const kept = sql.length > longest ? sql.replace(/^SELECT\b.*?\n {3}FROM /s, "SELECT … FROM ") : sql;
  const line = kept.replace(/\s*\n\s*/g, " ");
  return `AS ${line.length > longest ? `${line.slice(0, longest).toWellFormed()}…` : line}`;
}

/** SQL that names a private column may spell out one of its values, and a call of dblink a password. */
function withoutSecrets(sql: string, tables: Table[], isPrivate: IsPrivate): string {
  const telling =
    /passw|secret|token|crypt|:\/\//i.test(sql) ||
    tables.some((table) => table.columns.some((column) => sql.includes(column.name) && isPrivate(table, column)));
  return telling ? sql.replace(LITERAL, "…") : sql;
}
