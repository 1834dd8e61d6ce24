import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { createParser } from "eventsource-parser";
import { proxiedFetch } from "../proxy.js";
import { checked } from "./http.js";

/** How long a server has to end a response that it has said is complete. */
const LINGER_MS = 100;
const LAST_EVENT = /^(message_stop|response\.(completed|incomplete|failed))$/;

/** Each object in a stream of server-sent events, up to and with "[DONE]". */
export async function* readEvents<T>(body: Readable, alive: () => void): AsyncGenerator<T | "[DONE]"> {
  const events: string[] = [];
  const parser = createParser({
    // Some servers leave out the blank line between events.
    onEvent: ({ data }) => events.push(...data.split(/(?<=\})\n(?=\{|\[DONE\])/)),
    // llama.cpp reports in a field named "error". Any other stray line that is not a field is read as data.
    onError: ({ field = "", value, line = "" }) => {
      if (field === "error") events.push(`{"error":${value}}`);
      else if (/^\s*[{<]/.test(line)) events.push(line);
    },
  });
  try {
    for await (const piece of piecesOf(body)) {
      alive();
      parser.feed(piece);
      for (const data of events.splice(0).map((event) => event.trim())) {
        if (data === "[DONE]") return yield data;
        if (data) yield checked<T>(data);
      }
    }
  } finally {
    release(body);
  }
}

/** Each object in a stream of JSON lines. */
export async function* readLines<T>(body: Readable, alive: () => void): AsyncGenerator<T> {
  const lines = createInterface({ input: body.on("data", alive) });
  try {
    for await (const line of lines) {
      if (line.trim()) yield checked<T>(line);
    }
  } finally {
    // Left open, it would throw the error of a connection that drops later.
    lines.close();
    release(body);
  }
}

async function* piecesOf(body: Readable): AsyncGenerator<string> {
  yield* body.setEncoding("utf8").iterator({ destroyOnReturn: false });
  // A last event counts even if the blank line after it is missing.
  yield "\n\n";
}

/** A response that is read to its end leaves its connection free for the next request. One that stays open is cut. */
function release(body: Readable): void {
  body.on("error", () => {}).resume();
  setTimeout(() => body.destroy(), LINGER_MS).unref();
}

/** `fetch` for the AI SDK, which reads a stream until it closes: this one closes after the reply's last event. */
export async function fetchEvents(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await proxiedFetch(url, init);
  if (!response.ok || !response.body) return response;
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let complete = false;
  const parser = createParser({
    onEvent: ({ event, data }) => {
      complete ||= data === "[DONE]" || LAST_EVENT.test(event ?? /"type":\s*"([^"]*)"/.exec(data)?.[1] ?? "");
    },
  });
  const body = new ReadableStream({
    async pull(controller) {
      const { value, done } = await reader.read();
      if (done) return controller.close();
      controller.enqueue(value);
      parser.feed(decoder.decode(value, { stream: true }));
      if (!complete) return;
      controller.close();
      reader.read().catch(() => {});
      setTimeout(() => reader.cancel().catch(() => {}), LINGER_MS).unref();
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}
