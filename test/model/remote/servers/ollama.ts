import { sendJson } from "../../../support/model-server.js";
import { KEY, type Provider, rule, tokensOf } from "./strict.js";

/** Ollama's own API, as ollama.com serves it, with a model that thinks. */
export const ollama: Provider = {
  options: (url) => ({ provider: "ollama", baseUrl: url, model: "qwen3", apiKey: KEY }),
  handler:
    (next) =>
    ({ path, headers, body }, response) => {
      const check = (holds, error, status = 400) => rule(holds, error, status, { error });
      check(headers.authorization === `Bearer ${KEY}`, "unauthorized", 401);
      const model_info = { "general.architecture": "qwen3", "qwen3.context_length": 40_960 };
      if (path === "/api/show")
        return sendJson(response, 200, { capabilities: ["completion", "tools", "thinking"], model_info });
      check(path === "/api/chat", "404 page not found", 404);
      check(
        tokensOf([body.messages, body.tools]) < body.options.num_ctx,
        "the input length exceeds the context length",
      );
      for (const { tool_calls, thinking } of body.messages.filter((message) => message.tool_calls)) {
        check(
          tool_calls.every((call) => typeof call.function.arguments === "object"),
          "json: cannot unmarshal string into arguments",
        );
        // Ollama would accept this, and the model would have lost its train of thought.
        check(thinking === "Let me see.", "The thinking was dropped.");
      }

      const step = next(Boolean(body.tools));
      const toCall = (sql) => ({ function: { name: "run_query", arguments: { sql } } });
      const said = typeof step === "string" ? { content: step } : { tool_calls: step.map(toCall) };
      const lines = [{ thinking: "Let me" }, { thinking: " see." }, said].map((message) => ({ message }));
      response.write(
        [...lines, { done: true, done_reason: "stop" }].map((line) => `${JSON.stringify(line)}\n`).join(""),
      );
    },
};
