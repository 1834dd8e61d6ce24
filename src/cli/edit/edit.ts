import { answerOf } from "../../agent/answer.js";
import type { Conversation } from "../../agent/conversation.js";
import { type EditAnswer, runWrite } from "../../agent/editing.js";
import { type Context, inquiryOptions, withModel } from "../context.js";
import { withConversation } from "../database.js";
import { textOf } from "../input.js";
import { printJson, say, showStatus, tell } from "../screen.js";
import { type EditFlags, Review } from "./review.js";

export async function edit(context: Context, words: string[], flags: EditFlags): Promise<number> {
  const instruction = await textOf(words, context.signal);
  return withConversation(context, (conversation) => editTurn(context, conversation, instruction, flags));
}

/** Takes an instruction from the model's plan to the report, and gives the exit status. */
export async function editTurn(
  context: Context,
  conversation: Conversation,
  instruction: string,
  flags: EditFlags = {},
): Promise<number> {
  const review = new Review(context, flags, "edit");
  const own = { confirm: review.confirm, maxChanges: context.settings.maxChanges };
  const answer = await withModel(context, (options) => conversation.edit(instruction, { ...options, ...own }));
  return report(context, answer, review, flags);
}

/** `sql --write`. */
export async function write(context: Context, words: string[], flags: EditFlags): Promise<number> {
  const statement = await textOf(words, context.signal);
  return withConversation(context, async (conversation) => {
    const options = { ...inquiryOptions(context), notes: undefined };
    const review = new Review(context, flags, "edit");
    const own = { confirm: review.confirm, maxChanges: context.settings.maxChanges };
    showStatus("Trying it");
    const { finding, ...outcome } = await runWrite(await conversation.inquire(options), statement, own);
    const usage = { calls: 0, inputTokens: 0, outputTokens: 0 };
    const turn = { kind: "sql" as const, question: statement, ...finding, usage };
    await conversation.record(turn, options);
    return report(context, { ...answerOf(turn), ...outcome }, review, flags);
  });
}

function report(
  { json, settings }: Context,
  result: EditAnswer,
  { preview, excuse }: Review,
  { dryRun, inChat }: EditFlags,
): number {
  const { answer, applied, undoId, warnings } = result;
  if (json) printJson(applied ? result : { ...result, preview });
  else {
    say(answer, applied ? "green" : undefined);
    if (!preview) for (const warning of warnings) say(warning, "yellow");
    const command = inChat ? "/undo" : `pgtalk undo${settings.demo ? " --demo" : ""}`;
    if (undoId) say(`To take it back: ${command} ${undoId}`, "dim");
  }
  if (!applied && excuse) tell(excuse);
  return applied || (dryRun && preview) ? 0 : 1;
}
