import { closeSync, openSync } from "node:fs";
import { ReadStream } from "node:tty";
import { Interrupted } from "./failure.js";
import { clearStatus } from "./screen.js";

/** Puts a question of yes or no to the person at the terminal. Anything but yes is no. */
export type Confirm = (question: string) => Promise<boolean>;

const TERMINAL = process.platform === "win32" ? "\\\\.\\CONIN$" : "/dev/tty";

export function isYes(reply: string | undefined): boolean {
  return /^\s*y(es)?\s*$/i.test(reply ?? "");
}

/** Asks on stderr, so that stdout may be piped. Undefined if nobody is there to answer. */
export function terminalConfirm(signal: AbortSignal): Confirm | undefined {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return undefined;
  return (question) => ask(question, process.stdin, signal);
}

/** The same once stdin has been read to its end, as for `sql --write - < fix.sql`. */
export function confirmAfterStdin(signal: AbortSignal): Confirm | undefined {
  if (!process.stderr.isTTY) return undefined;
  try {
    closeSync(openSync(TERMINAL, "r+"));
  } catch {
    return undefined;
  }
  return (question) => {
    const input = new ReadStream(openSync(TERMINAL, "r+"));
    return ask(question, input, signal).finally(() => input.destroy());
  };
}

async function ask(question: string, input: NodeJS.ReadStream, signal: AbortSignal): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  signal.throwIfAborted();
  clearStatus();
  const line = createInterface({ input, output: process.stderr, signal });
  const reply = await new Promise<string | Interrupted | undefined>((resolve) => {
    line.on("close", () => resolve(undefined)).on("SIGINT", () => resolve(new Interrupted()));
    line.question(`${question} [y/N] `, resolve);
  }).finally(() => line.close());
  if (typeof reply !== "string") process.stderr.write("\n");
  if (reply instanceof Interrupted) throw reply;
  signal.throwIfAborted();
  return isYes(reply);
}
