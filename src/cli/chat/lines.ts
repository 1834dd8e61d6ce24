import { createInterface } from "node:readline";
import { abortable } from "../../abort.js";
import { messageOf } from "../../errors.js";
import { paint } from "../../render/terminal.js";
import { type Confirm, isYes } from "../confirm.js";
import { clearStatus, print, say, screenOf, tell } from "../screen.js";
import { addToHistory, readHistory } from "./history.js";
import { Keyboard } from "./keyboard.js";

/** Where a chat's lines come from. Each lasts until the input ends or the signal fires. */
export interface Input {
  lines: AsyncIterable<string>;
  confirm?: Confirm;
}

type Completer = Parameters<Keyboard["read"]>[2];

export function typedInput(signal: AbortSignal, completer: Completer, onInterrupt: () => void): Input {
  const keyboard = new Keyboard(onInterrupt);

  async function* lines(): AsyncGenerator<string> {
    let saving = true;
    const giveUp = (error: unknown): string[] => {
      saving = false;
      tell(messageOf(error), "yellow");
      return [];
    };
    try {
      const history = await readHistory().catch(giveUp);
      for (let fresh = true; ; ) {
        if (fresh) print("");
        const line = await abortable(keyboard.read(paint(screenOf(), "cyan", "> "), history, completer), signal);
        if (line === undefined) return;
        fresh = line.trim() !== "";
        if (!fresh) continue;
        if (line !== history[0]) history.unshift(line);
        // Not awaited before the turn begins, so that a Ctrl-C just after Enter finds a turn to stop.
        const saved: Promise<unknown> | false = saving && addToHistory(line).catch(giveUp);
        yield line;
        await saved;
      }
    } finally {
      keyboard.close();
    }
  }

  const confirm: Confirm = async (question) => {
    clearStatus();
    return isYes(await abortable(keyboard.reply(`${question} [y/N] `), signal));
  };
  return { lines: lines(), confirm };
}

/** One question or command a line. Each is echoed, so that the output reads as a transcript. */
export function pipedInput(signal: AbortSignal): Input {
  async function* lines(): AsyncGenerator<string> {
    const reader = createInterface({ input: process.stdin, crlfDelay: Infinity, terminal: false, signal });
    let gap = "";
    try {
      for await (const line of reader) {
        if (line.trim() === "") continue;
        say(`${gap}> ${line.trim()}`, "bold");
        gap = "\n";
        yield line;
      }
    } finally {
      process.stdin.destroy();
    }
  }
  return { lines: lines() };
}
