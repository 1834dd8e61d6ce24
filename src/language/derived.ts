import type { Cell, Rows } from "../gateway/rows.js";

/** A result, and for each column whether it was withheld from the model. */
export interface ShownResult {
  rows: Rows;
  withheld: boolean[];
  /** For each column, whether it is in cents. */
  cents?: boolean[] | undefined;
}

/** What a careful reader may work out from rows. */
export interface Derived {
  /** Values, counts, totals, means and differences. */
  amounts: number[];
  /** In per cent. */
  shares: number[];
  ratios: number[];
}

/** Among many numbers, some difference or ratio matches any figure by chance. */
const MOST_COMPARED = 12;
/** In a longer result, only neighbours in a column are compared, as in "up 4% on the month before". */
const LONGEST_SERIES = 24;
const MOST_ROWS = 1000;

export function derive(results: ShownResult[]): Derived {
  const { amounts, shares, ratios }: Derived = { amounts: [], shares: [], ratios: [] };
  const compare = (a: number, b: number): void => {
    amounts.push(a - b, a + b);
    shares.push((100 * a) / b, (100 * (a - b)) / b, (100 * a) / (a + b));
    ratios.push(a / b);
  };
  const measures: number[][] = [];
  for (const { rows, withheld } of results) {
    const whole = !rows.truncated && rows.cells.length <= MOST_ROWS;
    if (!rows.truncated) amounts.push(rows.cells.length);
    for (const [index, name] of rows.columns.entries()) {
      if (withheld[index]) continue;
      const cells = rows.cells.slice(0, MOST_ROWS).map((row) => row[index] ?? null);
      const values = cells.flatMap((cell) => (cell?.trim() && Number.isFinite(Number(cell)) ? [Number(cell)] : []));
      const sizes = whole ? groupSizes(cells) : [];
      amounts.push(...values, ...sizes, ...(whole ? [new Set(cells).size] : []));
      shares.push(...sizes.map((size) => (100 * size) / cells.length));
      if (values.length === 0 || /(^|_)id$/i.test(name)) continue;
      measures.push(values);
      if (!whole) continue;
      const total = sum(values);
      const leaders = [2, 3, 5, 10].map((count) => sum(values.slice(0, count)));
      amounts.push(total, total / values.length, ...leaders);
      shares.push(...[...values.slice(0, 100), ...leaders].map((value) => (100 * value) / total));
    }
  }
  const few = measures.flat().length <= MOST_COMPARED;
  for (const values of few ? [measures.flat()] : measures.filter(({ length }) => length <= LONGEST_SERIES)) {
    for (const [i, a] of values.entries()) {
      for (const [j, b] of values.entries()) {
        if (i !== j && (few || [1, values.length - 1].includes(Math.abs(i - j)))) compare(a, b);
      }
    }
  }
  return { amounts, shares, ratios };
}

function groupSizes(cells: Cell[]): number[] {
  const counts = new Map<Cell, number>();
  for (const cell of cells) counts.set(cell, (counts.get(cell) ?? 0) + 1);
  return [...new Set(counts.values())];
}

function sum(values: number[]): number {
  return values.reduce((a, b) => a + b, 0);
}
