import { createHash } from "node:crypto";
import { mkdtemp, readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { beforeEach, expect, it, vi } from "vitest";
import { folder } from "../../../src/files/folders.js";
import { findWeights } from "../../../src/model/local/weights.js";
import { sendJson } from "../../support/model-server.js";
import { closedUrl, failure, listen, serve } from "../fixtures.js";

const BYTES = Buffer.from("0123456789".repeat(1000));
const GGUFS = {
  "m-q2_k.gguf": Buffer.from("no"),
  "m-q4_k_m-00001-of-00002.gguf": Buffer.from("no"),
  "m-q4_k_m.gguf": BYTES,
};

beforeEach(async () => {
  vi.stubEnv("PGTALK_HOME", await mkdtemp(join(process.env.PGTALK_HOME as string, "home-")));
  vi.stubEnv("HF_TOKEN", "");
});

function whole(response, { headers }, bytes) {
  const from = Number(/\d+/.exec(headers.range ?? "0"));
  response.writeHead(headers.range ? 206 : 200).end(bytes.subarray(from));
}

/** A hub that offers `files` in every repository but those refused, and sends them by each of `senders` in turn. */
async function startHub({
  files = GGUFS as Record<string, Buffer>,
  senders = [] as any[],
  refused = /^$/,
  status = 403,
} = {}) {
  const fetched: any[] = [];
  const { url, seen } = await serve((response, request) => {
    if (refused.test(request.path)) return sendJson(response, status, {});
    const [, listed] = /\/tree\/main\/?(.*)/.exec(request.path) ?? [];
    if (listed !== undefined) {
      const oid = (bytes) => createHash("sha256").update(bytes).digest("hex");
      const entries = Object.entries(files).map(([path, bytes]) => ({
        type: "file",
        path,
        size: bytes.length,
        lfs: { oid: oid(bytes) },
      }));
      const within = entries.filter(({ path }) => dirname(path) === (listed || "."));
      const folders = new Set(entries.map(({ path }) => dirname(path)).filter((path) => !listed && path !== "."));
      return sendJson(response, 200, [...within, ...[...folders].map((path) => ({ type: "directory", path }))]);
    }
    fetched.push(request);
    (senders.shift() ?? whole)(response, request, files[request.path.split("/resolve/main/")[1]]);
  });
  vi.stubEnv("HF_ENDPOINT", `${url}/`);
  return { fetched, seen };
}

const find = (options = {}, context = {}) => findWeights(options, context);

it("fetches the default once, with progress and the token, however many ask at a time", async () => {
  const { fetched } = await startHub();
  vi.stubEnv("HF_TOKEN", "hf_mine");
  const heard = listen();
  const [weights] = await Promise.all([find({}, heard), find({}, heard)]);
  expect(await find()).toEqual({ name: "Qwen2.5-Coder-1.5B-Instruct", path: weights.path });
  expect(await readFile(weights.path)).toEqual(BYTES);
  expect(fetched).toMatchObject([{ headers: { authorization: "Bearer hf_mine" } }]);
  expect(heard.events).toContainEqual(expect.objectContaining({ type: "progress", done: 10_000, total: 10_000 }));
  expect(await readdir(folder("cache", "models"))).toHaveLength(1);
  expect((await find({ size: "big" })).name).toBe("Qwen2.5-Coder-7B-Instruct");
});

it.each(["", "Q4_K_M/"])("takes a Q4_K_M in parts over a worse one that is whole (in folder '%s')", async (place) => {
  const files = {
    "m-q2_k.gguf": Buffer.from("no"),
    [`${place}m-q4_k_m-00002-of-00002.gguf`]: Buffer.from("second"),
    [`${place}m-q4_k_m-00001-of-00002.gguf`]: BYTES,
  };
  const { fetched } = await startHub({ files, senders: [whole, (response) => response.end(Buffer.alloc(10_000))] });
  expect((await failure(find({ model: "a/b" }))).code).toBe("model_download_failed");
  const { path } = await find({ model: "a/b" });
  expect(path).toMatch(/a--b-00001-of-00002\.gguf$/);
  expect(await readFile(path)).toEqual(BYTES);
  expect(await readFile(path.replace("00001", "00002"), "utf8")).toBe("second");
  expect((await find({ model: "a/b" })).path).toBe(path);
  expect(fetched).toHaveLength(3);
});

it("goes on from where an interrupted download stopped", async () => {
  const abort = new AbortController();
  const { fetched } = await startHub({ senders: [(response) => response.write(BYTES.subarray(0, 4000))] });
  expect(await failure(find({}, { signal: abort.signal, onEvent: () => abort.abort() }))).toBe(abort.signal.reason);
  expect(await readdir(folder("cache", "models"))).toEqual([expect.stringMatching(/\.part$/)]);
  expect(await readFile((await find()).path)).toEqual(BYTES);
  expect(fetched[1].headers.range).toBe("bytes=4000-");
});

it("gets past a short transfer, an outage and a mirror that ignores ranges", async () => {
  await startHub({
    senders: [
      (response) => response.end(BYTES.subarray(0, 4000)),
      (response) => sendJson(response, 503, {}),
      (response) => response.end(BYTES),
    ],
  });
  expect(await readFile((await find()).path)).toEqual(BYTES);
});

it("keeps nothing of a damaged download", async () => {
  await startHub({ senders: [(response) => response.end(Buffer.alloc(BYTES.length))] });
  expect((await failure(find())).code).toBe("model_download_failed");
  expect(await readdir(folder("cache", "models"))).toEqual([]);
});

it.each([403, 404])("falls back on %i, says so, and remembers it", async (status) => {
  const { seen } = await startHub({ refused: /Qwen/, status });
  const heard = listen();
  expect((await find({}, heard)).name).toBe("SmolLM2-1.7B-Instruct");
  expect(heard.events[0]).toEqual({ type: "notice", text: expect.stringContaining("SmolLM2") });
  seen.length = 0;
  expect((await find()).name).toBe("SmolLM2-1.7B-Instruct");
  expect(seen).toEqual([]);
  expect((await failure(find({ model: "Qwen/Other" }))).code).toBe("model_not_found");
});

it("does not fall back when the hub is only out of reach", async () => {
  vi.stubEnv("HF_ENDPOINT", await closedUrl());
  const heard = listen();
  expect((await failure(find({}, heard))).code).toBe("model_download_failed");
  expect(heard.events).toEqual([]);
});

it("says when the cache folder cannot be made", async () => {
  vi.stubEnv("PGTALK_HOME", import.meta.filename);
  expect((await failure(find())).code).toBe("cache_unwritable");
});

it("refuses a model that it cannot convert before fetching its weights", async () => {
  const files = { "config.json": Buffer.from('{"model_type":"gpt2"}'), "model.safetensors": BYTES };
  const { fetched } = await startHub({ files });
  expect(await failure(find({ model: "some/gpt2" }))).toMatchObject({
    code: "model_unsupported",
    message: expect.stringContaining("gpt2, not llama"),
  });
  expect(fetched).toHaveLength(1);
});

it("converts safetensors from the hub, and removes them", async () => {
  const json = (value) => Buffer.from(JSON.stringify(value));
  const header = json({ "model.norm.weight": { dtype: "BF16", shape: [32], data_offsets: [0, 64] } });
  const length = Buffer.alloc(8);
  length.writeUInt32LE(header.length);
  const sizes =
    "hidden_size intermediate_size max_position_embeddings num_attention_heads num_hidden_layers rms_norm_eps vocab_size bos_token_id eos_token_id";
  const files = {
    "config.json": json({ model_type: "llama", ...Object.fromEntries(sizes.split(" ").map((key) => [key, 1])) }),
    "tokenizer.json": json({
      added_tokens: [],
      pre_tokenizer: { pretokenizers: [{ type: "Digits" }, { type: "ByteLevel" }] },
      model: { vocab: { a: 0 }, merges: [["a", "a"]] },
    }),
    "tokenizer_config.json": json({ chat_template: "t" }),
    "model.safetensors": Buffer.concat([length, header, Buffer.alloc(64, Buffer.from([0xc0, 0x3f]))]),
  };
  await startHub({ files });
  const gguf = await readFile((await find({ model: "some/llama" })).path);
  expect([gguf.toString("ascii", 0, 4), gguf.length % 32, gguf.readFloatLE(gguf.length - 4)]).toEqual(["GGUF", 0, 1.5]);
  expect(await readdir(folder("cache", "models"))).toEqual(["some--llama.gguf"]);
});
