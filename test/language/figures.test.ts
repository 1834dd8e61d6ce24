import fc from "fast-check";
import { expect, test } from "vitest";
import { reportRows } from "../../src/agent/report.js";
import { unsupportedFigures } from "../../src/language/figures.js";

/** What is doubted in an answer, given a result whose rows are written `a|b;c|d`. */
function doubted(answer: string, table: string, { truncated = false, withheld = [] as boolean[] } = {}) {
  const cells = table.split(";").map((row) => row.split("|"));
  const rows = { columns: cells[0].map(() => "value"), kinds: [], cells, truncated };
  const text = reportRows({ rows, withheld }, { room: 10_000, userSeesRows: true });
  return unsupportedFigures(answer, { texts: [text], results: [{ rows, withheld }], now: "Monday 2026-03-02 10:00" });
}

test.each([
  ["$1,234,567.89", "1234567.891"],
  ["1.234.567,89 €", "1234567.891"],
  ["1.2 million, or about 1,200,000", "1234567.891"],
  ["A loss of 12.50", "-12.5"],
  ["$19.99", "1999"],
  ["37.5% of them", "0.375"],
  ["1.5 hours", "5400"],
  ["40 in all: 75% are a, 20 more than b, and 3 times as many", "a|30;b|10"],
  ["1. a\n2. b\n3. c", "a;b;c"],
  ["On February 29, 2024, at 3 pm", "2024-02-29 15:00:00"],
  ["So far in 2026, 17", "17"],
  ["Item B2B-7 has 17", "B2B-7|17"],
  ["12,345,678,901,234,567,890.01", "12345678901234567890.0123456789"],
  ["There are seven.", "7"],
])("%j follows from %s", (answer, table) => {
  expect(doubted(answer, table)).toEqual([]);
});

test.each([
  ["There are 18 orders.", "17", "18"],
  ["1,234,568.89", "1234567.891", "1,234,568.89"],
  ["1.4 million", "1234567.891", "1.4"],
  ["45 in all", "a|30;b|10", "45"],
  ["60% are a", "a|30;b|10", "60"],
  ["2033735037361705000", "2033735037361704962", "2033735037361705000"],
  ["On February 17, 2024", "2024-02-29", "February 17"],
  ["There were 29 orders.", "2024-02-29", "29"],
  ["There are seven.", "6", "seven"],
])("%j does not follow from %s", (answer, table, figure) => {
  expect(doubted(answer, table)).toEqual([figure]);
});

test("the total of rows that were cut short is no total", () => {
  const table = Array.from({ length: 30 }, (_, index) => 1000 + index).join(";");
  expect(doubted("30,435 in all", table)).toEqual([]);
  expect(doubted("30,435 in all", table, { truncated: true })).toEqual(["30,435"]);
});

test("a right guess at a withheld value is not confirmed", () => {
  expect(doubted("She earns 5100.", "Ann|5100", { withheld: [false, true] })).toEqual(["5100"]);
});

test("any stored amount may be rounded and grouped, and no text makes the check throw", () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 0 }),
      fc.nat(3),
      fc.string({ unit: fc.constantFrom(..."0123456789.,' %-e") }),
      (n, places, noise) => {
        const written = (n / 1000).toLocaleString("en", { maximumFractionDigits: places });
        expect(doubted(`It is ${written}.`, String(n / 1000))).toEqual([]);
        expect(doubted(`${noise.repeat(5)} and 1234567890123456789`, noise)).toContain("1234567890123456789");
      },
    ),
  );
});
