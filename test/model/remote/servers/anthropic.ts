import { sendEvents } from "../../../support/model-server.js";
import { KEY, type Provider, rule, sign } from "./strict.js";

/** What a thinking block is bound to: the system prompt, the tools and the messages before it, less marks for the cache. */
const prefixOf = ({ system, tools, messages }, end) =>
  sign(
    JSON.stringify([system, tools, messages.slice(0, end)], (key, value) =>
      key === "cache_control" ? undefined : value,
    ),
  );

export const anthropic: Provider = {
  options: (url) => ({ provider: "anthropic", baseUrl: url, apiKey: KEY }),
  handler(next) {
    const signed = new Map<string, string>();
    let ids = 0;
    return ({ path, headers, body }, response) => {
      const check = (holds, message, status = 400) =>
        rule(holds, message, status, { type: "error", error: { type: "invalid_request_error", message } });
      check(path === "/v1/messages", "Not found", 404);
      check(headers["x-api-key"] === KEY || headers.authorization === `Bearer ${KEY}`, "invalid x-api-key", 401);
      check(headers["anthropic-version"], "anthropic-version: header is required");
      check(body.max_tokens > 0, "max_tokens: Field required");
      check(
        JSON.stringify(body).split('"cache_control"').length <= 5,
        "A maximum of 4 blocks with cache_control may be provided.",
      );
      check(body.messages.at(-1).role === "user", "This model does not support assistant message prefill.");
      for (const [at, { content }] of body.messages.entries()) {
        const prefix = prefixOf(body, at);
        for (const block of content) {
          check(block.type !== "text" || block.text.trim(), "text content blocks must be non-empty");
          check(
            block.type !== "thinking" || block.signature === prefix,
            "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
          );
          if (block.type !== "tool_use") continue;
          check(body.tools, "Requests which include `tool_use` blocks must define `tools`.");
          check(
            body.messages[at + 1].content.some(({ tool_use_id }) => tool_use_id === block.id),
            "`tool_use` ids were found without `tool_result` blocks",
          );
          // Claude would accept this, and think it all again.
          check(
            signed.get(block.id) !== prefix || content[0].type === "thinking",
            "Thinking that still holds was dropped.",
          );
        }
      }

      const step = next(Boolean(body.tools));
      const signature = prefixOf(body, body.messages.length);
      const toCall = (sql) => {
        const id = `toolu_${ids++}`;
        signed.set(id, signature);
        return [
          { type: "tool_use", id, name: "run_query", input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify({ sql }) },
        ];
      };
      const blocks = [
        [
          { type: "thinking", thinking: "" },
          { type: "signature_delta", signature },
        ],
        ...(typeof step === "string"
          ? [
              [
                { type: "text", text: "" },
                { type: "text_delta", text: step },
              ],
            ]
          : step.map(toCall)),
      ];
      // The response is left open, as some gateways leave it.
      sendEvents(response, [
        {
          type: "message_start",
          message: { id: "msg", role: "assistant", model: body.model, usage: { input_tokens: 9 } },
        },
        ...blocks.flatMap(([content_block, delta], index) => [
          { type: "content_block_start", index, content_block },
          { type: "content_block_delta", index, delta },
          { type: "content_block_stop", index },
        ]),
        {
          type: "message_delta",
          delta: { stop_reason: typeof step === "string" ? "end_turn" : "tool_use" },
          usage: { output_tokens: 1 },
        },
        { type: "message_stop" },
      ]);
    };
  },
};
