import { strFromU8, unzipSync } from "fflate";
import readWorkbook from "read-excel-file/node";
import { expect, test } from "vitest";
import { toXlsx } from "../../src/render/xlsx.js";
import { rows } from "./samples.js";

async function written(kind: string, ...cells: (string | null)[]) {
  const { bytes, warnings } = await toXlsx([
    { name: "Result", batches: [rows(`c:${kind}`, ...cells.map((cell) => [cell]))] },
  ]);
  const [{ data }] = await readWorkbook(bytes, { trim: false });
  return { values: data.slice(1).flat(), warnings, parts: unzipSync(bytes) };
}

test("numbers are numbers, with their decimal places", async () => {
  const { values, warnings, parts } = await written(
    "number",
    "7.00",
    null,
    "-123456789012345",
    "0.30000000000000004",
    "2.5000000000000000",
  );
  expect([values, warnings]).toEqual([[7, null, -123456789012345, 0.30000000000000004, 2.5], []]);
  expect(strFromU8(parts["xl/styles.xml"])).toContain('formatCode="0.00"');
});

test("a number that Excel would round is text, and the user is told", async () => {
  const numbers = ["9007199254740993", "1234567890123456", "12.3333333333333333", "NaN", `1${"0".repeat(400)}`];
  const { values, warnings } = await written("number", ...numbers);
  expect([values, warnings]).toEqual([numbers, [expect.stringContaining("numbers of c")]]);
});

test("text stays text, whatever it looks like", async () => {
  const texts = ["007", "=1+1", "2024-01-01", "1e5", " a ", "<b>&", "é😀\n\r\x1b", "_x0041_"];
  const { values, parts } = await written("text", ...texts);
  expect(values).toEqual(texts);
  expect(strFromU8(parts["xl/worksheets/sheet1.xml"])).not.toContain("<f>");
  await expect(written("text", "x".repeat(40_000))).rejects.toThrow(/32,767 characters in a cell of c/);
});

test("a date is a date, unless Excel would lose its zone, its microseconds or its century", async () => {
  const texts = ["2024-02-29 10:00:00+05:30", "2024-02-29 10:00:00.123456", "1850-01-01", "infinity"];
  const { values } = await written("time", "2024-02-29", "2024-02-29 12:00:00", ...texts);
  expect(values).toEqual([new Date("2024-02-29"), new Date("2024-02-29T12:00Z"), ...texts]);
});
