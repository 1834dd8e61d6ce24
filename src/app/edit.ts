import { runAgent } from "../agent/agent.js";
import { type EditOptions, type EditOutcome, runEdit, runWrite } from "../agent/editing.js";
import { type Answer, answerOf } from "./answer.js";
import { prepareTask, turnOf } from "./ask.js";
import type { Options } from "./options.js";
import type { Session } from "./session.js";

export interface EditAnswer extends Answer, EditOutcome {}

/** Changes data as an instruction says. */
export async function edit(session: Session, text: string, options: Options & EditOptions = {}): Promise<EditAnswer> {
  const task = await prepareTask(session, text, options, "edit");
  const { finding, ...outcome } = await runEdit(task, runAgent, session.options(options));
  return { ...answerOf(await session.record({ ...turnOf(task), ...finding }, options)), ...outcome };
}

/** The same for SQL that the user typed. */
export async function write(session: Session, sql: string, options: Options & EditOptions = {}): Promise<EditAnswer> {
  const context = await session.context({ ...options, notes: undefined });
  const { finding, ...outcome } = await runWrite(context, sql, options);
  return { ...answerOf(await session.record({ kind: "sql", question: sql, ...finding }, options)), ...outcome };
}
