import { z } from "@hono/zod-openapi";
import { runSql } from "../../app/sql.js";
import type { Api } from "../api.js";
import { Result, resultOf } from "../result.js";

const SqlRequest = z.object({ sql: z.string() });

export function sqlRoutes(api: Api): void {
  api.post(
    "/api/sql",
    { summary: "Run one read, with no model", body: SqlRequest, reply: Result },
    async ({ caller, body, signal }, c) => resultOf(await runSql(await caller.open({ signal }), body.sql), c),
  );
}
