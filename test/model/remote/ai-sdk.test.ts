import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { expect, it } from "vitest";
import { openModel } from "../../../src/model/open.js";
import { failure, listen, question } from "../fixtures.js";

const call = { type: "tool-call", toolCallId: "1", toolName: "run_query", input: '{"sql":"x"}' };
const v3 = { finishReason: { unified: "length" }, usage: { inputTokens: { total: 9 }, outputTokens: { total: 2 } } };
const v2 = { finishReason: "length", usage: { inputTokens: 9, outputTokens: 2 } };
const generates =
  (end): any =>
  async () => ({ content: [{ type: "reasoning", text: "Hm." }, { type: "text", text: "Hi" }, call], ...end });
const streams =
  (end): any =>
  async () => ({
    stream: convertArrayToReadableStream([
      { type: "text-delta", id: "t", delta: "Hi" },
      call,
      { type: "finish", ...end },
    ]),
  });

it.each<[string, any]>([
  ["v3 that only streams", new MockLanguageModelV3({ doStream: streams(v3) })],
  ["v3 that only generates", new MockLanguageModelV3({ doGenerate: generates(v3) })],
  ["v4", { specificationVersion: "v4", doStream: streams(v3) }],
  ["v2 that only streams", { specificationVersion: "v2", doStream: streams(v2) }],
  ["v2 that only generates", { specificationVersion: "v2", doGenerate: generates(v2) }],
])("uses a model object of %s", async (_, model) => {
  const { pieces, onText } = listen();
  expect(await (await openModel({ model })).reply({ ...question, onText })).toMatchObject({
    text: "Hi",
    calls: [{ id: "1", name: "run_query", input: { sql: "x" } }],
    cutOff: true,
    inputTokens: 9,
    outputTokens: 2,
  });
  expect(pieces).toEqual(["Hi"]);
});

it("reports what a model object throws, without trying again", async () => {
  const model = new MockLanguageModelV3({ doStream: () => Promise.reject(new Error("Out of cheese")) });
  const error = await failure((await openModel({ model })).reply(question));
  expect(error).toMatchObject({ code: "model_failed", message: expect.stringContaining("Out of cheese") });
  expect(model.doStreamCalls).toHaveLength(1);
});
