import { isSqlError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import type { Sandbox } from "../../gateway/sandbox.js";
import { qualifiedName, quoteName } from "../../sql/quote.js";
import { nodesIn, sum } from "../plan/nodes.js";
import { unlessRefused } from "../plan/planner.js";
import { amount, percent, size, someOf } from "../quantities.js";
import type { Server } from "./catalogue.js";
import { Copies, whyNotCopied } from "./copies.js";
import type { Candidate, Query } from "./pricing.js";
import { redirected } from "./redirect.js";
import { type Extract, extractsOf } from "./sample.js";
import { type Choice, choose } from "./search.js";
import { Stopwatch } from "./stopwatch.js";
import type { Report } from "./tuning.js";

/** For one copy, or one index. */
const BUILD_MS = 600_000;
/** Locks and a transaction are held all the while, so the search then settles for the best so far. */
const SEARCH_MS = 300_000;
const MOST_BUFFER_BYTES = 512 * 2 ** 20;

interface Task {
  server: Server;
  queries: Query[];
  candidates: Candidate[];
  maxCopyBytes: number;
  report: Report;
}

export interface Measurement {
  /** Undefined if nothing could be timed. */
  choice?: Choice;
  /** Why each query that was not timed was not. */
  untimed: Map<Query, string>;
  /** The queries that ran out of time without the indexes, and with them. */
  stopped: { before: Set<Query>; after: Set<Query> };
  extracts: Extract[];
}

/** Why this role cannot make temporary tables on this server. */
export function whyNotMeasured({ isStandby, mayCopy, database, role }: Server): string | undefined {
  if (isStandby) return "this server is a standby, which cannot hold temporary tables. Run it on the primary";
  if (mayCopy) return undefined;
  return `the role may not make temporary tables. To allow it: GRANT TEMPORARY ON DATABASE ${quoteName(database)} TO ${quoteName(role)}`;
}

/** Builds the candidates on temporary copies, and chooses among them by timing the queries. */
export async function measure(gateway: Gateway, task: Task): Promise<Measurement> {
  const untimed = new Map<Query, string>();
  const indexed = new Set(task.candidates.map(({ table }) => table));
  const tablesOf = ({ accesses }: Query) => accesses.map(({ table }) => table).filter((table) => indexed.has(table));
  for (const query of task.queries) {
    const reason =
      query.types.length > 0
        ? "no typical value could be found for one of its parameters"
        : tablesOf(query).map(whyNotCopied).find(Boolean);
    if (reason) untimed.set(query, reason);
  }
  const queries = task.queries.filter((query) => !untimed.has(query) && tablesOf(query).length > 0);
  const candidates = task.candidates.filter((candidate) => queries.some((query) => candidate.queries.has(query)));
  const extracts = extractsOf([...new Set(candidates.map(({ table }) => table))], queries, task.maxCopyBytes);
  const result: Measurement = { untimed, stopped: { before: new Set(), after: new Set() }, extracts };
  if (extracts.length === 0) return result;

  const copies = new Copies(extracts);
  const texts = new Map<Query, string>();
  for (const query of queries) texts.set(query, (await redirected(gateway, query.sql, copies)).sql);
  task.report({ type: "notice", text: announcement(extracts, candidates) });

  await gateway.sandbox(async (sandbox) => {
    const built = await build(sandbox, copies, { ...task, candidates });
    const stopwatch = new Stopwatch(sandbox, copies, texts, gateway.bounds.timeoutMs);
    const progress = (done: number): void => task.report({ type: "progress", label: "Timing", done, total: 1 });
    for (const [at, query] of queries.entries()) {
      progress((0.3 * at) / queries.length);
      const reason = await whyUntimed(stopwatch, copies, query);
      if (reason) untimed.set(query, reason);
    }
    const timed = queries.filter((query) => !untimed.has(query));
    if (timed.length === 0) return;
    const deadline = performance.now() + SEARCH_MS;
    result.choice = await choose({
      queries: timed,
      candidates: built,
      pricer: stopwatch,
      deadline,
      onProgress: progress,
    });
    for (const query of timed) {
      if (await stopwatch.wasStopped(query, [])) result.stopped.before.add(query);
      if (await stopwatch.wasStopped(query, result.choice.indexes)) result.stopped.after.add(query);
    }
    progress(1);
  }, BUILD_MS);
  return result;
}

async function build(sandbox: Sandbox, copies: Copies, { server, candidates, report }: Task): Promise<Candidate[]> {
  // Or the server would finish a long statement before it saw that pgtalk had been killed.
  await sandbox.set({ client_connection_check_interval: 250 });
  await sandbox.set({ idle_in_transaction_session_timeout: 30_000 });
  // A temporary table is cached in 8 MB by default, which would count against every index.
  await sandbox.set({
    temp_buffers: Math.floor(Math.max(2 ** 23, Math.min(server.sharedBuffers, MOST_BUFFER_BYTES)) / 8192),
  });

  const total = copies.extracts.length + candidates.length;
  let done = 0;
  const step = (): void => report({ type: "progress", label: "Copying and indexing", done: done++, total });
  for (const extract of copies.extracts) {
    step();
    await copies.copy(sandbox, extract);
  }
  const built: Candidate[] = [];
  for (const candidate of candidates) {
    step();
    if (await copies.index(sandbox, candidate)) built.push(candidate);
  }
  await copies.analyze(sandbox);
  step();
  return built;
}

/** Times a query as it is, unless its plan shows that it would not be the copies that were timed. */
async function whyUntimed(stopwatch: Stopwatch, copies: Copies, query: Query): Promise<string | undefined> {
  try {
    const { root } = await stopwatch.quote(query, []);
    const real = nodesIn(root).find((node) => copies.partNamed(node.Schema, node["Relation Name"]));
    if (real)
      return `it reaches ${real["Relation Name"]} through a function or a security barrier, and so not the copy`;
    await stopwatch.time(query, []);
    if (copies.extracts.every(({ fraction }) => fraction === 1)) await unlessRefused(stopwatch.timeOnRealTables(query));
    return undefined;
  } catch (error) {
    if (!isSqlError(error)) throw error;
    // Any other message may quote a row, or a stand-in.
    const isSafe = error.code === "read_only" || ("sqlstate" in error && error.sqlstate?.startsWith("42"));
    return `it failed on the copy: ${isSafe ? error.message.replace(/\.$/, "") : `error ${"sqlstate" in error ? error.sqlstate : error.code}`}`;
  }
}

export function copiedBytes(extracts: Extract[]): number {
  return Math.round(sum(extracts.map(({ table, fraction }) => table.bytes * fraction)));
}

function announcement(extracts: Extract[], candidates: Candidate[]): string {
  const fractionOf = (table: unknown): number => extracts.find((extract) => extract.table === table)?.fraction ?? 1;
  const names = extracts.map(({ table, fraction }) => {
    const name = table.visible ? table.name : qualifiedName(table);
    return fraction < 1 ? `${fraction < 0.01 ? "a small sample" : percent(fraction)} of ${name}` : name;
  });
  const trials = size(sum(candidates.map(({ bytes, table }) => bytes * fractionOf(table))));
  return `To measure, pgtalk will copy ${size(copiedBytes(extracts))} to temporary tables (${someOf(names, 8)}), and try ${amount(candidates.length, "candidate")} there (about ${trials} more). Nothing is kept.`;
}
