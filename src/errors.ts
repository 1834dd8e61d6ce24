/**
 * The root of every error that pgtalk raises. Branch on `code`, which is stable; the message is for people.
 *
 * @example
 * await db.query("DROP TABLE orders").catch((error) => {
 *   if (error instanceof PgtalkError) console.log(error.name, error.code); // SqlSafetyError statement_refused
 * });
 */
export class PgtalkError extends Error {
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.code = code;
  }
}

/** pgtalk refused a statement. Nothing was changed. */
export class SqlSafetyError extends PgtalkError {}

/** What PostgreSQL says of a statement that it refuses. */
export interface ServerReport {
  /** Absent only when a host's `QueryFn` threw an error that has none. */
  sqlstate?: string | undefined;
  detail?: string | undefined;
  hint?: string | undefined;
  /** Where in the statement, counted in code points from 1. */
  position?: number | undefined;
}

/** PostgreSQL refused a statement. */
export class SqlExecutionError extends PgtalkError implements ServerReport {
  readonly sqlstate: string | undefined;
  readonly detail: string | undefined;
  readonly hint: string | undefined;
  readonly position: number | undefined;

  constructor(code: string, message: string, report: ServerReport & ErrorOptions = {}) {
    super(code, message, report);
    this.sqlstate = report.sqlstate;
    this.detail = report.detail;
    this.hint = report.hint;
    this.position = report.position;
  }
}

/** The database could not be reached, or the connection broke. */
export class ConnectionError extends PgtalkError {}

/** The model could not be reached, or gave no usable answer. */
export class ModelError extends PgtalkError {}

/** An edit or an undo was not applied. */
export class EditError extends PgtalkError {}

/** A chat, the undo journal or another stored file could not be read or written. */
export class StorageError extends PgtalkError {}

/** An argument, option or setting is wrong. The CLI exits with status 2. */
export class UsageError extends PgtalkError {}

/** Whether pgtalk or PostgreSQL refused a statement. A lost connection or a cancellation is neither. */
export function isSqlError(error: unknown): error is SqlSafetyError | SqlExecutionError {
  return error instanceof SqlSafetyError || error instanceof SqlExecutionError;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
