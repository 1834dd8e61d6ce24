import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { renderTable } from "../../src/render/table.js";
import { plain, rows, textOf } from "./samples.js";

const pipe = { width: Infinity, color: false };
const BALANCE = "12345678901234567890.0123456789";

test("numbers align right, wide characters line up, and two columns of one name stay two", () => {
  expect(renderTable(rows("id:number, id, n:number", ["1", "楡🍵", "-0.5"], ["20", "e\u0301", "NaN"]), plain)).toBe(
    ["id │ id   │    n", "───┼──────┼─────", " 1 │ 楡🍵 │ -0.5", "20 │ e\u0301    │  NaN", "2 rows"].join("\n"),
  );
});

test("NULL, the empty string and the text NULL differ without colour", () => {
  const lines = renderTable(rows("a", [null], [""], ["NULL"], ["'NULL'"]), plain).split("\n");
  expect(lines.slice(2, -1)).toEqual(["NULL", "", "'NULL'", "''NULL''"]);
});

test("the last line counts the rows, or says that there are more", () => {
  expect(renderTable(rows("a"), plain)).toBe("a\n─\n0 rows");
  expect(renderTable({ ...rows("a", []), columns: [], kinds: [] }, plain)).toBe("1 row");
  expect(renderTable({ ...rows("a", ["x"]), truncated: true }, plain)).toMatch(/\nCut short after 1 row: /);
});

test("an escape in a cell or a header does not reach the terminal", () => {
  expect(renderTable(rows("a\x1b", ["\x1b[31m\r"]), plain)).toBe("a␛\n──────\n␛[31m␍\n1 row");
});

test("text wraps at spaces, and a stored line break is marked", () => {
  const result = rows("id:number, body", ["1", "The parcel is very late indeed\nagain"], ["2", "ok"]);
  expect(
    renderTable(result, { ...plain, width: 24 })
      .split("\n")
      .slice(2, -1),
  ).toEqual([" 1 │ The parcel is very", "   │ late indeed↵", "   │ again", "┈┈┈┼┈┈┈┈┈┈┈┈┈┈┈┈┈┈┈┈┈┈┈┈", " 2 │ ok"]);
});

test("columns that cannot fit become one block a record", () => {
  expect(renderTable(rows("a:number, b:number", [BALANCE, BALANCE]), { ...plain, width: 36 })).toBe(
    [`─ row 1 ${"─".repeat(28)}`, `a │ ${BALANCE}`, `b │ ${BALANCE}`, "1 row"].join("\n"),
  );
});

test("no width splits a number or a time, inside JSON either", () => {
  const values = [BALANCE, "2026-01-01 12:00:00.123456", "2033735037361704962"];
  const result = rows("n:number, t:time, j:json", [values[0], values[1], `{"plan":"free","ref":${values[2]}}`]);
  for (let width = 1; width <= 110; width++) {
    for (const value of values) expect(renderTable(result, { ...plain, width })).toContain(value);
  }
});

test("a long array of numbers wraps between its elements", () => {
  const table = renderTable(rows("a:number[]", [`{${Array(50).fill("1234").join(",")}}`]), plain);
  expect(table.match(/1234/g)).toHaveLength(50);
  expect(Math.max(...table.split("\n").map((line) => line.length))).toBe(80);
});

test("any table fits the screen, loses no character, and has the same layout in colour", () => {
  const cell = textOf(["x", "xxxxxxxxx", " ", "\n", "楡", "👨‍👩‍👧", "🇯🇵", "e\u0301", "\t", "1️⃣"], 30);
  const cells = fc.integer({ min: 1, max: 5 }).chain((count) => {
    return fc.array(fc.array(cell, { minLength: count, maxLength: count }), { minLength: 1, maxLength: 3 });
  });
  const content = (text) => text.match(/x|楡|👨‍👩‍👧|🇯🇵|e\u0301|1️⃣/gu)?.sort();
  fc.assert(
    fc.property(cells, fc.integer({ min: 12, max: 140 }), (cells, width) => {
      const result = rows(cells[0].map(() => "h").join(", "), ...cells);
      const table = renderTable(result, { width, color: false });
      expect(table.split("\n").filter((line) => stringWidth(line) > width)).toEqual([]);
      expect(content(table)).toEqual(content(cells.flat().join(" ")));
      expect(stripVTControlCharacters(renderTable(result, { width, color: true }))).toBe(table);
    }),
  );
});

test("a terminal shortens a huge text and says by how much, but never a number", () => {
  const table = renderTable(rows("a", ["x".repeat(5000)]), plain).replaceAll("\n", " ");
  expect(table.match(/x/g)).toHaveLength(1999);
  expect(table).toMatch(/… +\[3001 more characters\]/);
  expect(renderTable(rows("a:number", ["9".repeat(5000)]), plain)).toContain("9".repeat(5000));
});

test("a pipe gets a huge cell whole, and other rows are not padded to it", () => {
  const huge = "word ".repeat(20_000);
  expect(renderTable(rows("a, b", [huge, "1"], ["x", "2"]), pipe)).toBe(`a │ b\n──┼──\n${huge} │ 1\nx │ 2\n2 rows`);
});

test("every row of a long result is shown", () => {
  const cells = Array.from({ length: 10_000 }, (_, row) => [String(row)]);
  const lines = renderTable({ ...rows("n"), cells }, plain).split("\n");
  expect(lines.slice(2)).toEqual([...cells.flat(), "10000 rows"]);
});
