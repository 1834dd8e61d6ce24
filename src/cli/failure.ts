import { EditError, messageOf, PgtalkError, SqlExecutionError, SqlSafetyError, UsageError } from "../errors.js";
import { printJson, tell } from "./screen.js";

/** How long an interrupted command has to cancel its statement and close its connections. A server takes longer. */
export const grace = { ms: 5000 };

/** The reason of a signal that stops a command: Ctrl-C, or the end of whoever reads its output. */
export class Interrupted extends PgtalkError {
  constructor(code: "interrupted" | "reader_gone" = "interrupted", message = "Interrupted.") {
    super(code, message);
  }
}

/** After Ctrl-C an error is mostly its echo, unless it says what became of an edit. */
export function causeOf(error: unknown, signal: AbortSignal): unknown {
  return signal.aborted && !(error instanceof Interrupted || error instanceof EditError) ? signal.reason : error;
}

/** Tells the user what went wrong, and gives the exit status for it. */
export function reportFailure(error: unknown, json: boolean): number {
  const known = error instanceof PgtalkError ? error : new PgtalkError("unexpected", messageOf(error));
  const { name, code, message } = known;
  if (code === "reader_gone") return 1;
  if (json) printJson({ error: { name, code, message } });
  else if (error instanceof Interrupted) tell(message);
  else tell(describe(known), "red");
  if (error instanceof Interrupted) return 130;
  return error instanceof UsageError ? 2 : 1;
}

function describe(error: PgtalkError): string {
  if (error instanceof SqlSafetyError) return `Refused: ${error.message}`;
  if (!(error instanceof SqlExecutionError)) return `Error: ${error.message}`;
  const { message, sqlstate, detail, hint } = error;
  const lines = [`PostgreSQL error${sqlstate ? ` ${sqlstate}` : ""}: ${message}`, detail, hint && `Hint: ${hint}`];
  return lines.filter(Boolean).join("\n");
}
