import { z } from "@hono/zod-openapi";
import { SHEET_LIMITS } from "../../app/chats/sheets.js";
import type { Api } from "../api.js";
import { LOGINS, type ServerOptions } from "../options.js";

const Me = z
  .object({
    id: z.string(),
    name: z.string(),
    login: z.enum(LOGINS),
    database: z.string().describe("The database's name."),
    allowEdits: z.boolean(),
    approval: z.boolean(),
    uploadBytes: z.number().describe("The most that an attached file may have."),
    version: z.string(),
  })
  .openapi("Me");
export type Me = z.infer<typeof Me>;

export function aboutRoutes(api: Api, { workspace, login, allowEdits, approval, version }: ServerOptions): void {
  const database = workspace.label.replace(/^.*:\d+\//, "");
  api.get("/api/me", { summary: "Who the caller is, and what this server allows", reply: Me }, ({ caller }) => {
    return {
      id: caller.id,
      name: caller.name,
      login,
      database,
      allowEdits,
      approval,
      uploadBytes: SHEET_LIMITS.bytes,
      version,
    };
  });

  const Alive = z.object({ status: z.literal("ok") });
  api.get("/healthz", { summary: "Whether this process takes requests", reply: Alive, public: true }, () => {
    return { status: "ok" as const };
  });

  let document: object | undefined;
  api.hono.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
  api.get("/api/openapi.json", { summary: "This document", gives: ["application/json"] }, (_, c) => {
    document ??= api.hono.getOpenAPI31Document({ openapi: "3.1.0", info: { title: "pgtalk", version } });
    return c.json(document);
  });
}
