import { text as streamText } from "node:stream/consumers";
import fc from "fast-check";
import { marked } from "marked";
import { describe, expect, test } from "vitest";
import { toCsv } from "../../src/render/csv.js";
import { toJson } from "../../src/render/json.js";
import { toMarkdown } from "../../src/render/markdown.js";
import { rows, textOf, turn } from "./samples.js";

const csv = (...batches) => streamText(toCsv(batches));
const json = async (...batches) => JSON.parse(await streamText(toJson(batches)));

describe("CSV", () => {
  test("quotes as RFC 4180 asks, and tells NULL from the empty string", async () => {
    expect(await csv(rows("a, a", [null, ""], ['say "hi",\nthen', "楡"]))).toBe(
      'a,a\r\n,""\r\n"say ""hi"",\nthen",楡\r\n',
    );
  });

  test.each(["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "＝1", "-Infinity"])(
    "%s stays text, as a header too",
    async (text) => {
      expect(await csv(rows(text, [text]))).toBe(`'${text}\r\n'${text}\r\n`);
    },
  );

  test("a formula cannot hide behind a tab or a semicolon", async () => {
    expect(await csv(rows("a", ["\t=1"], ["x;=1"]))).toBe(`a\r\n"'\t=1"\r\n"x;=1"\r\n`);
  });

  test.each(["-0.5", "-1.5e-07", "12345678901234567890.0123456789"])("%s stays a number", async (number) => {
    expect(await csv(rows("n:number", [number]))).toBe(`n\r\n${number}\r\n`);
  });
});

test("JSON keeps every digit and every column", async () => {
  const result = rows("id:number, id:number, j:json", ["1", "2033735037361704962", '{"ref": 9007199254740993}']);
  expect(await json({ ...result, truncated: true })).toEqual({
    columns: ["id", "id", "j"],
    rows: [[1, "2033735037361704962", { ref: "9007199254740993" }]],
    truncated: true,
  });
  expect(await json(rows("a"))).toEqual({ columns: ["a"], rows: [], truncated: false });
});

describe("Markdown", () => {
  test("holds each question with its answer, warnings, SQL and rows", () => {
    const results = [{ ...rows("first_name, n:number", ["a|b", "-1"], [null, "2"]), truncated: true, sql: "SELECT 1" }];
    expect(toMarkdown([turn({ results, warnings: ["Unsure."] })], "Shop").split("\n\n")).toEqual([
      "# Shop",
      "## Why?",
      "Because.",
      "> **Warning:** Unsure.",
      "```sql\nSELECT 1\n```",
      "| first_name | n |\n| --- | --: |\n| a\\|b | -1 |\n| NULL | 2 |",
      "_Cut short after 2 rows: the result has more._\n",
    ]);
  });

  test("a parser reads stored text as text, wherever it stands", () => {
    const pieces = [..."*_`|\\#-=+~ \na", "<b>", "![a](b)", "```", "\n\n", "1. ", "> ", "&amp;", "http://a.test"];
    const parse = (text: string) => {
      const results = [{ ...rows("c", [text]), columns: [text], sql: text }];
      const markdown = toMarkdown([turn({ question: text, answer: text, warnings: [text], results })], text);
      return marked.parse(markdown, { async: false });
    };
    const tags = (html: string) => html.match(/<(?!br>|\/?p>)[^>]*>/g);
    const words = (html: string) =>
      html
        .replace(/<[^>]*>|\s/g, "")
        .replaceAll("&lt;", "<")
        .replaceAll("&gt;", ">")
        .replaceAll("&amp;", "&");
    const harmless = parse("§");
    fc.assert(
      fc.property(textOf(pieces, 12), (text) => {
        expect(tags(parse(text))).toEqual(tags(harmless));
        expect(words(parse(text))).toBe(words(harmless).replaceAll("§", text.replace(/\s/g, "")));
      }),
      { numRuns: 300 },
    );
  });
});

test("an undo is headed as one, and not by its id alone", () => {
  expect(toMarkdown([turn({ kind: "undo", question: "abb6f9fc" })], "Chat")).toContain("## Undo abb6f9fc");
});
