import { ConnectionError, messageOf, type PgtalkError, SqlExecutionError, SqlSafetyError } from "../errors.js";

const CODES: Record<string, string> = {
  "42601": "syntax_error",
  "42P01": "unknown_table",
  "42703": "unknown_column",
  "42501": "permission_denied",
  "55P03": "lock_timeout",
  "57014": "statement_timeout",
};

/** Translates what pg, or a host's function, threw for a statement. */
export function statementFailure(cause: unknown): PgtalkError {
  const report = Object(cause) as Record<string, unknown>;
  const text = (field: string): string | undefined => (typeof report[field] === "string" ? report[field] : undefined);
  // No SQLSTATE starts with E, while Node's own codes do: EPIPE.
  const sqlstate = text("code")?.match(/^(?!E)[0-9A-Z]{5}$/)?.[0];
  // Some clients throw plain objects.
  const message = text("message") ?? String(cause);
  if (sqlstate === "25006") {
    return new SqlSafetyError("read_only", `The statement tried to change data (${message}).`, { cause });
  }
  return new SqlExecutionError(CODES[sqlstate ?? ""] ?? "sql_error", message, {
    sqlstate,
    detail: text("detail"),
    hint: text("hint"),
    position: Number(report.position) || undefined,
    cause,
  });
}

export function connectionLost(cause: unknown): ConnectionError {
  return new ConnectionError("connection_lost", `The connection to the database broke: ${messageOf(cause)}`, { cause });
}

export function timedOut(timeoutMs: number): SqlExecutionError {
  const message = `The statement ran past its limit of ${timeoutMs / 1000} s, and was stopped.`;
  return new SqlExecutionError("statement_timeout", message, { sqlstate: "57014" });
}

export function tooLarge(maxBytes: number): SqlSafetyError {
  return new SqlSafetyError(
    "result_too_large",
    `The result is over the limit of ${maxBytes.toLocaleString("en")} bytes. Select less, such as left(column, 1000).`,
  );
}
