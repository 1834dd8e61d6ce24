#!/usr/bin/env node
import { grace, Interrupted, reportFailure } from "./failure.js";
import { runProgram } from "./program.js";

const argv = process.argv.slice(2);
const stop = new AbortController();

function interrupt(): void {
  stop.abort(new Interrupted());
  // Not on a second signal: npx passes on the one that the terminal has already sent.
  setTimeout(() => process.exit(process.exitCode ?? 130), grace.ms).unref();
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, interrupt);
// Node makes a write past `ulimit -f` an error, but the lock file's exit hook would let the signal kill.
process.on("SIGXFSZ", () => {});
process.stderr.on("error", () => {});
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader that has seen enough, such as head, is no failure of what is already done.
  if (error.code === "EPIPE") return stop.abort(new Interrupted("reader_gone"));
  process.exit(reportFailure(error, false));
});
process.on("uncaughtException", (error) => process.exit(reportFailure(error, argv.includes("--json"))));

process.exitCode = await runProgram(argv, stop.signal);
