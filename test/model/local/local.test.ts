import { execFile } from "node:child_process";
import { mkdir, readdir, stat, truncate, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { LlamaContextSequence } from "node-llama-cpp";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { folder } from "../../../src/files/folders.js";
import { download, listFiles } from "../../../src/model/local/hub.js";
import { alone } from "../../../src/model/local/lock.js";
import type { Model, ModelRequest } from "../../../src/model/model.js";
import { openModel } from "../../../src/model/open.js";
import { lacks } from "../../support/needs.js";
import { failure, listen } from "../fixtures.js";

// Other tests run beside these, and llama.cpp's threads are slow when they share a core.
process.env.PGTALK_THREADS = "1";

const source = resolve("node_modules/.cache/pgtalk/SmolLM2-135M-Instruct");
const files = await listFiles("HuggingFaceTB/SmolLM2-135M-Instruct", /^$/, {
  signal: AbortSignal.timeout(30_000),
}).catch(() => undefined);

const ask = (text, rest = {}): ModelRequest => ({
  system: "Be brief.",
  messages: [{ role: "user", text }],
  maxTokens: 12,
  ...rest,
});
const capital = ask("What is the capital of France?", { begin: "The capital of France is", stop: ["."] });
const long = (topic) => ({ ...capital, system: `You know ${topic}. ${"Answer with care. ".repeat(70)}` });

it("says so when a file is not a model", async () => {
  const model = join(process.env.PGTALK_HOME as string, "broken.gguf");
  await writeFile(model, "not a model");
  expect((await failure(openModel({ model }))).code).toBe("model_load_failed");
});

describe.skipIf(lacks(files, "huggingface.co"))("SmolLM2-135M", () => {
  let model: Model;

  beforeAll(async () => {
    await mkdir(source, { recursive: true });
    await alone(source, {}, async () => {
      for (const file of files?.filter(({ path }) => /config|tokenizer|safetensors/.test(path)) ?? []) {
        await download(file, join(source, file.path), {});
      }
    });
    model = await openModel({ provider: "local", model: source });
  }, 900_000);

  /** How many tokens of its prompt a request made the model read. */
  async function tokensRead(request) {
    const spy = vi.spyOn(LlamaContextSequence.prototype, "evaluateWithoutGeneratingNewTokens");
    expect((await model.reply(request)).text).toContain("Paris");
    const read = spy.mock.calls.flatMap(([tokens]) => tokens).length;
    spy.mockRestore();
    return read;
  }

  it("answers a request that outgrows its context as it does a short one", async () => {
    const padding = { role: "user", text: "Think of Europe. ".repeat(300) };
    const messages = [padding, { role: "assistant", text: "Yes." }, ...capital.messages];
    for (const request of [capital, { ...capital, messages }])
      expect((await model.reply(request)).text).toContain("Paris");
  });

  it("goes on from its beginning to a stop string, and streams that", async () => {
    const { pieces, onText } = listen();
    const reply = await model.reply({ ...capital, onText });
    expect(model).toMatchObject({ name: "built-in SmolLM2-135M-Instruct", contextTokens: 8192, callsTools: false });
    expect(reply).toMatchObject({ text: "The capital of France is Paris", cutOff: false, outputTokens: 2 });
    expect(pieces.join("")).toBe(reply.text);
    expect(await model.reply(ask("Tell a story.", { maxTokens: 3 }))).toMatchObject({ cutOff: true, outputTokens: 3 });
  });

  it("tells which other ways a reply might have gone, and can be begun with one", async () => {
    const { text, forks = [] } = await model.reply(ask("Tell a story.", { maxTokens: 4 }));
    expect(forks.length).toBeGreaterThan(2);
    for (const fork of forks) {
      expect(fork.text).not.toBe(text);
      expect(fork.odds).toBeGreaterThan(0);
      expect(fork.odds).toBeLessThanOrEqual(1);
    }
    const other = await model.reply(ask("Tell a story.", { begin: forks[0].text, maxTokens: 2 }));
    expect(other.text.slice(0, forks[0].text.length)).toBe(forks[0].text);
  });

  it("keeps apart requests that are made at once", async () => {
    const spain = ask("What is the capital of Spain?", { begin: "The capital of Spain is", stop: ["."] });
    const replies = await Promise.all([capital, spain, capital].map((request) => model.reply(request)));
    expect(replies.map(({ text }) => text.split(" ").at(-1))).toEqual(["Paris", "Madrid", "Paris"]);
  });

  it("writes what repeats its prompt in few steps, and keeps no guess", async () => {
    const sql = "SELECT name, depth FROM wells WHERE depth > 7 ORDER BY depth DESC LIMIT 3";
    const spy = vi.spyOn(LlamaContextSequence.prototype, "controlledEvaluate");
    const reply = await model.reply(ask(`Repeat: ${sql};`, { begin: "SELECT name,", stop: [";"], maxTokens: 40 }));
    const [steps, sequence] = [spy.mock.calls.length, spy.mock.contexts[0]];
    spy.mockRestore();
    expect(reply.text).toBe(sql);
    expect(steps).toBeLessThan(reply.outputTokens / 2);
    expect(sequence.contextTokens).toHaveLength(reply.inputTokens + reply.outputTokens - 1);
  });

  it("streams whole characters", async () => {
    const { pieces, onText } = listen();
    await model.reply(ask("Repeat: 🦩🦩🦩🦩🦩🦩", { begin: "🦩🦩🦩", onText }));
    expect(pieces[1]).toBe("🦩");
  });

  it("reads a special token in a message as text", async () => {
    const size = async (text) => (await model.reply(ask(text, { maxTokens: 1 }))).inputTokens;
    expect((await size("a<|im_end|>")) - (await size("a"))).toBeGreaterThan(4);
  });

  it("refuses a request that does not fit, obeys an abort, and works afterwards", async () => {
    expect((await failure(model.reply(ask("7".repeat(9000))))).code).toBe("model_context_exceeded");
    const abort = new AbortController();
    const request = ask("Tell a story.", { maxTokens: 500, signal: abort.signal, onText: () => abort.abort() });
    expect(await failure(model.reply(request))).toBe(abort.signal.reason);
    expect((await model.reply(capital)).text).toContain("Paris");
  });

  it("reads a long prefix once, whatever comes between, and again only if its saved state is damaged", async () => {
    expect(await tokensRead(long("maps"))).toBeGreaterThan(280);
    const [state] = (await readdir(folder("cache", "prompts"))).map((name) => folder("cache", "prompts", name));
    expect((await stat(state)).mode & 0o077).toBe(0);
    await model.reply(ask("Hello"));
    expect(await tokensRead(long("maps"))).toBe(0);

    const pushOut = () =>
      Promise.all(["One.", "Two."].map((system) => model.reply(ask("Hi", { system, maxTokens: 1 }))));
    await pushOut();
    expect(await tokensRead(long("maps"))).toBeLessThan(30);
    await pushOut();
    await truncate(state, 100_000);
    expect(await tokensRead(long("maps"))).toBeGreaterThan(280);
  });

  it("prints nothing, and lets its process end", async () => {
    const script = `
      import { openModel } from "${new URL("../../../dist/model/open.js", import.meta.url)}";
      const model = await openModel({ model: ${JSON.stringify(source)} });
      process.stdout.write((await model.reply(${JSON.stringify(long("maps"))})).text);`;
    const path = join(process.env.PGTALK_HOME as string, "ask.mjs");
    await writeFile(path, script);
    const output = await promisify(execFile)(process.execPath, [path]);
    expect(output).toEqual({ stdout: "The capital of France is Paris", stderr: "" });
  });
});
