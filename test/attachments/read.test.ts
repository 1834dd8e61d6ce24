import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { describe, expect, onTestFinished, test } from "vitest";
import { readAttachment } from "../../src/attachments/read.js";

async function read(content: string | Uint8Array, name = "Rate card.csv") {
  const { table, notices } = await readAttachment({ name, content });
  const columns = Object.fromEntries(table.columns.map(({ name, type, values }) => [`${name} ${type}`, values]));
  return { table, columns, notices: notices.join("\n") };
}

/** One column of these cells, beside another. */
async function column(cells: string[], separator = ",") {
  const lines = ["name", ...cells].map((cell, at) => `${at ? "x" : "label"}${separator}"${cell}"`);
  const { type, values } = (await read(lines.join("\n"))).table.columns[1];
  return [type, ...values];
}

const CLEAN = "SKU,Unit price (€),validFrom,Zip\nSKU-001,1250.50,2025-03-14,01234\nSKU-002,7.00,2025-01-02,99501\n";
const COLUMNS = {
  "sku text": ["SKU-001", "SKU-002"],
  "unit_price numeric": ["1250.50", "7.00"],
  "valid_from date": ["2025-03-14", "2025-01-02"],
  "zip text": ["01234", "99501"],
};

describe("a CSV file", () => {
  test("is a table named after it, with its headers in snake case", async () => {
    const { table, columns, notices } = await read(CLEAN);
    expect([table.name, table.rowNumbers, columns, notices]).toEqual(["rate_card", [2, 3], COLUMNS, ""]);
  });

  test.each([
    ["a BOM and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
    ["UTF-16 and tabs", Buffer.from(`\ufeff${CLEAN.replaceAll(",", "\t")}`, "utf16le")],
    ["a title, details and blank rows", `Prices,,,\nExported:,2025-01-01\n\n${CLEAN.replace("4\n", "4\n,,,\n \n")}\n`],
    ["a title right above the header", `Prices, spring\n${CLEAN}`],
    ["a title of several cells", `Prices,Spring,Draft\n${CLEAN}`],
    ["group names above the header", `Product,,Terms,\n${CLEAN}`],
    ["spaces, and a separator at each end", CLEAN.replaceAll(",", " , ").replaceAll("\n", ",\n")],
    ["a row of units", CLEAN.replace("\n", "\n,EUR,,\n")],
    ["a row of totals", `${CLEAN}Total,1257.50,,`],
    [
      "German settings",
      "sep=;\nSKU;Unit price;Valid from;Zip\nSKU-001;1.250,50 €;14.03.2025;01234\nSKU-002;7,00 €;2.1.2025;99501",
    ],
    [
      "American settings",
      'SKU,Unit price,Valid from,Zip\nSKU-001,"$1,250.50",3/14/2025,01234\nSKU-002,$7.00,1/2/2025,99501',
    ],
  ])("with %s reads as the clean one does", async (_, content) => {
    expect((await read(content)).columns).toEqual(COLUMNS);
  });

  test("keeps the file's row numbers, and says what it left out", async () => {
    const { table, notices } = await read(`Prices\n\n${CLEAN}\nTotal,1257.5`);
    expect(table.rowNumbers).toEqual([4, 5]);
    expect(notices).toMatch(/header is row 3.*totals at A7 is left out/s);
    expect((await read("name,fleet\nShell,3\nTotal,4")).columns["name text"]).toEqual(["Shell", "Total"]);
  });

  test.each([
    ["a@example.com\nb@example.com", { "column_a text": ["a@example.com", "b@example.com"] }],
    ["To check\n\nEmail\na@example.com\nb@example.com", { "email text": ["a@example.com", "b@example.com"] }],
    ["name\nAda\nDoe, John\nEve", { "name text": ["Ada", "Doe, John", "Eve"] }],
    ["price\n12,5\n13,5", { "price numeric": ["12.5", "13.5"] }],
    ["name,city\nAda,Oslo\n\nEve,Rome", { "name text": ["Ada", "Eve"], "city text": ["Oslo", "Rome"] }],
    [",Año,año\n0,x,", { "column_a bigint": ["0"], "año text": ["x"], "año_2 text": [null] }],
    [
      "name,2024,2025\nAda,1,2\nEve,3,4",
      { "name text": ["Ada", "Eve"], "2024 bigint": ["1", "3"], "2025 bigint": ["2", "4"] },
    ],
  ])("%j loses no row to its header", async (content, columns) => {
    expect((await read(content)).columns).toEqual(columns);
  });

  test.each([
    [["007", "12"], "text"],
    [["+34600111222"], "text"],
    [["600 111 222"], "text"],
    [["192.168.100.200"], "text"],
    [["123.456.789"], "text"],
    [["1.2.10"], "text"],
    [["12E3"], "text"],
    [["$5", "€5"], "text"],
    [["30/02/2025"], "text"],
    [["NULL", "n/a"], "text"],
    [["9007199254740993"], "bigint"],
    [["123456789012345678901234567890"], "numeric"],
    [["1.10", "1.250"], "numeric"],
  ])("keeps %j to the letter", async (cells, type) => {
    expect(await column(cells)).toEqual([type, ...cells]);
  });

  test.each([
    [
      ["1,200", "1,200,000"],
      ["bigint", "1200", "1200000"],
    ],
    [
      ["1,200", "0,5"],
      ["numeric", "1.200", "0.5"],
    ],
    [
      ["1\u00a0234,5", ""],
      ["numeric", "1234.5", null],
    ],
    [
      ["1.5E-03", "-2.5e+2"],
      ["numeric", "0.0015", "-250"],
    ],
    [
      ["TRUE", "false"],
      ["boolean", "true", "false"],
    ],
    [
      ["01/02/2025", "13/02/2025"],
      ["date", "2025-02-01", "2025-02-13"],
    ],
    [
      ["31 Jan 2025", "March 2nd, 2025", "2025/3/4"],
      ["date", "2025-01-31", "2025-03-02", "2025-03-04"],
    ],
    [["1/31/2025 12:05 AM"], ["timestamp", "2025-01-31 00:05:00"]],
    [["2025-01-31T10:00:00.123456Z"], ["timestamptz", "2025-01-31 10:00:00.123456+00"]],
  ])("reads %j", async (cells, expected) => {
    expect(await column(cells)).toEqual(expected);
  });

  test("reads an open column as the file's other columns are written", async () => {
    const { columns } = await read("a;b;c;d\n1.250;0,5;01/02/2025;13/02/2025");
    expect([columns["a bigint"], columns["c date"]]).toEqual([["1250"], ["2025-02-01"]]);
  });

  test("names the cell that makes a column of numbers text", async () => {
    expect((await read("sku,price\na,1.5\nb,n/a\nc,2")).notices).toContain('cell B3 (price) holds "n/a"');
  });

  test.each([
    [
      "sku,day\na,05/05/2025\nb,01/02/2025",
      /cell B3 \(day\) holds "01\/02\/2025", which may be 2025-02-01 or 2025-01-02/,
    ],
    ["sku,day\na,13/01/2025\nb,01/13/2025", /cell B3 .* while cell B2/],
    ["sku,day\na,1/31/68", /cell B2 .* century/],
    ["sku,at\na,2025-01-01 10:00Z\nb,2025-01-01 10:00", /cell B3 .* no time zone/],
    ['sku,price\na,5\nb,"1,250"', /cell B3 .* may be 1250 or 1.250/],
    ["sku;price\na;1.250", /cell B2 .* may be 1.250 or 1250/],
    ["sku;price\na;1.5\nb;2,5", /cell B3 .* while cell B2/],
    ["sku,ean\na,4.00638E+12", /cell B2 .* last digits/],
    ["sku,price\na,#N/A", /cell B2 .* spreadsheet's error/],
    ["sku,name\na,Desk\nb,Desk, oak\nc,Rug", /cell C3 lies beyond/],
    ['sku,name\na,"Desk\nb,Rug', /row 2 is never closed/],
    [Buffer.from("sku,name\na,Lámpara", "latin1"), /cell B2 .* not UTF-8/],
    ["\n\n", /empty/],
  ])("%j is refused, and the place is named", async (content, message) => {
    await expect(read(content)).rejects.toMatchObject({
      code: "invalid_attachment",
      message: expect.stringMatching(message),
    });
  });
});

describe("a workbook", () => {
  const STYLES = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>
    <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="164"/><xf numFmtId="20"/></cellXfs></styleSheet>`;
  const text = (value: string) => ` t="inlineStr"><is><t>${value}</t></is>`;
  const number = (value: string, style = 0) => ` s="${style}"><v>${value}</v>`;

  /** Each cell is its XML, as Excel stores it. A sheet whose name starts with _ is hidden. */
  function workbook(sheets: Record<string, string[][]>) {
    const names = Object.keys(sheets);
    const list = (each: (name: string, at: number) => string) => names.map(each).join("");
    const type = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    const row = (cells: string[], at: number) =>
      `<row r="${at + 1}">${cells.map((cell, index) => `<c r="${"ABCDEFGH"[index]}${at + 1}"${cell}</c>`).join("")}</row>`;
    const parts = {
      "xl/workbook.xml": `<workbook><sheets>${list((name, at) => `<sheet name="${name}"${name[0] === "_" ? ' state="hidden"' : ""} r:id="s${at}"/>`)}</sheets></workbook>`,
      "xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="st" Type="${type}/styles" Target="styles.xml"/>${list((_, at) => `<Relationship Id="s${at}" Type="${type}/worksheet" Target="worksheets/sheet${at}.xml"/>`)}</Relationships>`,
      "xl/styles.xml": STYLES,
      ...Object.fromEntries(
        names.map((name, at) => [
          `xl/worksheets/sheet${at}.xml`,
          `<worksheet><sheetData>${sheets[name].map(row).join("")}</sheetData></worksheet>`,
        ]),
      ),
    };
    return zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)])));
  }

  test("gives each value as Excel shows it", async () => {
    const header = ["price", "day", "at", "zip", "code", "opens", "id", "weight"].map(text);
    const first = [number("19.989999999999998"), number("45730", 1), number("45730.395833333328", 2), number("501", 3)];
    const rest = [text("007"), number("0.39583333333333331", 4), number("9007199254740993"), number("1.25E-7")];
    expect((await read(workbook({ Prices: [header, [...first, ...rest]] }), "Book.xlsx")).columns).toEqual({
      "price numeric": ["19.99"],
      "day date": ["2025-03-14"],
      "at timestamp": ["2025-03-14 09:30:00"],
      "zip text": ["00501"],
      "code text": ["007"],
      "opens time": ["09:30:00"],
      "id bigint": ["9007199254740993"],
      "weight numeric": ["0.000000125"],
    });
  });

  test.each([
    [' t="e"><f>VLOOKUP()</f><v>#N/A</v>', /cell A2 \(price\) holds "#N\/A"/],
    ["><f>1+1</f><v></v>", /cell A2 .* formula with no saved result/],
    [number("4.11111111111111E+15"), /cell A2 .* last digits/],
  ])("with the cell <c%s is refused, and not read as empty or rounded", async (cell, message) => {
    await expect(read(workbook({ Prices: [[text("price")], [cell]] }), "Book.xlsx")).rejects.toThrow(message);
  });

  test("with a stray value far away is refused before it is filled out", async () => {
    const far = `${number("1")}</c></row><row r="900000"><c r="XFD900000"${number("1")}`;
    await expect(read(workbook({ Prices: [[text("price")], [far]] }), "Book.xlsx")).rejects.toThrow(/cell XFD900000/);
  });

  test("gives its first visible sheet, or the one that is named", async () => {
    const sheet = (name: string) => [[text(name)], [text("x")]];
    const content = workbook({
      _Old: sheet("old"),
      Blank: [],
      "Read me": sheet("note"),
      Prices: sheet("sku"),
      "New stock": sheet("item"),
    });
    const first = await read(content, "Book.XLSX");
    expect([first.table.name, first.columns]).toEqual(["book", { "sku text": ["x"] }]);
    expect(first.notices).toContain('and not Read me, New stock. For another, attach "Book.XLSX#');
    const named = await read(content, "Book.xlsx#new stock");
    expect([named.table.name, named.columns]).toEqual(["book_new_stock", { "item text": ["x"] }]);
    await expect(read(content, "Book.xlsx#Costs")).rejects.toThrow(/no sheet "Costs". It has _Old, Blank/);
    await expect(read("sku\n1", "Book.xlsx")).rejects.toThrow(/no .xlsx workbook/);
  });
});

test("a file over the limit is refused unread, and one that is missing is named", async () => {
  const folder = mkdtempSync(join(tmpdir(), "pgtalk-attach-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "huge.csv");
  await expect(readAttachment(path)).rejects.toThrow(/huge.csv cannot be attached: there is no such file/);
  writeFileSync(path, "");
  truncateSync(path, 2 ** 33);
  await expect(readAttachment(path)).rejects.toMatchObject({ code: "attachment_too_large" });
  await expect(read("", "old.xls")).rejects.toThrow(/Save it as .xlsx/);
});
