import { once } from "node:events";
import { createServer, type Server as HttpServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Caller } from "../app/caller.js";
import { messageOf, UsageError } from "../errors.js";
import { Api } from "./api.js";
import { failureOf, RequestError } from "./failure.js";
import { guards } from "./guards.js";
import { LIMITS } from "./limits.js";
import { type Login, openLogin } from "./login/login.js";
import type { ServerOptions } from "./options.js";
import { servePages } from "./pages.js";
import { requestLog } from "./request-log.js";
import { ROUTES } from "./routes.js";

export interface Server {
  /** Its origin, with no slash at the end. */
  url: string;
  token: string | undefined;
  /** What a person opens. */
  link: string;
  /** Stops listening, and lets what is running finish. What takes longer than `drainMs` is cancelled. */
  close(drainMs?: number): Promise<void>;
}

/** Serves the API and the pages. The workspace stays the caller's to close. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const login = await openLogin(options);
  const http = createServer(getRequestListener(buildApi(options, login).hono.fetch));
  const url = await listen(http, options).catch(async (error) => {
    await login.close();
    throw error;
  });
  return {
    url,
    token: login.token,
    link: `${options.publicUrl ?? url}/${login.token ? `#token=${login.token}` : ""}`,
    async close(drainMs = LIMITS.drainMs) {
      const closed = new Promise((resolve) => http.close(resolve));
      const sweep = setInterval(() => http.closeIdleConnections(), 50);
      const deadline = setTimeout(() => http.closeAllConnections(), drainMs);
      await closed;
      clearInterval(sweep);
      clearTimeout(deadline);
      await login.close();
    },
  };
}

function buildApi(options: ServerOptions, login: Login): Api {
  const api = new Api(async (c) => new Caller(options.workspace, await login.identify(c)));
  const { hono } = api;
  hono.use("/api/*", requestLog(options.log));
  hono.use(guards(options));
  login.routes(api);
  for (const declare of ROUTES) declare(api, options);
  const noRoute = (): never => {
    throw new RequestError(404, "unknown_route", "There is no such route. /api/openapi.json lists them.");
  };
  hono.all("/api/*", noRoute);
  servePages(hono);
  hono.notFound(noRoute);
  hono.onError((error, c) => {
    const { status, body, headers } = failureOf(error);
    return c.json(body, status, headers);
  });
  return api;
}

async function listen(http: HttpServer, { host, port }: ServerOptions): Promise<string> {
  try {
    await once(http.listen({ host, port, backlog: 2048 }), "listening");
  } catch (cause) {
    const reasons: Record<string, string> = {
      EADDRINUSE: "another program is using that port. Choose another with --port; 0 takes a free one.",
      EACCES: "this user may not open that port. Choose one above 1023 with --port.",
      EADDRNOTAVAIL: "this machine has no such address. Check --host.",
    };
    const reason = reasons[Object(cause).code] ?? `${messageOf(cause)}.`;
    throw new UsageError("cannot_listen", `pgtalk cannot listen on ${host}, port ${port}: ${reason}`, { cause });
  }
  // A browser cannot open "every address".
  const shown = { "0.0.0.0": "127.0.0.1", "::": "[::1]" }[host] ?? (isIPv6(host) ? `[${host}]` : host);
  return `http://${shown}:${(http.address() as AddressInfo).port}`;
}
