import { ModelError, SqlSafetyError } from "../../errors.js";
import { asksForAChange, asksForTables } from "../../language/intent.js";
import { readQuestion } from "../../language/question.js";
import { resultOf } from "../attempt.js";
import { requireSnapshot } from "../context.js";
import type { Finding, Task } from "../task.js";
import { Candidates } from "./candidates.js";
import { draftChange } from "./change.js";
import { discuss } from "./discuss.js";
import { draftRequest } from "./prompt.js";
import { rank } from "./rank.js";
import { word } from "./wording.js";

const ONLY_READS = "Nothing was changed: a question can only read. Changes are made with edit.";
const MOST_NAMED = 100;

/**
 * For a model without tools, which writes one query at a time. If the model tells which tokens it passed over, its
 * drafts are ranked. Any other is told what is doubted, and has the last word.
 */
export async function runDrafts(task: Task): Promise<Finding> {
  if (task.write) return draftChange(task, task.write);
  const finding = await findAnswer(task);
  task.context.emit({ type: "text", text: finding.answer });
  return finding;
}

async function findAnswer(task: Task): Promise<Finding> {
  const snapshot = requireSnapshot(task.context);
  const only = (answer: string): Finding => ({ answer, results: [], warnings: [] });
  // A reply that is begun with SELECT cannot speak of the schema.
  if (asksForTables(task.question, snapshot)) return only(tableList(snapshot.tables.map(({ ref }) => ref)));

  const question = await readQuestion(task, snapshot);
  const candidates = new Candidates(task.context, question);
  const request = draftRequest(task);
  const first = await task.model.reply(request);
  const outcome = await (first.forks ? rank : discuss)({ task, question, candidates, request, first });

  const isChange = asksForAChange(task.question, snapshot);
  if ("declined" in outcome) return only(isChange ? ONLY_READS : outcome.declined);
  const { success, error, sql } = outcome.chosen ?? {};
  if (!success) {
    if (isChange || (error instanceof SqlSafetyError && error.code === "statement_refused")) return only(ONLY_READS);
    const message = "The model wrote no query that runs. Rephrase, or try a larger model.";
    throw new ModelError("model_stuck", error ? `${message}\n\n${sql}\n${error.message}` : message, { cause: error });
  }
  // In its own words, the model might claim the change.
  const { answer, warnings } = await word({ ...task, wording: task.wording && !isChange }, success);
  const results = [resultOf(success)];
  return {
    answer: isChange ? `${ONLY_READS} ${answer}` : answer,
    results,
    warnings: [...outcome.warnings, ...warnings],
  };
}

function tableList(names: string[]): string {
  const more = names.length > MOST_NAMED ? `, and ${names.length - MOST_NAMED} more` : "";
  return `The tables and views are: ${names.slice(0, MOST_NAMED).join(", ") || "none"}${more}.`;
}
