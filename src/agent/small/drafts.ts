import { ModelError } from "../../errors.js";
import { attempt, resultOf } from "../attempt.js";
import type { Finding, Task } from "../task.js";
import { draftRequest, sqlIn } from "./prompt.js";
import { word } from "./wording.js";

export async function runDrafts(task: Task): Promise<Finding> {
  const request = draftRequest(task);
  const reply = await task.model.reply(request);
  const sql = sqlIn(reply.text);
  const outcome = await attempt(task.inquiry, sql ?? "", { guess: true });
  if (!outcome.ok) throw new ModelError("model_stuck", outcome.error.message);
  return { answer: await word(task, outcome), results: [resultOf(outcome)], warnings: outcome.doubts };
}
