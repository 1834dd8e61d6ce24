import { SqlExecutionError } from "../../errors.js";
import { goesOn } from "../../language/review/follow-up.js";
import { declining, doubtOfDeclining, passedOver, unknownTo, vocabularyOf } from "../../language/vocabulary.js";
import type { Reply } from "../../model/model.js";
import { requireSnapshot } from "../context.js";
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
import { forksOf, type NextDraft } from "./next-drafts.js";
import { declines, takes } from "./offer.js";

/** Another draft is written only if it could be less doubtful than the best by this much. */
const WORTH_A_DRAFT = 1.1;
const MOST_OFFERS = 4;
/** Most drafts that the model finds less likely than this, as a natural logarithm, are wrong. */
const HESITANT = -3.5;

/**
 * For a model that tells which tokens it passed over. If its first draft leaves no doubt, that is the answer. Otherwise
 * it writes the next likeliest, and the least doubtful runs: a draft, or a suggestion that the model takes.
 */
export async function rank(drafting: Drafting): Promise<Outcome> {
  const { task, question, candidates, request, first } = drafting;
  const vocabulary = vocabularyOf(task, question, requireSnapshot(task.context));
  const offers = new Offers(drafting);
  const queue: NextDraft[] = [];
  let [next, reply]: [NextDraft | undefined, Reply] = [{ distance: 0, request }, first];
  let toDecline: number | undefined;
  let best: Candidate | undefined;

  for (let drafts = 1; ; drafts++) {
    const sql = queryIn(reply);
    const draft = sql === undefined ? undefined : await candidates.add(sql, next.distance);
    const improved = draft && (await candidates.improve(draft));
    if (drafts === 1 && draft && question.previous && goesOn(question)) {
      await candidates.improve(await candidates.add(question.previous.text.sql, FROM_THE_TURN_BEFORE, draft));
    }
    if (!reply.cutOff) toDecline ??= doubtOfDeclining(vocabulary, question, sql ?? "", improved);
    best = await offers.best(toDecline);
    queue.push(...forksOf(next, reply, culpritsIn(improved)));

    next = queue.sort((a, b) => a.distance - b.distance).shift();
    const least = Math.min(best ? doubtOf(best) : Infinity, (toDecline ?? Infinity) + WORTH_A_DRAFT / 2);
    if (!next || next.distance + WORTH_A_DRAFT > least || candidates.isSlow) break;
    if (drafts >= Math.min(MOST_DRAFTS, task.maxSteps)) break;
    reply = await task.model.reply(next.request);
  }

  // A hesitant query that leaves out a whole phrase of the question answers some other question.
  const ignores = best && isHesitant(first) && passedOver(vocabulary, best.sql).length > 0;
  if (ignores || (toDecline ?? Infinity) < (best ? doubtOf(best) : Infinity)) {
    // To decline in place of a draft that the server accepts is a suggestion like any other.
    const accepted = candidates.all.find(({ error, repairs, replaces }) => !error && !replaces && repairs.length === 0);
    if (!accepted || isDeclining(first) || (await declines(task.model, request, accepted.sql, unknownTo(vocabulary)))) {
      return { declined: declining(vocabulary) };
    }
    best = await offers.best();
  }
  return { chosen: best, warnings: best ? [...passedOver(vocabulary, best.sql), ...warningsOf(best, drafting)] : [] };
}

/** Puts suggestions to the model, a few at most. */
class Offers {
  readonly #refused = new Set<Candidate>();
  #made = 0;

  constructor(private readonly drafting: Drafting) {}

  /** Runs the least doubtful candidate, and the next if what it finds puts that one ahead. None past `limit` is run. */
  async best(limit = Infinity): Promise<Candidate | undefined> {
    const { candidates } = this.drafting;
    for (;;) {
      const [first] = candidates.all.filter((each) => !this.#refused.has(each)).sort((a, b) => doubtOf(a) - doubtOf(b));
      if (!first || first.success || first.error || candidates.isSlow || doubtOf(first) > limit) return first;
      if (first.replaces && !(await this.#isTaken(first, first.replaces))) {
        this.#refused.add(first);
        continue;
      }
      first.replaces = undefined;
      await candidates.run(first);
      if (first.doubts.some(({ isFact }) => isFact)) await candidates.improve(first);
    }
  }

  async #isTaken({ sql, doubts }: Candidate, draft: Candidate): Promise<boolean> {
    const { task, request } = this.drafting;
    const cured = draft.doubts.filter(({ text }) => !doubts.some((left) => left.text === text));
    const offer = { draft: draft.sql, reasons: cured.map(({ text }) => text), suggestion: sql };
    return this.#made++ < MOST_OFFERS && takes(task.model, request, offer);
  }
}

function isHesitant({ logProbability = 0 }: Reply, doubt = 0): boolean {
  return logProbability - doubt < HESITANT;
}

function culpritsIn(candidate: Candidate | undefined): string[] {
  const { error, sql = "", doubts = [] } = candidate ?? {};
  const position = error instanceof SqlExecutionError ? error.position : undefined;
  const faulty = position ? /^[\w."]+/.exec([...sql].slice(position - 1).join(""))?.[0] : undefined;
  return [...(faulty ? [faulty] : []), ...doubts.flatMap(({ culprit }) => culprit ?? [])];
}

function warningsOf(best: Candidate, { first }: Drafting): string[] {
  const told = best.doubts.filter(({ weight }) => weight >= WORTH_TELLING).map(({ text }) => text);
  const isUnsure = told.length === 0 && (doubtOf(best) >= WORTH_TELLING || isHesitant(first, doubtOf(best)));
  return isUnsure ? ["The model was unsure of this query. Check that it asks what you meant."] : [...new Set(told)];
}
