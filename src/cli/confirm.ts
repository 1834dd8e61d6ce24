import { Interrupted } from "./failure.js";
import { clearStatus } from "./screen.js";

/** Puts a question of yes or no to the person at the terminal. Anything but yes is no. */
export type Confirm = (question: string) => Promise<boolean>;

export function isYes(reply: string | undefined): boolean {
  return /^\s*y(es)?\s*$/i.test(reply ?? "");
}

/** Asks on stderr, so that stdout may be piped. Undefined if nobody is there to answer. */
export function terminalConfirm(signal: AbortSignal): Confirm | undefined {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return undefined;
  return async (question) => {
    const { createInterface } = await import("node:readline");
    signal.throwIfAborted();
    clearStatus();
    const line = createInterface({ input: process.stdin, output: process.stderr, signal });
    const reply = await new Promise<string | Interrupted | undefined>((resolve) => {
      line.on("close", () => resolve(undefined)).on("SIGINT", () => resolve(new Interrupted()));
      line.question(`${question} [y/N] `, resolve);
    }).finally(() => line.close());
    if (typeof reply !== "string") process.stderr.write("\n");
    if (reply instanceof Interrupted) throw reply;
    signal.throwIfAborted();
    return isYes(reply);
  };
}
