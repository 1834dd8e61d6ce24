import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import type { CookieOptions } from "hono/utils/cookie";
import { Caller } from "../../app/caller.js";
import { UsageError } from "../../errors.js";
import { clientAddress } from "../address.js";
import type { Env } from "../api.js";
import { RequestError } from "../failure.js";
import type { OidcOptions, ServerOptions } from "../options.js";
import { type Claims, mapClaims, nameIn } from "./claims.js";
import type { LoginMethod, LoginServices } from "./method.js";
import { type Challenge, isBadCode, Provider, reasonOf } from "./provider.js";
import { seal, unseal } from "./seal.js";

const CALLBACK = "/api/login/callback";
const FLOW_SECONDS = 15 * 60;
/** A cookie holds 4 KB. */
const LONGEST_PATH = 1500;

/** Why a login failed, as the page is told in `#login-error=`. */
export type LoginError = "interrupted" | "denied" | "not_allowed" | "provider_failed" | "too_many_logins";

/** A login under way. It is sealed in a cookie, so only this browser can finish it, and any process can. */
interface Flow extends Challenge {
  returnTo: string;
  expiresAt: number;
}

/** A person is whoever the company's provider says, and their claims choose a role and settings. */
export async function oidcLogin(options: ServerOptions, services: LoginServices): Promise<LoginMethod> {
  const { oidc, publicUrl, proxies, log } = options;
  const { tokens, attempts, key } = services;
  if (!oidc) throw new TypeError("The oidc login needs its options.");
  const [provider] = await Promise.all([Provider.discover(oidc), checkMapping(options, oidc)]);

  const secure = publicUrl?.startsWith("https:") ?? false;
  // The prefix keeps a neighbouring subdomain from planting a cookie of its own.
  const cookie = secure ? "__Host-pgtalk-login" : "pgtalk-login";
  const attributes: CookieOptions = { httpOnly: true, sameSite: "Lax", path: "/", secure };

  const claimsOf = async (c: Context<Env>, flow: Flow): Promise<Claims | LoginError> => {
    const run = (): Promise<Claims | LoginError | undefined> =>
      provider.finish(flow, new URL(c.req.url).search).catch((error: unknown) => {
        log(`A login failed at the provider: ${JSON.stringify(reasonOf(error))}`);
        return isBadCode(error) ? undefined : "provider_failed";
      });
    try {
      return (await attempts.make({ address: clientAddress(c.env.incoming, proxies), run })) ?? "provider_failed";
    } catch (error) {
      if (error instanceof RequestError && error.status === 429) return "too_many_logins";
      throw error;
    }
  };

  /** Gives the fragment that tells the page how it went. */
  const finish = async (c: Context<Env>, flow: Flow): Promise<`token=${string}` | `login-error=${LoginError}`> => {
    if (c.req.query("error") === "access_denied") return "login-error=denied";
    const claims = await claimsOf(c, flow);
    if (typeof claims === "string") return `login-error=${claims}`;
    const [name, rights] = [nameIn(claims), mapClaims(claims, oidc)];
    if ("problem" in rights) {
      log(`A login was refused. ${JSON.stringify(`${name}: ${rights.problem}.`)}`);
      return "login-error=not_allowed";
    }
    return `token=${await tokens.issue({ id: `oidc:${claims.iss}#${claims.sub}`, name }, rights)}`;
  };

  return {
    routes(api) {
      const query = z.object({ return: z.string().optional().describe("The path of the page to come back to.") });
      const toProvider = { query, public: true, statuses: { 303: "To the provider." } } as const;
      api.get("/api/login/oidc", { summary: "Send a browser to log in", ...toProvider }, async ({ query }, c) => {
        const { url, challenge } = await provider.begin((publicUrl ?? new URL(c.req.url).origin) + CALLBACK);
        const flow = { ...challenge, returnTo: pagePath(query.return), expiresAt: Date.now() + FLOW_SECONDS * 1000 };
        setCookie(c, cookie, await seal(flow satisfies Flow, key), { ...attributes, maxAge: FLOW_SECONDS });
        return c.redirect(url, 303);
      });

      const toPage = { public: true, statuses: { 303: "To the page, with `#token=` or `#login-error=`." } } as const;
      api.get(CALLBACK, { summary: "Where the provider sends the browser back", ...toPage }, async (_, c) => {
        const flow = await unseal<Flow>(getCookie(c, cookie) ?? "", key);
        if (!flow || flow.expiresAt <= Date.now() || flow.state !== c.req.query("state")) {
          return c.redirect("/#login-error=interrupted", 303);
        }
        deleteCookie(c, cookie, attributes);
        // A fragment is sent to no server, and so is in no log.
        return c.redirect(`${flow.returnTo}#${await finish(c, flow)}`, 303);
      });
    },
  };
}

/** The path of one of the app's pages, or else of its first. A redirect from /api would take the token along. */
function pagePath(given = "/"): string {
  const url = URL.canParse(given, "http://own") ? new URL(given, "http://own") : undefined;
  if (url?.origin !== "http://own" || !/^\/($|(?!api(\/|$))[a-z]+(\/|$))/.test(url.pathname)) return "/";
  const path = url.pathname + url.search;
  return path.length <= LONGEST_PATH ? path : "/";
}

/** A role that cannot be assumed, or a setting that is refused, shows at the start and not at someone's first question. */
async function checkMapping({ workspace }: ServerOptions, { roles, settings }: OidcOptions): Promise<void> {
  await new Caller(workspace, { id: "", name: "", settings }).open();
  for (const role of new Set(roles.map((rule) => rule.role))) {
    await workspace.database?.query("SELECT", { role }).catch((cause: unknown) => {
      if (!(cause instanceof UsageError)) throw cause;
      const advice = "Each role of --oidc-role must exist, and be granted to the role that pgtalk connects as.";
      throw new UsageError(cause.code, `${cause.message} ${advice}`, { cause });
    });
  }
}
