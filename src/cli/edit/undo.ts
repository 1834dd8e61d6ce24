import type { Session } from "../../app/session.js";
import * as app from "../../app/undo.js";
import { UsageError } from "../../errors.js";
import type { Kind } from "../../gateway/rows.js";
import { renderTable } from "../../render/table.js";
import { safeText } from "../../render/terminal.js";
import { clipped, localTime } from "../commands/sessions.js";
import { type Context, queryOptions } from "../context.js";
import { withEditSession } from "../database.js";
import { print, printJson, say, screenOf, showStatus, tell } from "../screen.js";
import { type EditFlags, Review } from "./review.js";

export async function undo(
  context: Context,
  id: string | undefined,
  flags: EditFlags & { list?: boolean; sql?: boolean },
): Promise<unknown> {
  if (flags.list && (id !== undefined || flags.sql)) {
    throw new UsageError("wrong_usage", `Give ${flags.sql ? "--sql" : "an id"} or --list, not both.`);
  }
  return withEditSession<unknown>(context, (session) => {
    if (flags.list) return listTurn(context, session);
    return flags.sql ? printScript(context, session, id) : undoTurn(context, session, id, flags);
  });
}

/** Previews an undo, asks, applies it and gives the exit status. */
export async function undoTurn(
  context: Context,
  session: Session,
  id: string | undefined,
  flags: EditFlags = {},
): Promise<number> {
  const review = new Review(context, flags, "undo");
  showStatus("Trying the undo");
  const result = await review.watch(app.undo(session, id, { ...queryOptions(context), confirm: review.confirm }));
  const { answer, applied } = result;
  if (context.json) printJson(applied ? result : { ...result, preview: review.preview });
  else say(answer, applied ? "green" : undefined);
  if (!applied && review.excuse) tell(review.excuse);
  return applied ? 0 : 1;
}

export async function listTurn(context: Context, session: Session): Promise<void> {
  const { edits, warnings } = await app.editHistory(session, queryOptions(context));
  for (const warning of warnings) tell(warning, "yellow");
  if (context.json) return printJson({ edits, warnings });
  if (edits.length === 0) return tell(`The journal has no edit on ${session.gateway().label}.`);
  const columns = ["id", "when", "state", "by", "instruction", "changes"];
  const kinds: Kind[] = ["text", "time", "text", "text", "text", "text"];
  const cells = edits.map(
    ({ id, at, state, appliedBy = "", person = appliedBy, proposal, undone, instruction, summary }) => [
      id,
      localTime(at),
      state === "undone" && undone?.by ? `undone by ${undone.person ?? undone.by}` : state,
      proposal ? `${person}, proposed by ${proposal.person ?? proposal.by}` : person,
      clipped(instruction),
      summary,
    ],
  );
  print(renderTable({ columns, kinds, cells, truncated: false }, screenOf()));
}

async function printScript(context: Context, session: Session, id: string | undefined): Promise<void> {
  showStatus("Trying the undo");
  const script = await app.undoScript(session, id, queryOptions(context));
  if (context.json) return printJson(script);
  for (const warning of script.warnings) tell(`Warning: ${warning}`, "yellow");
  // A file or a pipe gets the text exactly, as psql must.
  print(process.stdout.isTTY ? safeText(script.sql.trimEnd()) : script.sql.trimEnd());
}
