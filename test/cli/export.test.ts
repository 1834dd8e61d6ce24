import readWorkbook from "read-excel-file/node";
import { describe, expect, it } from "vitest";
import { freshDatabase, serverUrl } from "../support/server.js";
import { newUser } from "./pgtalk.js";

const url =
  serverUrl &&
  (await freshDatabase(`
    CREATE TABLE towns AS SELECT n AS id, CASE n WHEN 2500 THEN 'Málaga' ELSE 'Town' END AS name FROM generate_series(1, 2500) n;
    CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM towns WHERE id = 1 RETURNING id'`));

describe.skipIf(!url)("--output", () => {
  it("writes every row, with a byte order mark only in a file that needs one", async () => {
    const user = await newUser(url);
    const [late, piped] = await Promise.all([
      user.json(["sql", "TABLE towns", "--output", "late.csv"]),
      user.run(["sql", "TABLE towns", "--output", "-"]),
      user.run(["sql", "TABLE towns LIMIT 100", "--output", "plain.csv"]),
    ]);
    expect(late.value).toEqual({ output: "late.csv", rowCount: 2500 });
    expect(piped.stdout).toMatch(/^id,name\r\n(\d+,Town\r\n){2499}2500,Málaga\r\n$/);
    expect(user.read("late.csv")).toBe(`\ufeff${piped.stdout}`);
    expect(user.read("plain.csv")).toMatch(/^id,name\r\n(\d+,Town\r\n){100}$/);
  });

  it("keeps the old file when the query fails half way, and never writes to the database", async () => {
    const user = await newUser(url);
    user.write("old.json", "[]");
    const runs = ["SELECT 1 / (2000 - id) FROM towns", "SELECT wipe()"].map((sql) =>
      user.json(["sql", sql, "--output", "old.json"]),
    );
    expect((await Promise.all(runs)).map(({ value }) => value.error.code)).toEqual(["sql_error", "read_only"]);
    expect(user.read("old.json")).toBe("[]");
  });

  it("shows each query's rows and the chart that was asked for, and gives each query a sheet", async () => {
    const second = "SELECT name, count(*) AS towns FROM towns GROUP BY 1 ORDER BY 2";
    const user = await newUser(url, [{ sql: "SELECT max(id) AS newest FROM towns" }, { sql: second }, "Done."]);
    const { stdout } = await user.run(["ask", "Towns by name, as a pie chart", "--output", "a.xlsx"]);
    expect(stdout).toMatch(
      /Query 1 of 2.*newest.*2500.*Query 2 of 2.*Málaga.*░░ Town +2499 \(100.0%\).*SQL run \(2\)/s,
    );
    expect(await readWorkbook(user.path("a.xlsx"))).toEqual([
      {
        sheet: "Result",
        data: [
          ["name", "towns"],
          ["Málaga", 1],
          ["Town", 2499],
        ],
      },
      { sheet: "Query 1", data: [["newest"], [2500]] },
    ]);
  });

  it("gives a file that a chat can attach again, unchanged", async () => {
    const user = await newUser(url);
    const lines = [
      "/sql SELECT '+34600' AS phone, 'Málaga' AS town, 1.50 AS fee",
      "/export out.csv",
      "/attach none.csv",
      "/attach out.csv",
    ];
    const { stdout, stderr } = await user.chat([
      ...lines,
      "/sql SELECT concat_ws('/', phone, town, fee * 2) FROM out",
      "/detach",
      "/sql TABLE out",
    ]);
    expect(stderr).toMatch(
      /no such file.*out.csv is the table out \(phone text, town text, fee numeric\), with 1 row.*"out" does not exist/s,
    );
    expect(stdout).toContain("+34600/Málaga/3.00");
  });
});
