import { setImmediate } from "node:timers/promises";
import { sum } from "../plan/nodes.js";
import { columnsNamed } from "./conditions.js";
import type { Candidate, Pricer, Query } from "./pricing.js";

// A set of indexes is scored by the logarithm of each query's price, so that a page's lookup counts as much as a
// nightly report, plus a fee for each index. The search starts from what the planner picks when it is offered every
// candidate, which finds indexes that help only together, and then drops, adds and exchanges one at a time.

/** To be worth its upkeep, an index must make one query this many times as fast, or several by less. */
const WORTH = 1.4;
/** Of two that do as well, the smaller wins. */
const FEE_FOR_SIZE = 0.15;
/** Of two that do as well, a partial one wins, since most writes pass it by. */
const REBATE_FOR_PARTIAL = 0.02;
/** As much as making a query 150 times as fast, so that only an index which several depend on can outweigh it. */
const FINE_FOR_SLOWING = 5;
const MOST_ROUNDS = 3;

export interface Outcome {
  before: number;
  after: number;
  used: Candidate[];
  isSlower: boolean;
}

export interface Choice {
  indexes: Candidate[];
  outcomes: Map<Query, Outcome>;
  score: number;
}

interface Task {
  queries: Query[];
  candidates: Candidate[];
  pricer: Pricer;
  /** Advised already, for other queries. */
  given?: Candidate[];
  /** Past this `performance.now()`, the best so far will do. */
  deadline?: number;
  signal?: AbortSignal | undefined;
  onProgress?: (share: number) => void;
}

export function isSlower(before: number, after: number, floor: number): boolean {
  return after > 1.15 * before + floor;
}

/** The fewest indexes that make the queries fast. */
export async function choose({
  queries,
  candidates,
  pricer,
  given = [],
  deadline = Infinity,
  onProgress,
  signal,
}: Task): Promise<Choice> {
  const quote = (query: Query, indexes: Candidate[]) => pricer.quote(query, [...given, ...indexes]);
  const price = async (query: Query, indexes: Candidate[]): Promise<number> =>
    (await pricer.time?.(query, indexes)) ?? (await pricer.quote(query, indexes)).cost;

  const bases: number[] = [];
  for (const query of queries) bases.push(await price(query, []));
  const typical = bases.length < 5 ? 0 : (bases.sort((a, b) => a - b)[bases.length >> 1] ?? 0);

  const judge = async (indexes: Candidate[]): Promise<Choice> => {
    // Estimates wait for no server, and would otherwise keep other requests and Ctrl-C waiting.
    await setImmediate();
    signal?.throwIfAborted();
    const outcomes = new Map<Query, Outcome>();
    let score = sum(indexes.map((index, at) => feeOf(index, indexes.slice(0, at))));
    for (const query of queries) {
      const { used } = await quote(query, indexes);
      const after = await price(query, [...given, ...indexes]);
      const before = await price(query, []);
      const outcome = { before, after, used, isSlower: used.length > 0 && isSlower(before, after, pricer.floor) };
      outcomes.set(query, outcome);
      // Once a query is fifty times as fast as it was, or far faster than the others, more matters little.
      const enough = Math.min(Math.max(pricer.floor, before / 50, typical / 8), 30 * pricer.floor);
      const toBeat = Math.min(before, pricer.toBeat?.(query) ?? before);
      const counted = after > before ? (after * toBeat) / before : Math.min(after, toBeat);
      score +=
        query.weight * Math.log((counted + enough) / (toBeat + enough)) + (outcome.isSlower ? FINE_FOR_SLOWING : 0);
    }
    return { indexes, outcomes, score };
  };

  /** The least missed goes first. Each is judged again in its turn, since it may have become the one that is needed. */
  const shrink = async (choice: Choice): Promise<Choice> => {
    const without = ({ indexes }: Choice, index: Candidate) => judge(indexes.filter((other) => other !== index));
    const spare: { index: Candidate; score: number }[] = [];
    for (const index of choice.indexes) {
      const { score } = await without(choice, index);
      if (score < choice.score) spare.push({ index, score });
    }
    let best = choice;
    for (const { index } of spare.sort((a, b) => a.score - b.score)) {
      const trial = await without(best, index);
      if (trial.score < best.score) best = trial;
    }
    return best === choice ? choice : shrink(best);
  };

  /** Timing is dear, so the planner has to want the index first. */
  const isPromising = async (from: Candidate[], to: Candidate[], added: Candidate): Promise<boolean> => {
    for (const query of queries.filter((one) => added.queries.has(one))) {
      const [now, then] = [await quote(query, from), await quote(query, to)];
      const most = to.length > from.length ? 0.85 * now.cost : 1.25 * now.cost + 50;
      if (then.used.includes(added) && then.cost < most) return true;
    }
    return false;
  };

  const improve = async (start: Candidate[], report?: Task["onProgress"]): Promise<Choice> => {
    let best = await shrink(await judge(start));
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const last = best.indexes;
      for (const [at, candidate] of candidates.entries()) {
        report?.(1 - 0.5 ** (round + 1) * (1 - at / candidates.length / 2));
        if (best.indexes.includes(candidate) || performance.now() > deadline) continue;
        const from = best.indexes;
        for (const dropped of rivalsOf(candidate, from)) {
          const to = [...from.filter((index) => !dropped.includes(index)), candidate];
          const trial = (await isPromising(from, to, candidate)) ? await judge(to) : best;
          if (trial.score < best.score - 0.005) best = trial;
        }
      }
      // The winner of many noisy trials looks better than it is.
      for (const [query, { used }] of best.outcomes)
        if (used.length > 0) await pricer.confirm?.(query, [...given, ...best.indexes]);
      best = await shrink(await judge(best.indexes));
      if (best.indexes.length === last.length && best.indexes.every((index) => last.includes(index))) break;
    }
    return best;
  };

  const picked = new Set<Candidate>();
  for (const query of queries) {
    for (const index of (await quote(query, candidates)).used) if (!given.includes(index)) picked.add(index);
  }
  const best = await improve([...picked], onProgress);
  if (![...best.outcomes.values()].some((outcome) => outcome.isSlower)) return best;
  // If two indexes each slow one query, dropping either is no gain. Starting from none has no such trap.
  const other = await improve([]);
  return other.score < best.score ? other : best;
}

/** An index that starts as another does costs double, since one of them nearly does for both. */
function feeOf({ table, keys, where, bytes }: Candidate, others: Candidate[]): number {
  const overlaps = others.some(
    (other) =>
      other.table === table &&
      other.keys[0]?.text === keys[0]?.text &&
      (!other.where || !where || other.where === where),
  );
  const upkeep = Math.log(WORTH) * (overlaps ? 2 : 1) - (where ? REBATE_FOR_PARTIAL : 0);
  return upkeep + FEE_FOR_SIZE * Math.min(1, bytes / table.bytes);
}

/** The sets of indexes that a candidate might replace: all that share a column with it, each of them, or none. */
function rivalsOf(candidate: Candidate, indexes: Candidate[]): Candidate[][] {
  const columnsOf = ({ table, keys, where = "" }: Candidate) =>
    columnsNamed(table, [...keys.map(({ text }) => text), where]);
  const own = columnsOf(candidate);
  const rivals = indexes.filter(
    (index) => index.table === candidate.table && columnsOf(index).some((column) => own.includes(column)),
  );
  const within = rivals.filter((index) => columnsOf(index).every((column) => own.includes(column)));
  return [...(within.length > 1 ? [within] : []), ...rivals.map((rival) => [rival]), []];
}
