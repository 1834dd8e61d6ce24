import type { MiddlewareHandler } from "hono";
import type { Env } from "./api.js";
import type { ServerOptions } from "./options.js";

/** Runs before every route and page. */
export function guards(_options: ServerOptions): MiddlewareHandler<Env> {
  return (c, next) => {
    // On Node's own response, a header holds for errors and streams too.
    c.env.outgoing.setHeader("X-Content-Type-Options", "nosniff");
    return next();
  };
}
