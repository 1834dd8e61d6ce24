import { readFileSync } from "node:fs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openLibrary } from "../../src/app/reports/library.js";
import { examineReport, listReports, saveReport, showReport } from "../../src/app/reports/reports.js";
import { runReport, runReportInFull } from "../../src/app/reports/run.js";
import { Session } from "../../src/app/session.js";
import { documentsOf } from "../../src/store/open.js";
import { ReportStore } from "../../src/store/reports.js";
import { testDatabase } from "../support/database.js";

const { db, run: behind } = await testDatabase(`
  CREATE TYPE state AS ENUM ('open', 'closed');
  CREATE TABLE tickets (id int PRIMARY KEY, state state, title text, code char(3), day date, cost numeric, tags int[], n int);
  INSERT INTO tickets VALUES
    (1, 'open', 'It''s :late', 'abc', '2026-01-05', 12345678901234567890.12, '{5,6,7}', 2),
    (2, 'closed', 'Refund', 'xyz', '2026-02-05', 1.5, '{8,9}', 1),
    (3, 'open', 'a,b', 'abd', '2026-02-20', -3, '{}', 1)`);
const session = await Session.open(db);

let saved = 0;
async function run(sql, parameters = {}, options = {}) {
  const { name } = await saveReport(session, { name: `r${saved++}`, sql }, options);
  return (await runReport(session, { name, parameters }, options)).cells.map((row) => row.join("|")).join(" ");
}
const ids = (where) => `SELECT id FROM tickets WHERE ${where} ORDER BY id`;

describe("parameters", () => {
  it.each([
    [`SELECT ':a', $$:b$$, E'\\':c', :d::int AS ":e" /* :f /* :g */ */ -- :h`, { d: 1 }, ":a|:b|':c|1"],
    ["SELECT tags[1:n], tags[:n], tags[n:], tags[(:i)] FROM tickets WHERE id = 1", { i: 3 }, "{5,6}|{5,6}|{6,7}|7"],
    ["SELECT tags[:lo : :hi], tags[1 + :lo:n + 1] FROM tickets WHERE id = 1", { lo: 1, hi: 2 }, "{5,6}|{6,7}"],
    ["SELECT ARRAY[[:a::int, 2], [3, :a]], make_interval(days := :a)", { a: 1 }, "{{1,2},{3,1}}|1 day"],
    ["SELECT id FROM tickets ORDER BY id LIMIT:limit OFFSET :größe;", { limit: 1, größe: 1 }, "2"],
    ["EXPLAIN (COSTS OFF) SELECT WHERE :b", { b: false }, "Result   One-Time Filter: false"],
    [ids("id = :x OR n > :x"), { x: 1 }, "1"],
    [ids("id = ANY(:ids)"), { ids: [1, "3", null] }, "1 3"],
    [ids("id = ANY(:ids)"), { ids: "2, 3" }, "2 3"],
    [ids("id = ANY(:ids)"), { ids: [] }, ""],
    [ids("title = ANY(:titles)"), { titles: ["a,b", '"}', "NULL"] }, "3"],
    [ids(":s IS NULL OR state = :s"), { s: null }, "1 2 3"],
    [ids(":s IS NULL OR state = :s"), { s: "closed" }, "2"],
    [ids("cost = :c"), { c: "12345678901234567890.12" }, "1"],
    [ids("code = :c"), { c: "abd" }, "3"],
    [ids("title = :t"), { t: "It's :late" }, "1"],
    [ids("title = :t"), { t: "' OR true --" }, ""],
    ["SELECT concat(:a, :b), :c IS NULL, :constructor::bool", { a: "$2", b: 2, c: 0, constructor: true }, "$22|f|t"],
    [
      "SELECT date_trunc(:u, day)::date, count(*) FROM tickets GROUP BY date_trunc(:u, day)",
      { u: "year" },
      "2026-01-01|3",
    ],
  ])("binds %s to %j", async (sql, parameters, rows) => {
    expect(await run(sql, parameters)).toBe(rows);
  });

  it.each([
    [ids("id = :a AND day = :b"), {}, "missing_parameter", ":a (integer), :b (date)"],
    [ids("id = :a"), { a: 1, z: 2 }, "unknown_parameter", "no parameter :z. It has :a."],
    [ids("id = :a AND day = :b"), { a: 1, b: "$1" }, "invalid_parameter", ":b cannot take that value"],
    [ids("id IN (:a)"), { a: [1, 2] }, "invalid_parameter", "= ANY(:a)"],
    [ids("title = :a"), { a: "\0" }, "invalid_parameter", "NUL"],
    [ids("title = :a"), { a: {} }, "invalid_parameter", "as a string"],
    [ids("id = $1"), {}, "invalid_parameter", "Give $1 a name"],
    ["SELECT id FROM tickets ORDER BY :column", {}, "invalid_parameter", "cannot name a column"],
    ["DELETE FROM tickets WHERE id = :id", {}, "statement_refused", "DELETE is refused"],
    ["SELECT pg_read_file(:path)", {}, "function_refused", "pg_read_file"],
    ["SELECT :a; SELECT :b", {}, "multiple_statements", "one statement"],
    [" ", {}, "empty_statement", "no statement"],
  ])("refuses %s with %j", async (sql, parameters, code, words) => {
    await expect(run(sql, parameters)).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
  });

  it.each([
    ["SELECT '😀', :größe::int, :x IS NULL, ^nope FROM tickets", { code: "unknown_column" }],
    ["SELECT '😀', :größe::int FROM ^:table", { message: 'syntax error at or near ":table"' }],
    ["SELECT '😀', :größe, ^'open", { code: "syntax_error" }],
    [ids("id = :q OR title ^= :q"), { hint: expect.stringContaining("one type") }],
    ["SELECT tags[:^i] FROM tickets", { hint: expect.stringContaining("a[(:n)]") }],
  ])("points at the fault in %s", async (marked, error) => {
    const position = [...marked].indexOf("^") + 1;
    await expect(run(marked.replace("^", ""))).rejects.toMatchObject({ ...error, position });
  });

  it("keeps them apart from an attached sheet's own, in a full export too", async () => {
    const options = { attachments: [{ name: "wanted.csv", content: "id\n1\n2\n" }] };
    expect(await run("SELECT id FROM tickets JOIN wanted USING (id) WHERE id > :id", { id: 1 }, options)).toBe("2");
    const first = async (batches) => (await batches[Symbol.asyncIterator]().next()).value.cells;
    const last = { name: `r${saved - 1}`, parameters: { id: 1 } };
    expect(await runReportInFull(session, last, options, first)).toEqual([["2"]]);
  });

  it("learns their types, checks defaults, and follows an enum", async () => {
    const draft = { name: "typed", sql: ids("(:s IS NULL OR state = :s) AND day > :d AND code = :c") };
    await expect(saveReport(session, { ...draft, defaults: { d: "soon" } })).rejects.toThrow(/^:d cannot take/);
    await saveReport(session, { ...draft, defaults: { s: null, d: "2026-02-01" } });
    await behind("ALTER TYPE state ADD VALUE 'held'");
    expect((await showReport(session, "typed")).parameters).toEqual([
      { name: "s", type: "state", labels: ["open", "closed", "held"], nullable: true, default: null },
      { name: "d", type: "date", nullable: false, default: "2026-02-01" },
      { name: "c", type: "bpchar", nullable: false },
    ]);
    expect((await runReport(session, { name: "typed", parameters: { c: "xyz" } })).cells).toEqual([["2"]]);
  });
});

it.each([
  [ids("'😀' <> title AND state = 'open' AND 0 < id"), ["except_title", "state", "id_above"]],
  [ids("day BETWEEN date '2026-01-01' AND '2026-02-10'::date AND n > 1.5"), ["day_from", "day_until", "n_above"]],
  [ids("id IN (1, 3) AND code NOT IN ('abc') AND cost = -3"), ["id", "except_code", "cost"]],
  [ids("title ILIKE '%fun%'AND day > date '2026-03-01' - interval '30 days'"), ["title_contains", "period"]],
  [`${ids("extract(year FROM day) = 2026 AND n = id - 1 AND true = true")} LIMIT 1`, ["year", "limit"]],
  ["SELECT n = 1, count(*) FROM tickets GROUP BY n = 1 HAVING count(*) >= 2", ["n", "min_count"]],
])("offers the literals of %s as parameters that leave its rows as they were", async (sql, names) => {
  const { suggestions } = await examineReport(session, sql);
  expect(suggestions.map(({ name }) => name)).toEqual(names);
  const template = suggestions
    .flatMap(({ name, places }) => places.map((place) => ({ ...place, name })))
    .sort((a, b) => b.start - a.start)
    .reduce((text, at) => `${text.slice(0, at.start)}${at.before}:${at.name}${at.after}${text.slice(at.end)}`, sql);
  const rows = await run(sql);
  expect(rows).not.toBe("");
  expect(await run(template, Object.fromEntries(suggestions.map(({ name, value }) => [name, value])))).toBe(rows);
});

describe("the store", () => {
  const { value: sample } = JSON.parse(readFileSync("test/fixtures/formats/report-1.json", "utf8"));

  it("runs a version 1 report, and judges whatever it holds by the policy", async () => {
    const { store } = await openLibrary(session, {});
    const open = { name: "open tickets", parameters: {} };
    await store.update(open.name, () => ({ ...sample[0], server: store.server }));
    expect((await runReport(session, open)).cells.flat()).toEqual(["1", "#1", "3", "#3"]);
    await expect(runReport(session, open, { tables: ["other"] })).rejects.toThrow(/:mark/);
    await store.update(open.name, (old) => ({ ...old, sql: "DELETE FROM tickets" }));
    await expect(runReport(session, open)).rejects.toMatchObject({ code: "statement_refused" });
    await store.update("broken", () => ({ name: "broken" }));
    const { reports, warnings } = await listReports(session);
    expect(reports.map(({ name }) => name)).toContain("Open tickets");
    expect(warnings).toEqual([expect.stringContaining('"broken" is damaged')]);
  });

  it("refuses a report past the thousandth before it looks at its SQL, and still replaces one", async () => {
    const list = vi.spyOn(ReportStore.prototype, "list");
    onTestFinished(() => list.mockRestore());
    const held = (length) =>
      list.mockResolvedValue(Array.from({ length }, (_, at) => ({ ...sample[0], name: `n${at}` })));
    held(999);
    await saveReport(session, { name: "n999", sql: "SELECT 1" });
    held(1000);
    await expect(saveReport(session, { name: "more", sql: "?" })).rejects.toMatchObject({ code: "too_many_reports" });
    expect((await saveReport(session, { name: "N999", sql: "SELECT 2" }, { replace: true })).sql).toBe("SELECT 2");
  });

  it("knows a server by its address or its identifier, and keeps another's reports apart", async () => {
    const { server } = sample[0];
    const on = (given) => new ReportStore(documentsOf(undefined), "shop", { ...server, ...given });
    const other = on({ address: "staging:5432/shop", system: "1" });
    await on({}).update("Open tickets", () => sample[0]);
    expect(await other.list(() => {})).toEqual([]);
    await other.update("Open tickets", () => ({ ...sample[0], sql: "SELECT", server: other.server }));
    await other.update("Open tickets", () => undefined);
    for (const same of [{ address: "pooler:6432/shop" }, { system: "2" }, { system: null }]) {
      expect(await on(same).get("OPEN  tickets")).toEqual(sample[0]);
    }
  });
});
