import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export const ZOO = `CREATE TABLE animal (id int PRIMARY KEY, name text, legs int);
INSERT INTO animal VALUES (1, 'emu', 2), (2, 'yak', 4), (3, 'elk', 4);`;

/** A folder of these files, for one test. A list becomes JSON lines. */
export function setOf(files: Record<string, string | Buffer | object[]>) {
  const folder = mkdtempSync(join(tmpdir(), "pgtalk-set-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    const lines = Array.isArray(content) && content.map((each) => JSON.stringify(each)).join("\n");
    writeFileSync(join(folder, name), lines === false ? (content as string) : lines);
  }
  return folder;
}
