// Keeps the built-in model's replies in the folder that REPLY_CACHE names, so that a run after a change of pgtalk pays
// only for the prompts that changed: REPLY_CACHE=replies node --import ./bench/cache-replies.mjs dist/cli/main.js eval …
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Engine } from "../dist/model/local/engine.js";

const folder = process.env.REPLY_CACHE;
mkdirSync(folder, { recursive: true });

const { reply } = Engine.prototype;
Engine.prototype.reply = async function (request) {
  const { signal, onText, ...prompt } = request;
  const key = createHash("sha256").update(this.identity).update(JSON.stringify(prompt)).digest("hex");
  const path = join(folder, `${key}.json`);
  if (!existsSync(path)) writeFileSync(path, JSON.stringify(await reply.call(this, request)));
  return JSON.parse(readFileSync(path, "utf8"));
};
