import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import * as pgtalk from "../src/index.js";
import { ask } from "./agent/script.js";
import { direct, freshDatabase, lacksServer } from "./support/server.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (path: string) => readFileSync(join(root, path), "utf8");
const filesIn = (folder: string) =>
  readdirSync(join(root, folder), { recursive: true, encoding: "utf8" })
    .filter((name) => /\.(ts|md)$/.test(name))
    .map((name) => read(join(folder, name)));
const blocksIn = (page: string, language: string) =>
  [...read(`docs/${page}.md`).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

test("the package exports its functions and its errors", () => {
  const functions = Object.keys(pgtalk).filter((name) => !name.endsWith("Error"));
  expect(functions.sort()).toEqual([
    "answer",
    "apply",
    "connect",
    "converse",
    "edit",
    "history",
    "openStore",
    "undo",
    "undoSql",
    "withdraw",
  ]);
});

test("the examples in doc comments and in the manual compile against the built types", async () => {
  const names = [...read("src/index.ts").matchAll(/export (?:type )?\{(.*?)\}|export async function (\w+)/gs)].map(
    ([, list, name]) => name ?? list.replaceAll("type ", "").replace(/,\s*$/, ""),
  );
  const opening = `import { ${names} } from "pgtalk"; declare const db: Database; declare const pool: import("pg").Pool;`;
  const comments = filesIn("src").flatMap((text) => [...text.matchAll(/@example\n(.*?)\*\//gs)]);
  const examples = comments.map(([, code]) => `${opening}\n{\n${code.replace(/^ *\*/gm, "")}}`);
  expect(examples.length).toBeGreaterThan(10);

  const folder = join(process.env.PGTALK_HOME ?? "", "consumer");
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  symlinkSync(root, join(folder, "node_modules/pgtalk"));
  symlinkSync(join(root, "node_modules/@types"), join(folder, "node_modules/@types"));
  // A page's later examples go on with the database of its first.
  const blocks = [...blocksIn("library", "ts"), ...blocksIn("proposals", "ts")].map((code) =>
    /const db\b/.test(code)
      ? code
      : `${code.startsWith("import") ? 'declare const db: import("pgtalk").Database;' : opening}\n${code}`,
  );
  for (const [index, code] of [...examples, ...blocks].entries()) {
    writeFileSync(join(folder, `${index}.mts`), code);
  }
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2023", types: ["node"] };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  const { stdout, code } = await promisify(execFile)(join(root, "node_modules/.bin/tsc"), ["-p", folder]).catch(
    (e) => e,
  );
  expect([stdout, code]).toEqual(["", undefined]);
});

test("the manual lists every error code that a question can meet", () => {
  const manual = filesIn("docs").join("");
  const sources = ["gateway", "sql", "agent", "privacy", "notes"]
    .flatMap((folder) => filesIn(`src/${folder}`))
    .join("");
  const codes = [...sources.matchAll(/new \w+Error\(\s*"([a-z_]+)"/g)].map(([, code]) => code);
  expect(codes).toContain("too_costly");
  expect(codes.filter((code) => !manual.includes(`\`${code}\``))).toEqual([]);
});

test.skipIf(lacksServer())("the manual's role answers questions, and can neither write nor guess", async () => {
  const url = await freshDatabase();
  const role = `pgtalk_test_${randomBytes(6).toString("hex")}`;
  const sql = [...blocksIn("safety", "sql"), ...blocksIn("privacy", "sql")].join("");
  await direct(url, sql.replaceAll("pgtalk_reader", role));
  const own = Object.assign(new URL(url), { username: role, password: "choose-one" }).href;
  const db = await pgtalk.connect(own);
  onTestFinished(async () => {
    await db.close();
    await direct(url, `DROP OWNED BY ${role}; DROP ROLE ${role}`);
  });

  const query = "SELECT name FROM customers c JOIN orders ON customer_id = c.id WHERE shipping = 5";
  const { result, system, told } = await ask(db, "Who paid 5?", [{ sql: query }, "O'Birch & Sons."]);
  expect([result.warnings, told()]).toEqual([[], ["name\nO'Birch & Sons\n(1 row)"]]);
  expect(system()).not.toMatch(/email|billing/);

  // With no gateway in between, and the role's own default turned off.
  for (const statement of [
    "DELETE FROM page_hits",
    "SELECT purge_hits()",
    "DROP TABLE page_hits",
    "SELECT pg_read_file('PG_VERSION')",
    "SELECT email FROM customers",
    "SELECT count(*) FROM customers WHERE email LIKE 'a%'",
  ]) {
    await expect(direct(own, `BEGIN READ WRITE; ${statement}`), statement).rejects.toMatchObject({ code: "42501" });
  }
  await expect(direct(own, "DELETE FROM page_hits")).rejects.toMatchObject({ code: "25006" });
});
