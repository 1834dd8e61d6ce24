import type { Rows } from "../gateway/rows.js";

/**
 * Whether a result holds the gold rows. Column names and order are ignored, extra columns are allowed, duplicate rows
 * are dropped, and numbers agree to four significant digits.
 */
export function holds(result: Rows, gold: Rows, ordered = false): boolean {
  if (result.truncated || gold.truncated) return false;
  const [given, wanted] = [columnsOf(result), columnsOf(gold)];
  const same = (a: string[][], b: string[][]): boolean => outline(a, ordered) === outline(b, ordered);
  // Gives each gold column in turn a column of the result, and backs up when the rows so far differ.
  const extend = (chosen: string[][]): boolean =>
    same(chosen, wanted.slice(0, chosen.length)) &&
    (chosen.length === wanted.length ||
      distinct(given.filter((column) => !chosen.includes(column))).some((column) => extend([...chosen, column])));
  return extend([]);
}

function columnsOf({ kinds, cells }: Rows): string[][] {
  return kinds.map((kind, index) =>
    cells.map(({ [index]: cell = null }) =>
      JSON.stringify(kind === "number" && cell !== null ? String(Number(Number(cell).toPrecision(4))) : cell),
    ),
  );
}

/** Trying each of several equal columns would take factorial time. */
function distinct(columns: string[][]): string[][] {
  return [...new Map(columns.map((column) => [String(column), column])).values()];
}

function outline(columns: string[][], ordered: boolean): string {
  const rows = [...new Set(columns[0]?.map((_, row) => columns.map((column) => column[row]).join()))];
  return (ordered ? rows : rows.sort()).join("\n");
}
