import { answerOf } from "../../app/answer.js";
import * as app from "../../app/ask.js";
import { type Context, queryOptions, withModel } from "../context.js";
import { withSession } from "../database.js";
import { textOf } from "../input.js";
import { printJson } from "../screen.js";
import { printTurn } from "../turn.js";

export async function ask(context: Context, words: string[], { output }: { output?: string }): Promise<void> {
  const question = await textOf(words, context.signal);
  if (output !== undefined) (await import("../export.js")).formatOf(output);
  await withSession(context, async (session) => {
    const turn = await withModel(context, (options) => app.ask(session, question, options));
    if (!context.json) printTurn(context, turn);
    if (output !== undefined) {
      const gateway = await session.attachedGateway(queryOptions(context));
      await (await import("../export.js")).exportTo(output, {
        turns: [turn],
        title: gateway.label ?? "pgtalk",
        gateway,
      });
    }
    // Last, so that a failed export is the one object on stdout.
    if (context.json) printJson(answerOf(turn));
  });
}
