import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { foldSql, highlightSql } from "../../src/render/highlight.js";
import { sqlTokens } from "../../src/render/sql-tokens.js";
import { paint, safeLine, safeText } from "../../src/render/terminal.js";
import { plain, textOf } from "./samples.js";

const color = { width: 80, color: true };

test("what a terminal would obey is shown instead", () => {
  expect(safeText("a\x1b[31m\r\x00\x7f\x9b\u202e\u2066b")).toBe("a␛[31m␍␀<U+007F><U+009B><U+202E><U+2066>b");
});

test("newlines, tabs and emoji are kept, and a line shows its breaks", () => {
  expect(safeText("a\n\t👨‍👩‍👧")).toBe("a\n\t👨‍👩‍👧");
  expect(safeLine("a\n\tb")).toBe("a↵⇥b");
});

test("a stream may be split anywhere", () => {
  fc.assert(
    fc.property(textOf(["\x1b", "[", "\r", "\n", "😀", "\u202e", "a"]), fc.nat(20), (text, at) => {
      expect(safeText(text.slice(0, at)) + safeText(text.slice(at))).toBe(safeText(text));
    }),
  );
});

test("the screen alone decides on colour", () => {
  expect(paint(color, "red", "x")).toBe("\x1b[31mx\x1b[39m");
  expect(paint(plain, "red", "x")).toBe("x");
});

test("highlighting changes nothing but colour, even in broken SQL", () => {
  const pieces = ["select", " ", "'", "E'", '"', "$$", "$a$", "--", "/*", "*/", "\n", "\\", "1.5", "楡😀", "\x1b[2J"];
  fc.assert(
    fc.property(textOf(pieces), (sql) => {
      expect(stripVTControlCharacters(highlightSql(sql, color))).toBe(safeText(sql));
      expect(highlightSql(sql, plain)).toBe(safeText(sql));
    }),
  );
  expect(highlightSql("select x", color)).toBe("\x1b[34mselect\x1b[39m x");
});

test("a keyword inside a name, a string or a comment is not one", () => {
  const tokens = sqlTokens(`Select "from", t.end, a1, E'\\' or', $q$ and $q$, $1, 2.5 -- where`);
  expect(tokens.filter(({ kind }) => kind).map(({ kind, text }) => `${kind} ${text}`)).toEqual([
    "keyword Select",
    "string E'\\' or'",
    "string $q$ and $q$",
    "number 2.5",
    "comment -- where",
  ]);
});

test("long SQL is folded between its tokens, and never inside a string or a comment", () => {
  const sql = "SELECT first, second, 'a b c d e f' -- one two three\nFROM \"a b\" ORDER BY 1";
  expect(foldSql(sql, 14).split("\n")).toEqual([
    "SELECT first,",
    "  second,",
    "  'a b c d e f'",
    "  -- one two three",
    'FROM "a b"',
    "  ORDER BY 1",
  ]);
  expect(foldSql(sql, Infinity)).toBe(sql);
});
