import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** An HTTP server on loopback. `handle` gets each request as `{ method, path, headers, body }`, and the response. */
export async function startHttpServer(handle) {
  const seen: any[] = [];
  const server = createServer(async (incoming, response) => {
    try {
      const body = await text(incoming);
      const request = {
        method: incoming.method,
        path: incoming.url,
        headers: incoming.headers,
        body: body ? JSON.parse(body) : undefined,
      };
      seen.push(request);
      await handle(request, response);
    } catch (error) {
      sendJson(response, 400, { error: { message: `The test server failed: ${error}` } });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as any).port}`,
    seen,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

export function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** Writes server-sent events, named by their `type` if they have one. It leaves the response open. */
export function sendEvents(response, events) {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    if (event.type) response.write(`event: ${event.type}\n`);
    response.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
  }
}

/** An `input` that starts like a JSON object is sent as it is, so that it may be broken. */
function argumentsOf({ tool, input = {}, sql }): string {
  return typeof input === "string" && input.startsWith("{") ? input : JSON.stringify(tool ? input : { sql });
}

export type ScriptedReply = string | { sql: string; cutOff?: true } | { tool: string; input: unknown } | { hang: true };

/**
 * A Chat Completions server that plays a script: a list of replies, or a function of the request's body.
 * `url` is the base URL to give pgtalk, and `requests` holds the bodies received. A spent list answers 400.
 */
export async function startModelServer(
  script: ScriptedReply[] | ((body: any) => ScriptedReply | Promise<ScriptedReply>),
) {
  const requests: any[] = [];
  const server = await startHttpServer(async ({ path, body }, response) => {
    if (path !== "/v1/chat/completions") return sendJson(response, 404, { error: { message: "No such path" } });
    const turn = requests.push(body);
    const reply: any = typeof script === "function" ? await script(body) : script[turn - 1];
    if (reply === undefined) throw new Error(`the script has no reply for request ${turn}`);
    if (reply.hang) return;

    const chunk = (rest) => ({ id: `chatcmpl-${turn}`, object: "chat.completion.chunk", model: body.model, ...rest });
    const delta = (delta, finish_reason: string | null = null) =>
      chunk({ choices: [{ index: 0, delta, finish_reason }] });
    const call = (rest) => delta({ tool_calls: [{ index: 0, ...rest }] });
    const pieces = (whole: string) => whole.split(/(?= )/);
    const content =
      typeof reply === "string"
        ? [...pieces(reply).map((content) => delta({ content })), delta({}, "stop")]
        : [
            call({
              id: `call_${turn}`,
              type: "function",
              function: { name: reply.tool ?? "run_query", arguments: "" },
            }),
            ...pieces(argumentsOf(reply)).map((piece) => call({ function: { arguments: piece } })),
            delta({}, reply.cutOff ? "length" : "tool_calls"),
          ];
    const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
    sendEvents(response, [delta({ role: "assistant" }), ...content, chunk({ choices: [], usage }), "[DONE]"]);
    response.end();
  });
  return { url: `${server.url}/v1`, requests, close: server.close };
}
