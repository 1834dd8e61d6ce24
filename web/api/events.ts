import { createParser } from "eventsource-parser";
import { offline } from "./client.js";

/** The server writes every ten seconds. A connection that is silent for this long has died unnoticed. */
const SILENCE_MS = 35_000;

/** The JSON of each server-sent event. One that falls silent ends, and one that breaks throws `offline`, unless `signal` stopped it. */
export async function* events<T>(response: Response, signal?: AbortSignal): AsyncGenerator<T> {
  const reader = (response.body ?? new ReadableStream()).pipeThrough(new TextDecoderStream()).getReader();
  const ready: T[] = [];
  const parser = createParser({ onEvent: ({ data }) => ready.push(JSON.parse(data) as T) });
  try {
    for (;;) {
      const silence = setTimeout(() => reader.cancel().catch(() => {}), SILENCE_MS);
      const { done, value } = await reader.read().catch((error: unknown) => {
        throw signal?.aborted ? error : offline();
      });
      clearTimeout(silence);
      if (done) return;
      parser.feed(value);
      yield* ready.splice(0);
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}
