import { answerOf } from "../../app/answer.js";
import * as app from "../../app/ask.js";
import { type Context, withModel } from "../context.js";
import { withSession } from "../database.js";
import { textOf } from "../input.js";
import { printJson, tell } from "../screen.js";
import { printTurn } from "../turn.js";

export async function ask(context: Context, words: string[], { output }: { output?: string }): Promise<void> {
  const question = await textOf(words, context.signal);
  const exports = output === undefined ? undefined : await import("../export.js");
  exports?.formatOf(output ?? "", context);
  await withSession(context, async (session) => {
    const turn = await withModel(context, (options) => app.ask(session, question, options));
    if (exports?.isStdout(output)) {
      const warnings = turn.warnings.map((warning) => `Warning: ${warning}`);
      tell([turn.answer, ...warnings, ...turn.results.map(({ sql }) => sql)].join("\n\n"));
    } else if (!context.json) printTurn(context, turn);
    const title = session.gateway().label ?? "pgtalk";
    await exports?.exportTo(output ?? "", { turns: [turn], title, source: { session, context } });
    // Last, so that a failed export is the one object on stdout.
    if (context.json) printJson(answerOf(turn));
  });
}
