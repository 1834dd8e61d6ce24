import { isIP } from "node:net";
import { hostname } from "node:os";
import type { MiddlewareHandler } from "hono";
import { isLoopback } from "./address.js";
import type { Env } from "./api.js";
import { RequestError } from "./failure.js";
import type { ServerOptions } from "./options.js";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data: blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
].join("; ");

const HEADERS = Object.entries({
  "Content-Security-Policy": POLICY,
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
  "X-Frame-Options": "DENY",
});

/** Runs before every route and page: sets the headers that restrain a browser, and refuses what other sites send. */
export function guards(options: ServerOptions): MiddlewareHandler<Env> {
  const isOwnHost = hostCheck(options);
  return (c, next) => {
    const { incoming, outgoing } = c.env;
    // On Node's own response, a header holds for errors and streams too.
    for (const [name, value] of HEADERS) outgoing.setHeader(name, value);
    if (c.req.path.startsWith("/api/")) outgoing.setHeader("Cache-Control", "no-store");
    // A load balancer asks by whatever name it likes, and the reply tells nothing.
    if (c.req.path === "/healthz") return next();

    const { origin } = incoming.headers;
    const host = incoming.headers.host?.toLowerCase() ?? "";
    if (!isOwnHost(host)) {
      const advice = "If people reach it by that name, start pgtalk serve with --public-url.";
      throw new RequestError(403, "host_refused", `The request's Host is not a name of this server. ${advice}`);
    }
    if (origin !== undefined && ![options.publicUrl, `http://${host}`, `https://${host}`].includes(origin)) {
      const advice = "If that is this server's own address behind a proxy, start pgtalk serve with --public-url.";
      throw new RequestError(403, "origin_refused", `The request's Origin is another site. ${advice}`);
    }
    return next();
  };
}

/**
 * Another site can point its own name at this server, and its pages would then share an origin with it. It cannot do
 * that with an IP address. Any port passes, as a tunnel or a container may have changed it.
 */
export function hostCheck({
  host: listening,
  publicUrl,
}: Pick<ServerOptions, "host" | "publicUrl">): (host: string) => boolean {
  const isExposed = !isLoopback(listening);
  const names = [listening, publicUrl && new URL(publicUrl).hostname, isExposed ? hostname() : undefined];
  const own = new Set(names.flatMap((name) => name?.toLowerCase() ?? []));
  return (host) => {
    const name = host.replace(/:\d+$/, "");
    return isLoopback(name) || own.has(name) || (isExposed && isIP(name.replace(/^\[(.*)\]$/, "$1")) > 0);
  };
}
