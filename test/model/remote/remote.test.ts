import { expect, it } from "vitest";
import { Refusal } from "../../../src/model/remote/faults.js";
import { remoteModel } from "../../../src/model/remote/remote.js";
import { failure, question } from "../fixtures.js";

const model = (rest, context = {}) =>
  remoteModel({ name: "test", contextTokens: 4096, callsTools: true, server: { label: "It" }, ...rest }, context);

it("gives up on a server that goes silent", async () => {
  const silent = model({ stallMs: 10, send: () => new Promise(() => {}) });
  expect((await failure(silent.reply(question))).code).toBe("model_timeout");
});

it("obeys an abort while it waits to try again", async () => {
  const abort = new AbortController();
  let tries = 0;
  const send = () => Promise.reject(new Refusal(`busy ${tries++}`, 429, "", { "retry-after": "59" }));
  const busy = model({ send }, { onEvent: () => setImmediate(() => abort.abort()) });
  expect(await failure(busy.reply({ ...question, signal: abort.signal }))).toBe(abort.signal.reason);
  expect(tries).toBe(1);
});

it("does not blame the server for an error in onText", async () => {
  const mine = new Error("mine");
  const onText = () => {
    throw mine;
  };
  const talking = model({ send: async (_, attempt) => attempt.write("Hi") });
  expect(await failure(talking.reply({ ...question, onText }))).toBe(mine);
});
