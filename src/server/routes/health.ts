import { z } from "@hono/zod-openapi";
import { health } from "../../app/health.js";
import type { Api } from "../api.js";

const Finding = z.object({
  check: z.string(),
  severity: z.enum(["critical", "warning", "info"]),
  object: z.string(),
  evidence: z.string(),
  why: z.string(),
  fix: z.string().describe("SQL for psql. The server never runs it."),
});

const Health = z
  .object({
    summary: z.string(),
    findings: z.array(Finding).describe("The gravest first."),
    skipped: z.array(z.object({ check: z.string(), reason: z.string() })),
  })
  .openapi("Health");
export type Health = z.infer<typeof Health>;

export function healthRoutes(api: Api): void {
  api.get(
    "/api/health",
    { summary: "Examine the database, as far as the caller's role can see", reply: Health },
    async ({ caller, signal }) => health(await caller.open({ signal })),
  );
}
