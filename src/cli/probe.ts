import { ModelError } from "../errors.js";
import type { ModelEvent } from "../model/model.js";
import { openModel } from "../model/open.js";
import { type Context, modelOptions } from "./context.js";

/** `ready` is false for a built-in model that is still to be fetched. */
interface Probe {
  ready: boolean;
  text: string;
}

/** Has the model say a word, or throws the reason why it cannot. A download is stopped as soon as it begins. */
export async function probeModel(context: Context): Promise<Probe> {
  const fetching = new AbortController();
  const signal = AbortSignal.any([context.signal, fetching.signal]);
  const onEvent = (event: ModelEvent): void => {
    if (event.type === "progress") fetching.abort();
  };
  try {
    const model = await openModel(modelOptions(context), { onEvent, signal });
    await model.reply({
      system: "Reply with one word.",
      messages: [{ role: "user", text: "Ready?" }],
      maxTokens: 16,
      signal,
    });
    return { ready: true, text: `${model.name} answers.` };
  } catch (error) {
    context.signal.throwIfAborted();
    if (fetching.signal.aborted) {
      return {
        ready: false,
        text: "The built-in model is not ready yet. The first question will fetch and prepare it.",
      };
    }
    if (!(error instanceof ModelError && error.code === "runtime_missing")) throw error;
    return { ready: false, text: `${error.message} At a terminal, the first question offers to install it.` };
  }
}
