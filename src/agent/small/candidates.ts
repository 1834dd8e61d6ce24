import { foundNothing } from "../../analysis/checks/values.js";
import { applied, mendError, type Repair } from "../../analysis/repair/repair.js";
import { isStale } from "../../analysis/repair/stale.js";
import { SqlExecutionError } from "../../errors.js";
import type { Asked } from "../../language/review/asked.js";
import { Query } from "../../language/review/query.js";
import { review } from "../../language/review/review.js";
import { LIKELY, SLIGHT, type Suspicion } from "../../language/review/suspicion.js";
import type { Statement } from "../../sql/parse.js";
import { attempt, type Failure, isSqlError, type Success } from "../attempt.js";
import type { QueryContext } from "../context.js";
import { planOf } from "../cost.js";

/** A draft, or what code has made of one. */
export interface Candidate {
  sql: string;
  repairs: Repair[];
  /** How far it is from what the model would have written first, as a natural logarithm of odds. */
  distance: number;
  suspicions: Suspicion[];
  error?: Failure["error"] | undefined;
  /** Once it has run. */
  success?: Success | undefined;
}

const DISTANCE = { sure: 0.1, guessed: 0.4 };
const MOST = { repairs: 10, plans: 60 };

export function doubtOf({ distance, suspicions, error }: Candidate): number {
  return suspicions.reduce((sum, { weight }) => sum + weight, distance + (error ? 20 : 0));
}

/** The queries that may answer one question. Each is planned and reviewed; only one that is ahead of the rest is run. */
export class Candidates {
  readonly all: Candidate[] = [];
  /** One has timed out or was too costly, and the server is not to be tried with its like. */
  isSlow = false;
  readonly #planned = new Map<string, Promise<[Statement | undefined, Failure["error"] | undefined]>>();

  constructor(
    private readonly context: QueryContext,
    private readonly asked: Asked,
  ) {}

  /** Takes a draft, and improves it for as long as some mend makes it fit the question better. */
  async add(sql: string, distance: number): Promise<Candidate> {
    const plans = this.#planned.size + MOST.plans;
    let [candidate, query] = await this.#repaired({ sql, distance, repairs: [], suspicions: [] });
    this.#keep(candidate);
    while (query && candidate.repairs.length < MOST.repairs) {
      const { text } = query;
      const from = candidate;
      for (const mend of from.suspicions.flatMap(({ mends = [] }) => mends)) {
        if (!mend || this.#planned.size >= plans) continue;
        const next = await this.#repaired(mended(from, applied(text, { ...mend, guessed: true })));
        if (doubtOf(next[0]) < doubtOf(candidate)) [candidate, query] = next;
      }
      if (candidate === from) break;
      this.#keep(candidate);
    }
    return candidate;
  }

  /** Runs the least doubtful, and the next if what it finds puts that one ahead. None past `limit` is run. */
  async best(limit = Infinity): Promise<Candidate | undefined> {
    for (;;) {
      const [first] = this.all.sort((a, b) => doubtOf(a) - doubtOf(b));
      if (!first || first.success || first.error || this.isSlow || doubtOf(first) > limit) return first;
      for (const { why } of first.repairs) this.context.emit({ type: "repair", text: why });
      const outcome = await attempt(this.context, first.sql, { guess: true });
      if (outcome.ok) {
        first.success = { ...outcome, repairs: [...first.repairs, ...outcome.repairs] };
        first.suspicions.push(...outcome.doubts.map((text) => ({ weight: LIKELY, text })));
        if (foundNothing(outcome.rows)) first.distance += 1.5 * SLIGHT;
      } else {
        first.error = outcome.error;
        this.isSlow = /_timeout$|^too_costly$/.test(outcome.error.code);
      }
    }
  }

  #keep(candidate: Candidate): void {
    if (!this.all.some(({ sql }) => sql === candidate.sql)) this.all.push(candidate);
  }

  /** Mends what the server objects to, by planning the query and never running it. */
  async #repaired(start: Candidate): Promise<[Candidate, Query | undefined]> {
    const { snapshot } = this.context;
    for (let candidate = start; ; ) {
      const [statement, error] = await this.#plan(candidate.sql);
      if (!statement || !snapshot) return [{ ...candidate, error, suspicions: [] }, undefined];
      const isMendable = error instanceof SqlExecutionError && candidate.repairs.length < MOST.repairs;
      if (isMendable && isStale(statement, error, snapshot)) this.context.emit({ type: "stale_schema" });
      else if (isMendable) {
        const repair = mendError(statement, error, snapshot, this.asked.words);
        if (repair && repair.sql !== candidate.sql) {
          candidate = mended(candidate, repair);
          continue;
        }
      }
      const query = new Query(statement, snapshot);
      return [{ ...candidate, error, suspicions: review(this.asked, query) }, query];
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

function mended({ repairs, distance }: Candidate, repair: Repair): Candidate {
  const step = repair.guessed ? DISTANCE.guessed : DISTANCE.sure;
  return { sql: repair.sql, repairs: [...repairs, repair], distance: distance + step, suspicions: [] };
}
