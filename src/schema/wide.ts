import type { Column, Table } from "./snapshot.js";
import { termsOf } from "./words.js";

const MOST = { keys: 25, relevant: 25, first: 8 };

/** For each table with more than `most` columns: its keys, its first few columns, and those that bear on the topic. */
export function narrowed(tables: Table[], topic: string, most: number): Map<Table, Set<Column>> {
  const terms = [...new Set(termsOf(topic))];
  const wide = tables.filter(({ columns }) => columns.length > most);
  return new Map(wide.map((table) => [table, new Set([...keysOf(table), ...relevant(table, terms)])]));
}

function keysOf(table: Table): Column[] {
  const linked = table.links.flatMap((link) => (link.from === table ? link.columns : link.targets));
  const names = new Set([...new Set([...table.uniques.flat(), ...linked])].slice(0, MOST.keys));
  return table.columns.filter(
    (column, index) => index < MOST.first || names.has(column.name) || column === table.softDelete?.column,
  );
}

/** A word counts for more the fewer columns have it, and for less in a comment than in a name. */
function relevant({ columns }: Table, terms: string[]): Column[] {
  const scored = columns.map((column) => ({
    column,
    named: termsOf(column.name),
    told: termsOf(column.comment ?? ""),
    score: 0,
  }));
  for (const term of terms) {
    const isPart = term.length > 3 || (term.length > 1 && /[^\p{ASCII}]/u.test(term));
    const has = (words: string[]): boolean => words.some((word) => word === term || (isPart && word.includes(term)));
    const holders = scored.filter(({ named, told }) => has(named) || has(told));
    for (const holder of holders) holder.score += (has(holder.named) ? 1 : 0.5) / Math.sqrt(holders.length);
  }
  return scored
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, MOST.relevant)
    .map(({ column }) => column);
}
