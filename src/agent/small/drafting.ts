import { LIKELY } from "../../analysis/doubt.js";
import { CANNOT_ANSWER, declines } from "../../language/claims.js";
import type { Question } from "../../language/question.js";
import type { ModelRequest, Reply } from "../../model/model.js";
import type { Task } from "../task.js";
import type { Candidate, Candidates } from "./candidates.js";
import { NO_QUERY } from "./examples.js";
import { sqlIn } from "./prompt.js";

export const MOST_DRAFTS = 4;
/** A lighter doubt may pick among drafts, but is not worth a person's or a remote model's time. */
export const WORTH_TELLING = 0.75 * LIKELY;
/** For a follow-up, the query before it is where suggestions start from too. */
export const FROM_THE_TURN_BEFORE = 0.5;

/** A question, once the model has given its first reply. */
export interface Drafting {
  task: Task;
  question: Question;
  candidates: Candidates;
  request: ModelRequest;
  first: Reply;
}

export type Outcome = { chosen: Candidate | undefined; warnings: string[] } | { declined: string };

/** The query in a reply. A fragment is none: it may well run, and mean something else. */
export function queryIn(reply: Reply): string | undefined {
  return reply.cutOff || isDeclining(reply) ? undefined : sqlIn(reply.text);
}

export function isDeclining({ text, cutOff }: Reply): boolean {
  const sql = sqlIn(text);
  return (
    !cutOff && (sql === undefined ? text.includes(CANNOT_ANSWER) || declines(text) : sql.toUpperCase() === NO_QUERY)
  );
}
