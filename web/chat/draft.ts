import { readStored, writeStored } from "../storage.js";
import { Store } from "../store.js";

export type Mode = "question" | "sql" | "change";

/** What is in the box and not yet sent. Words and SQL are kept apart, so that switching loses neither. */
export interface Draft {
  mode: Mode;
  text: string;
  sql: string;
}

const EMPTY: Draft = { mode: "question", text: "", sql: "" };

/** A draft that outlives a reload and a new login, but not its tab. */
export class DraftStore extends Store<Draft> {
  #key: string;

  constructor(key: string) {
    super({ ...EMPTY, ...JSON.parse(readStored("sessionStorage", `draft.${key}`) ?? "{}") });
    this.#key = key;
  }

  change(changes: Partial<Draft>): void {
    this.value = { ...this.value, ...changes };
    writeStored("sessionStorage", `draft.${this.#key}`, JSON.stringify(this.value));
  }

  /** A new chat's draft goes with it, once it has an address. */
  moveTo(key: string): void {
    writeStored("sessionStorage", `draft.${this.#key}`, undefined);
    this.#key = key;
    this.change({});
  }
}
