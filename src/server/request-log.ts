import type { MiddlewareHandler } from "hono";
import type { Env } from "./api.js";
import { failureOf, traceOf } from "./failure.js";

/** A line for each request to the API. It has the route's pattern and not its path, whose names are the user's words. */
export function requestLog(log: (line: string) => void): MiddlewareHandler<Env> {
  return (c, next) => {
    const started = performance.now();
    const { outgoing } = c.env;
    outgoing.on("close", () => {
      const code = c.error && failureOf(c.error).body.error.code;
      const entry = {
        at: new Date().toISOString(),
        method: c.req.method,
        route: c.req.routePath,
        // As nginx has it, 499 is a client that left before its reply.
        status: outgoing.headersSent ? outgoing.statusCode : 499,
        ms: Math.round(performance.now() - started),
        user: c.get("caller")?.name,
        code,
        trace: code === "unexpected" ? traceOf(c.error) : undefined,
      };
      log(JSON.stringify(entry));
    });
    return next();
  };
}
