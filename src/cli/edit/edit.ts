import type { EditAnswer, EditOptions } from "../../app/edit-review.js";
import type { Session } from "../../app/session.js";
import { confirmAfterStdin } from "../confirm.js";
import { type Context, queryOptions, withModel } from "../context.js";
import { withEditSession } from "../database.js";
import { textOf, untrimmedTextOf } from "../input.js";
import { printJson, say, showStatus, tell } from "../screen.js";
import { type EditFlags, Review } from "./review.js";

export async function edit(context: Context, words: string[], flags: EditFlags): Promise<number> {
  const instruction = await textOf(words, context.signal);
  return withEditSession(context, (session) => editTurn(asking(context, words), session, instruction, flags));
}

/** Takes an instruction from the model's plan to the report, and gives the exit status. */
export async function editTurn(
  context: Context,
  session: Session,
  instruction: string,
  flags: EditFlags = {},
): Promise<number> {
  const app = await import("../../app/edit.js");
  return reviewEdit(context, flags, (own) =>
    withModel(context, (options) => app.edit(session, instruction, { ...options, ...own })),
  );
}

/** `sql --write`. */
export async function write(context: Context, words: string[], flags: EditFlags): Promise<number> {
  const script = await untrimmedTextOf(words, context.signal);
  const { editScript } = await import("../../app/edit-script.js");
  return withEditSession(context, (session) => {
    showStatus("Trying it");
    return reviewEdit(asking(context, words), flags, (own) =>
      editScript(session, script, { ...queryOptions(context), ...own }),
    );
  });
}

/** Runs an edit with the options that the flags stand for, reports how it ended and gives the exit status. */
export async function reviewEdit(
  context: Context,
  flags: EditFlags,
  work: (options: EditOptions) => Promise<EditAnswer>,
): Promise<number> {
  const review = new Review(context, flags, "edit");
  const own = { confirm: review.confirm, maxChanges: context.settings.maxChanges, propose: flags.propose };
  const result = await review.watch(work(own));
  const { preview, excuse } = review;
  const { answer, applied, undoId, proposalId } = result;
  const isProposed = !!flags.propose && proposalId !== undefined;
  if (context.json) printJson(applied ? result : { ...result, preview });
  else {
    say(answer, applied ? "green" : undefined);
    if (!preview) review.printNotes(result);
    if (undoId) say(`To take it back: ${commandFor("undo", context, flags)} ${undoId}`, "dim");
    if (isProposed) say(`To apply it: ${commandFor("apply", context, flags)} ${proposalId}`, "dim");
  }
  if (!applied && !isProposed && excuse) tell(excuse);
  return applied || isProposed || (flags.dryRun && preview && !preview.gaps) ? 0 : 1;
}

function commandFor(name: string, { settings }: Context, { inChat }: EditFlags): string {
  return inChat ? `/${name}` : `pgtalk ${name}${settings.demo ? " --demo" : ""}`;
}

/** Input that came on stdin has used it up, and the person is still at the terminal. */
function asking(context: Context, words: string[]): Context {
  return words.join(" ") === "-" ? { ...context, confirm: confirmAfterStdin(context.signal) } : context;
}
