import { withinBudget } from "../agent/budget.js";
import { ModelError } from "../errors.js";
import { wholeNumber } from "../gateway/limits.js";
import type { Model, ModelEvent } from "../model/model.js";
import { chooseProvider, openModel } from "../model/open.js";
import type { Provider } from "../model/options.js";
import type { Usage } from "../store/turn.js";
import type { Options } from "./options.js";

export { proxiedFetch } from "../model/proxy.js";

/** A model that counts what one turn uses. */
export interface MeteredModel extends Model {
  usage: Usage;
}

/** Opens a session's model for each turn, and remembers what earlier turns learned of it. */
export class SessionModel {
  #announced: string | undefined;
  readonly #withoutTools = new Set<string>();

  async open(options: Options): Promise<MeteredModel> {
    const { onEvent, baseUrl } = options;
    const model = await openModel(options, options);
    const { name } = model;
    const budget = options.tokenBudget === undefined ? Infinity : wholeNumber("tokenBudget", options.tokenBudget);
    // A question takes two calls or more, and each carries the schema, which is sized by the context.
    const mostContext = Math.max(1024, Math.floor(budget / 2));
    if (name !== this.#announced) onEvent?.({ type: "model", name });
    this.#announced = name;

    const id = JSON.stringify([name, baseUrl]);
    const usage: Usage = { calls: 0, inputTokens: 0, outputTokens: 0 };
    return {
      name,
      get contextTokens() {
        return Math.min(model.contextTokens, mostContext);
      },
      callsTools: model.callsTools && !this.#withoutTools.has(id),
      usage,
      reply: async (request) => {
        const reply = await model.reply(withinBudget(request, budget, usage)).catch((error) => {
          if (error instanceof ModelError && error.code === "model_no_tools") this.#withoutTools.add(id);
          throw error;
        });
        usage.calls++;
        usage.inputTokens += reply.inputTokens;
        usage.outputTokens += reply.outputTokens;
        onEvent?.({ type: "usage", inputTokens: reply.inputTokens, outputTokens: reply.outputTokens });
        return reply;
      },
    };
  }
}

/**
 * Has the model say a word, or throws the reason why it cannot. A download is stopped as soon as it begins: `ready` is
 * false for a built-in model that is still to be fetched.
 */
export async function probeModel(options: Options): Promise<{ ready: boolean; text: string }> {
  const { fetching, signal, onEvent } = withoutFetching(options);
  try {
    const model = await openModel(options, { onEvent, signal });
    const messages = [{ role: "user" as const, text: "Ready?" }];
    await model.reply({ system: "Reply with one word.", messages, maxTokens: 16, signal });
    return { ready: true, text: `${model.name} answers.` };
  } catch (error) {
    options.signal?.throwIfAborted();
    const unfetched = "The built-in model is not ready yet. The first question will fetch and prepare it.";
    if (fetching.aborted) return { ready: false, text: unfetched };
    if (!(error instanceof ModelError && error.code === "runtime_missing")) throw error;
    return { ready: false, text: `${error.message} At a terminal, the first question offers to install it.` };
  }
}

/** For opening a model only if it is at hand: `fetching` and `signal` fire as soon as a download begins. */
export function withoutFetching({ signal }: Options): {
  fetching: AbortSignal;
  signal: AbortSignal;
  onEvent(event: ModelEvent): void;
} {
  const fetching = new AbortController();
  return {
    fetching: fetching.signal,
    signal: AbortSignal.any([fetching.signal, ...(signal ? [signal] : [])]),
    onEvent: (event) => (event.type === "progress" ? fetching.abort() : undefined),
  };
}

/** What decides how much of a schema a model is shown. */
export type ModelOutline = Pick<Model, "contextTokens" | "callsTools">;

/** No weights are fetched or loaded to learn it. */
export async function outlineModel(options: Options & { model?: string | undefined }): Promise<ModelOutline> {
  const { signal } = options;
  const provider = await providerFor({ ...options, onEvent: undefined });
  if (provider !== "local") return openModel({ ...options, provider }, { signal });
  return { contextTokens: (await import("../model/local/engine.js")).CONTEXT_TOKENS, callsTools: false };
}

/** For a process that answers many questions, and should not look for a provider anew for each. */
export async function providerFor(options: Options & { model?: string | undefined }): Promise<Provider> {
  return options.provider ?? chooseProvider(options, options);
}

/** Throws `runtime_missing` unless the built-in model can run. */
export async function checkModelRuntime(): Promise<void> {
  (await import("../model/local/runtime.js")).findRuntime();
}

export async function installModelRuntime({ onEvent, signal }: Options): Promise<void> {
  await (await import("../model/local/runtime.js")).installRuntime(onEvent, signal);
}
