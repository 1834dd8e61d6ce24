import { expect, it } from "vitest";
import { splitScript } from "../../src/sql/script.js";

it("splits at real semicolons only, and counts lines past comments, accents and CRLF", async () => {
  const script = [
    "-- für; später",
    "",
    "BEGIN;",
    "/* a;",
    "b */ UPDATE t SET a = 'é;😀' WHERE b = $x$;$x$;;",
    "DELETE FROM t",
    "  WHERE a = 1; -- gone",
    "END",
  ].join("\r\n");
  expect(await splitScript(script)).toEqual([
    { text: "UPDATE t SET a = 'é;😀' WHERE b = $x$;$x$", number: 2, line: 5 },
    { text: "DELETE FROM t\r\n  WHERE a = 1", number: 3, line: 6 },
  ]);
  expect(await splitScript("\n-- one\nSELECT 1")).toEqual([{ text: "-- one\nSELECT 1", number: 1, line: 2 }]);
});

it.each([
  ["SELECT 'é;😀';\n-- ;\nUPDATE t\nSET WHERE a;", /^Statement 2, line 4: syntax error at or near "WHERE"/],
  ["SELECT 1;\nSELECT 'open", /^Statement 2, line 2: unterminated/],
  ["SELEC 1", /^syntax error/],
  ["BEGIN;\nSELECT 1;\nROLLBACK;", /^Statement 3, line 3: ROLLBACK is refused/],
  ["SELECT 1; COMMIT; SELECT 2", /^Statement 2, line 1: COMMIT is refused/],
  ["BEGIN READ ONLY; SELECT 1; COMMIT", /^Statement 1, line 1: BEGIN READ ONLY is refused/],
  ["BEGIN; SELECT 1;", /has no COMMIT/],
  ["BEGIN; -- nothing\nCOMMIT;", /no statement/],
])("refuses %j, and says where", async (script, message) => {
  await expect(splitScript(script)).rejects.toThrow(message);
});
