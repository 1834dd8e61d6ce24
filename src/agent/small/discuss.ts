import { GRAVE } from "../../analysis/doubt.js";
import { goesOn } from "../../language/review/follow-up.js";
import { declining, vocabularyOf } from "../../language/vocabulary.js";
import { requireSnapshot } from "../context.js";
import { reportError } from "../report.js";
import { type Candidate, doubtOf } from "./candidates.js";
import {
  type Drafting,
  FROM_THE_TURN_BEFORE,
  isDeclining,
  MOST_DRAFTS,
  type Outcome,
  queryIn,
  WORTH_TELLING,
} from "./drafting.js";
import { withComplaint } from "./next-drafts.js";
import { withOffer } from "./offer.js";

/** Tells the model each doubt once, with a suggestion. Its last statement that the server accepts is the answer. */
export async function discuss(drafting: Drafting): Promise<Outcome> {
  const { task, question, candidates } = drafting;
  const told = new Set<string>();
  let { request, first: reply } = drafting;
  let chosen: Candidate | undefined;

  for (let drafts = 1; ; drafts++) {
    if (isDeclining(reply)) return { declined: declining(vocabularyOf(task, question, requireSnapshot(task.context))) };
    const sql = queryIn(reply);
    const draft = sql === undefined ? undefined : await candidates.add(sql, 0);
    if (draft) await candidates.run(draft);
    if (draft?.success || !chosen?.success) chosen = draft ?? chosen;

    const news = draft?.doubts.filter(({ text, weight }) => weight >= WORTH_TELLING && !told.has(text)) ?? [];
    const isSettled = draft?.success && news.length === 0;
    if (isSettled || candidates.isSlow || drafts >= Math.min(MOST_DRAFTS, task.maxSteps)) break;
    if (draft?.success) {
      const reasons = news.map(({ text }) => text);
      for (const text of reasons) told.add(text);
      request = withOffer(request, { draft: draft.sql, reasons, suggestion: await suggestionFor(drafting, draft) });
    } else {
      const error = draft?.error && (await reportError(draft.sql, draft.error, task.context.privacy));
      request = withComplaint(request, reply, error ?? "That is no whole query for the question.");
    }
    reply = await task.model.reply(request);
  }

  // The model has heard the doubts and stood by its query, so those that rest on English alone must be strong.
  const standing = chosen?.doubts.filter(({ weight, isFact }) => isFact || weight >= GRAVE) ?? [];
  const guesses =
    chosen?.repairs.filter(({ guessed }) => guessed).map(({ why }) => `The query was mended by a guess. ${why}`) ?? [];
  return { chosen, warnings: [...new Set([...standing.map(({ text }) => text), ...guesses])] };
}

async function suggestionFor({ question, candidates }: Drafting, draft: Candidate): Promise<string | undefined> {
  const before = question.previous && goesOn(question) ? question.previous.text.sql : undefined;
  const starts = [draft, ...(before ? [await candidates.add(before, FROM_THE_TURN_BEFORE, draft)] : [])];
  let best = draft;
  for (const start of starts) {
    const improved = await candidates.improve(start);
    if (doubtOf(improved) < doubtOf(best)) best = improved;
  }
  return best === draft ? undefined : best.sql;
}
