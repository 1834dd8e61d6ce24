import { onTestFinished } from "vitest";
import { answer } from "../../src/index.js";
import { startModelServer } from "../support/model-server.js";

/** A scripted model for one test: the `options` that name it, and what it was sent. */
export async function scripted(script: Parameters<typeof startModelServer>[0]) {
  const { url, requests, close } = await startModelServer(script);
  onTestFinished(close);
  const events: any[] = [];
  const options = { baseUrl: url, model: "scripted", contextTokens: 128_000, onEvent: (event) => events.push(event) };
  return {
    options,
    requests,
    events,
    /** The system prompt of the first request. */
    system: (): string => requests[0].messages[0].content,
    /** The last message of each later request: a tool's result, or a complaint. */
    told: (): string[] => requests.slice(1).map(({ messages }) => messages.at(-1).content),
  };
}

export async function ask(source, question: string, script, options = {}) {
  const model = await scripted(script);
  return { ...model, result: await answer(source, question, { ...model.options, ...options }) };
}

/** What a model reads after making one call. */
export async function toolText(source, call, options = {}) {
  const reply = typeof call === "string" ? { sql: call } : call;
  return (await ask(source, "Look.", [reply, "Done."], options)).told()[0];
}

/** A server that has no tool calling, whose model replies with `sql` whatever it is asked. */
export function withoutTools(sql: () => string) {
  return (body) => {
    if (body.tools) throw new Error("this model does not support tools");
    return `\`\`\`sql\n${sql()}\n\`\`\``;
  };
}
