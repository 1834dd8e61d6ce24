import { z } from "@hono/zod-openapi";
import type { Caller } from "../../app/caller.js";
import type { ReportOptions } from "../../app/reports/library.js";
import {
  deleteReport,
  examineReport,
  listReports,
  replaceReport,
  saveReport,
  showReport,
} from "../../app/reports/reports.js";
import { runReport, runReportInFull } from "../../app/reports/run.js";
import type { GivenValues } from "../../app/reports/values.js";
import { parseExactJson } from "../../gateway/rows.js";
import type { Api } from "../api.js";
import { Format, MEDIA_TYPES, sendRows } from "../download.js";
import { largeLimits } from "../limits.js";
import type { ServerOptions } from "../options.js";
import { Result, resultOf } from "../result.js";

const Text = z.string().nullable();

// Not z.record, which would drop a parameter named __proto__. The values are checked where they are bound.
const Values = z
  .custom<GivenValues>((value) => Object.prototype.toString.call(value) === "[object Object]", "expected an object")
  .openapi({
    type: "object",
    description: "By name, without the colon: text, a number, a boolean, null, or for an array a list of those.",
  });

const Parameter = z
  .object({
    name: z.string(),
    type: z.string().describe("As PostgreSQL names it."),
    labels: z.array(z.string()).optional().describe("Of an enum."),
    nullable: z.boolean().describe("The statement provides for NULL."),
    default: z.union([Text, z.array(Text)]).optional(),
  })
  .openapi("Parameter");
export type Parameter = z.infer<typeof Parameter>;

const Report = z
  .object({
    name: z.string(),
    description: z.string(),
    sql: z.string(),
    parameters: z.array(Parameter),
    savedAt: z.string(),
    savedBy: z.string(),
    valuesHidden: z.boolean().describe("Its literals and defaults may be from rows that the caller cannot read."),
    mayChange: z.boolean().describe("The caller may replace or delete it."),
  })
  .openapi("Report");
export type Report = z.infer<typeof Report>;

const Reports = z.object({ reports: z.array(Report), warnings: z.array(z.string()) });
export type Reports = z.infer<typeof Reports>;

const Draft = z.object({
  name: z.string(),
  sql: z.string().describe("One read, with `:name` for each parameter."),
  description: z.string().optional(),
  defaults: Values.optional(),
});

const Replacement = Draft.partial({ name: true }).extend({
  savedAt: z.string().optional().describe("Refuses the change if the report has been saved since."),
});

const Place = z.object({ start: z.number(), end: z.number(), before: z.string(), after: z.string() });
const Examined = z.object({
  parameters: z.array(Parameter),
  suggestions: z
    .array(z.object({ name: z.string(), value: z.union([z.string(), z.array(z.string())]), places: z.array(Place) }))
    .describe("Literals that could be parameters: at each place, in UTF-16 units, write before, :name and after."),
});
export type Examined = z.infer<typeof Examined>;

const Run = z.object({ parameters: Values.optional(), large: z.boolean().optional().describe("As for /api/sql.") });
const Download = z.object({ parameters: Values.optional(), format: Format });

const UNKNOWN = { 404: "There is no such report." };
const NOT_AUTHOR = { ...UNKNOWN, 403: "The caller is not its author." };

/** Keeps every digit of a number. `parseExactJson` is for text that is known to be JSON, so that is checked first. */
function parse(text: string): unknown {
  JSON.parse(text);
  return parseExactJson(text);
}

export function reportRoutes(api: Api, { login }: ServerOptions): void {
  // The one user of a token owns every report.
  const as = ({ id, name }: Caller): ReportOptions =>
    login === "token" ? { savedBy: name } : { person: { id, name } };

  api.get("/api/reports", { summary: "The team's reports", reply: Reports }, async ({ caller, signal }) =>
    listReports(await caller.open({ signal }), as(caller)),
  );

  api.post(
    "/api/reports",
    { summary: "Save a report", body: Draft, parse, reply: Report, statuses: { 409: "The name is taken." } },
    async ({ caller, body, signal }) => saveReport(await caller.open({ signal }), body, as(caller)),
  );

  api.post(
    "/api/reports/examine",
    { summary: "Check a statement, and find its parameters", body: Draft.pick({ sql: true }), reply: Examined },
    async ({ caller, body, signal }) => examineReport(await caller.open({ signal }), body.sql),
  );

  api.get(
    "/api/reports/{name}",
    { summary: "One report", reply: Report, statuses: UNKNOWN },
    async ({ caller, params, signal }) => showReport(await caller.open({ signal }), params.name, as(caller)),
  );

  const statuses = { ...NOT_AUTHOR, 409: "The new name is taken, or the report has changed." };
  api.put(
    "/api/reports/{name}",
    { summary: "Replace or rename a report", body: Replacement, parse, reply: Report, statuses },
    async ({ caller, params: { name }, body: { savedAt, ...draft }, signal }) =>
      replaceReport(await caller.open({ signal }), { name, savedAt }, { name, ...draft }, as(caller)),
  );

  api.delete(
    "/api/reports/{name}",
    { summary: "Delete a report", reply: z.object({ deleted: z.string() }), statuses: NOT_AUTHOR },
    async ({ caller, params, signal }) => ({
      deleted: await deleteReport(await caller.open({ signal }), params.name, as(caller)),
    }),
  );

  api.post(
    "/api/reports/{name}/run",
    { summary: "Run a report with the caller's rights", body: Run, parse, reply: Result, statuses: UNKNOWN },
    async ({ caller, params: { name }, body: { parameters = {}, large }, signal }, c) => {
      const options = { ...as(caller), ...(large && largeLimits(caller)) };
      return resultOf(await runReport(await caller.open({ signal }), { name, parameters }, options), c);
    },
  );

  const gives = Object.values(MEDIA_TYPES);
  api.post(
    "/api/reports/{name}/download",
    { summary: "Run a report, and send every row as a file", body: Download, parse, gives, statuses: UNKNOWN },
    ({ caller, params: { name }, body: { parameters = {}, format }, signal }, c) =>
      api.downloads.run(caller, signal, async () => {
        const session = await caller.open({ signal });
        return sendRows(c, format, name, (consume) =>
          runReportInFull(session, { name, parameters }, as(caller), consume),
        );
      }),
  );
}
