import { expect, it, vi } from "vitest";
import { openModel } from "../../src/model/open.js";
import { sendJson } from "../support/model-server.js";
import { closedUrl, failure, serve } from "./fixtures.js";

const nameOf = async (options = {}) => (await openModel(options)).name;

it("chooses OpenAI's key, then Anthropic's, then Ollama, then the built-in model", async () => {
  const hub = await serve((response) => sendJson(response, 404, {}));
  vi.stubEnv("HF_ENDPOINT", hub.url);
  vi.stubEnv("OLLAMA_HOST", await closedUrl());
  await failure(nameOf());
  expect(hub.seen[0].path).toContain("Qwen2.5-Coder-1.5B");

  const ollama = await serve((response) => sendJson(response, 200, { models: [{ name: "llama3:8b", size: 1 }] }));
  vi.stubEnv("OLLAMA_HOST", ollama.url);
  expect(await nameOf()).toBe("ollama llama3:8b");
  vi.stubEnv("ANTHROPIC_API_KEY", "a");
  expect(await nameOf()).toMatch(/^anthropic claude-opus/);
  expect(await nameOf({ size: "small" })).toMatch(/^anthropic claude-haiku/);
  vi.stubEnv("OPENAI_API_KEY", "o");
  expect(await nameOf()).toMatch(/^openai gpt-/);
  expect(await nameOf({ size: "small" })).not.toBe(await nameOf());
});

it("passes over an Ollama that has no model", async () => {
  const server = await serve((response, { path }) =>
    sendJson(response, path === "/api/tags" ? 200 : 404, { models: [] }),
  );
  vi.stubEnv("OLLAMA_HOST", server.url);
  vi.stubEnv("HF_ENDPOINT", server.url);
  expect((await failure(nameOf())).message).toContain("model hub");
});

it("lets a key or a model that only one provider could use choose that provider", async () => {
  vi.stubEnv("OPENAI_API_KEY", "o");
  expect(await nameOf({ apiKey: "sk-ant-1" })).toMatch(/^anthropic/);
  expect((await failure(nameOf({ model: "claude-sonnet-5" }))).message).toContain("ANTHROPIC_API_KEY");
  expect((await failure(nameOf({ model: "models/absent.gguf" }))).message).toContain("There is no model at");
});

it.each([
  { provider: "gemini" },
  { size: "huge" },
  { model: {} },
  { model: null },
  { contextTokens: 0 },
  { baseUrl: "localhost:8080" },
])("refuses %j", async (options) => {
  expect(await failure(nameOf(options))).toMatchObject({ name: "UsageError", code: "invalid_option" });
});
