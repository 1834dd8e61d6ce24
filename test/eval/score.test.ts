import fc from "fast-check";
import { expect, test } from "vitest";
import { holds } from "../../src/eval/score.js";

/** A column is of numbers if its first value is one. */
function rows(values: any[][], width = values[0]?.length ?? 1): any {
  const kinds = Array.from({ length: width }, (_, at) => (typeof values[0]?.[at] === "number" ? "number" : "text"));
  const cells = values.map((row) => row.map((value) => (value === null ? null : String(value))));
  return { columns: kinds.map((_, at) => `c${at}`), kinds, cells, truncated: false };
}

// biome-ignore format: one case a line
test.each([
  ["columns in another order", [[1, "a"], [2, "b"]], [["a", 1], ["b", 2]], true],
  ["an extra column", [["a", "x"], ["b", "y"]], [["a"], ["b"]], true],
  ["repeated rows", [["a"], ["a"], ["b"]], [["b"], ["a"]], true],
  ["numbers that agree to four digits", [[33.33333]], [[33.33]], true],
  ["no rows for no rows", [], [], true],
  ["a column that fits only at the second try", [[1, 2, "a"], [2, 1, "b"]], [[2, "a"], [1, "b"]], true],
  ["numbers that differ in the fourth digit", [[33.34]], [[33.33]], false],
  ["text of digits that differs in the fifth", [["10001"]], [["10002"]], false],
  ["a missing column", [["a"]], [["a", 1]], false],
  ["one column for two", [[1]], [[1, 1]], false],
  ["an extra row", [["a"], ["b"]], [["a"]], false],
  ["no rows for some", [], [["a"]], false],
  ["the right values in the wrong pairs", [["a", 2], ["b", 1]], [["a", 1], ["b", 2]], false],
  ["NULL for the word null", [[null]], [["null"]], false],
  ["NULL for zero", [[1], [null]], [[1], [0]], false],
  ["a comma in another cell", [["a,b", "c"]], [["a", "b,c"]], false],
])("judges %s", (_, result, gold, right) => {
  expect(holds(rows(result), rows(gold))).toBe(right);
});

test("row order counts only when the case says so", () => {
  const [up, down] = [rows([[1], [2]]), rows([[2], [1]])];
  expect([holds(up, down), holds(up, down, true), holds(up, up, true)]).toEqual([true, false, true]);
});

test("a result that was cut short is never right", () => {
  expect(holds({ ...rows([[1]]), truncated: true }, rows([[1]]))).toBe(false);
});

test("many equal columns do not take factorial time", () => {
  const ones = Array(30).fill(1);
  expect(holds(rows([[...ones, 2]]), rows([[...ones, 3]]))).toBe(false);
});

test("any table holds its own columns, in any order, and not one row more", () => {
  const table = fc.array(fc.array(fc.nat(3), { minLength: 4, maxLength: 4 }), { minLength: 1 });
  fc.assert(
    fc.property(table, fc.shuffledSubarray([0, 1, 2, 3], { minLength: 1 }), (values, picked) => {
      const gold = values.map((row) => picked.map((at) => row[at])).reverse();
      expect(holds(rows(values), rows(gold))).toBe(true);
      expect(holds(rows(values), rows([...gold, picked.map(() => 9)]))).toBe(false);
    }),
  );
});
