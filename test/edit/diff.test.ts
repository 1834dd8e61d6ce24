import { expect, test } from "vitest";
import { renderChanges } from "../../src/render/preview.js";
import { widthOf } from "../../src/render/width.js";

const change = (operation, rows, more = {}): any => ({
  ...{ table: "t", operation, cause: "statement", count: rows.length, key: ["id"] },
  rows: rows.map(([before, after]) => ({ before, after })),
  ...more,
});
const update = (old, value) =>
  change("update", [
    [
      { id: "1", v: old },
      { id: "1", v: value },
    ],
  ]);
const show = (changes, width = 80) => renderChanges(changes, { width, color: false });

test("an update shows its key, a little context and old → new; other changes show whole rows", () => {
  const row = { id: "7", name: "Alder", city: "Cork", zip: "T12", status: "paid" };
  const changes = [
    change("update", [[row, { ...row, status: "refunded" }]]),
    change("delete", [[row, null]], { cause: "cascade" }),
    change("insert", [], { count: 1200, cause: "trigger", table: "audit" }),
  ];
  expect(show(changes)).toBe(
    [
      "~ Update 1 row in t",
      "  id │ name  │ city │ status",
      "  ───┼───────┼──────┼────────────────",
      "   7 │ Alder │ Cork │ paid → refunded",
      "",
      "- Delete 1 row from t by cascade",
      "  id │ name  │ city │ zip │ status",
      "  ───┼───────┼──────┼─────┼───────",
      "   7 │ Alder │ Cork │ T12 │ paid",
      "",
      "+ Insert 1,200 rows into audit by a trigger or a function",
      "  These rows can be counted, but not shown.",
      "",
      "In all: 1,202 rows, in t, audit.",
    ].join("\n"),
  );
});

test.each([
  [null, "NULL", "NULL → 'NULL'"],
  ["", null, "'' → NULL"],
  ["a ", "a", "'a ' → a"],
  ["a → b", "c", "'a → b' → c"],
  ["\x1b[2J", "a\nb", "␛[2J → a↵"],
  ["same", "same", "1 row would get the values that it has already."],
])("%j becoming %j cannot be misread", (old, value, shown) => {
  expect(show([update(old, value)])).toContain(shown);
});

test("a long value is shown where it changes, and in a pipe in full", () => {
  const [old, value] = ["old", "new"].map((word) => `${"x ".repeat(300)}${word}${" y".repeat(300)}`);
  expect(show([update(old, value)], 400)).toMatch(/….* old .*… → ….* new .*…/);
  expect(show([update(old, value)], Infinity)).toContain(`${old} → ${value}`);
});

test.each([
  ["words", (n) => "lorem ipsum dolor ".repeat(n)],
  ["text with no spaces", (n) => "x".repeat(18 * n)],
])("changes far apart in long %s are all shown, or counted", (_, filler) => {
  const text = (...words) => filler(50) + words.join(filler(300)) + filler(50);
  const shown = show([update(text("[ONE]", "[TWO]"), text("[1st]", "[the 2nd]"))], 400);
  expect(shown).toMatch(/\[ONE\].* → .*\[1st\].*\n.*\[TWO\].* → .*\[the 2nd\]/);
  expect(show([update(text(..."ABCDEFGHIJKLM"), text(..."NOPQRSTUVWXYZ"))], 400)).toContain("and 3 more changes");
});

test("says how many rows are not listed, and which long values were left out as unchanged", () => {
  const rows = [
    [
      { id: "1", v: "a" },
      { id: "1", v: "b" },
    ],
    [
      { id: "2", n: "1" },
      { id: "2", n: "2" },
    ],
  ];
  expect(show([change("update", rows, { count: 5002 })], Infinity)).toMatch(
    /2 │ \(unchanged\) .*\n.*5,000 more are only counted/,
  );
});

test("a terminal gets the first rows within its width, and hears of all that the rest change", () => {
  const rows = Array.from({ length: 50 }, (_, id) => {
    const row = { id: String(id), a: "x", b: "y", c: "z", v: "名前 ".repeat(12).trim() };
    return [row, { ...row, v: "short", c: id === 49 ? "other" : "z" }];
  });
  const shown = show([change("update", rows)], 50);
  expect(shown.replace(/\s+/g, " ")).toContain("… and 30 rows more, with changes to c too.");
  expect(Math.max(...shown.split("\n").map(widthOf))).toBeLessThanOrEqual(50);
  expect(show([change("update", rows)], Infinity).split("\n")).toHaveLength(53);
});
