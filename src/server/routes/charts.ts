import { z } from "@hono/zod-openapi";
import { drawCharts } from "../../render/figures.js";
import { CHART_KINDS } from "../../render/requested-chart.js";
import type { Api } from "../api.js";
import { TextResult } from "../result.js";

const Kind = z.enum([...CHART_KINDS, "any"]);

const ChartRequest = z.object({
  result: TextResult,
  question: z.string().max(20_000).optional().describe('It may ask for a kind of chart: "as a pie chart".'),
  kind: Kind.optional().describe("Overrules the question."),
  width: z.number().optional().describe("In CSS pixels."),
});

const Drawing = z.object({
  figures: z
    .array(z.object({ title: z.string(), description: z.string(), svgs: z.array(z.string()) }))
    .describe("Empty if no chart was asked for and none suits."),
  kind: Kind.optional(),
  kinds: z.array(Kind).describe("Every kind that this result can be drawn as."),
  problem: z.string().optional().describe("Why the chart that was asked for is missing."),
});

export function chartRoutes(api: Api): void {
  api.post("/api/charts", { summary: "Draw a result as SVG", body: ChartRequest, reply: Drawing }, ({ body }) =>
    drawCharts(body.result, body),
  );
}
