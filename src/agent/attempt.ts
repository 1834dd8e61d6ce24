import { checkResult } from "../analysis/checks/checks.js";
import type { Doubt } from "../analysis/doubt.js";
import { Query } from "../analysis/query.js";
import { mendError, type Repair } from "../analysis/repair/repair.js";
import { isStale } from "../analysis/repair/stale.js";
import { columnsInCents } from "../analysis/units.js";
import { isSqlError, SqlExecutionError, type SqlSafetyError } from "../errors.js";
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
  /** For each column, whether it is in cents. */
  cents?: boolean[];
  /** The statement with its names bound, if the schema is known. */
  query?: Query | undefined;
  doubts: Doubt[];
}

export interface Failure extends Tried {
  ok: false;
  error: SqlSafetyError | SqlExecutionError;
}

export type Attempt = Success | Failure;

const MOST_REPAIRS = 6;

/**
 * Takes a model's query all the way: policy, cost, the run itself and the checks. If the server rejects it and the
 * schema leaves one reading, it is mended and tried again. One that the server accepts is never changed.
 */
export async function attempt(context: QueryContext, written: string): Promise<Attempt> {
  const repairs: Repair[] = [];
  for (let sql = written; ; ) {
    const [outcome, repair] = await tryOnce(context, sql, repairs);
    if (!repair || repair.guessed || repair.sql === sql || repairs.length === MOST_REPAIRS) return outcome;
    context.emit({ type: "repair", text: repair.why });
    repairs.push(repair);
    sql = repair.sql;
  }
}

export function resultOf({ sql, rows }: Success): Result {
  return { sql, ...rows };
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

  const query = snapshot && new Query(statement, snapshot);
  const doubts = query ? await checkResult(context, query, rows) : [];
  const withheld = await privacy.withheld(statement, rows.columns, rows.cells);
  const cents = query && columnsInCents(query);
  return [{ ok: true, sql, repairs, statement, query, rows, withheld, cents, doubts }, undefined];
}
