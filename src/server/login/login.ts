import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import type { Identity } from "../../app/caller.js";
import { withoutUser } from "../../gateway/connection/connection-string.js";
import { clientAddress, isLoopback } from "../address.js";
import type { Api, Env } from "../api.js";
import { LOGINS, type ServerOptions } from "../options.js";
import { Attempts } from "./attempts.js";
import { EndedLogins } from "./ended.js";
import type { LoginMethod, LoginServices } from "./method.js";
import { keyFor, openSecret } from "./secret.js";
import { type Token, Tokens, unauthorized } from "./tokens.js";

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

interface Kind {
  lifeHours: number;
  /** For someone without a good token. */
  advice: string;
  open(options: ServerOptions, services: LoginServices): Promise<LoginMethod>;
}

const KINDS: Record<ServerOptions["login"], Kind> = {
  token: {
    lifeHours: 30 * 24,
    advice:
      "Open the link that pgtalk serve printed, or send its token as Authorization: Bearer. A restart prints a new one.",
    open: async () => ({}),
  },
  postgres: {
    lifeHours: 12,
    advice: "Log in on the page, or POST /api/login with {user, password} and send its token as Authorization: Bearer.",
    open: async (...given) => (await import("./postgres.js")).postgresLogin(...given),
  },
  oidc: {
    lifeHours: 12,
    advice: "Log in on the page, through your provider.",
    open: async (...given) => (await import("./oidc.js")).oidcLogin(...given),
  },
};

const OWNER = { id: "token", name: "owner" };
/** A cloud's token may serve as a password. It must fit, sealed, in a header. */
const LONGEST_PASSWORD = 4096;

export async function openLogin(options: ServerOptions): Promise<Login> {
  const services = await openServices(options);
  const { tokens } = services;
  const method = await KINDS[options.login].open(options, services);
  warnOfNetwork(options);
  const tokenOf = (c: Context<Env>): Promise<Token> => tokens.read(c.env.incoming.headers.authorization);

  return {
    token: options.login === "token" ? await tokens.issue(OWNER) : undefined,
    close: async () => method.close?.(),

    async identify(c) {
      const token = await tokenOf(c);
      const { person: id, name, role, settings } = token;
      return method.identify?.(token) ?? { id, name, role, settings };
    },

    routes(api) {
      method.routes?.(api);
      const reply = z.object({ kind: z.enum(LOGINS) });
      api.get("/api/login", { summary: "How people log in here", reply, public: true }, () => ({
        kind: options.login,
      }));

      const logIn = {
        summary: "Log in as a database role, under --login postgres",
        body: z.object({ user: z.string(), password: z.string().max(LONGEST_PASSWORD) }),
        reply: z.object({ token: z.string().describe("To send as `Authorization: Bearer`.") }),
        statuses: { 401: "The login is refused.", 429: "Too many have failed. Retry-After says how long to wait." },
      };
      api.post("/api/login", { ...logIn, public: true }, async ({ body }, c) => {
        if (!method.logIn)
          throw unauthorized("login_failed", `This server takes no password. ${KINDS[options.login].advice}`);
        return { token: await method.logIn(body.user, body.password, clientAddress(c.env.incoming, options.proxies)) };
      });

      const logOut = {
        summary: "End this login, or all of the caller's",
        body: z.object({ everywhere: z.boolean().optional() }),
        reply: z.object({ ended: z.literal(true) }),
      };
      api.post("/api/logout", logOut, async ({ body }, c) => {
        await tokens.end(await tokenOf(c), body);
        return { ended: true as const };
      });
    },
  };
}

async function openServices({
  workspace,
  login,
  loginLifeMs,
  oidc,
  ...options
}: ServerOptions): Promise<LoginServices> {
  const { documents } = workspace.store;
  const database = withoutUser(workspace.label);
  const secret = await openSecret(options.secret, documents);
  // A token holds the rights that the rules gave, so it is no good under other rules.
  const rules = oidc && [oidc.issuer, oidc.clientId, oidc.roles, oidc.settings];
  const key = (purpose: string): Uint8Array => keyFor(secret, purpose, database, login, rules);
  const { lifeHours, advice } = KINDS[login];
  const lifeMs = loginLifeMs ?? lifeHours * 3_600_000;
  return {
    tokens: new Tokens({ key: key("token 1"), lifeMs, advice, ended: new EndedLogins(documents, database) }),
    attempts: new Attempts(documents, key("attempts")),
    key: key("cookie 1"),
  };
}

function warnOfNetwork({ host, publicUrl, proxies, login, log }: ServerOptions): void {
  const hasTls = publicUrl?.startsWith("https:");
  if (!hasTls && !isLoopback(publicUrl ? new URL(publicUrl).hostname : host)) {
    const secrets = login === "postgres" ? "passwords" : "tokens";
    const advice = "Put a proxy with TLS in front, and name it with --public-url.";
    log(`Warning: ${secrets} and rows will cross the network without TLS. ${advice}`);
  }
  if (hasTls && proxies === undefined && login !== "token") {
    log("Warning: everyone seems to come from the proxy, and so shares one limit on failed logins. Give --proxies.");
  }
}
