import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";
import type { Env } from "./api.js";
import { failureOf } from "./failure.js";

export const EVENT_STREAM = "text/event-stream";

/** Proxies drop a connection that is silent for a minute, and some sooner. */
const KEEP_ALIVE_MS = 10_000;

const HEADERS = {
  "Content-Type": `${EVENT_STREAM}; charset=utf-8`,
  "Cache-Control": "no-store, no-transform",
  // Or nginx would hold the events back until the end.
  "X-Accel-Buffering": "no",
};

export function wantsEvents(c: Context): boolean {
  return c.req.header("accept")?.includes(EVENT_STREAM) ?? false;
}

/**
 * Sends what `work` emits, and then what it gives or an `error` event. The stream opens with the first event or with
 * `open`, so a refusal before that has its own status.
 */
export async function sendEvents(
  c: Context<Env>,
  work: (emit: (event: { type: string }) => void, open: () => void) => Promise<{ type: string }>,
): Promise<Response> {
  const { outgoing } = c.env;
  const write = (text: string): void => {
    if (outgoing.writableEnded || outgoing.destroyed) return;
    if (!outgoing.headersSent) outgoing.writeHead(200, HEADERS);
    outgoing.write(text);
  };
  const emit = (event: { type: string }): void => write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  const comment = (): void => write(": ping\n\n");
  const keepAlive = setInterval(comment, KEEP_ALIVE_MS);
  try {
    emit(await work(emit, comment));
  } catch (error) {
    if (!outgoing.headersSent) throw error;
    c.error = error as Error;
    emit({ type: "error", ...failureOf(error).body });
  } finally {
    clearInterval(keepAlive);
  }
  outgoing.end();
  return RESPONSE_ALREADY_SENT;
}
