import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll } from "vitest";

// No test may meet the developer's own database, keys, models or chats.
for (const name of Object.keys(process.env)) {
  if (/^(PG|DB_|DATABASE_URL$|OPENAI_|ANTHROPIC_|OLLAMA_)|_proxy$/i.test(name)) delete process.env[name];
}
const home = mkdtempSync(join(tmpdir(), "pgtalk-home-"));
process.env.PGTALK_HOME = home;
afterAll(() => rmSync(home, { recursive: true, force: true }));

fc.configureGlobal({ seed: Number(process.env.TEST_SEED ?? 20261225) });
