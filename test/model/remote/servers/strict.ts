import { createHash } from "node:crypto";
import { onTestFinished } from "vitest";
import { sendJson, startHttpServer } from "../../../support/model-server.js";

// Servers that refuse what their provider refuses, in its words. The model behind each is a script.

/** What the model does in one reply: it runs these statements at once, or answers. */
export type Step = string[] | string;

export interface Provider {
  /** pgtalk's options for a server at this address, as docs/models.md has them. */
  options(url: string): object;
  /** Makes the handler of one server. `next` is called once for each request that passes the rules. */
  handler(next: (offersTools: boolean) => Step): (request, response) => void;
}

export const KEY = "topsecret";

class Refused {
  constructor(
    readonly status: number,
    readonly message: string,
    readonly body: unknown,
  ) {}
}

export function rule(holds: unknown, message: string, status = 400, body: unknown = { error: { message } }): void {
  if (!holds) throw new Refused(status, message, body);
}

export const sign = (value: unknown) => createHash("sha256").update(JSON.stringify(value)).digest("base64");
export const tokensOf = (value: unknown) => Math.ceil(JSON.stringify(value).length / 4);

export async function startProvider(provider: Provider, next: (offersTools: boolean) => Step) {
  const refusals: string[] = [];
  const handle = provider.handler(next);
  const server = await startHttpServer((request, response) => {
    try {
      handle(request, response);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      refusals.push(error.message);
      sendJson(response, error.status, error.body);
    }
  });
  onTestFinished(server.close);
  return { ...server, refusals, options: provider.options(server.url) };
}
