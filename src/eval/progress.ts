import { createHash } from "node:crypto";
import { rm } from "node:fs/promises";
import { appendWhole, makePrivateFolder, readText } from "../files/files.js";
import { folder } from "../files/folders.js";
import type { Verdict } from "./judge.js";

/** Part of the file's name, so that a change of format starts a run afresh. */
const VERSION = 1;

/** The verdicts of a run that has not ended, a line for each conversation. */
export class Progress {
  readonly #path: string;

  /** `identity` holds all that the verdicts depend on: a run that differs in any of it is another run. */
  constructor(identity: unknown) {
    const digest = createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 24);
    this.#path = folder("cache", "eval", `${digest}.v${VERSION}.jsonl`);
  }

  /** By the conversation's position in the run. A line that a kill cut short is asked again. */
  async load(): Promise<Map<number, Verdict[]>> {
    const lines = ((await readText(this.#path)) ?? "").split("\n");
    return new Map(
      lines.flatMap((line): [number, Verdict[]][] => {
        try {
          return [JSON.parse(line)];
        } catch {
          return [];
        }
      }),
    );
  }

  async add(position: number, verdicts: Verdict[]): Promise<void> {
    await makePrivateFolder(folder("cache", "eval"));
    await appendWhole(this.#path, `\n${JSON.stringify([position, verdicts])}`, 0o600);
  }

  clear(): Promise<void> {
    return rm(this.#path, { force: true });
  }
}
