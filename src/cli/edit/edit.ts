import * as app from "../../app/edit.js";
import type { Session } from "../../app/session.js";
import { type Context, queryOptions, withModel } from "../context.js";
import { withSession } from "../database.js";
import { textOf } from "../input.js";
import { printJson, say, showStatus, tell } from "../screen.js";
import { type EditFlags, Review } from "./review.js";

export async function edit(context: Context, words: string[], flags: EditFlags): Promise<number> {
  const instruction = await textOf(words, context.signal);
  return withSession(context, (session) => editTurn(context, session, instruction, flags));
}

/** Takes an instruction from the model's plan to the report, and gives the exit status. */
export async function editTurn(
  context: Context,
  session: Session,
  instruction: string,
  flags: EditFlags = {},
): Promise<number> {
  const review = new Review(context, flags, "edit");
  const own = { confirm: review.confirm, maxChanges: context.settings.maxChanges };
  const answer = await withModel(context, (options) => app.edit(session, instruction, { ...options, ...own }));
  return report(context, answer, review, flags);
}

/** `sql --write`. */
export async function write(context: Context, words: string[], flags: EditFlags): Promise<number> {
  const statement = await textOf(words, context.signal);
  return withSession(context, async (session) => {
    const review = new Review(context, flags, "edit");
    const own = { confirm: review.confirm, maxChanges: context.settings.maxChanges };
    showStatus("Trying it");
    return report(
      context,
      await app.write(session, statement, { ...queryOptions(context), notes: undefined, ...own }),
      review,
      flags,
    );
  });
}

function report(
  { json, settings }: Context,
  result: app.EditAnswer,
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
