import type { ModelRequest } from "./model.js";

/** Gathers a reply's text, ends it at a stop string, and gives `onText` exactly the text that the reply will hold. */
export class Transcript {
  text: string;
  stopped = false;
  readonly #start: number;
  readonly #stops: string[];
  readonly #onText: ModelRequest["onText"];
  #told = 0;

  constructor({ stop = [], onText }: Pick<ModelRequest, "stop" | "onText">, begin = "") {
    this.text = begin;
    this.#start = begin.length;
    this.#stops = stop.filter((text) => text !== "");
    this.#onText = onText;
  }

  add(piece: string): void {
    if (this.stopped || piece === "") return;
    this.text += piece;
    const from = Math.max(this.#start, this.#told);
    const ends = this.#stops.map((stop) => this.text.indexOf(stop, from)).filter((at) => at >= 0);
    if (ends.length > 0) {
      this.text = this.text.slice(0, Math.min(...ends));
      this.stopped = true;
      return;
    }
    // A tail that may grow into a stop string is held back.
    let safe = this.#stops.length > 0 ? from : this.text.length;
    while (safe < this.text.length && !this.#stops.some((stop) => stop.startsWith(this.text.slice(safe)))) safe++;
    this.#tell(safe);
  }

  end(): string {
    this.#tell(this.text.length);
    return this.text;
  }

  #tell(upTo: number): void {
    if (upTo > this.#told) this.#onText?.(this.text.slice(this.#told, upTo));
    this.#told = upTo;
  }
}
