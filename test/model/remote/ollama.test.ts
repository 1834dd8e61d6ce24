import { expect, it, vi } from "vitest";
import { openModel } from "../../../src/model/open.js";
import { ollamaEndpoint } from "../../../src/model/remote/ollama-models.js";
import { sendJson } from "../../support/model-server.js";
import { after, closedUrl, failure, question, serve, tools } from "../fixtures.js";

const TURN = "{{ range .Messages }}<|{{ .Role }}|>{{ .Content }}";
const MODELS = [
  { name: "embed", size: 9, capabilities: ["embedding"] },
  { name: "cloud", size: 9, capabilities: ["completion", "tools"], remote_host: "https://example.com" },
  {
    name: "plain",
    size: 8,
    capabilities: ["completion"],
    template: `${TURN}{{ if not $last }}<|end|>{{ end }}{{ end }}`,
  },
  { name: "thinker", size: 7, capabilities: ["completion", "tools", "thinking"] },
  { name: "coder", size: 5, capabilities: ["completion", "tools"] },
  { name: "tiny", size: 1, capabilities: ["completion", "tools"], template: `${TURN}<|end|>{{ end }}<|assistant|>` },
];

const says =
  (...messages) =>
  (response) => {
    const done = { done: true, done_reason: "stop", prompt_eval_count: 30, eval_count: 4 };
    response.end(
      [...messages.map((message) => ({ message })), done].map((line) => `${JSON.stringify(line)}\n`).join(""),
    );
  };

async function startOllama(chat: any = says({ content: "ok" })) {
  const chats: any[] = [];
  const { url } = await serve((response, { path, body }) => {
    if (path === "/api/tags") return sendJson(response, 200, { models: MODELS });
    const model = MODELS.find(({ name }) => name === body.model);
    if (!model) return sendJson(response, 404, { error: `model '${body.model}' not found` });
    const model_info = { "general.architecture": "llama", "llama.context_length": 131_072 };
    if (path === "/api/show") return sendJson(response, 200, { ...model, model_info, parameters: 'stop   "<|end|>"' });
    chats.push(body);
    chat(response, body);
  });
  vi.stubEnv("OLLAMA_HOST", url);
  return chats;
}

const open = (options = {}) => openModel({ provider: "ollama", ...options });
const ofTokens = (tokens) => ({ ...question, system: "abc".repeat(tokens) });

it("chooses among the chat models on this machine, and learns what each can do", async () => {
  await startOllama();
  const names = await Promise.all([{}, { size: "big" }, { size: "small" }].map(async (o) => (await open(o)).name));
  expect(names).toEqual(["ollama coder", "ollama thinker", "ollama tiny"]);
  expect(await open({ model: "plain" })).toMatchObject({ callsTools: false, contextTokens: 32_768 });
  expect(await open({ contextTokens: 500_000 })).toMatchObject({ callsTools: true, contextTokens: 131_072 });
});

it("sets the context to fit, in steps that never shrink, and refuses what cannot fit", async () => {
  const chats = await startOllama();
  for (const tokens of [10, 3000, 8000, 10]) await (await open()).reply(ofTokens(tokens));
  expect(chats.map(({ options }) => options.num_ctx)).toEqual([8192, 8192, 16_384, 16_384]);
  expect(chats[0]).toMatchObject({ truncate: false, shift: false });
  expect((await failure((await open()).reply(ofTokens(40_000)))).code).toBe("model_context_exceeded");
  expect(chats).toHaveLength(4);
});

it("grows the context when Ollama finds it too small, up to the limit", async () => {
  const chats = await startOllama((response) =>
    sendJson(response, 400, { error: "the input length exceeds the context length" }),
  );
  expect((await failure((await open()).reply(question))).code).toBe("model_context_exceeded");
  expect(chats.map(({ options }) => options.num_ctx)).toEqual([8192, 16_384, 32_768]);
});

it("notices an old Ollama that cut the prompt in silence", async () => {
  await startOllama((response, { options }) =>
    sendJson(response, 200, { done: true, prompt_eval_count: options.num_ctx }),
  );
  expect((await failure((await open()).reply(question))).code).toBe("model_context_exceeded");
});

it("goes on from a beginning, keeping the model's own stop strings", async () => {
  const chats = await startOllama(says({ content: " 1" }));
  const reply = await (await open({ model: "plain" })).reply({ ...question, begin: "SELECT", stop: [";"] });
  expect(reply).toMatchObject({ text: "SELECT 1", inputTokens: 30, outputTokens: 4, cutOff: false });
  expect(chats[0].messages.at(-1)).toEqual({ role: "assistant", content: "SELECT" });
  expect(chats[0].options).toMatchObject({ stop: ["<|end|>", ";"], temperature: 0 });
});

it("leaves the beginning out where the model's template would close it", async () => {
  const chats = await startOllama(says({ content: "```sql\nSELECT 1" }));
  const reply = await (await open({ model: "tiny" })).reply({ ...question, begin: "```sql\nSELECT", stop: ["```"] });
  expect(reply.text).toBe("```sql\nSELECT 1");
  expect(chats[0].messages.at(-1).role).toBe("user");
});

it("carries tool calls, and keeps thinking out of the text", async () => {
  const call = { function: { name: "run_query", arguments: { sql: "x" } } };
  const chats = await startOllama(says({ content: "", thinking: "Hm." }, { content: "", tool_calls: [call] }));
  const model = await open({ model: "thinker" });
  const first = await model.reply({ ...question, tools });
  expect(first).toMatchObject({ text: "", calls: [{ name: "run_query", input: { sql: "x" } }] });
  await model.reply(after(first));
  expect(chats[1].messages.slice(2)).toMatchObject([
    { tool_calls: [call] },
    { role: "tool", tool_name: "run_query", content: "3" },
  ]);
});

it("says what to run when a model is not pulled, or Ollama is stopped", async () => {
  await startOllama();
  expect(await failure(open({ model: "llama9" }))).toMatchObject({
    code: "model_not_found",
    message: expect.stringContaining("ollama pull llama9"),
  });
  vi.stubEnv("OLLAMA_HOST", await closedUrl());
  expect(await failure(open())).toMatchObject({
    code: "model_unreachable",
    message: expect.stringContaining("ollama serve"),
  });
});

it.each([
  ["", "http://127.0.0.1:11434/"],
  ["0.0.0.0", "http://127.0.0.1:11434/"],
  [":9000", "http://127.0.0.1:9000/"],
  ["[::1]", "http://[::1]:11434/"],
  ["https://example.com/llm/v1", "https://example.com/llm"],
])("reads OLLAMA_HOST=%s as Ollama does", (host, url) => {
  vi.stubEnv("OLLAMA_HOST", host);
  expect(ollamaEndpoint({}).base.href).toBe(url);
});
