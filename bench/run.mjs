// Runs every benchmark, each in a process of its own. The exit status is 1 if any fails or misses its target.
import { spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";

const words = process.argv.slice(2);
const [server, pagila, ...model] = words.filter((word) => word !== "--no-model");
if (!pagila) {
  console.error("Usage: npm run bench -- SERVER_URL PAGILA_SQL [MODEL | --no-model]");
  process.exit(2);
}
const benchmarks = [
  ["ask.mjs", server, pagila],
  ["install.mjs"],
  ["schema.mjs", server],
  ["health.mjs", server],
  ["rows.mjs", server],
  ["export.mjs", server],
  ["edit.mjs", server],
  ["tune.mjs", server],
  ["serve.mjs", server, pagila],
  ["crowd.mjs", server],
  ...(words.includes("--no-model") ? [] : [["second-question.mjs", server, pagila, ...model]]),
];

console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`);
for (const [file, ...args] of benchmarks) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  if (spawnSync(process.execPath, [path, ...args], { stdio: "inherit" }).status !== 0) process.exitCode = 1;
}
