import { openSync } from "node:fs";
import { Interrupted } from "./failure.js";
import { clearStatus, prose, screenOf } from "./screen.js";

/** Asks the person at the terminal for a password. Undefined if none is given. */
export type AskPassword = (label: string) => Promise<string | undefined>;

/** Undefined if stderr is no terminal. As in psql, stdin may be a pipe: the password is then read from /dev/tty. */
export function terminalPassword(signal: AbortSignal): AskPassword | undefined {
  if (!process.stderr.isTTY) return undefined;
  return async (label) => {
    const [{ createInterface }, input] = await Promise.all([import("node:readline"), keyboard()]);
    if (!input) return undefined;
    signal.throwIfAborted();
    clearStatus();
    // With no output, readline edits the line and echoes nothing.
    const line = createInterface({ input, terminal: true, historySize: 0, signal });
    process.stderr.write(`${prose(`Password for user ${label}:`, screenOf(process.stderr))} `);
    const reply = await new Promise<string | Interrupted | undefined>((resolve) => {
      line.on("line", resolve).on("close", () => resolve(undefined));
      line.on("SIGINT", () => resolve(new Interrupted()));
    });
    line.close();
    if (input !== process.stdin) input.destroy();
    process.stderr.write("\n");
    if (reply instanceof Interrupted) throw reply;
    signal.throwIfAborted();
    return reply;
  };
}

async function keyboard(): Promise<NodeJS.ReadStream | undefined> {
  if (process.stdin.isTTY) return process.stdin;
  const { ReadStream } = await import("node:tty");
  try {
    return new ReadStream(openSync("/dev/tty", "r"));
  } catch {
    // A process may have a terminal as its stderr and yet none that controls it.
    return undefined;
  }
}
