import { isSqlError, PgtalkError, SqlExecutionError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { qualifiedName } from "../../sql/quote.js";
import { explain } from "../plan/explain.js";
import { sum } from "../plan/nodes.js";
import { unlessRefused } from "../plan/planner.js";
import { someOf } from "../quantities.js";
import { FEWEST_PAGES, MOST_KEPT } from "./candidates.js";
import { readServer, type Server } from "./catalogue.js";
import { definitionsOf } from "./ddl.js";
import { estimator } from "./estimate.js";
import { suitsHypopg, withHypopg } from "./hypopg.js";
import { copiedBytes, type Measurement, measure, whyNotMeasured } from "./measure.js";
import { type Candidate, COST_FLOOR, type Query } from "./pricing.js";
import { type Choice, choose, type Outcome } from "./search.js";
import { type Study, type Subject, study } from "./study.js";
import type { Gain, Method, Report, TunedStatement, Tuning } from "./tuning.js";
import { heaviestEntries, scriptEntries } from "./workload.js";

/** Past this, a search that times nothing settles for the best so far. */
const SEARCH_MS = 20_000;

export interface TuneOptions {
  /** Builds the candidates on temporary copies, and times the statements there. */
  measure?: boolean | undefined;
  /** Past this, tables are sampled. Default 1 GiB. */
  maxCopyBytes?: number | undefined;
  /** With no script: only the statement of pg_stat_statements that has this `queryid`. */
  statementId?: string | undefined;
  emit?: Report | undefined;
}

/** Advice for a script or, with none, for the heaviest statements of the database. Nothing is changed. */
export async function tune(gateway: Gateway, script: string | undefined, options: TuneOptions = {}): Promise<Tuning> {
  const { entries, problem } =
    script === undefined
      ? await heaviestEntries(gateway, options.statementId)
      : { entries: await scriptEntries(script), problem: undefined };
  const server = await readServer(gateway);
  const studied = await study(gateway, server, entries);
  const subjects = studied.statements.filter((statement) => "query" in statement);
  const [first] = studied.statements;
  if (script !== undefined && subjects.length === 0 && first && "error" in first) throw first.error;

  const notices = problem ? [problem] : [];
  const queries = subjects.map(({ query }) => query);
  const measurement = options.measure
    ? await tryToMeasure(gateway, server, studied, queries, options, notices)
    : undefined;
  const measured = measurement?.choice;
  const rest = queries.filter((query) => !measured?.outcomes.has(query));
  const { method, choice } = await chooseUnmeasured(gateway, server, rest, studied.candidates, measured?.indexes ?? []);

  const outcomeOf = (query: Query): Outcome | undefined => measured?.outcomes.get(query) ?? choice.outcomes.get(query);
  const gainOf = (some: Query[], isTimed: boolean): Gain => {
    const total = (side: "before" | "after"): number =>
      Number(sum(some.map((query) => outcomeOf(query)?.[side] ?? 0)).toFixed(3));
    const isOver = (side: "before" | "after"): boolean =>
      isTimed && some.some((query) => measurement?.stopped[side].has(query));
    const [before, after] = [total("before"), total("after")];
    const figures = isTimed
      ? { beforeMs: before, afterMs: after, beforeCost: null, afterCost: null }
      : { beforeMs: null, afterMs: null, beforeCost: before, afterCost: after };
    return { measured: isTimed, ...figures, beforeIsOver: isOver("before"), afterIsOver: isOver("after") };
  };
  const numberOf = (sql: string | undefined): number =>
    studied.statements.findIndex((statement) => statement.sql === sql) + 1;

  const statements: TunedStatement[] = [];
  for (const [at, statement] of studied.statements.entries()) {
    const head = { number: at + 1, sql: statement.shown, ...(statement.load && { load: statement.load }) };
    if ("error" in statement) {
      const none = { ...gainOf([], false), beforeCost: null, afterCost: null };
      statements.push({
        ...head,
        summary: [],
        rewrites: [],
        notes: [],
        ...none,
        error: errorOf(statement.error, !statement.load),
      });
      continue;
    }
    const { query, rewrites, cause } = statement;
    const gain = gainOf([query], !!measured?.outcomes.has(query));
    const mayRun = options.measure && !gain.beforeIsOver && !statement.load && !cause;
    const plan =
      (mayRun && (await unlessRefused(explain(gateway, statement.sql, { analyze: true })))) || statement.plan;
    const origin = cause
      ? [`A foreign key makes this lookup for each row that statement ${numberOf(cause.sql)} deletes.`]
      : [];
    const notes = notesOn(statement, outcomeOf(query), studied, measurement?.untimed.get(query));
    statements.push({ ...head, summary: [...origin, ...plan.summary], rewrites, notes, ...gain });
  }

  const definitions = await definitionsOf(gateway, [...(measured?.indexes ?? []), ...choice.indexes]);
  const indexes = [...definitions].map(([index, parts]) => {
    const isTimed = !!measured?.indexes.includes(index);
    const users = subjects.filter(({ query }) => outcomeOf(query)?.used.includes(index));
    const gain = gainOf(
      users.map(({ query }) => query).filter((query) => !!measured?.outcomes.has(query) === isTimed),
      isTimed,
    );
    const isPlanned = users.every(({ query }) => suitsHypopg(query, studied.candidates));
    const how: Method = isTimed ? "measured" : isPlanned ? method : "statistics";
    const numbers = users.map((user) => studied.statements.indexOf(user) + 1);
    return parts.map((part) => ({ ...part, method: how, statements: numbers, ...gain }));
  });

  const extracts = measured ? (measurement?.extracts ?? []) : [];
  const sampled = extracts.flatMap(({ table, fraction }) => (fraction < 1 ? qualifiedName(table) : []));
  if (sampled.length > 0) {
    notices.push(
      `To stay under the cap, the times are for a sample of ${someOf(sampled)}, and will be longer on all the rows. Sizes are scaled up.`,
    );
  }
  return {
    indexes: indexes.sort((a, b) => (a[0]?.statements[0] ?? 0) - (b[0]?.statements[0] ?? 0)).flat(),
    analyze: [...studied.stale].map(([table, reason]) => ({ sql: `ANALYZE ${qualifiedName(table)};`, reason })),
    statements,
    copied: measured ? { bytes: copiedBytes(extracts), sampled } : null,
    notices,
  };
}

/** Undefined, with a notice, if the server cannot hold the copies. */
async function tryToMeasure(
  gateway: Gateway,
  server: Server,
  { candidates }: Study,
  queries: Query[],
  { maxCopyBytes = 2 ** 30, emit = () => {} }: TuneOptions,
  notices: string[],
): Promise<Measurement | undefined> {
  let reason = whyNotMeasured(server);
  try {
    if (!reason) return await measure(gateway, { server, queries, candidates, maxCopyBytes, report: emit });
  } catch (error) {
    if (!isSqlError(error)) throw error;
    reason = `the copies failed: ${errorOf(error, false).message.replace(/\.$/, "")}`;
  }
  notices.push(`Nothing was measured, because ${reason}.`);
  return undefined;
}

async function chooseUnmeasured(
  gateway: Gateway,
  server: Server,
  queries: Query[],
  all: Candidate[],
  given: Candidate[],
): Promise<{ method: Method; choice: Choice }> {
  const candidates = all.filter((index) => !given.includes(index) && queries.some((query) => index.queries.has(query)));
  const task = { queries, candidates, given, signal: gateway.bounds.signal, deadline: performance.now() + SEARCH_MS };
  const priced =
    server.extensions.hypopg && candidates.length > 0
      ? await unlessRefused(
          gateway.sandbox((sandbox) => withHypopg(sandbox, server, all, (pricer) => choose({ ...task, pricer }))),
        )
      : undefined;
  return priced
    ? { method: "hypopg", choice: priced }
    : { method: "statistics", choice: await choose({ ...task, pricer: estimator(server) }) };
}

function notesOn(
  { query, rewrites, hasStandIns }: Subject,
  outcome: Outcome | undefined,
  { stale }: Study,
  untimed: string | undefined,
): string[] {
  const notes = untimed ? [`It was not measured, because ${untimed}.`] : [];
  if (outcome?.isSlower)
    return [...notes, "The advice makes this statement slower. It is given since others gain far more."];
  if (hasStandIns) notes.push("It was judged with typical values from the tables in place of its parameters.");
  if (outcome?.used.length) return notes;
  if (rewrites.length > 0 || query.accesses.some(({ table }) => stale.has(table))) return notes;
  const heavy = query.accesses.filter(({ table, spent }) => table.pages >= FEWEST_PAGES && spent > COST_FLOOR);
  if (heavy.length === 0)
    return [
      ...notes,
      `No index is needed: ${query.accesses.length > 0 ? "it reads few rows already" : "it searches no table that could take one"}.`,
    ];
  if (query.types.length > 0)
    return [...notes, "No index is advised. Its parameters hide what it looks for: tune it with real values."];
  const needsMost = heavy.every(({ conditions }) =>
    conditions.every(({ key, selectivity }) => key && selectivity > MOST_KEPT),
  );
  return [
    ...notes,
    needsMost
      ? "No index is needed: it reads too many of the rows for one to help."
      : "No index would gain enough to be worth its upkeep.",
  ];
}

/** The server's words may quote a value, unless they are about names and rights, or about the user's own statement. */
function errorOf(error: Error, isOwn: boolean): NonNullable<TunedStatement["error"]> {
  const code = error instanceof PgtalkError ? error.code : "unexpected";
  const sqlstate = error instanceof SqlExecutionError ? error.sqlstate : undefined;
  const isSafe = isOwn || !sqlstate || /^(42(?!601)|5)/.test(sqlstate);
  return { code, sqlstate, message: isSafe ? error.message : `PostgreSQL gave error ${sqlstate}.` };
}
