import { beforeAll, expect, test } from "vitest";
import { withoutLiterals } from "../../src/sql/literals.js";
import { parse } from "../../src/sql/parse.js";

beforeAll(() => parse("SELECT"));

test.each([
  [`SELECT "a b", é FROM t\n  WHERE x = 'it''s' AND y > -1.5e3`, `SELECT "a b", é FROM t WHERE x = ? AND y > -?`],
  [String.raw`SELECT E'a\'b', U&'\0061', N'n', B'01', x'ff', $$a$$, $t$ $$ $t$`, "SELECT ?, ?, N?, ?, ?, ?, ?"],
  [
    "SELECT 0x1F, 1_000, .5, 'a'\n'b', $1, t1.c2, true, a IS NOT TRUE",
    "SELECT ?, ?, ?, ?, $1, t1.c2, ?, a IS NOT TRUE",
  ],
  ["/* user: a /* b */ c */ SELECT a/* x */b -- token", "SELECT a b"],
  ["((email)::text = ANY ('{a,b}'::text[]))", "((email)::text = ANY (?::text[]))"],
  ["ALTER ROLE app PASSWORD 'secret'", "ALTER ROLE app PASSWORD ?"],
  [`CREATE USER app PASSWORD "secret"`, "CREATE USER app PASSWORD ?"],
  ["DO $$ BEGIN PERFORM secret; END $$", "DO ?"],
  ["SET LOCAL app.tenant TO acme; UPDATE t SET a = b", "SET LOCAL app.tenant TO ?; UPDATE t SET a = b"],
  [String.raw`SELECT 'O\'Brien of d\'Urberville'`, "SELECT ? …"],
  ["SELECT 'O'Brien and O'Neill'", "SELECT ? …"],
  ["SELECT 4111abc, 2", "SELECT …"],
  [String.raw`SELECT E'\xff', secret`, "…"],
  ["SELECT a\0 'secret'", "SELECT a …"],
  ["", ""],
])("%j", (sql, expected) => expect(withoutLiterals(sql)).toBe(expected));

test("no part of a literal shows, wherever the statement was cut off", () => {
  const sql = String.raw`UPDATE "😀" SET é = 'z''z😀z', b = E'z\'z\u00e9z', c = $a$z$$z$a$ /* z /* z */ z */, d = 777.7e7 -- z`;
  for (let length = 0; length <= sql.length; length++)
    expect(withoutLiterals(sql.slice(0, length))).not.toMatch(/[z7]/);
  expect(withoutLiterals(sql.slice(0, 28))).toBe(`UPDATE "😀" SET é = …`);
});
