import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { lacks } from "./needs.js";

export const lacksTerminal = () => lacks(spawnSync("tmux", ["-V"]).status === 0, "tmux");

/** A real terminal: tmux on a socket of its own, with a shell in a new folder. It is closed when the test ends. */
export function openTerminal(env: Record<string, string> = {}, { columns = 100, rows = 50 } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "pgtalk-terminal-"));
  const { CI, NO_COLOR, FORCE_COLOR, TMUX, ...inherited } = process.env;
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(folder, "socket"), ...args], {
      env: { ...inherited, PS1: "$ ", ...env },
      encoding: "utf8",
    });
  tmux("new-session", "-d", "-c", folder, "-x", String(columns), "-y", String(rows), "sh", "-i");
  onTestFinished(() => {
    tmux("kill-server");
    rmSync(folder, { recursive: true, force: true });
  });

  const text = (...flags: string[]) => tmux("capture-pane", "-p", "-J", "-S", "-", ...flags).replace(/ +$/gm, "");
  const press = (...keys: string[]) => tmux("send-keys", ...keys);
  const type = (keys: string) => press("-l", "--", keys.replace(/;$/, "\\;"));
  let seen = 0;
  return {
    folder,
    press,
    type,
    /** All that was shown, with `-e` also its colours. */
    text,
    enter(line: string) {
      type(line);
      press("Enter");
    },
    paste(content: string) {
      tmux("set-buffer", "--", content);
      tmux("paste-buffer", "-p");
    },
    /** Waits for words that start after those last waited for, and gives what was shown up to their end. */
    waitFor: (words: string) =>
      vi.waitFor(
        () => {
          const shown = text();
          const at = shown.indexOf(words, seen);
          if (at < 0) throw new Error(`The terminal does not show ${JSON.stringify(words)}:\n${shown.trimEnd()}`);
          const since = shown.slice(seen, at + words.length);
          seen = at + 1;
          return since;
        },
        { timeout: 60_000, interval: 50 },
      ),
  };
}
