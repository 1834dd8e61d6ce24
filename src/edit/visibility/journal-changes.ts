import { groupBy } from "../../group-by.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import type { JournalStore } from "../../store/journal.js";
import { type Cells, operationOf } from "../capture/rows.js";
import { type Entry, readRecorded, type StoredTable } from "../entry.js";
import { foldLine, type Line } from "../entry-line.js";
import type { StoredChange, TableName } from "../preview.js";
import type { Access } from "./access.js";

/** Of a larger edit, only so many lines are read to judge it or to show it. */
const MOST_LINES = 20_000;

export function isReadWhole(entry: Entry): boolean {
  return entry.version === 1 || entry.lines <= MOST_LINES;
}

/** What a journal entry did to each row, net. Of an updated row there are the key and the columns that changed. */
export async function changesIn(
  journal: JournalStore,
  entry: Entry,
  accessTo: (table: TableName) => Access | undefined,
): Promise<StoredChange[]> {
  const rows = new Map<number, Line>();
  for (const line of (await readRecorded(journal, entry, MOST_LINES)).lines) {
    const row = rows.get(line.row) ?? { ...line, after: line.before };
    rows.set(line.row, row);
    foldLine(row, line);
  }
  const lasting = [...rows.values()].filter(({ before, after }) => before || after);
  const groups = groupBy(lasting, (row) => `${row.table} ${operationOf(row)} ${row.cause}`);
  const seen = [...groups.values()].map((group): StoredChange => {
    const first = group[0] as Line;
    const stored = entry.tables[first.table] as StoredTable;
    const [relation, access] = [{ schema: stored.schema, name: stored.name }, accessTo(stored)];
    const names = columnNames(stored, access);
    const valuesOf = (cells: Cells | null): StoredChange["rows"][0]["before"] =>
      cells && Object.fromEntries(cells.flatMap((cell, at) => (cell === undefined ? [] : [[names[at], cell]])));
    return {
      table: access?.visible ? quoteName(relation.name) : qualifiedName(relation),
      relation,
      operation: operationOf(first),
      cause: first.cause,
      count: group.length,
      key: access?.keys[0] ?? [],
      rows: group.map(({ before, after }) => ({ before: valuesOf(before), after: valuesOf(after) })),
    };
  });
  // The journal does not say what caused the rows that it only counted.
  return [...seen, ...entry.unseen.map((change): StoredChange => ({ ...change, cause: "trigger", key: [], rows: [] }))];
}

/** The journal has "name type", and either may hold a space. A column that is gone keeps both. */
function columnNames({ columns }: StoredTable, access: Access | undefined): string[] {
  const present = access?.columns ?? [];
  const retyped = present.filter(({ name, type }) => !columns.includes(`${name} ${type}`));
  return columns.map((text) => {
    const same = present.find(({ name, type }) => text === `${name} ${type}`);
    return (same ?? retyped.find(({ name }) => text.startsWith(`${name} `)))?.name ?? text;
  });
}
