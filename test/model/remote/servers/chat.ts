import { isDeepStrictEqual } from "node:util";
import { sendEvents, sendJson } from "../../../support/model-server.js";
import { KEY, type Provider, rule, sign, tokensOf } from "./strict.js";

// The providers that speak Chat Completions.

const delta = (delta, finish_reason: string | null = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const withCalls = (body) => body.messages.filter((message) => message.tool_calls);
const assistants = (body) => body.messages.filter(({ role }) => role === "assistant");

/** Each call as OpenAI streams it: its name, and then its arguments. */
const inPieces = (calls) =>
  calls.flatMap(({ id, function: { name, arguments: input } }, index) => [
    delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
    delta({ tool_calls: [{ index, function: { arguments: input } }] }),
  ]);

interface Dialect {
  path: string;
  model?: string;
  /** The models that it lists, if it needs no key. */
  local?: string[];
  rules(body, issued: Map<string, any>): void;
  /** The events of a reply with calls. What must come back goes into `issued`. */
  calls?(calls: any[], body, issued: Map<string, any>): unknown[];
}

function chatProvider({ path, model, local, rules, calls: streamCalls = inPieces }: Dialect): Provider {
  return {
    options: (url) => ({ baseUrl: url + path, model, apiKey: local ? undefined : KEY }),
    handler(next) {
      const issued = new Map();
      let ids = 0;
      return ({ path: asked, headers, body }, response) => {
        if (asked === `${path}/models`) return sendJson(response, 200, { data: local?.map((id) => ({ id })) });
        rule(asked === `${path}/chat/completions`, "Not found", 404);
        rule(local || headers.authorization === `Bearer ${KEY}`, "Invalid API Key", 401);
        rule((local ?? [model]).includes(body.model), `The model \`${body.model}\` does not exist.`, 404);
        const called = withCalls(body).flatMap(({ tool_calls }) => tool_calls.map(({ id }) => id));
        const answered = body.messages.flatMap(({ tool_call_id }) => tool_call_id ?? []);
        rule(isDeepStrictEqual(called, answered), "'tool_calls' must be followed by a tool message for each id");
        rule(body.tools?.length !== 0, "[] is too short - 'tools'");
        rule(body.tools || !body.tool_choice, "'tool_choice' is only allowed when 'tools' are specified");
        rules(body, issued);

        const step = next(Boolean(body.tools));
        const toCall = (sql) => ({
          id: `call_${ids++}`,
          function: { name: "run_query", arguments: JSON.stringify({ sql }) },
        });
        const events =
          typeof step === "string"
            ? [delta({ content: step }, "stop")]
            : [...streamCalls(step.map(toCall), body, issued), delta({}, "tool_calls")];
        sendEvents(response, [...events, { choices: [], usage: { prompt_tokens: 9, completion_tokens: 1 } }, "[DONE]"]);
        response.end();
      };
    },
  };
}

export const gemini = chatProvider({
  path: "/v1beta/openai",
  model: "gemini-flash-latest",
  rules(body) {
    const check = (holds, message) => rule(holds, message, 400, [{ error: { code: 400, message } }]);
    for (const { function: tool } of body.tools ?? []) {
      const empty = tool.parameters && Object.keys(tool.parameters.properties).length === 0;
      check(!empty, "parameters.properties: should be non-empty for OBJECT type");
    }
    for (const [first] of withCalls(body).map(({ tool_calls }) => tool_calls)) {
      const signature = first.extra_content?.google.thought_signature;
      check(signature, "Function call is missing a thought_signature in functionCall parts.");
      check(
        [sign(first.function), "skip_thought_signature_validator"].includes(signature),
        "Corrupted thought signature.",
      );
    }
  },
  // Whole calls, all at index 0 and with no id. Only the first is signed.
  calls: (calls) =>
    calls.map((call, at) => {
      const extra_content = at === 0 ? { google: { thought_signature: sign(call.function) } } : undefined;
      return delta({ tool_calls: [{ ...call, index: 0, id: "", extra_content }] });
    }),
});

export const deepSeek = chatProvider({
  path: "",
  model: "deepseek-flash",
  rules(body) {
    for (const { tool_calls, reasoning_content } of body.tools ? assistants(body) : []) {
      const whole = tool_calls ? reasoning_content === `I think ${tool_calls[0].id}` : reasoning_content !== undefined;
      rule(whole, "The `reasoning_content` in the thinking mode must be passed back to the API.");
    }
  },
  calls: (calls) => [
    ...["I think ", calls[0].id].map((reasoning_content) => delta({ content: null, reasoning_content })),
    ...inPieces(calls),
  ],
});

/** OpenRouter in front of Claude, whose thinking is signed together with all that came before it. */
export const openRouter = chatProvider({
  path: "/api/v1",
  model: "anthropic/claude-opus-5.5",
  rules(body, issued) {
    const check = (holds, raw) =>
      rule(holds, raw, 400, { error: { code: 400, message: "Provider returned error", metadata: { raw } } });
    check(body.tools || withCalls(body).length === 0, "toolConfig must be defined when using toolUse blocks");
    for (const [at, { tool_calls, reasoning_details }] of body.messages.entries()) {
      if (!tool_calls) continue;
      const expected = issued.get(tool_calls[0].id);
      const holds = expected[0].signature === sign([body.tools, body.messages.slice(0, at)]);
      check(
        isDeepStrictEqual(reasoning_details, holds ? expected : undefined),
        "Invalid `signature` in `thinking` block",
      );
    }
  },
  calls(calls, body, issued) {
    const block = { type: "reasoning.text", format: "anthropic-claude-v1", index: 0 };
    const signature = sign([body.tools, body.messages]);
    issued.set(calls[0].id, [{ ...block, text: "Let me see.", signature }]);
    const pieces = [{ text: "Let me", signature: "" }, { text: " see." }, { signature }];
    return [...pieces.map((piece) => delta({ reasoning_details: [{ ...block, ...piece }] })), ...inPieces(calls)];
  },
});

export const groq = chatProvider({
  path: "/openai/v1",
  model: "openai/gpt-oss-120b",
  rules(body) {
    for (const field of body.messages.flatMap(Object.keys)) {
      rule(["role", "content", "tool_calls", "tool_call_id"].includes(field), `property '${field}' is unsupported`);
    }
  },
  calls: (calls) => [delta({ reasoning: "Hm.", channel: "analysis" }), ...inPieces(calls)],
});

export const vllm = (context: number) =>
  chatProvider({
    path: "/v1",
    local: ["Qwen/Qwen3-8B"],
    rules(body) {
      const [prompt, output = 0] = [tokensOf([body.messages, body.tools]), body.max_tokens];
      const message = `This model's maximum context length is ${context} tokens. However, you requested ${output} output tokens and your prompt contains at least ${context - output + 1} input tokens.`;
      rule(prompt + output <= context, message);
      // Many chat templates insist on this.
      const roles = body.messages.map(({ role }) => role).join();
      rule(!/user,user|.,system/.test(roles), "Conversation roles must alternate user/assistant/user/assistant");
    },
  });

export const lmStudio = (context: number) =>
  chatProvider({
    path: "/v1",
    local: ["qwen/qwen3-8b", "text-embedding-nomic"],
    rules(body) {
      const prompt = tokensOf([body.messages, body.tools]);
      const error = `The number of tokens to keep from the initial prompt is greater than the context length (n_keep: ${prompt}>= n_ctx: ${context}).`;
      rule(prompt < context, error, 400, { error });
      const typed = (body.tools ?? []).every((tool) => tool.function.parameters?.properties);
      rule(typed, "function.parameters.properties: Required");
    },
  });
