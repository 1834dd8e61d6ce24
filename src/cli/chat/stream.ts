import { clearStatus, prose, screenOf, tell } from "../screen.js";

/** A model's text on a terminal as it is written. It can be taken back, since it may prove not to be the answer. */
export class AnswerStream {
  #text = "";
  /** On screen, with the cursor at the end of the last. */
  #lines: string[] = [];

  add(piece: string): void {
    this.#text += piece;
    if (this.#text.trim() === "") return;
    clearStatus();
    const lines = prose(this.#text.trim(), screenOf()).split("\n");
    // A word that has grown may have moved down a line.
    let same = 0;
    while (same < this.#lines.length - 1 && this.#lines[same] === lines[same]) same++;
    process.stdout.write(this.#backTo(same) + lines.slice(same).join("\n"));
    this.#lines = lines;
  }

  /** Leaves the text on screen if it is the answer, and says whether it was. */
  keep(answer: string): boolean {
    if (this.#lines.length === 0 || this.#text.trim() !== answer) return false;
    process.stdout.write("\n");
    [this.#text, this.#lines] = ["", []];
    return true;
  }

  retract(): void {
    if (this.#lines.length > 0) process.stdout.write(this.#backTo(0));
    // What has scrolled off the screen cannot be erased.
    if (this.#lines.length > process.stdout.rows) tell("The text above was not the answer.", "yellow");
    [this.#text, this.#lines] = ["", []];
  }

  #backTo(line: number): string {
    const up = this.#lines.length - 1 - line;
    return `\r${up > 0 ? `\x1b[${up}A` : ""}\x1b[J`;
  }
}
