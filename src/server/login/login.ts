import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import type { Context } from "hono";
import type { Identity } from "../../app/caller.js";
import { UsageError } from "../../errors.js";
import type { Api, Env } from "../api.js";
import { RequestError } from "../failure.js";
import type { ServerOptions } from "../options.js";

/** One way of telling who sends a request. */
export interface Login {
  /** For the link that is printed, where there is one user. */
  token: string | undefined;
  /** Throws a 401 if the request has no good token. */
  identify(c: Context<Env>): Promise<Identity>;
  /** Declares its own routes. */
  routes(api: Api): void;
  close(): Promise<void>;
}

export async function openLogin({ login }: ServerOptions): Promise<Login> {
  if (login !== "token") throw new UsageError("wrong_usage", `There is no ${login} login.`);
  const token = randomBytes(32).toString("base64url");
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  const expected = digest(`Bearer ${token}`);
  return {
    token,
    async identify(c) {
      if (timingSafeEqual(digest(c.req.header("authorization") ?? ""), expected)) return { id: "token", name: "owner" };
      const message = "Open the link that pgtalk serve printed, or send its token as Authorization: Bearer.";
      throw new RequestError(401, "login_required", message, { "WWW-Authenticate": "Bearer" });
    },
    routes() {},
    async close() {},
  };
}
