import { createParser } from "eventsource-parser";
import { ApiError, type ErrorBody, offline } from "./client.js";

type Failed = { type: "error"; error: ErrorBody };

/** The server writes every ten seconds. A connection that is silent for this long has died unnoticed. */
const SILENCE_MS = 35_000;

/**
 * The JSON of each server-sent event. An `error` event is thrown. A stream that breaks throws `offline`, unless `signal`
 * stopped it, and one that falls silent ends.
 */
export async function* events<T extends { type: string }>(
  response: Response,
  signal?: AbortSignal,
): AsyncGenerator<Exclude<T, Failed>> {
  const reader = (response.body ?? new ReadableStream()).pipeThrough(new TextDecoderStream()).getReader();
  const ready: (Exclude<T, Failed> | Failed)[] = [];
  const parser = createParser({ onEvent: ({ data }) => ready.push(JSON.parse(data)) });
  try {
    for (;;) {
      const silence = setTimeout(() => reader.cancel().catch(() => {}), SILENCE_MS);
      const { done, value } = await reader
        .read()
        .catch((error: unknown) => {
          throw signal?.aborted ? error : offline();
        })
        .finally(() => clearTimeout(silence));
      if (done) return;
      parser.feed(value);
      for (const event of ready.splice(0)) {
        if (isError(event)) throw new ApiError(response.status, event.error);
        yield event;
      }
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

function isError(event: { type: string }): event is Failed {
  return event.type === "error";
}
