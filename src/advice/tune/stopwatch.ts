import { isSqlError } from "../../errors.js";
import type { Sandbox } from "../../gateway/sandbox.js";
import { conditionsOf, nodesIn, type PlanNode } from "../plan/nodes.js";
import { type PlanOptions, planOf } from "../plan/planner.js";
import type { Copies } from "./copies.js";
import { type Candidate, indexesFor, type Pricer, type Query, type Quote, remembering } from "./pricing.js";
import { isSlower } from "./search.js";

/** A temporary table cannot be scanned in parallel, so the real ones beside it are not either. */
export const SERIAL = { max_parallel_workers_per_gather: 0 };

/** A plan is run until its runs have taken this long, or this often. */
const ENOUGH_MS = 150;
const MOST_RUNS = 5;
/** A plan that takes longer stands clear of the noise, and is run once. */
const LONG_MS = 2500;

interface Timing {
  /** The least of its runs, since noise only ever adds. If it was stopped, how long it was given. */
  ms: number;
  runs: number;
  stopped: boolean;
}

/** Times queries on the copies. Many sets of indexes lead to one plan, so each plan is timed for all of them. */
export class Stopwatch implements Pricer {
  readonly floor = 0.5;
  readonly #timings = new Map<Query, Map<string, Timing>>();
  readonly #real = new Map<Query, number>();

  constructor(
    private readonly sandbox: Sandbox,
    private readonly copies: Copies,
    /** Each query as it reads the copies. */
    private readonly texts: Map<Query, string>,
    private readonly timeoutMs: number,
  ) {}

  readonly quote = remembering(async (query, indexes): Promise<Quote & { root: PlanNode }> => {
    const { root } = await planOf(this.sandbox, this.texts.get(query) ?? "", this.#options(query, indexes));
    const used = nodesIn(root).flatMap((node) => this.copies.built.get(node["Index Name"] ?? "") ?? []);
    return { cost: root["Total Cost"], used: [...new Set(used)], root };
  });

  async time(query: Query, indexes: Candidate[]): Promise<number> {
    const base = await this.#timing(query, []);
    if (base.runs === 0) await this.#settle(query, [], base, this.timeoutMs);
    const timing = await this.#timing(query, indexes);
    if (timing.runs > 0) return timing.ms;

    if (base.stopped && (await this.quote(query, indexes)).cost > (await this.quote(query, [])).cost / 5) {
      // It would only be stopped too.
      return Object.assign(timing, base).ms;
    }
    await this.#settle(query, indexes, timing, base.stopped ? this.timeoutMs : 3 * base.ms + 200);
    for (let round = 0; round < 2 && isSlower(base.ms, timing.ms, this.floor) && !timing.stopped; round++) {
      await this.#inTurn(query, indexes, base, timing);
    }
    return timing.ms;
  }

  async confirm(query: Query, indexes: Candidate[]): Promise<void> {
    const [base, timing] = [await this.#timing(query, []), await this.#timing(query, indexes)];
    if (base !== timing && Math.min(base.runs, timing.runs) < 3) await this.#inTurn(query, indexes, base, timing);
  }

  toBeat(query: Query): number | undefined {
    return this.#real.get(query);
  }

  /** Parallel workers and index-only scans may make a query faster than it is on a copy. Advice must beat that too. */
  async timeOnRealTables(query: Query): Promise<void> {
    // Unless the search path names it, the temporary schema comes first.
    const [[path] = []] = await this.sandbox.read(`SELECT pg_catalog.array_to_string(ARRAY(
      SELECT quote_ident(name) FROM unnest(pg_catalog.current_schemas(false)) name) || 'pg_temp'::text, ', ')`);
    const settings = { search_path: path ?? "" };
    const { root } = await planOf(this.sandbox, query.sql, { settings });
    if (!nodesIn(root).some((node) => node["Workers Planned"] || node["Node Type"] === "Index Only Scan")) return;
    const timeoutMs = Math.min(await this.time(query, []), LONG_MS);
    const ms = await this.#run(query.sql, { settings, timeoutMs });
    if (ms !== undefined) this.#real.set(query, ms);
  }

  async wasStopped(query: Query, indexes: Candidate[]): Promise<boolean> {
    return (await this.#timing(query, indexes)).stopped;
  }

  async #timing(query: Query, indexes: Candidate[]): Promise<Timing> {
    const { root } = await this.quote(query, indexes);
    const shape = JSON.stringify(
      nodesIn(root).map((node) => [node["Node Type"], node.Alias, node["Index Name"], conditionsOf(node)]),
    );
    const known = this.#timings.get(query) ?? new Map<string, Timing>();
    const timing = known.get(shape) ?? { ms: Infinity, runs: 0, stopped: false };
    this.#timings.set(query, known.set(shape, timing));
    return timing;
  }

  async #settle(query: Query, indexes: Candidate[], timing: Timing, limitMs: number): Promise<void> {
    do await this.#again(query, indexes, timing, limitMs);
    while (timing.runs < MOST_RUNS && timing.ms * timing.runs < ENOUGH_MS && !timing.stopped);
  }

  async #inTurn(query: Query, indexes: Candidate[], base: Timing, timing: Timing): Promise<void> {
    if (base.ms < LONG_MS && !base.stopped) await this.#again(query, [], base, this.timeoutMs);
    if (timing.ms < LONG_MS && !timing.stopped) await this.#again(query, indexes, timing, this.timeoutMs);
  }

  async #again(query: Query, indexes: Candidate[], timing: Timing, limitMs: number): Promise<void> {
    const timeoutMs = Math.min(limitMs, this.timeoutMs);
    const ms = await this.#run(this.texts.get(query) ?? "", { ...this.#options(query, indexes), timeoutMs });
    timing.stopped = ms === undefined && timing.runs === 0;
    timing.ms = Math.min(timing.ms, ms ?? timeoutMs);
    timing.runs++;
  }

  /** Undefined if it ran out of time. */
  async #run(sql: string, options: PlanOptions): Promise<number | undefined> {
    try {
      return (await planOf(this.sandbox, sql, { ...options, analyze: true })).ms;
    } catch (error) {
      if (isSqlError(error) && error.code === "statement_timeout") return undefined;
      throw error;
    }
  }

  #options(query: Query, indexes: Candidate[]): PlanOptions {
    const hidden = indexesFor(query, [...this.copies.built.values()]).filter((index) => !indexes.includes(index));
    return {
      settings: SERIAL,
      without: [...this.copies.built].flatMap(([name, index]) => (hidden.includes(index) ? name : [])),
    };
  }
}
