import { z } from "@hono/zod-openapi";
import { outlineSchema } from "../../app/schema-outline.js";
import { suggest } from "../../app/suggestions.js";
import type { Api } from "../api.js";

const Names = z.array(z.string());

const Column = z.object({
  name: z.string(),
  type: z.string(),
  nullable: z.boolean(),
  generated: z.boolean(),
  comment: z.string().optional(),
  private: z.boolean().describe("Its values are kept from the model."),
  labels: Names.optional().describe("Of an enum."),
});

const ForeignKey = z.object({
  columns: Names,
  schema: z.string(),
  table: z.string(),
  targets: Names,
  declared: z.boolean().describe("False for a guess from names."),
});

const Table = z.object({
  schema: z.string(),
  name: z.string(),
  ref: z.string().describe("The name as SQL needs it."),
  kind: z.enum(["table", "view", "materialized view", "foreign table", "attached table"]),
  comment: z.string().optional(),
  rows: z.number().optional().describe("The planner's estimate. There is none under row security."),
  rowSecurity: z.boolean(),
  primaryKey: Names,
  uniqueKeys: z.array(Names),
  foreignKeys: z.array(ForeignKey),
  columns: z.array(Column),
});

const Schema = z
  .object({ tables: z.array(Table), warnings: Names.describe("What could not be read, and why.") })
  .openapi("Schema");
export type Schema = z.infer<typeof Schema>;

const Suggestions = z.object({ suggestions: z.array(z.object({ question: z.string(), sql: z.string() })) });
export type Suggestions = z.infer<typeof Suggestions>;

export function schemaRoutes(api: Api): void {
  const refresh = z.enum(["true", "false"]).optional().describe("Reads it anew first.");
  api.get(
    "/api/schema",
    { summary: "The tables that the caller may read", query: z.object({ refresh }), reply: Schema },
    async ({ caller, query, signal }) =>
      outlineSchema(await caller.open({ signal }), { refreshSchema: query.refresh === "true" }),
  );

  api.get(
    "/api/suggestions",
    { summary: "Questions that this schema can answer", reply: Suggestions },
    async ({ caller, signal }) => ({ suggestions: await suggest(await caller.open({ signal })) }),
  );
}
