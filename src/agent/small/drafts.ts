import { ModelError, SqlExecutionError } from "../../errors.js";
import { readQuestion } from "../../language/review/asked.js";
import { goesOn } from "../../language/review/follow-up.js";
import { LIKELY } from "../../language/review/suspicion.js";
import { resultOf } from "../attempt.js";
import { reportError } from "../report.js";
import type { Finding, Task } from "../task.js";
import { type Candidate, Candidates, doubtOf } from "./candidates.js";
import { draftChange } from "./change.js";
import { declining, doubtOfDeclining, passedOver, replyWithoutQuery, vocabularyOf } from "./decline.js";
import { NO_QUERY } from "./examples.js";
import { type NextDraft, nextDrafts } from "./next-drafts.js";
import { draftRequest, sqlIn } from "./prompt.js";
import { word } from "./wording.js";

const MOST_DRAFTS = 4;
/** For a follow-up, the query before it is a draft too, which mends may make fit. */
const FROM_THE_TURN_BEFORE = 0.5;
/** Another draft is written only if it could be less doubtful than the best by this much. */
const WORTH_A_DRAFT = 1.1;

/**
 * For a model without tools. Its first draft is mended and reviewed, and if that leaves no doubt it is the answer.
 * Otherwise the next likeliest drafts are written, and the least doubtful of all is taken.
 */
export async function runDrafts(task: Task): Promise<Finding> {
  const { context, model, question } = task;
  const { snapshot } = context;
  if (!snapshot) throw context.cache.failure;
  if (task.write) return draftChange(task, task.write);
  const plain = replyWithoutQuery(question, snapshot);
  if (plain) return said(task, { answer: plain, results: [], warnings: [] });

  const asked = await readQuestion(task, snapshot);
  const vocabulary = vocabularyOf(task, asked, snapshot);
  const candidates = new Candidates(context, asked);
  const queue: NextDraft[] = [{ distance: 0, request: draftRequest(task) }];
  let toDecline: number | undefined;
  let best: Candidate | undefined;
  if (asked.previous && goesOn(asked)) await candidates.add(asked.previous.text.sql, FROM_THE_TURN_BEFORE);

  for (let drafts = 0; drafts < Math.min(MOST_DRAFTS, task.maxSteps); drafts++) {
    const next = queue.sort((a, b) => a.distance - b.distance).shift();
    const least = Math.min(best ? doubtOf(best) : Infinity, (toDecline ?? Infinity) + WORTH_A_DRAFT / 2);
    if (!next || next.distance + WORTH_A_DRAFT > least) break;

    const reply = await model.reply(next.request);
    // A fragment may well run, and mean something else.
    const sql = reply.cutOff ? undefined : sqlIn(reply.text);
    const isQuery = sql !== undefined && sql.toUpperCase() !== NO_QUERY;
    const candidate = isQuery ? await candidates.add(sql, next.distance) : undefined;
    if (!reply.cutOff) toDecline ??= doubtOfDeclining(vocabulary, asked, sql ?? "", candidate);
    best = await candidates.best(toDecline);
    if (candidates.isSlow) break;
    queue.push(...nextDrafts(next, reply, await complaintAbout(task, candidate), culpritsIn(candidate)));
  }

  if ((toDecline ?? Infinity) < (best ? doubtOf(best) : Infinity)) {
    return said(task, { answer: declining(vocabulary), results: [], warnings: [] });
  }
  if (!best?.success) throw stuck(best);
  const answer = await word(task, best.success);
  return said(task, {
    answer,
    results: [resultOf(best.success)],
    warnings: [...passedOver(vocabulary, best.sql), ...warningsOf(best)],
  });
}

function said({ context }: Task, finding: Finding): Finding {
  context.emit({ type: "text", text: finding.answer });
  return finding;
}

async function complaintAbout({ context }: Task, candidate: Candidate | undefined): Promise<string> {
  if (!candidate) return "That is no whole query for the question.";
  if (candidate.error) return reportError(candidate.sql, candidate.error, context.privacy);
  return candidate.suspicions.map(({ text }) => text).join(" ") || "That query finds nothing.";
}

function culpritsIn(candidate: Candidate | undefined): string[] {
  const { error, sql = "", suspicions = [] } = candidate ?? {};
  const position = error instanceof SqlExecutionError ? error.position : undefined;
  const faulty = position ? /^[\w."]+/.exec([...sql].slice(position - 1).join(""))?.[0] : undefined;
  return [...(faulty ? [faulty] : []), ...suspicions.flatMap(({ culprit }) => culprit ?? [])];
}

function warningsOf(best: Candidate): string[] {
  const told = best.suspicions.filter(({ weight }) => weight >= 0.75 * LIKELY).map(({ text }) => text);
  const isUnsure = told.length === 0 && doubtOf(best) >= 1.5;
  return isUnsure ? ["The model was unsure of this query. Check that it asks what you meant."] : [...new Set(told)];
}

function stuck(best: Candidate | undefined): ModelError {
  const why = best?.error ? `\n\n${best.sql}\n${best.error.message}` : "";
  return new ModelError("model_stuck", `The model wrote no query that runs. Rephrase, or try a larger model.${why}`, {
    cause: best?.error,
  });
}
