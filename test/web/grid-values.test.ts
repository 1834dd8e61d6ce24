import { parse as parseCsv } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { arrayOf, quoteText } from "../../src/sql/quote.js";
import { blocksOf } from "../../web/grid/blocks.js";
import { clippingOf } from "../../web/grid/clipping.js";
import { indentJson, isJson } from "../../web/grid/json.js";
import { piecesOf, startOf } from "../../web/grid/marks.js";
import { afterKey, boundsOf, only } from "../../web/grid/selection.js";
import { filterRows } from "../../web/grid/shown-rows.js";
import { sortedIndexes } from "../../web/grid/sort.js";
import { textOf } from "../render/samples.js";
import { testDatabase } from "../support/database.js";

const { run } = await testDatabase("SELECT");

describe("sorting", () => {
  const sample = (arbitrary: fc.Arbitrary<string>) => fc.sample(arbitrary, 200);
  const small = fc.integer({ min: -3, max: 3 });
  const nearHuge = fc.tuple(fc.constantFrom("", "-"), fc.nat(20), fc.constantFrom("", ".0", ".10", ".1", ".09"));
  const aroundClockChange = fc.tuple(fc.nat(12), fc.nat(3));

  test.each([
    [
      "numeric",
      "number",
      ["NaN", "Infinity", "-Infinity", "0", "0.00", "1e400", "-1e400", "1e-400", "0.5", "10", "9"],
      sample(nearHuge.map(([sign, last, fraction]) => `${sign}900719925474099312345${last}${fraction}`)),
    ],
    ["float8", "number", ["NaN", "-0", "0", "Infinity"], sample(fc.double().map(String))],
    [
      "timestamptz",
      "time",
      ["infinity", "-infinity", "0044-03-15 BC", "0045-03-15 BC", "0099-01-01", "1880-01-01", "294276-01-01"],
      sample(aroundClockChange.map(([ten, micro]) => `2024-10-27 0${ten > 5 ? 1 : 0}:${ten % 6}0:00.00000${micro}Z`)),
    ],
    ["date", "time", ["5874897-12-31", "10000-01-01", "9999-12-31", "0001-01-01", "0001-12-31 BC", "2024-02-29"], []],
    [
      "interval",
      "text",
      ["1 day", "24:00:00", "100:00:00", "-00:00:00.5", "-00:00:00.25", "00:00:00", "1 year", "361 days"],
      sample(fc.tuple(small, small, small).map(([m, d, s]) => `${m * 5} mons ${d * 10} days ${s * 50000.25} secs`)),
    ],
    ["money", "text", ["1000", "999.99", "-5", "-1200.5", "0", "92233720368547758.07", "92233720368547758.06"], []],
    ["boolean", "boolean", ["t", "f", "t"], []],
  ] as const)(
    "%s comes in PostgreSQL's order, with NULLs last and ties as they were",
    async (type, kind, ...values) => {
      const { rows } = await run(`SET TimeZone = 'Europe/Amsterdam'; SET lc_monetary = 'C';
      SELECT CASE WHEN v IS NOT NULL THEN format('%s', v) END AS cell, n,
        row_number() OVER (ORDER BY v NULLS LAST, n)::int AS up,
        row_number() OVER (ORDER BY v DESC NULLS LAST, n)::int AS down
      FROM unnest(${quoteText(arrayOf([null, ...values.flat(), null]))}::${type}[]) WITH ORDINALITY AS t (v, n) ORDER BY n`);
      const cells = rows.map(({ cell }) => cell);
      const places = rows.map((_, index) => index + 1);
      expect(sortedIndexes(cells, kind, false).map((index) => rows[index].up)).toEqual(places);
      expect(sortedIndexes(cells, kind, true).map((index) => rows[index].down)).toEqual(places);
    },
  );

  test("text comes in alphabetical order, whatever its case or accents", () => {
    expect(sortedIndexes(["Zoo", "élan", null, "apple", ""], "text", false)).toEqual([4, 3, 1, 0, 2]);
  });
});

test("finding takes its text literally, in any case, and as the cell is shown", () => {
  const rows = [
    ["A.(b", "t"],
    ["axb", "f"],
    [null, "f"],
  ];
  const find = (text: string) => filterRows(rows, ["text", "boolean"], text).map((row) => rows.indexOf(row));
  expect(["a.(B", "a.b", "false", "null", ""].map(find)).toEqual([[0], [], [1, 2], [2], [0, 1, 2]]);
});

describe("copying", () => {
  test("any range reads back as the same cells, and none starts a formula", () => {
    const cell = textOf(["a", "\t", "\n", "\r", '"', "=", "+", "-", "@", " ", "é"], 5);
    fc.assert(
      fc.property(fc.array(fc.tuple(cell, cell), { minLength: 1 }), (rows) => {
        const read = parseCsv(clippingOf(rows, ["text", "text"]).text, { delimiter: "\t", recordDelimiter: "\n" });
        expect(read.map((row) => row.map((field) => field.replace(/^'/, "")))).toEqual(rows);
        expect(read.flat().filter((field) => /^\s*[=+@-]/.test(field))).toEqual([]);
      }),
    );
  });

  test("plain values need no HTML, and a negative number is no formula", () => {
    expect(clippingOf([["-1.50", null]], ["number", "text"], ["=n", "t"])).toEqual({ text: "'=n\tt\n-1.50\t" });
  });

  test("a spreadsheet is told to keep long numbers and leading zeros as text", () => {
    const { html } = clippingOf([["9007199254740993", "007", "12", "<b>"]], ["number", "text", "number", "text"]);
    const asText = `<td style="mso-number-format:'\\@'">`;
    expect(html).toContain(`${asText}9007199254740993</td>${asText}007</td><td>12</td><td>&#60;b&#62;</td>`);
  });

  test("one cell is its exact text, and is escaped only for a spreadsheet", () => {
    expect(clippingOf([['=1+"1"']], ["text"])).toEqual({ text: '=1+"1"', html: expect.stringContaining(`>'=1+"1"<`) });
  });
});

describe("JSON", () => {
  const indented = (json: string) => indentJson(json).reduce((all, { text }) => all + text, "");

  test("is laid out as JSON.stringify would", () => {
    fc.assert(fc.property(fc.json(), (json) => indented(json) === JSON.stringify(JSON.parse(json), null, 2)));
  });

  test("keeps every digit, escape and repeated key", () => {
    expect(indented('{"a":9007199254740993.10, "a" :1e400,"2":"\\u0041,\\"}"}')).toBe(
      '{\n  "a": 9007199254740993.10,\n  "a": 1e400,\n  "2": "\\u0041,\\"}"\n}',
    );
  });

  test("of great depth stays in proportion to its size", () => {
    expect(indented("[".repeat(5000) + "]".repeat(5000)).length).toBeLessThan(1_000_000);
  });

  test("is recognised in a text column only if it is a whole object or array", () => {
    expect(['{"a": 1}', "{a,b}", "12"].map((text) => isJson(text, "text"))).toEqual([true, false, false]);
  });
});

test.each([
  ["a  b", "a  b"],
  ["  a ", "[2 spaces]a[space]"],
  ["   ", "[3 spaces]"],
  ["a\nb\tc\u00a0", "a[line break]b[tab]c[no-break space]"],
  ["pay\u202egnp.exe", "pay[invisible character U+202E]gnp.exe"],
  ["ad\u200dmin\u3164", "ad[invisible character U+200D]min[invisible character U+3164]"],
  ["\ufeff1\u{e0041}", "[invisible character U+FEFF]1[invisible character U+E0041]"],
  ["👩🏽‍💻 ❤️ 1️⃣ می‌خواهم", "👩🏽‍💻 ❤️ 1️⃣ می‌خواهم"],
])("what would go unseen in %j is marked", (value, shown) => {
  expect(piecesOf(value).reduce((all, { text, name }) => all + (name ? `[${name}]` : text), "")).toBe(shown);
});

test("a long value is not cut in the middle of a character", () => {
  expect([startOf("a😀b", 2), startOf("a😀b", 3), startOf("ab", 2)]).toEqual(["a…", "a😀…", "ab"]);
});

test.each([
  ["ArrowDown", [6, 6, 2, 2]],
  ["shift ArrowLeft", [5, 5, 1, 2]],
  ["command shift ArrowUp", [0, 5, 2, 2]],
  ["PageUp", [0, 0, 2, 2]],
  ["PageDown", [9, 9, 2, 2]],
  ["command End", [9, 9, 3, 3]],
  ["command a", [-1, 9, 0, 3]],
  ["command Space", [-1, 9, 2, 2]],
  ["shift Space", [5, 5, 0, 3]],
])("%s selects as in a spreadsheet", (keys, [top, bottom, left, right]) => {
  const key = keys.split(" ").at(-1).replace("Space", " ");
  const stroke = { key, shift: keys.includes("shift"), command: keys.includes("command") };
  const selection = afterKey(only({ row: 5, column: 2 }), stroke, { row: 9, column: 3 }, 8);
  expect(boundsOf(selection)).toEqual({ top, bottom, left, right });
});

test("a long text is cut after a line, else after a word, and never within a character", () => {
  for (const [unit, end] of [
    ["a few words\n", "\n"],
    ["word ", " "],
    ["x😀😀", /x|😀/u],
  ] as const) {
    const text = unit.repeat(9000);
    const blocks = blocksOf(text);
    expect(blocks.join("")).toBe(text);
    expect(blocks.length).toBeGreaterThan(3);
    for (const block of blocks) expect([...block].at(-1)).toMatch(end);
  }
});
