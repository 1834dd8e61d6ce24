import type { Conversation } from "../../agent/conversation.js";
import { listEdits, undoEdit } from "../../edit/undo.js";
import { UsageError } from "../../errors.js";
import { type Database, gatewayFor } from "../../gateway/database.js";
import type { Kind } from "../../gateway/rows.js";
import { renderTable } from "../../render/table.js";
import { clipped, localTime } from "../commands/sessions.js";
import { type Context, inquiryOptions } from "../context.js";
import { withConversation, withDatabase } from "../database.js";
import { print, printJson, say, screenOf, showStatus, tell } from "../screen.js";
import { type EditFlags, Review } from "./review.js";

export async function undo(
  context: Context,
  id: string | undefined,
  flags: EditFlags & { list?: boolean },
): Promise<unknown> {
  if (!flags.list) return withConversation(context, (...opened) => undoTurn(context, ...opened, id, flags));
  if (id !== undefined) throw new UsageError("wrong_usage", "Give an id or --list, not both.");
  return withDatabase(context, (database) => list(context, database));
}

/** Previews an undo, asks, applies it and gives the exit status. */
export async function undoTurn(
  context: Context,
  conversation: Conversation,
  database: Database,
  id: string | undefined,
  flags: EditFlags = {},
): Promise<number> {
  const options = inquiryOptions(context);
  const review = new Review(context, flags, "undo");
  showStatus("Trying the undo");
  const result = await undoEdit(gatewayFor(database, options), id, review.confirm);
  const { answer, applied, warnings } = result;
  const usage = { calls: 0, inputTokens: 0, outputTokens: 0 };
  if (applied)
    await conversation.record({ kind: "undo", question: result.id, answer, results: [], warnings, usage }, options);
  if (context.json) printJson(applied ? result : { ...result, preview: review.preview });
  else say(answer, applied ? "green" : undefined);
  if (!applied && review.excuse) tell(review.excuse);
  return applied ? 0 : 1;
}

async function list(context: Context, database: Database): Promise<void> {
  const gateway = gatewayFor(database, inquiryOptions(context));
  const { edits, warnings } = await listEdits(gateway);
  for (const warning of warnings) tell(warning, "yellow");
  if (context.json) return printJson({ edits, warnings });
  if (edits.length === 0) return tell(`The journal has no edit on ${gateway.label}.`);
  const columns = ["id", "when", "state", "instruction", "changes"];
  const kinds: Kind[] = ["text", "time", "text", "text", "text"];
  const cells = edits.map((edit) => [edit.id, localTime(edit.at), edit.state, clipped(edit.instruction), edit.summary]);
  print(renderTable({ columns, kinds, cells, truncated: false }, screenOf()));
}
