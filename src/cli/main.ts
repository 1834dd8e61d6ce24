#!/usr/bin/env node
import { Interrupted, reportFailure } from "./failure.js";
import { runProgram } from "./program.js";

/** How long an interrupted command has to cancel its statement and close its connections. */
const GRACE_MS = 5000;

const argv = process.argv.slice(2);
const stop = new AbortController();

function interrupt(): void {
  stop.abort(new Interrupted());
  // Not on a second signal: npx passes on the one that the terminal has already sent.
  setTimeout(() => process.exit(130), GRACE_MS).unref();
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
