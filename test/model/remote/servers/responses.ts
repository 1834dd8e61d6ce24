import { sendEvents } from "../../../support/model-server.js";
import { KEY, type Provider, rule, sign } from "./strict.js";

// OpenAI and Azure, with a model of GPT-5.6 or later.

function responsesHandler(admit: (request) => void): Provider["handler"] {
  return (next) => {
    const cache = new Set<string>();
    let ids = 0;
    return (request, response) => {
      const { path, body } = request;
      admit(request);
      rule(
        !path.includes("/chat/completions"),
        `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. Please use /v1/responses instead.`,
      );
      rule(body.store === false, "This organization may not store responses.");
      rule(body.max_output_tokens >= 16, "Invalid 'max_output_tokens': integer below minimum value.");
      for (const tool of body.tools ?? [])
        rule(tool.strict === false, "Invalid schema: 'additionalProperties' is required");
      for (const [at, item] of body.input.entries()) {
        rule(item.type !== "item_reference", "Items are not persisted when `store` is set to false.", 404);
        rule(
          item.type !== "reasoning" || item.encrypted_content === sign(item.id),
          "The encrypted content could not be verified.",
        );
        if (item.type !== "function_call") continue;
        rule(
          /reasoning|function_call$/.test(body.input[at - 1].type),
          "Item was provided without its required 'reasoning' item.",
        );
        const answered = body.input.some(
          ({ type, call_id }) => type === "function_call_output" && call_id === item.call_id,
        );
        rule(answered, `No tool output found for function call ${item.call_id}.`);
      }

      // Only a prefix that ends at a breakpoint can be read from the cache.
      const end = body.input.findIndex(({ content }) => content?.at?.(-1).prompt_cache_breakpoint);
      const prefix = sign([body.prompt_cache_key, body.tools, body.input.slice(0, end + 1)]);
      request.readFromCache = end >= 0 && cache.has(prefix) ? JSON.stringify(body.input.slice(0, end + 1)) : "";
      cache.add(prefix);

      const step = next(Boolean(body.tools));
      const id = `rs_${ids++}`;
      const sealed = body.include?.includes("reasoning.encrypted_content") ? sign(id) : undefined;
      const toCall = (sql) => ({
        type: "function_call",
        id: `fc_${ids}`,
        call_id: `call_${ids++}`,
        name: "run_query",
        arguments: JSON.stringify({ sql }),
      });
      const items = [
        { type: "reasoning", id, encrypted_content: sealed },
        ...(typeof step === "string" ? [{ type: "message", id: "msg" }] : step.map(toCall)),
      ];
      // The response is left open, as some gateways leave it.
      sendEvents(response, [
        { type: "response.created", response: { id: "resp", created_at: 1, model: body.model } },
        ...items.flatMap((item, output_index) => [
          { type: "response.output_item.added", output_index, item },
          ...(item.type === "message"
            ? [{ type: "response.output_text.delta", output_index, item_id: "msg", delta: step }]
            : []),
          { type: "response.output_item.done", output_index, item: { ...item, status: "completed" } },
        ]),
        { type: "response.completed", response: { usage: { input_tokens: 9, output_tokens: 1 } } },
      ]);
    };
  };
}

export const openAi: Provider = {
  options: (url) => ({ baseUrl: `${url}/v1`, api: "responses", apiKey: KEY }),
  handler: responsesHandler(({ path, headers }) => {
    rule(path.startsWith("/v1/"), "Not found", 404);
    rule(headers.authorization === `Bearer ${KEY}`, "Incorrect API key provided", 401);
  }),
};

/** By the address that Azure's portal gives. */
export const azure: Provider = {
  options: (url) => ({
    baseUrl: `${url}/openai/responses?api-version=2025-04-01-preview`,
    model: "gpt-6.1-sol",
    apiKey: KEY,
  }),
  handler: responsesHandler(({ path, headers }) => {
    rule(/^\/openai\/(responses|chat\/completions)\?api-version=[\w-]+$/.test(path), "Resource not found", 404);
    rule(headers["api-key"] === KEY && !headers.authorization, "Access denied due to invalid subscription key", 401);
  }),
};
