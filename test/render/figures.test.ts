import { expect, test } from "vitest";
import { drawCharts } from "../../src/render/figures.js";
import { CHART_KINDS } from "../../src/render/requested-chart.js";
import { day, rows } from "./samples.js";

const SALES = rows("product, total:number", ["Kettle", "9007199254740993.10"], ["Mug", "4"], ["Pan", null]);

test("a figure is described in words, with every digit", () => {
  const { figures, kind, kinds } = drawCharts(SALES);
  expect(figures).toMatchObject([
    { title: "total by product", description: "Bars: 3. Highest: Kettle, 9007199254740993.10. Lowest: Mug, 4." },
  ]);
  expect([kind, kinds]).toEqual(["bar", ["bar", "line", "area", "pie"]]);
});

test("a kind that is given overrules the question, which overrules the shape", () => {
  expect(drawCharts(SALES, { question: "Sales as a pie chart" }).kind).toBe("pie");
  expect(drawCharts(SALES, { question: "Sales as a pie chart", kind: "area" }).kind).toBe("area");
  expect(drawCharts(SALES, { kind: "scatter" }).problem).toContain("two columns of numbers");
});

test("no chart is offered for a list of ids", () => {
  expect(drawCharts(rows("id:number, name", ["2", "a"], ["1", "b"], ["3", "c"])).kinds).toEqual([]);
});

test("a result that is too large has no chart, which is explained only if one was asked for", () => {
  const large = rows("day:time, n:number", ...Array.from({ length: 2001 }, (_, at) => [day(at), String(at)]));
  expect(drawCharts(large)).toEqual({ figures: [], kinds: [] });
  expect(drawCharts(large, { kind: "line" }).problem).toContain("more than 2000 rows");
});

test.each(CHART_KINDS.flatMap((kind) => [300, 520, 900].map((width) => [kind, width] as const)))(
  "the text of a %s chart stays inside a width of %i, with no inline style",
  (kind, width) => {
    const cells = [1, 2, 3].map((at) => [`${at} ${"long label ".repeat(7)}`, `${at}2345678.90`, `${at}000000`]);
    const svgs = drawCharts(rows("k, a:number, b:number", ...cells), { kind, width }).figures.flatMap((f) => f.svgs);
    const texts = [...svgs.join().matchAll(/<text[^>]* x="([\d.]+)"([^>]*)>([^<]*)/g)];
    expect(texts.length).toBeGreaterThan(2);
    for (const [, x, attributes, text] of texts) {
      const size = text.length * 7;
      const left = Number(x) - (attributes.includes('"end"') ? size : attributes.includes('"middle"') ? size / 2 : 0);
      expect([text, left >= 0, left + size <= width]).toEqual([text, true, true]);
    }
    expect(svgs.join()).toContain(`viewBox="0 0 ${width} `);
    expect(svgs.join()).not.toContain("style");
  },
);
