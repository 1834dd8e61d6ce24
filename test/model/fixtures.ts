import { afterEach, onTestFinished, vi } from "vitest";
import type { ModelEvent, ModelRequest } from "../../src/model/model.js";
import { startHttpServer } from "../support/model-server.js";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

export const question: ModelRequest = { system: "Rules.", messages: [{ role: "user", text: "How many?" }] };

export const tools = [
  {
    name: "run_query",
    description: "Runs SQL.",
    parameters: { type: "object", properties: { sql: { type: "string" } } },
  },
];

/** The request that follows a reply with one call. */
export function after(reply, result = "3"): ModelRequest {
  const said = { role: "assistant" as const, text: reply.text, calls: reply.calls, raw: reply.raw };
  const messages = [...question.messages, said, { role: "tool" as const, call: reply.calls[0], text: result }];
  return { ...question, tools, messages };
}

/** A server for one test. It uses each handler in turn, and the last one from then on. */
export async function serve(...handlers) {
  let turn = 0;
  const server = await startHttpServer((request, response) =>
    handlers[Math.min(turn++, handlers.length - 1)](response, request),
  );
  onTestFinished(server.close);
  return server;
}

export async function closedUrl() {
  const server = await startHttpServer(() => {});
  await server.close();
  return server.url;
}

export function listen() {
  const events: ModelEvent[] = [];
  const pieces: string[] = [];
  return { events, pieces, onEvent: (event) => void events.push(event), onText: (piece) => void pieces.push(piece) };
}

export const failure = (work: Promise<unknown>): Promise<any> =>
  work.then(
    () => Promise.reject(new Error("It did not fail.")),
    (error) => error,
  );
