import { once } from "node:events";
import { createServer, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";

/** A reverse proxy before one of the tests' servers, for one test. It can go down, or answer a path by itself. */
export async function startProxy(target: string) {
  const stubs = new Map<string, (response: ServerResponse) => void>();
  let isDown = false;
  const server = createServer((incoming, response) => {
    const { method, url = "", headers } = incoming;
    if (isDown) return response.writeHead(502).end("Bad gateway");
    if (stubs.has(url)) return stubs.get(url)?.(response);
    const rewritten = { ...headers, host: new URL(target).host, origin: target };
    const outgoing = request(target + url, { method, headers: rewritten, agent: false }, (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      pipeline(reply, response, () => {});
    });
    pipeline(incoming, outgoing, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as any).port}`,
    stubs,
    down() {
      isDown = true;
      server.closeAllConnections();
    },
    up() {
      isDown = false;
    },
  };
}
