import { ModelError } from "../errors.js";
import { briefFor } from "./briefing.js";
import { runLoop } from "./loop.js";
import type { Finding, Task } from "./task.js";

/** Has the model take on a task: with tools if it has them, and else by writing drafts. */
export async function runAgent(task: Task): Promise<Finding> {
  if (!task.model.callsTools) return (await import("./small/drafts.js")).runDrafts(task);
  const assumed = task.model.contextTokens;
  try {
    return await runLoop(task);
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    // In refusing, the server showed how little it holds. A question starts again, with less of the schema.
    if (error.code === "model_context_exceeded" && task.model.contextTokens < assumed && task.kind === "question") {
      return runAgent({ ...task, briefing: await briefFor(task) });
    }
    if (error.code !== "model_no_tools") throw error;
    const plain = { ...task, model: { ...task.model, callsTools: false } };
    return runAgent({ ...plain, briefing: await briefFor(plain) });
  }
}
