import type { Session } from "../../app/session.js";
import { runSql } from "../../app/sql.js";
import { UsageError } from "../../errors.js";
import { jsonRows } from "../../gateway/rows.js";
import { type Context, queryOptions } from "../context.js";
import { withSession } from "../database.js";
import type { EditFlags } from "../edit/review.js";
import { textOf } from "../input.js";
import { print, printJson, showStatus } from "../screen.js";
import { renderRows } from "../turn.js";

export async function sql(
  context: Context,
  words: string[],
  flags: EditFlags & { write?: boolean; output?: string },
): Promise<unknown> {
  if (flags.output !== undefined) {
    if (flags.write)
      throw new UsageError("wrong_usage", "--output is for reads. With --write, --json gives what changed.");
    return sqlToFile(context, await textOf(words, context.signal), flags.output);
  }
  if (flags.write) return (await import("../edit/edit.js")).write(context, words, flags);
  const statement = await textOf(words, context.signal);
  return withSession(context, (session) => sqlTurn(context, session, statement));
}

async function sqlToFile(context: Context, statement: string, output: string): Promise<void> {
  const { exportQuery, exportTo, formatOf, holdsRows } = await import("../export.js");
  const format = formatOf(output, context);
  const rowCount = await withSession(context, async (session) => {
    if (holdsRows(format)) return exportQuery(output, statement, { session, context });
    const { cells } = await runSql(session, statement, queryOptions(context));
    await exportTo(output, { turns: session.turns.slice(-1), title: session.gateway().label ?? "pgtalk" });
    return cells.length;
  });
  if (context.json) printJson({ output, rowCount });
}

export async function sqlTurn(context: Context, session: Session, statement: string): Promise<void> {
  showStatus("Running");
  const rows = await runSql(session, statement, queryOptions(context));
  if (context.json) printJson({ columns: rows.columns, rows: jsonRows(rows), truncated: rows.truncated });
  else print(renderRows(rows));
}
