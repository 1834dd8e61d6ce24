import { isSqlError, SqlExecutionError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { PLAN } from "../../gateway/policy.js";
import type { Sandbox } from "../../gateway/sandbox.js";
import { parse } from "../../sql/parse.js";
import { targetName, writesIn } from "../../sql/writes.js";
import { explain, type Plan } from "../plan/explain.js";
import { conditionsOf, nodesIn, sum, weigh } from "../plan/nodes.js";
import { type Planned, planOf, typedPlanOf, unlessRefused } from "../plan/planner.js";
import { readForm } from "../plan/read-form.js";
import { readRows } from "../read-rows.js";
import { type Access, accessesIn, correctProbes } from "./accesses.js";
import { candidatesFor, FEWEST_PAGES } from "./candidates.js";
import { readTables, type Server, type Table } from "./catalogue.js";
import { referencesSql } from "./catalogue-query.js";
import { withArms } from "./conditions.js";
import { type Candidate, COST_FLOOR, type Query } from "./pricing.js";
import { rewritesFor, whyAnalyze } from "./rewrites.js";
import { withStandIns } from "./stand-ins.js";
import { calledIn, Statistics } from "./statistics.js";
import { SERIAL } from "./stopwatch.js";
import type { Entry } from "./workload.js";

/** A statement that has a plan. */
export interface Subject extends Entry {
  plan: Plan;
  query: Query;
  hasStandIns: boolean;
  rewrites: string[];
  /** For a foreign key's lookup, the DELETE that sets it off. */
  cause?: Entry | undefined;
}

export interface Study {
  /** In the workload's order. */
  statements: (Subject | (Entry & { error: Error }))[];
  candidates: Candidate[];
  stale: Map<Table, string>;
}

type Read = Entry & Pick<Subject, "plan" | "cause"> & { generic: Planned };

/** A statement with this part of the load counts as much as one that the user named. */
const FULL_SHARE = 0.05;

/** Plans each statement, and works out which indexes might help. Nothing is run but small samples. */
export async function study(gateway: Gateway, server: Server, entries: Entry[]): Promise<Study> {
  const outcomes: (Read | (Entry & { error: Error }))[] = [];
  for (const entry of entries) {
    try {
      const read = await readOf(gateway, entry);
      outcomes.push(read, ...(await foreignKeyLookups(gateway, read)));
    } catch (error) {
      if (!isSqlError(error)) throw error;
      outcomes.push({ ...entry, error: error.code === "lock_timeout" ? lockedOut(error) : error });
    }
  }
  const reads = outcomes.filter((outcome) => "generic" in outcome);
  const tables = await readTables(
    gateway,
    reads.map(({ generic }) => generic.root),
  );
  const called = reads.flatMap(({ generic }) =>
    nodesIn(generic.root).flatMap((node) => conditionsOf(node).flatMap(calledIn)),
  );
  const functions = await gateway.lookUp(
    [...new Set(called)].map((name) => ({ schema: undefined, name, argumentCount: 0, form: "call" })),
  );
  const volatile = new Set(functions?.flatMap((entry) => (entry.volatile ? entry.name : [])));

  return gateway.sandbox(async (sandbox) => {
    await sandbox.set(SERIAL);
    const statistics = new Statistics(sandbox, volatile);
    const written = new Map<Query, string[]>();
    const subjects = new Map<unknown, Subject>();
    for (const { generic, ...read } of reads) {
      const asWritten = accessesIn(weigh(generic.root), tables);
      const planned = (await unlessRefused(instantiated(sandbox, generic, asWritten))) ?? generic;
      const accesses = planned === generic ? asWritten : accessesIn(weigh(planned.root), tables);
      for (const access of accesses) await statistics.assess(access);
      correctProbes(accesses);
      const query = { sql: planned.sql, types: planned.types, cost: planned.root["Total Cost"], accesses, weight: 1 };
      written.set(query, asWritten.flatMap(textsIn));
      const heavy = accesses.filter(({ table, spent }) => table.pages >= FEWEST_PAGES && spent > COST_FLOOR);
      const rewrites = rewritesFor(server, statistics, (await parse(generic.sql)).tree, heavy);
      subjects.set(generic, { ...read, query, hasStandIns: planned !== generic, rewrites });
    }
    weighByLoad([...subjects.values()]);
    const queries = [...written.keys()];
    return {
      statements: outcomes.map((outcome) =>
        "generic" in outcome ? (subjects.get(outcome.generic) as Subject) : outcome,
      ),
      candidates: candidatesFor(server, statistics, queries, (query, text) => !!written.get(query)?.includes(text)),
      stale: new Map(
        tables.flatMap((table) => [whyAnalyze(table, statistics) ?? []].flat().map((why) => [table, why] as const)),
      ),
    };
  });
}

function lockedOut(cause: Error): Error {
  const message = "A table of the statement is locked, so it cannot be planned now. Try again, or run pgtalk health.";
  return new SqlExecutionError("lock_timeout", message, { sqlstate: "55P03", cause });
}

async function readOf(gateway: Gateway, entry: Entry & Pick<Subject, "cause">): Promise<Read> {
  const plan = await explain(gateway, entry.sql);
  const sql = readForm(plan.sql);
  await gateway.admit(sql, PLAN);
  return {
    ...entry,
    plan,
    generic: await gateway.sandbox((sandbox) => typedPlanOf(sandbox, sql, { settings: SERIAL })),
  };
}

/** No plan shows them, yet they are the usual reason for a slow DELETE. */
async function foreignKeyLookups(gateway: Gateway, cause: Read): Promise<Read[]> {
  const reads: Read[] = [];
  for (const write of writesIn((await parse(cause.plan.sql)).tree).filter(({ operation }) => operation === "delete")) {
    for (const { table, columns } of await readRows<{ table: string; columns: string[] }>(
      gateway,
      referencesSql(targetName(write)),
    )) {
      const sql = `SELECT FROM ${table} WHERE ${columns.map((column, at) => `${column} = $${at + 1}`).join(" AND ")}`;
      const read = await unlessRefused(readOf(gateway, { sql, shown: sql, cause }));
      if (read?.plan.steps.some(({ node }) => node.endsWith("Seq Scan")) && read.plan.cost > COST_FLOOR)
        reads.push(read);
    }
  }
  return reads;
}

async function instantiated(sandbox: Sandbox, generic: Planned, accesses: Access[]): Promise<Planned | undefined> {
  const sql = generic.types.length > 0 ? await withStandIns(sandbox, generic, accesses) : undefined;
  return sql === undefined ? undefined : planOf(sandbox, sql);
}

/** Bulk loads and the like read no table, and must not make all else look light. */
function weighByLoad(subjects: Subject[]): void {
  const whole = sum(subjects.map(({ load, query }) => (query.accesses.length > 0 ? (load?.totalMs ?? 0) : 0)));
  for (const { query, cause, load = cause?.load } of subjects) {
    if (load && whole > 0) query.weight = Math.min(1.5, load.totalMs / whole / FULL_SHARE);
  }
}

function textsIn({ conditions, joins, order }: Access): string[] {
  const all = [...withArms(conditions), ...joins.flatMap(({ keys }) => keys), ...(order?.keys ?? [])];
  return all.flatMap(({ text, key }) => [text, key?.text ?? text]);
}
