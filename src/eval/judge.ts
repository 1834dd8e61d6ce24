import { rankTables } from "../agent/briefing.js";
import { type QueryContext, requireSnapshot } from "../agent/context.js";
import type { Emit } from "../agent/events.js";
import { ask } from "../app/ask.js";
import type { Options } from "../app/options.js";
import { Session } from "../app/session.js";
import { isSqlError, ModelError, messageOf } from "../errors.js";
import type { Database } from "../gateway/database.js";
import { CANNOT_ANSWER, declines } from "../language/claims.js";
import { openModel } from "../model/open.js";
import { fullName, type Snapshot } from "../schema/snapshot.js";
import type { Turn, Usage } from "../store/turn.js";
import { plainPrompt } from "./baseline.js";
import type { Case } from "./cases.js";
import { holds } from "./score.js";

export interface Verdict {
  id: string;
  database: string;
  category: string;
  question: string;
  /**
   * `failed`: no statement ran. `declined`: it said that the database cannot answer, though it can.
   * `gold_failed`: the case itself is at fault.
   */
  outcome: "right" | "wrong" | "failed" | "declined" | "gold_failed";
  sql?: string | undefined;
  /** The error, the answer that declined, or the tables that were missed. */
  detail?: string | undefined;
  warnings: string[];
  usage: Usage;
  seconds: number;
}

type Reply = Pick<Turn, "answer" | "results" | "warnings">;
type Judgement = Pick<Verdict, "outcome" | "sql" | "detail"> & { warnings?: string[] };

/** A case that lists `tables` is right if all of them are among this many. */
const FIRST_TABLES = 15;
/** A model's own faults count against it. Any other error, such as a wrong key, ends the run. */
const MODEL_FAULTS = new Set(["model_stuck", "model_refused", "model_context_exceeded"]);

/** Asks the cases of one conversation in order, and judges each. */
export async function judge(
  database: Database,
  cases: Case[],
  options: Options,
  baseline: boolean,
): Promise<Verdict[]> {
  let usage: Usage;
  let lastSql: string | undefined;
  const onEvent: Emit = (event) => {
    if (event.type === "usage") {
      usage.calls++;
      usage.inputTokens += event.inputTokens;
      usage.outputTokens += event.outputTokens;
    }
    if (event.type === "query") lastSql = event.sql;
    options.onEvent?.(event);
  };
  const session = await Session.open(database, { ...options, onEvent });
  const context = await session.context();
  const snapshot = requireSnapshot(context);

  let plain: ReturnType<typeof plainPrompt> | undefined;
  async function reply({ question, hint }: Case): Promise<Reply> {
    const text = hint ? `${question}\n${hint}` : question;
    if (!baseline) return ask(session, text);
    plain ??= plainPrompt(await openModel(options, options), context.gateway, snapshot);
    return plain(text, onEvent);
  }
  function failed(error: unknown): Judgement {
    if (!isSqlError(error) && !(error instanceof ModelError && MODEL_FAULTS.has(error.code))) throw error;
    return { outcome: "failed", sql: lastSql, detail: messageOf(error).split("\n")[0] };
  }

  const verdicts: Verdict[] = [];
  for (const each of cases) {
    const { id, database, category = "uncategorised", question } = each;
    const started = performance.now();
    usage = { calls: 0, inputTokens: 0, outputTokens: 0 };
    lastSql = undefined;
    const judgement = each.gold
      ? await reply(each).then((given) => judgeReply(context, each, given), failed)
      : await judgeSelection(context, snapshot, each);
    const seconds = Math.round(performance.now() - started) / 1000;
    verdicts.push({ id, database, category, question, warnings: [], ...judgement, usage, seconds });
  }
  return verdicts;
}

async function judgeReply({ gateway }: QueryContext, { gold = [], ordered }: Case, reply: Reply): Promise<Judgement> {
  const { answer, warnings } = reply;
  const result = reply.results.at(-1);
  const said = { sql: result?.sql, warnings };
  const declined = answer.includes(CANNOT_ANSWER) || (!result && declines(answer));
  if (gold.length === 0) return { ...said, outcome: declined ? "right" : "wrong", detail: answer };
  if (declined || !result) return { ...said, outcome: declined ? "declined" : "failed", detail: answer };

  const errors: string[] = [];
  for (const sql of gold) {
    try {
      const wanted = await gateway.read(sql);
      if (holds(result, wanted, ordered)) return { ...said, outcome: "right" };
      if (wanted.truncated) errors.push(`Its result was cut short after ${wanted.cells.length} rows.`);
    } catch (error) {
      if (!isSqlError(error)) throw error;
      errors.push(error.message);
    }
  }
  return errors.length === gold.length
    ? { ...said, outcome: "gold_failed", detail: errors[0] }
    : { ...said, outcome: "wrong" };
}

async function judgeSelection(
  context: QueryContext,
  snapshot: Snapshot,
  { question, hint = "", tables = [] }: Case,
): Promise<Judgement> {
  const ranked = await rankTables(context, snapshot, `${question}\n${hint}`);
  const places = tables.map((name) => ranked.findIndex((table) => name === fullName(table) || name === table.ref));
  if (places.includes(-1))
    return { outcome: "gold_failed", detail: `There is no table ${tables[places.indexOf(-1)]}.` };
  const missed = places.flatMap((place, at) => (place < FIRST_TABLES ? [] : `${tables[at]} came at ${place + 1}`));
  return missed.length === 0 ? { outcome: "right" } : { outcome: "wrong", detail: `${missed.join(", ")}.` };
}
