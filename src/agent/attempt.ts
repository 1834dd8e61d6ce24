import { blocksOf } from "../analysis/binder.js";
import { repeatedRows } from "../analysis/checks/fan-out.js";
import { mendNulls } from "../analysis/checks/nulls.js";
import { absentValues, describeAbsent, foundNothing } from "../analysis/checks/values.js";
import { mendError, mendSpelling, type Repair } from "../analysis/repair/repair.js";
import { isStale } from "../analysis/repair/stale.js";
import { SqlExecutionError, SqlSafetyError } from "../errors.js";
import type { Rows } from "../gateway/rows.js";
import type { Statement } from "../sql/parse.js";
import type { Result } from "../store/turn.js";
import type { QueryContext } from "./context.js";
import { checkCost } from "./cost.js";

interface Tried {
  /** What was last tried, which differs from what the model wrote if there are `repairs`. */
  sql: string;
  repairs: Repair[];
}

export interface Success extends Tried {
  ok: true;
  statement: Statement;
  rows: Rows;
  /** For each column, whether the model must not see it. */
  withheld: boolean[];
  /** Why the result may be wrong, in words that both the model and the user may read. */
  doubts: string[];
}

export interface Failure extends Tried {
  ok: false;
  error: SqlSafetyError | SqlExecutionError;
}

export type Attempt = Success | Failure;

const MOST_REPAIRS = 6;

/**
 * Takes a model's query all the way: policy, cost, the run itself, repairs and checks. With `guess`, it also makes
 * repairs that are merely likely, for a model that could not mend the query itself.
 */
export async function attempt(context: QueryContext, written: string, { guess = false } = {}): Promise<Attempt> {
  const repairs: Repair[] = [];
  for (let sql = written; ; ) {
    const [outcome, repair] = await tryOnce(context, sql, repairs);
    if (!repair || (repair.guessed && !guess) || repair.sql === sql || repairs.length === MOST_REPAIRS) return outcome;
    context.emit({ type: "repair", text: repair.why });
    repairs.push(repair);
    sql = repair.sql;
  }
}

export function resultOf({ sql, rows }: Success): Result {
  return { sql, ...rows };
}

export function isSqlError(error: unknown): error is Failure["error"] {
  return error instanceof SqlSafetyError || error instanceof SqlExecutionError;
}

async function tryOnce(context: QueryContext, sql: string, repairs: Repair[]): Promise<[Attempt, Repair | undefined]> {
  const { gateway, snapshot, privacy, emit } = context;
  emit({ type: "query", sql });
  let statement: Statement | undefined;
  let rows: Rows;
  try {
    const admitted = await gateway.admit(sql);
    statement = admitted;
    await checkCost(gateway, admitted, context);
    rows = await gateway.read(admitted);
  } catch (error) {
    if (!isSqlError(error)) throw error;
    emit({ type: "result", error: error.message, code: error.code });
    const failure: Failure = { ok: false, sql, repairs, error };
    if (!statement || !snapshot || !(error instanceof SqlExecutionError)) return [failure, undefined];
    if (!isStale(statement, error, snapshot)) return [failure, mendError(statement, error, snapshot)];
    emit({ type: "stale_schema" });
    return [failure, undefined];
  }
  emit({ type: "result", rowCount: rows.cells.length, truncated: rows.truncated });

  const blocks = snapshot ? blocksOf(statement.tree, snapshot) : [];
  const absent = await absentValues(context, blocks, foundNothing(rows));
  const doubts = [...absent.map(describeAbsent), ...blocks.flatMap(repeatedRows)];
  const withheld = await privacy.withheld(statement, rows.columns);
  const repair = mendSpelling(statement, absent) ?? (await mendNulls(context, statement, blocks, foundNothing(rows)));
  return [{ ok: true, sql, repairs, statement, rows, withheld, doubts }, repair];
}
