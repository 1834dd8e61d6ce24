import { inspect } from "node:util";
import { describe, expect, it, vi } from "vitest";
import { openModel } from "../../../src/model/open.js";
import { sendEvents, sendJson } from "../../support/model-server.js";
import { after, closedUrl, failure, listen, question, serve, tools } from "../fixtures.js";

const stream = (events) => (response) => {
  sendEvents(response, events);
  response.end();
};
const refuses = (status, body) => (response) => sendJson(response, status, body, { "retry-after": "0" });

it.each([
  ["openai", "OPENAI_API_KEY"],
  ["anthropic", "ANTHROPIC_API_KEY"],
] as const)("names the variable to set when %s has no key", async (provider, variable) => {
  const error = await failure(openModel({ provider }));
  expect(error).toMatchObject({ code: "model_key_missing", message: expect.stringContaining(variable) });
});

describe("OpenAI", () => {
  async function open(...handlers) {
    const { url, seen } = await serve(...handlers);
    const realFetch = fetch;
    vi.stubGlobal("fetch", (address, init) => realFetch(url + new URL(address).pathname, init));
    vi.stubEnv("OPENAI_API_KEY", "sk-topsecret");
    return { seen, model: await openModel({}) };
  }
  const created = { type: "response.created", response: { id: "resp_1", created_at: 1, model: "gpt" } };
  const usage = { input_tokens: 20, output_tokens: 5 };
  const completed = { type: "response.completed", response: { usage } };
  const item = (output_index, item, ...between) => [
    { type: "response.output_item.added", output_index, item: { ...item, ...(item.arguments && { arguments: "" }) } },
    ...between,
    { type: "response.output_item.done", output_index, item: { ...item, status: "completed" } },
  ];
  const text = (delta) =>
    item(
      0,
      { type: "message", id: "msg_1" },
      { type: "response.output_text.delta", output_index: 0, item_id: "msg_1", delta },
    );

  it("stores nothing at OpenAI, and so hands its encrypted reasoning back", async () => {
    const call = { type: "function_call", id: "fc_1", call_id: "call_1", name: "run_query", arguments: '{"sql":"x"}' };
    const reasoning = { type: "reasoning", id: "rs_1", encrypted_content: "sealed" };
    const { model, seen } = await open(
      stream([created, ...item(0, reasoning), ...item(1, call), completed]),
      stream([created, ...text("Three."), completed]),
    );
    const warn = vi.spyOn(console, "warn");
    const first = await model.reply({ ...question, tools });
    expect(first).toMatchObject({ text: "", calls: [{ id: "call_1", input: { sql: "x" } }], inputTokens: 20 });
    expect((await model.reply(after(first))).text).toBe("Three.");
    expect(seen[1]).toMatchObject({ path: "/v1/responses", headers: { authorization: "Bearer sk-topsecret" } });
    expect(seen[1].body).toMatchObject({
      store: false,
      include: ["reasoning.encrypted_content"],
      max_output_tokens: 16_096,
      prompt_cache_key: expect.stringMatching(/^\w{32}$/),
      tools: [{ name: "run_query", strict: false }],
      input: [
        { content: [{ text: "Rules." }] },
        { role: "user" },
        { type: "reasoning", encrypted_content: "sealed" },
        { type: "function_call", call_id: "call_1" },
        { type: "function_call_output", call_id: "call_1", output: "3" },
      ],
    });
    expect(warn).not.toHaveBeenCalled();
  });

  it("retries a stream that closes early, and marks a reply that met the output limit", async () => {
    const incomplete = {
      type: "response.incomplete",
      response: { usage, incomplete_details: { reason: "max_output_tokens" } },
    };
    const { model } = await open(stream([created, ...text("S")]), stream([created, ...text("SELE"), incomplete]));
    expect(await model.reply(question)).toMatchObject({ text: "SELE", cutOff: true });
  });

  it.each([
    ["model_auth", 401, "invalid_api_key", "Incorrect API key provided: sk-top***cret."],
    ["model_not_found", 404, "model_not_found", "The model `x` does not exist or you do not have access to it."],
    ["model_quota", 429, "insufficient_quota", "You exceeded your current quota."],
    ["model_context_exceeded", 400, "context_length_exceeded", "Your input exceeds the context window of this model."],
  ])("gives %s, whether as a status or in the stream", async (expected, status, code, message) => {
    const error = { message, type: "invalid_request_error", param: null, code };
    const { model, seen } = await open(
      refuses(status, { error }),
      stream([created, { type: "error", sequence_number: 1, error }]),
    );
    const errors = [await failure(model.reply(question)), await failure(model.reply(question))];
    expect(errors.map(({ code }) => code)).toEqual([expected, expected]);
    expect(inspect(errors)).not.toContain("sk-top");
    expect(seen).toHaveLength(2);
  });
});

describe("Anthropic", () => {
  async function open(...handlers) {
    const { url, seen } = await serve(...handlers);
    vi.stubEnv("ANTHROPIC_BASE_URL", url);
    vi.stubEnv("ANTHROPIC_API_KEY", "topsecret");
    const heard = listen();
    return { ...heard, seen, model: await openModel({}, heard) };
  }
  const usage = { input_tokens: 5, cache_read_input_tokens: 15, output_tokens: 1 };
  const start = { type: "message_start", message: { id: "msg_1", role: "assistant", model: "claude", usage } };
  const block = (index, content_block, ...deltas) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const text = (text) => block(0, { type: "text", text: "" }, { type: "text_delta", text });
  const end = (stop_reason) => [
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 7 } },
    { type: "message_stop" },
  ];
  const error = (type, message) => ({ type: "error", error: { type, message } });

  it("marks what to cache, and hands signed thinking back", async () => {
    const thinking = block(
      0,
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking: "Hm." },
      { type: "signature_delta", signature: "signed" },
    );
    const call = block(
      1,
      { type: "tool_use", id: "toolu_1", name: "run_query", input: {} },
      { type: "input_json_delta", partial_json: '{"sql":"x"}' },
    );
    const { model, seen } = await open(
      stream([start, ...thinking, ...call, ...end("tool_use")]),
      stream([start, ...text("Thr"), ...end("max_tokens")]),
    );
    const first = await model.reply({ ...question, tools });
    expect(first).toMatchObject({ text: "", calls: [{ input: { sql: "x" } }], inputTokens: 20, outputTokens: 7 });
    expect(await model.reply(after(first))).toMatchObject({ text: "Thr", cutOff: true });
    const cache_control = { type: "ephemeral" };
    expect(seen[1]).toMatchObject({ path: "/v1/messages", headers: { "x-api-key": "topsecret" } });
    expect(seen[1].body).toMatchObject({
      system: [{ text: "Rules.", cache_control }],
      messages: [
        { role: "user" },
        {
          content: [
            { type: "thinking", thinking: "Hm.", signature: "signed" },
            { type: "tool_use", id: "toolu_1" },
          ],
        },
        { content: [{ type: "tool_result", tool_use_id: "toolu_1", content: "3", cache_control }] },
      ],
    });
  });

  it("retries an overload, before or during the reply, and repeats no text", async () => {
    const overloaded = error("overloaded_error", "Overloaded");
    const { model, pieces, onText, events } = await open(
      refuses(529, overloaded),
      stream([start, ...text("It is"), overloaded]),
      stream([start, ...text("It is 3."), ...end("end_turn")]),
    );
    expect((await model.reply({ ...question, onText })).text).toBe("It is 3.");
    expect(pieces).toEqual(["It is", " 3."]);
    expect(events).toHaveLength(2);
  });

  it.each([
    ["model_auth", refuses(401, error("authentication_error", "invalid x-api-key"))],
    ["model_not_found", refuses(404, error("not_found_error", "model: claude-0"))],
    ["model_quota", refuses(400, error("invalid_request_error", "Your credit balance is too low"))],
    ["model_context_exceeded", refuses(400, error("invalid_request_error", "prompt is too long: 210000 tokens"))],
    ["model_refused", stream([start, ...end("refusal")])],
  ])("gives %s at once", async (code, handler) => {
    const { model, seen } = await open(handler);
    expect([(await failure(model.reply(question))).code, seen.length]).toEqual([code, 1]);
  });

  it("says when it cannot be reached, and keeps a key that no header can hold out of the message", async () => {
    const reply = async (apiKey) =>
      (await openModel({ provider: "anthropic", baseUrl: await closedUrl(), apiKey })).reply(question);
    expect((await failure(reply("key"))).code).toBe("model_unreachable");
    expect(inspect(await failure(reply("top\nsecret")))).not.toContain("secret");
  });
});
