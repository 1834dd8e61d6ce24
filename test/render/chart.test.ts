import fc from "fast-check";
import stringWidth from "string-width";
import { describe, expect, test } from "vitest";
import { chooseChart } from "../../src/render/chart.js";
import { renderChart } from "../../src/render/terminal-chart.js";
import { day, plain, rows } from "./samples.js";

/** Rows written as "a|1; b|2". */
const table = (header: string, body: string) =>
  rows(header, ...body.split("; ").map((row) => row.split("|").map((cell) => (cell === "NULL" ? null : cell))));

describe("choosing a chart", () => {
  test.each([
    ["days", "d:time", ["2024-02-28", "2024-02-29", "2024-03-02"], [0, 1, 3]],
    ["weeks", "d:time", ["2024-01-01", "2024-01-08", "2024-01-22"], [0, 1, 3]],
    ["month ends", "d:time", ["2024-01-31", "2024-02-29", "2024-04-30"], [0, 1, 3]],
    ["months across summer time", "d:time", ["2024-03-01 00:00:00-06", "2024-04-01 00:00:00-05"], [0, 1]],
    ["hours", "d:time", ["2024-01-01 23:00:00", "2024-01-02 00:00:00", "2024-01-02 02:00:00"], [0, 1, 3]],
    ["months as text", "m", ["2023-12", "2024-01", "2024-03"], [0, 1, 3]],
    ["quarters as text", "q", ["2023-Q4", "2024-Q1", "2024-Q3"], [0, 1, 3]],
    ["year numbers", "release_year:number", ["2021", "2022", "2024"], [0, 1, 3]],
    ["month numbers", "month:number", ["1", "2", "4"], [0, 1, 3]],
  ])("%s make a series that knows its gaps", (_, column, times, steps) => {
    const chart: any = chooseChart(rows(`${column}, n:number`, ...times.map((time) => [time, "5"])));
    const { points } = chart.lines[0];
    expect(points.map(({ step }) => step - points[0].step)).toEqual(steps);
  });

  test("rows that hold prose are no ranking", () => {
    const withPlot = (plot: string) => chooseChart(table("title, plot, n:number", `a|${plot}|2; b|short|1`));
    expect([withPlot("brief")?.shape, withPlot("long ".repeat(20))]).toEqual(["ranking", undefined]);
  });

  test("a year and a month make one axis, in order of time", () => {
    const chart: any = chooseChart(table("year:number, month:number, n:number", "2024|1|7; 2023|12|5"));
    expect(chart.lines[0].points.map(({ label, text }) => `${label} ${text}`)).toEqual(["2023-12 5", "2024-01 7"]);
  });

  test("a small category splits a series on one scale, while measures each keep their own", () => {
    expect(chooseChart(table("m, land, n:number", "2024-01|a|1; 2024-01|b|2; 2024-02|a|3"))).toMatchObject({
      sharedScale: true,
      lines: [
        { name: "a", points: [{ value: 1 }, { value: 3 }] },
        { name: "b", points: [{ value: 2 }] },
      ],
    });
    expect(chooseChart(table("m, a:number, b:number", "2024-01|1|2; 2024-02|3|4"))).toMatchObject({
      sharedScale: false,
      lines: [{ name: "a" }, { name: "b" }],
    });
  });

  test.each([
    ["id:number, name, paid:number", "1|a|9; 2|b|3", "paid by name"],
    ["customer_id:number, total:number", "7|9; 2|3", "total by customer_id"],
    ["first, last, n:number", "a|x|9; a|y|3", "n by first, last"],
    ["name, price:number, sold:number", "a|2|9; b|5|4; c|1|3", "sold by name"],
    ["shop, orders_per_day:number", "a|9; b|3", "orders_per_day by shop"],
    ["day:time, n:number", "2024-01-02|9; 2024-01-01|5; 2024-01-03|1", "n by day"],
  ])("%s is a ranking", (header, body, title) => {
    expect(chooseChart(table(header, body))).toMatchObject({ shape: "ranking", title });
  });

  test.each([
    ["one row", "name, n:number", "a|1"],
    ["ids", "name, id:number, storeId:number, artistid:number", "a|1|1|1; b|2|2|2"],
    ["years of birth", "name, birth_year:number", "a|1980; b|1990"],
    ["a repeated label", "name, n:number", "a|2; a|1"],
    ["a repeated time", "d:time, n:number", "2024-01-01|1; 2024-01-01|3; 2024-01-02|2"],
    ["scattered events", "d:time, n:number", "2024-01-03|1; 2024-03-09|3; 2024-08-02|2"],
    ["months that cross a year", "month:number, n:number", "11|1; 12|3; 1|2; 2|5"],
    ["a time that is not one", "d:time, n:number", "2024-01-01|1; 2024-01-02|3; infinity|2"],
    ["nothing to draw", "name, n:number", "a|NULL; b|NaN; c|1"],
    ["only zeros", "name, n:number", "a|0; b|0"],
  ])("there is none for %s", (_, header, body) => {
    expect(chooseChart(table(header, body))).toBeUndefined();
  });

  test("there is none for a result that was cut short", () => {
    const whole = table("name, n:number", "a|2; b|1");
    expect(chooseChart(whole)).toBeDefined();
    expect(chooseChart({ ...whole, truncated: true })).toBeUndefined();
  });
});

describe("in a terminal", () => {
  test("bars start at zero and carry exact values; NULL and NaN get none", () => {
    const result = table("k, n:number", "楡|10.00; b|0.001; c|0; d|-5; e|NULL; \x1b|NaN");
    expect(renderChart(result, { ...plain, width: 27 })?.split("\n")).toEqual([
      "n by k",
      "楡  10.00      │██████████",
      "b   0.001      │▏",
      "c       0      │",
      "d      -5 █████│",
      "e    NULL      │",
      "␛     NaN      │",
    ]);
  });

  test("a short series shows where rows are missing", () => {
    expect(renderChart(table("m, n:number", "2024-01|1; 2024-03|2"), plain)).toMatch(/01 .*\n⋮ +no rows │\n2024-03/);
  });

  test("a long series is a line that keeps a one-day spike and breaks at a gap", () => {
    const days = Array.from({ length: 900 }, (_, at) => [day(at), at === 50 ? "99.50" : "1.25"]);
    const chart = renderChart(rows("d:time, n:number", ...days.toSpliced(400, 100)), plain);
    expect(chart).toMatch(/\n99\.50 ┤ +[⠁-⣿]/);
    expect(chart).toMatch(/\n 1\.25 ┤[⠁-⣿]+ {6,}[⠁-⣿]+\n/);
    expect(chart).toMatch(/2024-01-01 +2026-06-18\nSome periods have no value\.$/);
  });

  test("any chart fits the screen", () => {
    const values = fc.array(fc.option(fc.oneof(fc.double(), fc.integer()).map(String)), {
      minLength: 2,
      maxLength: 40,
      size: "max",
    });
    let drawn = 0;
    fc.assert(
      fc.property(values, fc.boolean(), fc.integer({ min: 10, max: 120 }), (values, timed, width) => {
        const cells = values.map((value, at) => [timed ? day(at) : `${"楡".repeat(at)}a`, value]);
        const chart = renderChart(rows("k, n:number", ...cells), { width, color: false });
        if (chart) drawn++;
        expect((chart ?? "").split("\n").filter((line) => stringWidth(line) > width)).toEqual([]);
        expect(chart ?? "").not.toContain("undefined");
      }),
    );
    expect(drawn).toBeGreaterThan(30);
  });
});
