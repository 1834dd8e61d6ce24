import { type Dispatcher, fetch, Pool, ProxyAgent } from "undici";

const agents = new Map<string, ProxyAgent>();

export function fetchThrough(proxy: URL, address: string | URL, init?: RequestInit): Promise<Response> {
  const dispatcher = agents.get(proxy.href) ?? agentFor(proxy);
  agents.set(proxy.href, dispatcher);
  return fetch(address, { ...(init as object), dispatcher }) as Promise<unknown> as Promise<Response>;
}

function agentFor(proxy: URL): ProxyAgent {
  // The caller watches for a stall, and may allow more than undici's five minutes.
  return new ProxyAgent({
    uri: proxy.href,
    proxyTunnel: false,
    headersTimeout: 0,
    bodyTimeout: 0,
    clientFactory: tunnels,
  });
}

/** When a proxy hangs up in place of opening a tunnel, undici asks again, without pause or end. Another code stops that. */
function tunnels(origin: URL, options: object): Dispatcher {
  const pool = new Pool(origin, options);
  const open = pool.connect.bind(pool);
  const connect = (request: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> =>
    open(request).catch((error) => {
      throw error.code === "UND_ERR_SOCKET"
        ? Object.assign(new Error("the proxy hung up"), { code: "ECONNRESET" })
        : error;
    });
  return Object.assign(pool, { connect });
}
