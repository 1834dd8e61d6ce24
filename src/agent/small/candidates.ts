import { checkJoins, foundNothing } from "../../analysis/checks/checks.js";
import { type Doubt, SLIGHT } from "../../analysis/doubt.js";
import { Query } from "../../analysis/query.js";
import { applied, mendError, type Repair } from "../../analysis/repair/repair.js";
import { isStale } from "../../analysis/repair/stale.js";
import { isSqlError, SqlExecutionError } from "../../errors.js";
import type { Question } from "../../language/question.js";
import { review } from "../../language/review/review.js";
import type { Statement } from "../../sql/parse.js";
import { attempt, type Failure, type Success } from "../attempt.js";
import type { QueryContext } from "../context.js";
import { planOf } from "../cost.js";
import { doubtsAbout } from "../warnings.js";

/** A draft of the model's, or a statement that is suggested in its place. */
export interface Candidate {
  sql: string;
  /** What code has changed: in a draft, only what the server rejected. */
  repairs: Repair[];
  /** For a suggestion: the accepted draft that it would replace. It may run only once the model has taken it. */
  replaces?: Candidate | undefined;
  /** How far it is from what the model would have written first, as a natural logarithm of odds. */
  distance: number;
  doubts: Doubt[];
  query?: Query | undefined;
  error?: Failure["error"] | undefined;
  /** Once it has run. */
  success?: Success | undefined;
}

const DISTANCE = { sure: 0.1, guessed: 0.4 };
const MOST = { repairs: 10, plans: 60 };

export function doubtOf({ distance, doubts, error }: Candidate): number {
  return doubts.reduce((sum, { weight }) => sum + weight, distance + (error ? 20 : 0));
}

/** The queries that may answer one question. Each is planned and reviewed, and none is run unless it is asked for. */
export class Candidates {
  readonly all: Candidate[] = [];
  /** One has timed out or was too costly, and the server is not to be tried with its like. */
  isSlow = false;
  readonly #planned = new Map<string, Promise<[Statement | undefined, Failure["error"] | undefined]>>();

  constructor(
    private readonly context: QueryContext,
    private readonly question: Question,
  ) {}

  /** Takes a draft, mended if the server rejects it, or with `replaces` a suggestion. */
  async add(sql: string, distance: number, replaces?: Candidate): Promise<Candidate> {
    const candidate = await this.#mended({ sql, distance, replaces, repairs: [], doubts: [] });
    return this.#keep(candidate);
  }

  /** Follows the suggestions of a candidate's doubts for as long as they lessen them, and gives where that ends. */
  async improve(start: Candidate): Promise<Candidate> {
    const plans = this.#planned.size + MOST.plans;
    let best = start;
    for (const seen = new Set<Candidate>(); !seen.has(best) && best.query && best.repairs.length < MOST.repairs; ) {
      const from = best;
      seen.add(from);
      const { text } = best.query;
      const replaces = from.replaces ?? (from.error ? undefined : from);
      for (const suggestion of from.doubts.flatMap(({ suggestions = [] }) => suggestions)) {
        if (!suggestion || this.#planned.size >= plans) continue;
        const next = await this.#mended({
          ...changed(from, applied(text, { ...suggestion, guessed: true })),
          replaces,
        });
        if (doubtOf(next) < doubtOf(best)) best = next;
      }
      // One that is known may have run, and have doubts that only its result shows.
      best = this.#keep(best);
      if (doubtOf(best) > doubtOf(from)) return from;
    }
    return best;
  }

  /** Runs a candidate, and adds what the checks of its result find to its doubts. */
  async run(candidate: Candidate): Promise<void> {
    if (candidate.replaces) throw new TypeError("A suggestion runs only once the model has taken it.");
    if (candidate.success || candidate.error) return;
    for (const { why } of candidate.repairs) this.context.emit({ type: "repair", text: why });
    const outcome = await attempt(this.context, candidate.sql);
    if (!outcome.ok) {
      candidate.error = outcome.error;
      this.isSlow = /_timeout$|^too_costly$/.test(outcome.error.code);
      return;
    }
    candidate.success = outcome;
    const facts = doubtsAbout(this.question.line, outcome).map((doubt) => ({ ...doubt, isFact: true }));
    candidate.doubts = [...facts, ...candidate.doubts.filter(({ text }) => !facts.some((fact) => fact.text === text))];
    if (foundNothing(outcome.rows)) candidate.distance += 1.5 * SLIGHT;
  }

  #keep(candidate: Candidate): Candidate {
    const known = this.all.find(({ sql }) => sql === candidate.sql);
    if (!known) this.all.push(candidate);
    // The model has now written it itself.
    else if (!candidate.replaces && known.replaces)
      Object.assign(known, { replaces: undefined, repairs: candidate.repairs });
    return known ?? candidate;
  }

  /** Mends what the server objects to, by planning the query and never running it. */
  async #mended(start: Candidate): Promise<Candidate> {
    const { snapshot } = this.context;
    for (let candidate = start; ; ) {
      const [statement, error] = await this.#plan(candidate.sql);
      if (!statement || !snapshot) return { ...candidate, error };
      const isMendable = error instanceof SqlExecutionError && candidate.repairs.length < MOST.repairs;
      if (isMendable && isStale(statement, error, snapshot)) this.context.emit({ type: "stale_schema" });
      else if (isMendable) {
        const repair = mendError(statement, error, snapshot, this.question.words);
        if (repair && repair.sql !== candidate.sql) {
          candidate = changed(candidate, repair);
          continue;
        }
      }
      const query = new Query(statement, snapshot);
      return { ...candidate, error, query, doubts: [...checkJoins(query), ...review(this.question, query)] };
    }
  }

  #plan(sql: string): Promise<[Statement | undefined, Failure["error"] | undefined]> {
    const plan = async (): Promise<[Statement | undefined, Failure["error"] | undefined]> => {
      let statement: Statement | undefined;
      try {
        const admitted = await this.context.gateway.admit(sql);
        statement = admitted;
        await planOf(this.context.gateway, admitted);
        return [statement, undefined];
      } catch (error) {
        if (isSqlError(error)) return [statement, error];
        throw error;
      }
    };
    const planned = this.#planned.get(sql) ?? plan();
    this.#planned.set(sql, planned);
    return planned;
  }
}

function changed({ repairs, distance, replaces }: Candidate, repair: Repair): Candidate {
  const step = repair.guessed ? DISTANCE.guessed : DISTANCE.sure;
  return { sql: repair.sql, repairs: [...repairs, repair], replaces, distance: distance + step, doubts: [] };
}
