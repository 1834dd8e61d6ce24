import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { CHART_KINDS, chartsFor } from "../../src/render/requested-chart.js";
import { toSvgs } from "../../src/render/svg-chart.js";
import { renderChart } from "../../src/render/terminal-chart.js";
import { plain, rows } from "./samples.js";

const MONTHS = rows("m, orders:number, paid:number", ["2024-01", "3", "10.50"], ["2024-02", "1", "4"]);

test.each([
  ["bar", "Bar chart: orders by m", 'class="bar"'],
  ["line", "Line chart", 'class="line"'],
  ["area", "Area chart", 'class="area"'],
  ["pie", "Pie chart", "2024-01: 3 (75.0%)"],
  ["scatter", "Scatter plot: paid by orders", "2024-01 (3, 10.50)"],
] as const)("one result can be drawn as a %s chart", (kind, name, mark) => {
  const [svg] = chartsFor(MONTHS, kind).charts.flatMap((chart) => toSvgs(chart));
  expect(svg).toContain(`aria-label="${name}`);
  expect(svg).toContain(mark);
});

test("a terminal's pie gives each slice its share of the disc", () => {
  const disc = (renderChart(rows("k, n:number", ["a", "3"], ["b", "1"]), plain, "pie") ?? "").replace(
    / {3}\S\S [ab] .*/g,
    "",
  );
  const [a, b] = [/█/g, /░/g].map((fill) => disc.match(fill)?.length ?? 0);
  expect(a / (a + b)).toBeCloseTo(0.75, 1);
});

test("a pie of many rows gathers the smallest, and a row of several numbers is labelled by its columns", () => {
  const labels = (result) => (chartsFor(result, "pie").charts[0] as any).points.map(({ label }) => label);
  const many = rows("k, n:number", ...[..."abcdefghij"].map((name, at) => [name, String(at + 1)]));
  expect(labels(many)).toEqual([..."jihgfed", "3 others"]);
  expect(labels(rows("open:number, done:number", ["1", "2"]))).toEqual(["open", "done"]);
});

test.each([
  [rows("k, n:number", ["a", "-1"], ["b", "2"]), "pie", "negative"],
  [rows("k, n:number", ["a", "1"]), "scatter", "two columns"],
  [rows("k", ["a"]), "bar", "no column of numbers"],
  [{ ...MONTHS, truncated: true }, "line", "cut short"],
] as const)("a chart that cannot be drawn is explained: %#", (result, kind, why) => {
  expect(renderChart(result, plain, kind)).toContain(why);
});

test("whatever the numbers, a chart fits the screen and has only finite coordinates", () => {
  const number = fc.constantFrom(null, "0", "1", "-2.5", "NaN", "1e+308", "-1e+308", "1e-320");
  const row = fc.tuple(fc.constantFrom("a", "楡".repeat(50), "\x1b[31m", null), number, number);
  const kind = fc.constantFrom(...CHART_KINDS, "any" as const);
  fc.assert(
    fc.property(fc.array(row, { maxLength: 5 }), kind, fc.integer({ min: 20, max: 100 }), (cells, kind, width) => {
      const result = rows("k, a:number, b:number", ...cells);
      const lines = (renderChart(result, { width, color: false }, kind) as string).split("\n");
      expect(lines.filter((line) => stringWidth(line) > width || line.includes("\x1b"))).toEqual([]);
      expect(
        chartsFor(result, kind)
          .charts.flatMap((chart) => toSvgs(chart))
          .join(),
      ).not.toMatch(/="[^"]*(NaN|Infinity)/);
    }),
    { numRuns: 300 },
  );
});
