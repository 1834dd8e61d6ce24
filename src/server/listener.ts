import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { abortable } from "../abort.js";
import { messageOf, UsageError } from "../errors.js";

/** Longer than the minute for which proxies keep an idle connection, so that they never reuse one as it closes. */
const KEEP_ALIVE_MS = 75_000;

export interface Listener {
  url: string;
  /** Takes no more connections, and waits for the requests in hand. At the `deadline`, their clients are cut off. */
  close(deadline: AbortSignal): Promise<void>;
}

export async function listen(
  handle: (incoming: IncomingMessage, outgoing: ServerResponse) => Promise<void>,
  { host, port }: { host: string; port: number },
): Promise<Listener> {
  const inHand = new Map<ServerResponse, Promise<unknown>>();
  const http = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) => {
    if (!http.listening) outgoing.setHeader("Connection", "close");
    // A handler may outlive its client, as an edit does, and a long reply outlives its handler.
    const sent = new Promise((resolve) => outgoing.on("close", resolve));
    const done = Promise.allSettled([handle(incoming, outgoing), sent]).then(() => inHand.delete(outgoing));
    inHand.set(outgoing, done);
  });
  await once(http.listen({ host, port, backlog: 2048 }), "listening").catch((cause) => {
    const reason = REASONS[cause.code] ?? `${messageOf(cause)}.`;
    throw new UsageError("cannot_listen", `pgtalk cannot listen on ${host}, port ${port}: ${reason}`, { cause });
  });
  // A browser cannot open "every address".
  const shown = { "0.0.0.0": "127.0.0.1", "::": "[::1]" }[host] ?? (isIPv6(host) ? `[${host}]` : host);
  const drained = async (): Promise<void> => {
    while (inHand.size > 0) await Promise.all(inHand.values());
  };

  return {
    url: `http://${shown}:${(http.address() as AddressInfo).port}`,
    async close(deadline) {
      http.close();
      for (const outgoing of inHand.keys()) if (!outgoing.headersSent) outgoing.setHeader("Connection", "close");
      await abortable(drained(), deadline).catch(() => {});
      http.closeAllConnections();
      await drained();
    },
  };
}

const REASONS: Record<string, string> = {
  EADDRINUSE: "another program is using that port. Choose another with --port; 0 takes a free one.",
  EACCES: "this user may not open that port. Choose one above 1023 with --port.",
  EADDRNOTAVAIL: "this machine has no such address. Check --host.",
};
