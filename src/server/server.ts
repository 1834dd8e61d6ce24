import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Caller } from "../app/caller.js";
import { WRITE_ADVICE } from "../app/sql.js";
import { StorageError } from "../errors.js";
import { Api } from "./api.js";
import { failureOf, RequestError } from "./failure.js";
import { guards } from "./guards.js";
import { LIMITS } from "./limits.js";
import { listen } from "./listener.js";
import { type Login, openLogin } from "./login/login.js";
import type { ServerOptions } from "./options.js";
import { servePages } from "./pages.js";
import { requestLog } from "./request-log.js";
import { ROUTES } from "./routes.js";

const SWEEP_MS = 10 * 60_000;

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
  const api = buildApi(options, login);
  // Some load balancers send no Host with their health check.
  const listener = getRequestListener(api.hono.fetch, { hostname: "localhost" });
  const { url, close } = await listen(listener, options).catch(async (error) => {
    await login.close();
    throw error;
  });
  // What has expired is as good as deleted, so a sweep that fails costs only space.
  const sweeps = setInterval(() => options.workspace.store.documents.sweep().catch(() => {}), SWEEP_MS).unref();
  return {
    url,
    token: login.token,
    link: `${options.publicUrl ?? url}/${login.token ? `#token=${login.token}` : ""}`,
    async close(drainMs = LIMITS.drainMs) {
      clearInterval(sweeps);
      const late = new AbortController();
      const deadline = setTimeout(() => late.abort(), drainMs);
      await close(late.signal);
      await api.answers.finish(late.signal);
      clearTimeout(deadline);
      await login.close();
    },
  };
}

function buildApi(options: ServerOptions, login: Login): Api {
  const api = new Api(options, async (c) => new Caller(options.workspace, await login.identify(c)));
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
  const writeAdvice = options.allowEdits ? "To change data, propose it as an edit." : "This server only reads.";
  hono.onError((error, c) => {
    if (c.env.outgoing.headersSent) {
      // It is too late for a status, and a part must not pass for the whole.
      c.env.outgoing.destroy();
      return RESPONSE_ALREADY_SENT;
    }
    const { status, body, headers } = failureOf(error);
    const { message } = body.error;
    if (message.endsWith(WRITE_ADVICE)) {
      body.error = { ...body.error, message: message.slice(0, -WRITE_ADVICE.length) + writeAdvice, isWrite: true };
    } else if (error instanceof StorageError && !c.get("caller")) {
      // It names the store's address and role, and this may be a stranger.
      options.log(`A login could not be checked. ${JSON.stringify(message)}`);
      body.error.message = "The store cannot be used. Try again in a moment; the server's log has the reason.";
    }
    return c.json(body, status, headers);
  });
  return api;
}
