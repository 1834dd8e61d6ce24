import { briefFor } from "../agent/briefing.js";
import { chooseProvider, openModel } from "../model/open.js";
import { withoutFetching } from "./model.js";
import type { Options } from "./options.js";
import type { Session } from "./session.js";

/**
 * Has the built-in model read the part of its prompt that every question shares, while the user is still typing. It
 * calls no other model, downloads nothing, and never fails: the first question will report whatever is wrong.
 */
export async function readSchemaAhead(
  session: Session,
  given: Options & { model?: string | undefined },
): Promise<void> {
  const { signal, onEvent } = withoutFetching(given);
  const options = { ...given, signal, onEvent: undefined };
  try {
    if ((options.provider ?? (await chooseProvider(options, { signal }))) !== "local") return;
    const model = await openModel({ ...options, provider: "local" }, { signal, onEvent });
    const task = {
      kind: "question" as const,
      question: "?",
      model,
      earlier: [],
      past: [],
      context: await session.context(options),
    };
    const briefing = await briefFor(task);
    // Where not every table fits, each question has its own.
    if (briefing.omitted > 0) return;
    const { draftRequest } = await import("../agent/small/prompt.js");
    await model.reply({ ...draftRequest({ ...task, briefing, maxSteps: 1, wording: false }), maxTokens: 1 });
  } catch {}
}
