import { UsageError } from "../errors.js";
import type { Answer } from "./answer.js";
import type { Finding, Task } from "./task.js";

export interface EditOptions {
  confirm?: ((preview: unknown) => boolean | Promise<boolean>) | undefined;
  maxChanges?: number | undefined;
}

export interface EditAnswer extends Answer {
  applied: boolean;
  changes: unknown[];
  undoId: string | undefined;
}

/** @internal */
export async function runEdit(
  _task: Task,
  _run: (task: Task) => Promise<Finding>,
  _options: EditOptions,
): Promise<Omit<EditAnswer, keyof Answer> & { finding: Finding }> {
  throw new UsageError("not_built", "Edits are not built yet.");
}
