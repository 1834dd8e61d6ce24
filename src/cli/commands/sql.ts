import type { Session } from "../../app/session.js";
import { runSql } from "../../app/sql.js";
import { jsonRows } from "../../gateway/rows.js";
import { type Context, queryOptions } from "../context.js";
import { withSession } from "../database.js";
import type { EditFlags } from "../edit/review.js";
import { textOf } from "../input.js";
import { print, printJson, showStatus } from "../screen.js";
import { renderRows } from "../turn.js";

export async function sql(context: Context, words: string[], flags: EditFlags & { write?: boolean }): Promise<unknown> {
  if (flags.write) return (await import("../edit/edit.js")).write(context, words, flags);
  const statement = await textOf(words, context.signal);
  return withSession(context, (session) => sqlTurn(context, session, statement));
}

export async function sqlTurn(context: Context, session: Session, statement: string): Promise<void> {
  showStatus("Running");
  const rows = await runSql(session, statement, queryOptions(context));
  if (context.json) printJson({ columns: rows.columns, rows: jsonRows(rows), truncated: rows.truncated });
  else print(renderRows(rows));
}
