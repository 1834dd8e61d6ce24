import { admitEdit } from "../agent/plan.js";
import { Plan } from "../edit/plan.js";
import { SqlSafetyError, UsageError } from "../errors.js";
import type { Admitted } from "../gateway/gateway.js";
import { placed, placeOf, type ScriptStatement, splitScript } from "../sql/script.js";
import { conclude } from "./edit.js";
import { recordEdit, writeResults } from "./edit-record.js";
import { checkConfirm, type EditAnswer, type EditOptions, needsDatabase, unapplied } from "./edit-review.js";
import type { Options } from "./options.js";
import type { Session } from "./session.js";

const MOST_BYTES = 2 ** 20;

/** Takes SQL that the user wrote, one statement or a script, as one edit. A refusal or a failure is thrown. */
export async function editScript(
  session: Session,
  text: string,
  given: Options & EditOptions = {},
): Promise<EditAnswer> {
  const options = session.options(given);
  const { label, bounds } = session.gateway(given);
  checkConfirm(options);
  if (label === undefined) throw needsDatabase("A script");
  const sql = checkedScript(text, Math.max(MOST_BYTES, bounds.maxStatementBytes));
  const script = await splitScript(sql);
  const isOneLine = script.length === 1 && !sql.trim().includes("\n");
  const failIn = (statement: ScriptStatement | undefined, error: unknown): never => {
    throw statement && !isOneLine ? placed(error, statement) : error;
  };

  const context = await session.context({ ...given, notes: undefined });
  const statements: Admitted[] = [];
  for (const statement of script) {
    statements.push(await admitEdit(context, statement.text).catch((error) => failIn(statement, error)));
  }
  const plan = new Plan(context.gateway, options);
  plan.addAll(statements);
  const trial = await plan.preview().catch((error) => failIn(script[plan.failedAt ?? -1], error));

  // A trigger may act in a statement's place, as in a soft delete.
  const fate = trial.changes.some(({ cause }) => cause === "trigger") ? "changes no rows itself" : "meets no rows";
  const idle = script.filter((_, at) => plan.affected[at] === 0).map((each) => `${placeOf(each)} ${fate}.`);
  const outcome =
    trial.changes.length === 0 && !plan.affected.some(Boolean)
      ? unapplied(script.length === 1 ? "The statement meets no rows." : "The statements meet no rows.")
      : await conclude(context, plan, { warnings: idle, instruction: sql.trim() }, trial, options);
  const results = trial.changes.length > 0 ? writeResults(statements, outcome, plan.affected) : [];
  return recordEdit(session, { kind: "sql", question: sql.trim() }, { ...outcome, results }, given);
}

function checkedScript(text: unknown, mostBytes: number): string {
  if (typeof text !== "string") throw new UsageError("invalid_option", "sql must be a string.");
  const size = Buffer.byteLength(text);
  if (size <= mostBytes) return text.replace(/^\uFEFF/, "");
  throw new SqlSafetyError("statement_too_long", `The script has ${size} bytes, over the limit of ${mostBytes}.`);
}
