import { inspect } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openModel } from "../../../src/model/open.js";
import { sendEvents, sendJson, startModelServer } from "../../support/model-server.js";
import { after, closedUrl, failure, listen, question, serve, tools } from "../fixtures.js";

const delta = (delta, finish_reason?: string) => ({ choices: [{ index: 0, delta, finish_reason }] });
const stream =
  (...events) =>
  (response) => {
    sendEvents(response, events);
    response.end();
  };
const says = (...pieces) => stream(...pieces.map((content) => delta({ content })), delta({}, "stop"), "[DONE]");
const refuses =
  (status, body, headers = {}) =>
  (response) =>
    sendJson(response, status, body, { "retry-after": "0", ...headers });

async function open(handlers, options = {}) {
  const { url, seen } = await serve(...handlers);
  const heard = listen();
  const model = await openModel({ baseUrl: `${url}/v1/`, ...options }, heard);
  return { ...heard, seen, reply: (request = {}) => model.reply({ ...question, onText: heard.onText, ...request }) };
}

it("carries a tool call and its result, and streams the answer", async () => {
  const server = await startModelServer([{ sql: "SELECT 1 + 2" }, "It is 3."]);
  onTestFinished(server.close);
  const model = await openModel({ baseUrl: server.url, model: "mine" });
  const first = await model.reply({ ...question, tools });
  expect(first.calls).toEqual([{ id: "call_1", name: "run_query", input: { sql: "SELECT 1 + 2" } }]);
  const { pieces, onText } = listen();
  expect(await model.reply({ ...after(first), onText })).toMatchObject({
    text: "It is 3.",
    cutOff: false,
    inputTokens: 100,
  });
  expect(pieces).toEqual(["It", " is", " 3."]);
  expect(server.requests[1]).toMatchObject({
    model: "mine",
    max_tokens: 4096,
    tools: [{ type: "function", function: tools[0] }],
    messages: [
      { role: "system", content: "Rules." },
      { role: "user", content: "How many?" },
      { role: "assistant", tool_calls: [{ id: "call_1", function: { arguments: '{"sql":"SELECT 1 + 2"}' } }] },
      { role: "tool", tool_call_id: "call_1", content: "3" },
    ],
  });
});

it("sends OPENAI_API_KEY to OPENAI_BASE_URL, but not to a base URL given as an option", async () => {
  const { url, seen } = await serve(says("ok"));
  vi.stubEnv("OPENAI_API_KEY", "from-env");
  for (const options of [{ baseUrl: url }, { baseUrl: url, apiKey: "given" }])
    await (await openModel(options)).reply(question);
  vi.stubEnv("PGTALK_API_KEY", "for-url");
  await (await openModel({ baseUrl: url })).reply(question);
  vi.stubEnv("OPENAI_BASE_URL", url);
  await (await openModel({})).reply(question);
  expect(seen.map(({ headers }) => headers.authorization)).toEqual([
    undefined,
    "Bearer given",
    "Bearer for-url",
    "Bearer from-env",
  ]);
});

describe("what servers really send", () => {
  it("reads calls with no index or id, and arguments that are an object or broken", async () => {
    const call = (name, args) => delta({ content: null, tool_calls: [{ function: { name, arguments: args } }] });
    const { reply } = await open([stream(call("a", { sql: "1" }), call("b", '{"sql": "SEL'), delta({}, "length"))]);
    const { calls, cutOff } = await reply();
    expect(calls.map(({ input }) => input)).toEqual([{ sql: "1" }, '{"sql": "SEL']);
    expect(new Set(calls.map(({ id }) => id)).size).toBe(2);
    expect(cutOff).toBe(true);
  });

  it("reads a whole reply from a server that does not stream", async () => {
    const { reply } = await open([
      (response) => sendJson(response, 200, { choices: [{ message: { content: "Hi" } }] }),
    ]);
    expect((await reply()).text).toBe("Hi");
  });

  it("reads CRLF, comments, and a character split between packets", async () => {
    const bytes = Buffer.from(`: ping\r\n\r\ndata:${JSON.stringify(delta({ content: "é" }, "stop"))}\r\n\r\n`);
    const cut = bytes.indexOf("é") + 1;
    const { reply } = await open([
      (response) =>
        response.write(bytes.subarray(0, cut), () => setTimeout(() => response.end(bytes.subarray(cut)), 10)),
    ]);
    expect((await reply()).text).toBe("é");
  });

  it("ends at [DONE] though the stream stays open, and hangs up", async () => {
    let closed;
    const { reply } = await open([
      (response) => {
        closed = new Promise((resolve) => response.on("close", resolve));
        sendEvents(response, [delta({ content: "Hi" }), "[DONE]"]);
      },
    ]);
    expect((await reply()).text).toBe("Hi");
    await closed;
  });

  it("keeps its connection for the next request", async () => {
    const ports = new Set();
    const { reply } = await open([(response) => says("ok")(response, ports.add(response.socket.remotePort))]);
    await reply();
    await new Promise((resolve) => setTimeout(resolve, 20));
    await reply();
    expect(ports.size).toBe(1);
  });

  it("reads one very long event, and events with no blank line between them", async () => {
    const long = "x".repeat(5_000_000);
    const lines = [delta({ content: long }), delta({ content: "!" })].map(
      (event) => `data: ${JSON.stringify(event)}\n`,
    );
    const { reply } = await open([(response) => response.end(`${lines.join("")}data: [DONE]`)]);
    expect((await reply()).text === `${long}!`).toBe(true);
  });

  it("leaves room for reasoning once a reply has been cut off by it", async () => {
    const { reply, seen } = await open([stream(delta({}, "length")), says("ok")]);
    expect((await reply()).cutOff).toBe(true);
    await reply();
    expect(seen.map(({ body }) => body.max_tokens)).toEqual([4096, 16_096]);
  });

  it("keeps thinking out of the text", async () => {
    const { reply, pieces } = await open([says("<th", "ink>```no</thi", "nk>\n", "\nYes", " <think>")]);
    expect((await reply({ stop: ["```"] })).text).toBe("Yes <think>");
    expect(pieces.join("")).toBe("Yes <think>");
  });

  it("learns once which field a server refuses", async () => {
    const message = "Unsupported parameter: 'max_tokens' is not supported with this model.";
    const { reply, seen } = await open([refuses(400, { error: { message } }), says("ok")]);
    await reply();
    await reply();
    expect(seen.map(({ body }) => body.max_completion_tokens)).toEqual([undefined, 4096, 4096]);
  });

  it("finds the model of a server that has only one, and lists them if there are more", async () => {
    const lacksModel = refuses(404, { object: "error", message: "The model `x` does not exist." });
    const lists = (...ids) => refuses(200, { data: ids.map((id) => ({ id })) });
    const one = await open([lacksModel, lists("qwen", "nomic-embed"), says("ok")]);
    await one.reply();
    expect(one.seen[2].body.model).toBe("qwen");
    const two = await open([lacksModel, lists("qwen", "llama")]);
    expect((await failure(two.reply())).message).toContain("qwen, llama");
  });
});

it("ends at a stop string, unless that belongs to a beginning which the server cannot take", async () => {
  const { reply } = await open([says("``", "`sql\nSELECT 1; more")]);
  expect((await reply({ stop: [";"] })).text).toBe("```sql\nSELECT 1");
  expect((await reply({ begin: "```sql\n", stop: ["```"] })).text).toBe("```sql\nSELECT 1; more");
});

const geminiQuota = (quotaId) => {
  const details = [{ violations: [{ quotaId }] }, { "@type": "google.rpc.RetryInfo", retryDelay: "0.01s" }];
  return [{ error: { code: 429, message: "You exceeded your current quota.", status: "RESOURCE_EXHAUSTED", details } }];
};

describe("faults", () => {
  const badCall = { message: "Failed to call a function.", type: "invalid_request_error", code: "tool_use_failed" };
  it.each([
    [
      "Gemini's quota for a minute",
      (response) => sendJson(response, 429, geminiQuota("GenerateRequestsPerMinutePerProject")),
    ],
    ["Groq's tool_use_failed", refuses(400, { error: badCall })],
    ["Groq's tool_use_failed in the stream", stream({ error: badCall })],
    ["a stream cut in mid-JSON", (response) => response.end('data: {"choices":[{"delta":{"cont')],
    ["DeepSeek's lack of machines", stream(delta({}, "insufficient_system_resource"), "[DONE]")],
    ["llama.cpp's error field", (response) => response.end('error: {"code":503,"message":"Loading model"}\n\n')],
  ])("tries again after %s", async (_, fault) => {
    const { reply, events } = await open([fault, says("ok")]);
    expect((await reply({ tools })).text).toBe("ok");
    expect(events).toEqual([{ type: "notice", text: expect.stringContaining("Trying again") }]);
  });

  it.each([
    ["model_quota", 429, geminiQuota("GenerateRequestsPerDayPerProject")],
    ["model_auth", 400, [{ error: { code: 400, message: "API key not valid. Please pass a valid API key." } }]],
    ["model_refused", 400, { error: { code: "content_filter", message: "The response was filtered" } }],
    ["model_auth", 401, { error: { message: "Incorrect API key provided: topsecret" } }],
    ["model_quota", 429, { error: { message: "You exceeded your current quota", code: "insufficient_quota" } }],
    ["model_not_found", 404, { error: { message: "The model `mine` does not exist" } }],
    ["model_context_exceeded", 400, { message: "This model's maximum context length is 4096 tokens." }],
    ["model_context_exceeded", 400, { error: { message: "the request exceeds the available context size" } }],
    ["model_no_tools", 500, { error: { message: "tools param requires --jinja flag" } }],
    ["model_no_tools", 400, { message: '"auto" tool choice requires --enable-auto-tool-choice' }],
    ["model_no_tools", 400, { error: "mine does not support tools" }],
    ["model_no_tools", 400, { error: { message: "Tools are not supported" } }],
    ["model_failed", 400, { detail: "Odd request" }],
  ])("gives %s at once for HTTP %i %j, without the key", async (code, status, body) => {
    const { reply, seen } = await open([refuses(status, body)], { apiKey: "topsecret", model: "mine" });
    const error = await failure(reply({ tools }));
    expect(error).toMatchObject({ name: "ModelError", code });
    expect(inspect(error)).not.toContain("topsecret");
    expect(seen).toHaveLength(1);
  });

  it("retries a rate limit and an outage, with a notice for each", async () => {
    const { reply, events } = await open([refuses(429, {}), refuses(503, {}), says("ok")]);
    expect((await reply()).text).toBe("ok");
    expect(events).toEqual([
      { type: "notice", text: expect.stringContaining("limiting requests. Trying again in 0 s") },
      { type: "notice", text: expect.stringContaining("is failing") },
    ]);
  });

  it("gives up after four tries, or at once if told to wait long", async () => {
    const down = await open([refuses(500, {})]);
    expect([(await failure(down.reply())).code, down.seen.length]).toEqual(["model_unavailable", 4]);
    const busy = await open([refuses(429, {}, { "retry-after": "3600" })]);
    expect([(await failure(busy.reply())).code, busy.seen.length]).toEqual(["model_rate_limited", 1]);
  });

  it("retries a reply that breaks off, and repeats no text", async () => {
    const drops = (response) => {
      sendEvents(response, [delta({ content: "It is" })]);
      response.write("\n", () => response.destroy());
    };
    const { reply, pieces } = await open([stream(delta({ content: "It" })), drops, says("It i", "s 3.")]);
    expect((await reply()).text).toBe("It is 3.");
    expect(pieces.join("")).toBe("It is 3.");
  });

  it("says when nothing listens, or when what answers is no model server", async () => {
    const url = await closedUrl();
    const error = await failure((await openModel({ baseUrl: url.replace("//", "//me:topsecret@") })).reply(question));
    expect(error).toMatchObject({ code: "model_unreachable", message: expect.stringContaining(url) });
    const { reply } = await open([(response) => response.end("<html>")]);
    expect((await failure(reply())).message).toContain("base URL may be wrong");
  });

  it("hangs up on an abort", async () => {
    const abort = new AbortController();
    let closed;
    const { reply } = await open([
      (response) => {
        closed = new Promise((resolve) => response.on("close", resolve));
        abort.abort();
      },
    ]);
    expect(await failure(reply({ signal: abort.signal }))).toBe(abort.signal.reason);
    await closed;
  });
});
