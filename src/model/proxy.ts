import { isIPv4 } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { UsageError } from "../errors.js";

const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;

/** The HTTP proxy that the environment names for an address. A server on this machine is always reached directly. */
export function proxyFor({ protocol, hostname, port }: URL): URL | undefined {
  if (LOOPBACK.test(hostname)) return undefined;
  // For curl, NO_PROXY=example.com covers llm.example.com too. The library matches a whole name only.
  const labels = isIPv4(hostname) ? [hostname] : hostname.split(".").filter(Boolean);
  const domains = labels.map((_, at) => labels.slice(at).join("."));
  const [named = "", ...forParents] = domains.map((domain) => getProxyForUrl(`${protocol}//${domain}:${port}`));
  if (!/^https?:/i.test(named) || forParents.includes("")) return undefined;
  // A proxy with no scheme speaks plain HTTP, where the library gives it the scheme of the request.
  const address = Object.values(process.env).includes(named) ? named : named.replace(/^https/, "http");
  if (URL.canParse(address)) return new URL(address);
  throw new UsageError("invalid_option", `${protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY"} is not a URL.`);
}

/** `fetch`, through the proxy if there is one. Node's own ignores the variables. */
export async function proxiedFetch(address: string | URL, init?: RequestInit): Promise<Response> {
  const proxy = proxyFor(new URL(address));
  return proxy ? (await import("./proxy-client.js")).fetchThrough(proxy, address, init) : fetch(address, init);
}
