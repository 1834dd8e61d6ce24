import type { ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { OpenAPIHono, type RouteConfig, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Caller } from "../app/caller.js";
import { DetachedAnswers } from "../app/chats/detached.js";
import { PgtalkError } from "../errors.js";
import { Admission, type Capacity } from "./admission.js";
import { readJson } from "./body.js";
import { Failure, RequestError, traceOf } from "./failure.js";
import { LIMITS } from "./limits.js";
import type { ServerOptions } from "./options.js";

// The adapter puts a lighter subclass in the global's place, and a reply may be of either.
const NativeResponse = Response;

export interface Env {
  Bindings: HttpBindings;
  Variables: { caller: Caller };
}

interface Route<Body, Query, Reply, Public> {
  summary: string;
  /** Of a JSON body. Fields that it does not name are dropped. */
  body?: z.ZodType<Body>;
  /** Reads the body in place of `JSON.parse`. */
  parse?: (text: string) => unknown;
  query?: z.ZodType<Query> & z.ZodObject;
  /** Of the JSON that it gives. */
  reply?: z.ZodType<Reply>;
  /** The media type of a body that is not JSON, which the handler reads itself. */
  takes?: string;
  /** Media types that it may give besides, or in place of, JSON. */
  gives?: string[];
  /** What its other statuses mean, as `{ 403: "The author cannot apply it." }`. */
  statuses?: Record<number, string>;
  /** It needs no login, and has no caller. */
  public?: Public;
}

type ParamsIn<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsIn<Rest> : never;

interface Request<Path, Body, Query, Public> {
  body: Body;
  query: Query;
  params: Record<ParamsIn<Path>, string>;
  caller: Public extends true ? undefined : Caller;
  /** Fires when the client goes away before it has its reply. */
  signal: AbortSignal;
}

/** What it gives is sent as JSON, with any status set by `c.status()`. A `Response` is sent as it is. */
type Handler<Path, Body, Query, Reply, Public> = (
  request: Request<Path, Body, Query, Public>,
  c: Context<Env>,
) => Promise<NoInfer<Reply> | Response> | NoInfer<Reply> | Response;

type Method = "get" | "post" | "put" | "patch" | "delete";

/**
 * The routes. Each is declared once: its schemas check the request, type the handler and make the OpenAPI document.
 * routes/sql.ts is a short example.
 */
export class Api {
  readonly hono = new OpenAPIHono<Env>();
  readonly get = this.#declarer("get");
  readonly post = this.#declarer("post");
  readonly put = this.#declarer("put");
  readonly patch = this.#declarer("patch");
  readonly delete = this.#declarer("delete");
  /** Whatever calls the model runs in here. */
  readonly questions: Admission;
  readonly downloads: Admission;
  readonly uploads: Admission;
  readonly answers: DetachedAnswers;

  /** `authenticate` throws if the request has no good login. */
  constructor(
    { login, workspace, log }: ServerOptions,
    private readonly authenticate: (c: Context<Env>) => Promise<Caller>,
  ) {
    // The token's one user may be a program that asks for many.
    const sized = (most: Capacity): Capacity => (login === "token" ? { ...most, perPerson: most.total } : most);
    // Questions that took turns on the built-in model would each end as late as the last.
    const running = workspace.options.provider === "local" ? 1 : undefined;
    this.questions = new Admission("questions", sized({ ...LIMITS.questions, running }));
    this.downloads = new Admission("downloads", sized(LIMITS.downloads));
    this.uploads = new Admission("uploads", sized(LIMITS.uploads));
    this.answers = new DetachedAnswers((error) => error instanceof PgtalkError || log(`Unexpected: ${traceOf(error)}`));
  }

  #declarer(method: Method) {
    return <Path extends string, Body = undefined, Query = undefined, Reply = never, Public extends boolean = false>(
      path: Path,
      route: Route<Body, Query, Reply, Public>,
      handle: Handler<Path, Body, Query, Reply, Public>,
    ): void => {
      this.hono.openAPIRegistry.registerPath(describe(method, path, route));
      this.hono.on(method, path.replaceAll(/\{(\w+)\}/g, ":$1"), async (c) => {
        const signal = whenAbandoned(c.env.outgoing);
        if (!route.public) c.set("caller", await this.authenticate(c));
        const query = route.query && checked(route.query, c.req.query(), "query");
        const body = route.body && checked(route.body, await readJson(c.env.incoming, route.parse), "body");
        const request = { body, query, params: c.req.param(), caller: c.get("caller"), signal };
        const reply = await handle(request as Request<Path, Body, Query, Public>, c);
        return reply instanceof NativeResponse ? reply : c.json(reply as object);
      });
    };
  }
}

function whenAbandoned(outgoing: ServerResponse): AbortSignal {
  const gone = new AbortController();
  const check = (): void => {
    if (!outgoing.writableFinished) gone.abort(new RequestError(400, "client_gone", "The client went away."));
  };
  if (outgoing.destroyed) check();
  else outgoing.on("close", check);
  return gone.signal;
}

export function checked<T>(schema: z.ZodType<T>, given: unknown, part: string): T {
  const { success, data, error } = schema.safeParse(given);
  if (success) return data;
  const problems = error.issues.slice(0, 3).map(({ path, message }) => `${path.join(".") || part}: ${message}`);
  const text = `The request's ${part} is wrong (${problems.join("; ")}). /api/openapi.json says what it takes.`;
  throw new RequestError(400, "invalid_request", text);
}

function describe(method: Method, path: string, route: Route<unknown, unknown, unknown, boolean>): RouteConfig {
  const json = (schema: z.ZodType | undefined) => schema && { "application/json": { schema } };
  const raw = (types: string[]) => Object.fromEntries(types.map((type) => [type, { schema: z.string() }]));
  const names = path.match(/(?<=\{)\w+/g) ?? [];
  const content = route.takes ? raw([route.takes]) : json(route.body);
  const statuses = Object.entries({ ...(!route.public && { 401: "There is no good login." }), ...route.statuses });
  const others = statuses.map(([status, description]) => [
    status,
    { description, content: status === "204" ? undefined : json(Number(status) < 400 ? route.reply : Failure) },
  ]);
  return {
    method,
    path,
    summary: route.summary,
    security: route.public ? [] : [{ bearer: [] }],
    request: {
      params: z.object(Object.fromEntries(names.map((name) => [name, z.string()]))),
      query: route.query,
      body: content && { content },
    },
    responses: {
      200: { description: "Done.", content: { ...json(route.reply), ...raw(route.gives ?? []) } },
      ...Object.fromEntries(others),
      default: { description: "An error.", content: json(Failure) },
    },
  };
}
