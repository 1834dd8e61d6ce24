import { readFileSync } from "node:fs";
import type { Command } from "commander";
import { expect, it } from "vitest";
import { COMMANDS } from "../../src/cli/chat/commands.js";
import { buildProgram } from "../../src/cli/program.js";
import { flagOf, KEYS, variableOf } from "../../src/config/table.js";
import { newUser } from "./pgtalk.js";

/** Fails unless the page's tables, each found by its header, have just these rows. `vitest -u` rewrites them. */
async function expectTables(page: string, ...tables: string[][][]) {
  const path = `../../docs/${page}`;
  const line = (cells: string[]) => `| ${cells.join(" | ")} |\n`;
  let text = readFileSync(new URL(path, import.meta.url), "utf8");
  for (const [header, ...rows] of tables) {
    const [before, after] = text.split(line(header));
    text = before + [header, header.map(() => "---"), ...rows].map(line).join("") + after.replace(/^(\|.*\n)*/, "");
  }
  await expect(text).toMatchFileSnapshot(path);
}

const code = (text: string) => `\`${text.trim()}\``;

function commandRows(command: Command, prefix: string): string[][] {
  if (command.commands.length > 0)
    return command.commands.flatMap((sub) => commandRows(sub, `${prefix} ${sub.name()}`));
  const usage = `${prefix} ${command.usage().replace("[options]", "").trim()}`;
  const flags = command.options.map(({ flags, description }) => ["", code(flags), description]);
  return [[code(usage), "", command.description()], ...flags];
}

it("has every command and its flags in docs/cli.md, and no other", async () => {
  const program = buildProgram(async () => {});
  const general = program.options.map(({ flags, description }) => [code(flags), description]);
  await expectTables(
    "cli.md",
    [["Command", "Flag", "What it does"], ...commandRows(program, "pgtalk")],
    [["General flag", "What it does"], ...general],
  );
});

it("has every setting in docs/settings.md", async () => {
  const rows = KEYS.map((key) => [code(key), code(variableOf(key)), code(flagOf(key))]);
  await expectTables("settings.md", [["Key", "Variable", "Flag"], ...rows]);
});

it("has every command of the chat in docs/chat.md", async () => {
  const rows = Object.entries(COMMANDS).map(([name, { takes = "", help }]) => [code(`${name} ${takes}`), help]);
  await expectTables("chat.md", [["Command", "What it does"], ...rows]);
});

it("prints its version", async () => {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  expect(await (await newUser(undefined)).run(["--version"])).toEqual({
    stdout: `${version}\n`,
    stderr: "",
    status: 0,
  });
});

it.each([
  [["how", "many?"], "use pgtalk ask"],
  [["ask", "--db=postgresql://me:hunter2@db/shop", "q"], "Unknown option '--db=…'"],
  [["ask", "q"], "No database is named"],
  [["config", "postgresql://me:hunter2@db/shop"], "It has: wizard, get"],
  [["config"], "The wizard needs a terminal"],
])("exits with 2 for %j", async (args, message) => {
  const { stdout, stderr, status } = await (await newUser(undefined)).run(args);
  expect({ stdout, status }).toEqual({ stdout: "", status: 2 });
  expect(stderr).toContain(message);
  expect(stderr).not.toContain("hunter2");
});

it("reports wrong usage as JSON when asked to", async () => {
  expect(await (await newUser(undefined)).json(["ask"])).toEqual({
    value: { error: { name: "UsageError", code: "wrong_usage", message: expect.stringContaining("question") } },
    stderr: "",
    status: 2,
  });
});
