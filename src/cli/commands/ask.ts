import { gatewayFor } from "../../gateway/database.js";
import { type Context, inquiryOptions, withModel } from "../context.js";
import { withConversation } from "../database.js";
import { textOf } from "../input.js";
import { printJson } from "../screen.js";
import { printTurn } from "../turn.js";

export async function ask(context: Context, words: string[], { output }: { output?: string }): Promise<void> {
  const question = await textOf(words, context.signal);
  if (output !== undefined) (await import("../export.js")).formatOf(output);
  await withConversation(context, async (conversation, database) => {
    const answer = await withModel(context, (options) => conversation.ask(question, options));
    const turns = conversation.turns.slice(-1);
    if (!context.json) for (const turn of turns) printTurn(context, turn);
    if (output !== undefined) {
      const gateway = gatewayFor(database, inquiryOptions(context));
      await (await import("../export.js")).exportTo(output, { turns, title: gateway.label ?? "pgtalk", gateway });
    }
    // Last, so that a failed export is the one object on stdout.
    if (context.json) printJson(answer);
  });
}
