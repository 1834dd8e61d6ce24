import { SqlSafetyError } from "../errors.js";
import type { Rows } from "../gateway/rows.js";
import { isWrite } from "../gateway/write-policy.js";
import { parse } from "../sql/parse.js";
import type { QueryOptions } from "./options.js";
import type { Session } from "./session.js";

/** It is for a terminal. Another front end puts its own in its place. */
export const WRITE_ADVICE = "To change data, use pgtalk sql --write, or /edit in a chat.";

/** Runs a read that the user typed, and adds it to the session. */
export async function runSql(session: Session, sql: string, options: QueryOptions = {}): Promise<Rows> {
  const gateway = await session.attachedGateway(options);
  const { columns, kinds, cells, truncated } = await gateway.read(sql).catch((error) => withAdvice(error, sql));
  const rows = { columns, kinds, cells, truncated };
  await session.record({ kind: "sql", question: sql, answer: "", results: [{ sql, ...rows }], warnings: [] }, options);
  return rows;
}

export async function withAdvice(error: unknown, sql: string): Promise<never> {
  const refusedKind = error instanceof SqlSafetyError && error.code === "statement_refused";
  if (!refusedKind || !isWrite(await parse(sql))) throw error;
  throw new SqlSafetyError(error.code, `${error.message} ${WRITE_ADVICE}`);
}
