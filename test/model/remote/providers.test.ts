import { describe, expect, it, vi } from "vitest";
import { answer, converse } from "../../../src/index.js";
import { openModel } from "../../../src/model/open.js";
import { testDatabase } from "../../support/database.js";
import { after, failure, question, tools } from "../fixtures.js";
import { anthropic } from "./servers/anthropic.js";
import { deepSeek, gemini, groq, lmStudio, openRouter, vllm } from "./servers/chat.js";
import { ollama } from "./servers/ollama.js";
import { azure, openAi } from "./servers/responses.js";
import { KEY, type Provider, type Step, startProvider } from "./servers/strict.js";

const wide = Array.from({ length: 40 }, (_, at) => `measurement_number_${at} int`).join(", ");
const { db } = await testDatabase(`
  CREATE TABLE orders AS SELECT generate_series(1, 4) AS id;
  ${Array.from({ length: 20 }, (_, at) => `CREATE TABLE readings_${at} (${wide});`).join("")}`);
const COUNT = "SELECT count(*) FROM orders";

const play = (provider: Provider, ...steps: Step[]) => startProvider(provider, () => steps.shift() as Step);

/** `learns` matches the refusals that pgtalk cannot foresee. It may meet each of them once. */
describe.each<[string, Provider, RegExp?]>([
  ["OpenAI", openAi],
  ["Azure", azure],
  ["Anthropic", anthropic],
  ["Gemini", gemini, /non-empty/],
  ["DeepSeek", deepSeek],
  ["OpenRouter", openRouter],
  ["Groq", groq],
  ["vLLM", vllm(32_768), /does not exist/],
  ["LM Studio", lmStudio(32_768), /does not exist/],
  ["Ollama", ollama],
])("%s", (_, provider, learns = /^$/) => {
  const unforeseen = (refusals: string[]) => refusals.filter((text, at) => at > 0 || !learns.test(text));

  it("takes two calls at once, a third, and a second question", async () => {
    const server = await play(provider, ["SELECT 1", "SELECT 2"], [COUNT], "There are 4.", [COUNT], "Still 4.");
    const chat = await converse(db, server.options);
    expect(await chat.ask("How many orders?")).toMatchObject({
      answer: "There are 4.",
      queries: ["SELECT 1", "SELECT 2", COUNT],
    });
    expect((await chat.ask("And now?")).answer).toBe("Still 4.");
    expect(unforeseen(server.refusals)).toEqual([]);
  });

  it("takes requests whose old results are trimmed, and a last one with no tools", async () => {
    let step = 0;
    const long = () => [`SELECT repeat(md5(n::text), 3) FROM generate_series(${step++}, 200) AS n`];
    const server = await startProvider(provider, (offersTools) => (offersTools ? long() : "They are digests."));
    const result = await answer(db, "What are these?", { ...server.options, contextTokens: 8192, maxSteps: 8 });
    expect(result).toMatchObject({ answer: "They are digests.", usage: { calls: 8 } });
    expect(JSON.stringify(server.seen.at(-3).body)).toContain("Dropped to save room");
    expect(unforeseen(server.refusals)).toEqual([]);
  });
});

it("has OpenAI read the schema from its cache for a second question", async () => {
  const { options, seen } = await play(openAi, [COUNT], "4.", [COUNT], "4.");
  await answer(db, "How many orders?", options);
  await answer(db, "Count the orders.", options);
  expect([seen[0].readFromCache, seen[2].readFromCache]).toEqual(["", expect.stringContaining("orders")]);
});

it("sends no cache breakpoint to an older model, which refuses it", async () => {
  const { options, seen } = await play(openAi, "Hi");
  await (await openModel({ ...options, model: "gpt-5.5" })).reply(question);
  expect(JSON.stringify(seen[0].body)).not.toContain("breakpoint");
});

it("says how to choose the Responses API when Chat Completions refuses a model's tools", async () => {
  const { options } = await play(azure);
  expect(await failure(answer(db, "How many orders?", { ...options, api: "chat" }))).toMatchObject({
    code: "model_failed",
    message: expect.stringContaining("--api responses"),
  });
});

describe.each([
  ["vLLM", vllm],
  ["LM Studio", lmStudio],
])("a small context in %s", (_, provider) => {
  it.each([4096, 8192])("of %i tokens is kept to, if pgtalk is told", async (contextTokens) => {
    const { options, refusals } = await play(provider(contextTokens), [COUNT], "4.");
    expect((await answer(db, "How many orders?", { ...options, contextTokens })).answer).toBe("4.");
    expect(refusals).toEqual([expect.stringContaining("does not exist")]);
  });

  it.each([4096, 8192])("of %i tokens is learnt from the first question, if it is not", async (size) => {
    const { options, refusals } = await play(provider(size), [COUNT], "4.", [COUNT], "Four.");
    expect((await answer(db, "How many orders?", options)).answer).toBe("4.");
    refusals.length = 0;
    expect((await answer(db, "How many orders?", options)).answer).toBe("Four.");
    expect(refusals).toEqual([]);
  });

  it("names its size when a request cannot fit", async () => {
    const model = await openModel((await play(provider(4096))).options);
    expect((await failure(model.reply({ ...question, system: "word ".repeat(9000) }))).message).toContain(
      "--context-tokens 4096",
    );
  });
});

it("gives Gemini a stand-in for the signature of a call that the model wrote as text", async () => {
  const model = await openModel((await play(gemini, "Three.")).options);
  const written = { text: "", calls: [{ id: "written", name: "run_query", input: { sql: "SELECT 3" } }] };
  expect((await model.reply(after(written))).text).toBe("Three.");
});

it("lets many first requests at once each learn from the same refusal", async () => {
  const model = await openModel((await startProvider(gemini, () => "Hi")).options);
  const bare = { name: "get_db_info", description: "Tells.", parameters: { type: "object", properties: {} } };
  const replies = await Promise.all([1, 2, 3].map(() => model.reply({ ...question, tools: [bare] })));
  expect(replies.map(({ text }) => text)).toEqual(["Hi", "Hi", "Hi"]);
});

it("gives DeepSeek empty reasoning for the earlier turns of a resumed chat", async () => {
  const model = await openModel((await play(deepSeek, "Three.")).options);
  const messages = [...question.messages, { role: "assistant" as const, text: "Two." }, ...question.messages];
  expect((await model.reply({ ...question, tools, messages })).text).toBe("Three.");
});

it.each([
  ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", anthropic, {}],
  ["OLLAMA_API_KEY", "OLLAMA_HOST", ollama, { provider: "ollama", model: "qwen3" } as const],
])("sends %s as a bearer token", async (key, address, provider, options) => {
  const { url, seen } = await play(provider, "Hi");
  vi.stubEnv(address, url);
  vi.stubEnv(key, KEY);
  expect((await (await openModel(options)).reply(question)).text).toBe("Hi");
  expect(seen.at(-1).headers).toMatchObject({ authorization: `Bearer ${KEY}` });
  expect(seen.at(-1).headers["x-api-key"]).toBeUndefined();
});
