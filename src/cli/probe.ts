import { ModelError, PgtalkError } from "../errors.js";
import type { Model, ModelEvent } from "../model/model.js";
import { chooseProvider, openModel } from "../model/open.js";
import { type Context, modelOptions } from "./context.js";
import { tell } from "./screen.js";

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

/** The least that a hosted model holds. */
const USUAL_CONTEXT = 32_768;

/** What decides how much of a schema the chosen model is shown. No weights are fetched or loaded to learn it. */
export async function outlineModel(context: Context): Promise<Pick<Model, "contextTokens" | "callsTools">> {
  const { settings, signal } = context;
  try {
    const options = modelOptions(context);
    const provider = settings.provider ?? (await chooseProvider({ ...options, model: settings.model }, { signal }));
    if (provider !== "local") return await openModel({ ...options, provider }, { signal });
    return { contextTokens: (await import("../model/local/engine.js")).CONTEXT_TOKENS, callsTools: false };
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof PgtalkError)) throw error;
    tell(`${error.message} This is what a model that calls tools would be shown.`, "yellow");
    return { contextTokens: settings.contextTokens ?? USUAL_CONTEXT, callsTools: true };
  }
}
