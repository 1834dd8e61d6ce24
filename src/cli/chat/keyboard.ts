import { type Completer, createInterface, emitKeypressEvents, type Key } from "node:readline";
import { PassThrough } from "node:stream";
import { safeLine } from "../../render/terminal.js";

const BRACKETED_PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

type Press = [text: string | undefined, key: Key];

/**
 * The terminal's input for the length of a chat. readline edits each line, but gets its keys from here: so a paste
 * stays one line, and what is typed during a turn waits for the next prompt instead of garbling the answer.
 */
export class Keyboard {
  #waiting: Press[] = [];
  #pasted: string | undefined;
  #editor: ((press: Press) => void) | undefined;
  #redraw: (() => void) | undefined;
  #hungUp = false;

  /** `onInterrupt` hears of a Ctrl-C that has no typed line to discard. */
  constructor(private readonly onInterrupt: () => void) {
    emitKeypressEvents(process.stdin);
    process.stdin.on("keypress", this.#press).on("end", this.#hangUp).resume();
    process.on("exit", this.#release);
    this.#seize();
  }

  /** The next line; "" after Ctrl-C, and undefined after Ctrl-D. `history` is newest first. */
  read(prompt: string, history: string[] = [], completer?: Completer): Promise<string | undefined> {
    if (this.#hungUp) return Promise.resolve(undefined);
    const line = createInterface({
      input: new PassThrough(),
      output: process.stdout,
      terminal: true,
      prompt,
      history: history.map(safeLine),
      historySize: history.length + 1,
      completer,
    });
    return new Promise((resolve) => {
      const finish = (text: string | undefined, echo: string): void => {
        this.#editor = this.#redraw = undefined;
        line.off("close", closed).close();
        process.stdout.write(echo);
        resolve(text?.replaceAll("↵", "\n").replaceAll("⇥", "\t"));
      };
      const closed = (): void => finish(undefined, "\n");
      line.on("line", (text) => finish(text, ""));
      line.on("close", closed);
      line.on("SIGINT", () => {
        const empty = line.line === "";
        line.write("", { name: "end" });
        finish("", "^C\n");
        if (empty) this.onInterrupt();
      });
      this.#editor = ([text, key]) => (this.#hungUp ? line.close() : line.write(text ?? "", key));
      this.#redraw = () => line.prompt(true);
      line.prompt();
      this.#deliver();
    });
  }

  /** As `read`, for a reply that must be given after its question: keys typed ahead are not taken for it. */
  async reply(prompt: string): Promise<string | undefined> {
    const ahead = this.#waiting.splice(0);
    const answer = await this.read(prompt);
    this.#waiting.unshift(...ahead);
    return answer;
  }

  close(): void {
    process.stdin.off("keypress", this.#press).off("end", this.#hangUp).pause();
    process.off("exit", this.#release);
    this.#release();
  }

  readonly #press = (text: string | undefined, key: Key): void => {
    const control = key.ctrl ? key.name : undefined;
    if (key.name === "paste-start") this.#pasted = "";
    else if (key.name === "paste-end") {
      const pasted = (this.#pasted ?? "").replace(/\r\n?/g, "\n").replace(/\n+$/, "");
      this.#pasted = undefined;
      this.#waiting.push([safeLine(pasted), {}]);
    } else if (this.#pasted !== undefined) this.#pasted += key.sequence;
    else if (control === "z") this.#suspend();
    else if (control === "c" && !this.#editor) {
      this.#waiting = [];
      this.onInterrupt();
    } else if (key.name === "return" && key.meta) this.#waiting.push(["↵", {}]);
    else this.#waiting.push([text, key]);
    this.#deliver();
  };

  readonly #hangUp = (): void => {
    this.#hungUp = true;
    this.#editor?.(["", {}]);
  };

  #deliver(): void {
    while (this.#editor && this.#waiting.length > 0) this.#editor(this.#waiting.shift() as Press);
  }

  #suspend(): void {
    if (process.platform === "win32") return;
    this.#release();
    // To the whole process group, as the terminal itself would: under npx, pgtalk is not the shell's own child.
    process.kill(0, "SIGTSTP");
    this.#seize();
    this.#redraw?.();
  }

  #seize(): void {
    process.stdin.setRawMode(true);
    process.stdout.write(BRACKETED_PASTE.on);
  }

  readonly #release = (): void => {
    if (this.#hungUp) return;
    process.stdout.write(BRACKETED_PASTE.off);
    process.stdin.setRawMode(false);
  };
}
