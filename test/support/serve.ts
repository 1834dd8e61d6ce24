import { EventSourceParserStream } from "eventsource-parser/stream";
import { afterAll } from "vitest";
import { connectedTo } from "../../src/app/database.js";
import { connect, openStore } from "../../src/index.js";
import { startServer } from "../../src/server/server.js";
import { startModelServer } from "./model-server.js";

const running = new Set<() => Promise<void>>();
afterAll(async () => {
  for (const close of [...running]) await close();
});

/** A client of the API. Each call gives `{ status, headers, body }`, where a JSON body is parsed. */
export function clientOf(url: string, token?: string) {
  const send = (method: string, path: string, body?: unknown, init: RequestInit = {}) =>
    fetch(url + path, {
      method,
      body: body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body),
      ...init,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...init.headers },
    });
  const call = (method: string) => async (path: string, body?: unknown, init?: RequestInit) => {
    const response = await send(method, path, body, init);
    const { status, headers } = response;
    const isJson = headers.get("content-type")?.startsWith("application/json");
    return { status, headers, body: (await (isJson ? response.json() : response.text())) as any };
  };
  return { send, get: call("GET"), post: call("POST"), put: call("PUT"), patch: call("PATCH"), delete: call("DELETE") };
}

/**
 * A server in this process, on the database at `dbUrl`, with a client that has its token. It ends with the test file.
 * `script` is the model's, `store` a connection string, `options` the library's, and the rest are `ServerOptions`.
 */
export async function testServer(dbUrl: string, { script = [], store: storeUrl, options, ...given }: any = {}) {
  const [model, database, store] = await Promise.all([startModelServer(script), connect(dbUrl), openStore(storeUrl)]);
  const scripted = { baseUrl: model.url, model: "scripted", contextTokens: 128_000 };
  const workspace = {
    database: given.login === "postgres" ? undefined : database,
    label: connectedTo(database),
    store,
    options: { ...scripted, ...options },
  };
  const log: string[] = [];
  const server = await startServer({
    workspace,
    host: "127.0.0.1",
    port: 0,
    login: "token",
    allowEdits: false,
    approval: false,
    dbUrl,
    version: "0.0.0",
    log: (line) => log.push(line),
    ...given,
  });
  const close = async (drainMs = 0) => {
    if (!running.delete(close)) return;
    await server.close(drainMs);
    await Promise.all([model.close(), database.close(), store.close()]);
  };
  running.add(close);
  const as = (token?: string) => clientOf(server.url, token);
  return { ...server, ...as(server.token), as, close, model, workspace, log };
}

/** The events of a `text/event-stream` response, as they come. */
export async function* eventsOf(response: Response): AsyncGenerator<any> {
  const stream = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of stream ?? []) yield JSON.parse(data);
}
