import { ModelError } from "../errors.js";
import { estimateTokens, type ModelRequest } from "../model/model.js";
import type { Usage } from "../store/turn.js";

/** A reply with less room than this could hold no statement. */
const LEAST_REPLY = 32;
const USUAL_REPLY = 4096;

/** The request with its reply held to what is left of a question's budget. One that would pass it is not sent. */
export function withinBudget(request: ModelRequest, budget: number, usage: Usage): ModelRequest {
  if (budget === Infinity) return request;
  const { system, addendum, examples, messages, tools, maxTokens } = request;
  const used = usage.inputTokens + usage.outputTokens;
  const turns = [...(examples ?? []), ...messages].map((each) => [each.text, each.role === "assistant" && each.calls]);
  const needed = estimateTokens(system + JSON.stringify([addendum, turns, tools]));
  const left = budget - used - needed;
  if (left >= LEAST_REPLY) return left < (maxTokens ?? USUAL_REPLY) ? { ...request, maxTokens: left } : request;
  throw new ModelError(
    "token_budget",
    `The question was stopped at its budget of ${budget} tokens: it had used ${used}, and the next call needs about ${needed}. Ask something simpler, or raise tokenBudget.`,
  );
}
