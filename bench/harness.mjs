// What the benchmarks share. Each compares two sides in one run, so that its figure holds on any machine.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { json, text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { withoutPsql } from "../dist/gateway/dump.js";

export const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));

/** The working folder, and the home of pgtalk's files, so that no setting of the user's comes into it. */
export const home = mkdtempSync(join(tmpdir(), "pgtalk-bench-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));

// Ctrl-C fails the step that is running, so that databases are dropped on the way out.
const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop.abort());

/** The command line's operands, or else its usage and the end. */
export function operands(...names) {
  const given = process.argv.slice(2);
  if (given.length >= names.filter((name) => !name.startsWith("[")).length) return given;
  console.error(`Usage: node bench/${basename(process.argv[1])} ${names.join(" ")}`);
  process.exit(2);
}

export async function runSql(url, scripts, signal) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    for (const script of scripts) {
      signal?.throwIfAborted();
      await client.query(script);
    }
  } finally {
    await client.end();
  }
}

/** Gives `work` the URL of a new database that holds these scripts, and then drops it. */
export async function withDatabase(server, scripts, work) {
  const name = `pgtalk_bench_${randomBytes(6).toString("hex")}`;
  const url = Object.assign(new URL(server), { pathname: `/${name}` }).href;
  await runSql(server, [`CREATE DATABASE ${name}`]);
  try {
    await runSql(url, [...scripts, "VACUUM ANALYZE"], stop.signal);
    return await work(url);
  } finally {
    await runSql(server, [`DROP DATABASE ${name} WITH (FORCE)`]);
  }
}

/** A file from pg_dump, without the owners that this server may lack. */
export function readDump(path) {
  return withoutPsql(readFileSync(path, "utf8")).replace(/^(ALTER .* OWNER TO|GRANT|REVOKE) .*;$/gm, "");
}

/** Gives `work` the flags for a model that takes no time: it runs `sql`, one statement or a list, and then says that it has. */
export async function withInstantModel(sql, work) {
  const server = createServer(async (request, response) => {
    const { messages } = await json(request);
    const calls = [sql].flat().map((text, index) => ({
      index,
      id: `call${index}`,
      function: { name: "run_query", arguments: JSON.stringify({ sql: text }) },
    }));
    const choice = messages.some(({ role }) => role === "tool")
      ? { delta: { content: "Here they are." }, finish_reason: "stop" }
      : { delta: { tool_calls: calls }, finish_reason: "tool_calls" };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const url = `http://127.0.0.1:${server.address().port}/v1`;
    return await work(["--provider", "openai", "--base-url", url, "--model", "instant"]);
  } finally {
    server.close();
  }
}

const TELL_MEMORY = join(home, "memory.cjs");
writeFileSync(
  TELL_MEMORY,
  'process.on("exit", () => require("fs").writeSync(3, String(process.resourceUsage().maxRSS)))',
);

/** Starts Node with none of the user's settings. Ctrl-C ends it. */
export function startNode(args, stdio) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^PGTALK_(?!THREADS)|_API_KEY$/.test(name));
  const env = { ...Object.fromEntries(inherited), PGTALK_HOME: home };
  return spawn(process.execPath, args, { cwd: home, env, stdio, signal: stop.signal });
}

/** Runs Node to its end. `until` stops the clock early, when stderr first matches it. */
export async function node(args, { until } = {}) {
  const started = performance.now();
  const child = startNode(["--require", TELL_MEMORY, ...args], ["ignore", "pipe", "pipe", "pipe"]);
  let stderr = "";
  let early;
  child.stderr.on("data", (piece) => {
    stderr += piece;
    if (until?.test(stderr)) early ??= performance.now();
  });
  const [[status], stdout, kilobytes] = await Promise.all([
    once(child, "close"),
    text(child.stdout),
    text(child.stdio[3]),
  ]);
  if (until ? early === undefined : status !== 0) throw new Error(`A run failed:\n${stderr}${stdout}`);
  return { ms: (early ?? performance.now()) - started, megabytes: Number(kilobytes) / 1024, stdout };
}

/** Runs the sides in turn, after a round to warm up, and gives the medians of each side's figures. */
export async function alternate(rounds, ...sides) {
  const runs = sides.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [at, side] of sides.entries()) runs[at].push(await side());
  }
  const median = (all, key) => all.map((run) => run[key]).sort((a, b) => a - b)[Math.floor(all.length / 2)];
  return runs.map(([, ...all]) => ({ ms: median(all, "ms"), megabytes: median(all, "megabytes") }));
}

/** Prints a figure beside its target. A miss makes the exit status 1. */
export function report(measure, figure, most, unit, basis) {
  const met = figure <= most;
  const shown = (value) => `${Number(value.toPrecision(3))}${unit}`;
  console.log(
    `${met ? "ok  " : "MISS"} ${measure}: ${shown(figure)}, at most ${shown(most)}${basis ? ` (${basis})` : ""}`,
  );
  if (!met) process.exitCode = 1;
}

/** Reports the ratio of two sides' `ms` or `megabytes`. */
export function reportRatio(measure, key, over, under, most) {
  const basis = [over, under].map((side) => `${Math.round(side[key])} ${key === "ms" ? "ms" : "MB"}`).join(" over ");
  report(measure, over[key] / under[key], most, "x", basis);
}
