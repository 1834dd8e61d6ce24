// `pgtalk eval` with the built-in model's replies kept in a folder, so that a run after a change of pgtalk pays only for
// the prompts that changed.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "../dist/cli/program.js";
import { Engine } from "../dist/model/local/engine.js";

const [folder, ...words] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });

const { reply } = Engine.prototype;
Engine.prototype.reply = async function (request) {
  const { signal, onText, ...prompt } = request;
  const key = createHash("sha256").update(this.identity).update(JSON.stringify(prompt)).digest("hex");
  const path = join(folder, `${key}.json`);
  if (!existsSync(path)) writeFileSync(path, JSON.stringify(await reply.call(this, request)));
  return JSON.parse(readFileSync(path, "utf8"));
};

process.exitCode = await runProgram(["eval", ...words, "--provider", "local"], new AbortController().signal);
