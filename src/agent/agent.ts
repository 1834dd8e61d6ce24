import { ModelError } from "../errors.js";
import { briefFor } from "./briefing.js";
import { ROOMY_TOKENS, runLoop } from "./loop.js";
import type { Finding, Task } from "./task.js";

/** Has the model take on a task: with tools if it has them, and else by writing drafts. */
export async function runAgent(task: Task): Promise<Finding> {
  const lacksAdviceTools = !task.model.callsTools || task.model.contextTokens < ROOMY_TOKENS;
  const diagnosis = task.kind === "question" && lacksAdviceTools && (await diagnosisFor(task));
  if (diagnosis) return diagnosis;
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

/** A plain question about the server is answered by code, since such a model could only guess at a query. */
async function diagnosisFor({ question, context }: Task): Promise<Finding | undefined> {
  const concern = (await import("../language/concern.js")).concernOf(question, context.snapshot);
  if (!concern) return undefined;
  const answer = await (await import("./diagnosis.js")).diagnose(context, concern);
  context.emit({ type: "text", text: answer });
  return { answer, results: [], warnings: [] };
}
