import { z } from "@hono/zod-openapi";
import type { Tuning as TuningOf } from "../../advice/tune/tuning.js";
import { openChat } from "../../app/chats/open.js";
import type { QueryOptions } from "../../app/options.js";
import { Admission } from "../admission.js";
import { ChatName } from "../answer.js";
import type { Api } from "../api.js";
import { EVENT_STREAM, sendEvents, wantsEvents } from "../event-stream.js";
import { RequestError } from "../failure.js";
import { LIMITS } from "../limits.js";

const subject = {
  sql: z.string().optional(),
  statementId: z.string().optional().describe("In place of `sql`: a `queryid` of pg_stat_statements."),
  session: ChatName.optional().describe("The chat whose files it may read."),
};

const PlanRequest = z
  .object({ ...subject, analyze: z.boolean().optional().describe("Runs and times a query. A write is never run.") })
  .refine(({ sql, statementId }) => (sql === undefined) !== (statementId === undefined), "give sql or statementId");

const TuneRequest = z.object({
  ...subject,
  measure: z.boolean().optional().describe("Builds the candidates on temporary copies, and times them."),
});

const figure = z.number().nullable();
const texts = z.array(z.string());

const Plan = z
  .object({
    sql: z.string(),
    measured: z.boolean().describe("If false, rows and shares are the planner's estimates."),
    ms: figure,
    cost: z.number(),
    summary: texts,
    steps: z.array(
      z.object({
        depth: z.number().describe("A step feeds the nearest one before it that is less deep."),
        title: z.string(),
        node: z.string(),
        details: texts,
        rows: z.number(),
        estimatedRows: z.number(),
        runs: z.number(),
        ms: figure,
        share: z.number().describe("Its own part of the whole, from 0 to 1."),
      }),
    ),
  })
  .openapi("Plan");

const gain = {
  measured: z.boolean(),
  beforeMs: figure,
  afterMs: figure,
  beforeIsOver: z.boolean(),
  afterIsOver: z.boolean(),
  beforeCost: figure,
  afterCost: figure,
};

const Tuning = z
  .object({
    indexes: z.array(
      z.object({
        sql: z.string(),
        attachSql: z.string().optional().describe("For a partitioned table: run once, after its partitions' indexes."),
        table: z.string(),
        method: z.enum(["measured", "hypopg", "statistics"]),
        sizeBytes: z.number(),
        statements: z.array(z.number()),
        writeCost: z.string(),
        ...gain,
      }),
    ),
    analyze: z.array(z.object({ sql: z.string(), reason: z.string() })),
    statements: z.array(
      z.object({
        number: z.number(),
        sql: z.string(),
        load: z.object({ calls: z.number(), totalMs: z.number(), share: z.number() }).optional(),
        summary: texts,
        rewrites: texts,
        notes: texts,
        error: z.object({ code: z.string(), sqlstate: z.string().optional(), message: z.string() }).optional(),
        ...gain,
      }),
    ),
    copied: z.object({ bytes: z.number(), sampled: texts }).nullable(),
    notices: texts,
  })
  .openapi("Tuning");

const app = () => import("../../app/tune.js");

export function tuneRoutes(api: Api): void {
  const { maxCopyBytes, mostMs, ...capacity } = LIMITS.measurements;
  const measurements = new Admission("measurements", capacity);

  api.post(
    "/api/plan",
    { summary: "Say where a statement's time goes", body: PlanRequest, reply: Plan },
    async ({ caller, body, signal }) => {
      const session = await openChat(caller, body.session, { signal }, { recall: false, save: false });
      const { explainHeavy, explainSql } = await app();
      return body.sql === undefined
        ? explainHeavy(session, body.statementId ?? "")
        : explainSql(session, body.sql, body);
    },
  );

  api.post(
    "/api/tune",
    {
      summary: "Advise indexes for a script or, with none, for the heaviest statements",
      body: TuneRequest,
      reply: Tuning,
      gives: [EVENT_STREAM],
      statuses: { 422: "The measurement took too long.", 429: "Too many measurements are in hand." },
    },
    ({ caller, body: { sql, session: chat, ...how }, signal: gone }, c) => {
      const advise = async (signal: AbortSignal, onEvent: QueryOptions["onEvent"]): Promise<TuningOf> => {
        const session = await openChat(caller, chat, { signal, onEvent }, { recall: false, save: false });
        return (await app()).tuneSql(session, sql, { ...how, maxCopyBytes });
      };
      const work = (onEvent?: QueryOptions["onEvent"]): Promise<TuningOf> =>
        how.measure
          ? measurements.run(caller, gone, () => within(mostMs, gone, (signal) => advise(signal, onEvent)))
          : advise(gone, onEvent);
      return wantsEvents(c) ? sendEvents(c, async (emit) => ({ type: "tuning", ...(await work(emit)) })) : work();
    },
  );
}

async function within<T>(ms: number, gone: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const late = new AbortController();
  const message = `The measurement was stopped after ${ms / 1000} s. For a longer one, use pgtalk tune --measure.`;
  const timer = setTimeout(() => late.abort(new RequestError(422, "measurement_too_long", message)), ms);
  return work(AbortSignal.any([gone, late.signal])).finally(() => clearTimeout(timer));
}
