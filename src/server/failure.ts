import { z } from "@hono/zod-openapi";
import type { ContentfulStatusCode as Status } from "hono/utils/http-status";
import { PgtalkError, SqlExecutionError } from "../errors.js";

/** A refusal that only HTTP has, such as a missing login or a body that is too large. */
export class RequestError extends PgtalkError {
  constructor(
    readonly status: Status,
    code: string,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(code, message);
  }
}

export const Failure = z
  .object({
    error: z.object({
      name: z.string(),
      code: z.string().describe("Stable, for programs."),
      message: z.string().describe("For people."),
      sqlstate: z.string().optional(),
      detail: z.string().optional(),
      hint: z.string().optional(),
      isWrite: z.boolean().optional().describe("It was refused as a write, where only a read may run."),
      position: z.number().optional().describe("Where in the statement, in code points from 1."),
    }),
  })
  .openapi("Failure");
export type Failure = z.infer<typeof Failure>;

const BY_CLASS: Record<string, Status> = {
  UsageError: 400,
  SqlSafetyError: 400,
  SqlExecutionError: 400,
  EditError: 409,
  ModelError: 502,
  ConnectionError: 503,
};

/** The codes whose status is not that of their class. */
const BY_CODE: Record<string, Status> = {
  login_ended: 401,
  permission_denied: 403,
  edit_withheld: 403,
  own_proposal: 403,
  own_undo_request: 403,
  not_report_author: 403,
  unknown_attachment: 404,
  unknown_edit: 404,
  unknown_proposal: 404,
  unknown_report: 404,
  unknown_session: 404,
  report_changed: 409,
  report_exists: 409,
  session_busy: 409,
  stopped: 409,
  too_many_reports: 409,
  attachment_too_large: 413,
  export_failed: 422,
  no_changes: 422,
  store_failed: 503,
};

const UNEXPECTED = new PgtalkError(
  "unexpected",
  "pgtalk met an error that it did not expect. The server's log has more.",
);

/** The status and the CLI's JSON for an error. One that is not pgtalk's own may quote anything, so it is not shown. */
export function failureOf(thrown: unknown): { status: Status; body: Failure; headers: Record<string, string> } {
  const error = thrown instanceof PgtalkError ? thrown : UNEXPECTED;
  const { name, code, message } = error;
  if (error instanceof RequestError) {
    return { status: error.status, body: { error: { name, code, message } }, headers: error.headers };
  }
  const report = error instanceof SqlExecutionError && {
    sqlstate: error.sqlstate,
    detail: error.detail,
    hint: error.hint,
    position: error.position,
  };
  const status = BY_CODE[code] ?? BY_CLASS[name] ?? 500;
  return { status, body: { error: { name, code, message, ...report } }, headers: {} };
}

/** An error for the log: its kind and where it was thrown, but not its message, which may quote a row. */
export function traceOf(error: unknown): string {
  if (!(error instanceof Error)) return typeof error;
  const stack = error.stack ?? "";
  const frames = stack.slice(stack.indexOf(error.message) + error.message.length).match(/(?<=^ {4})at .*/gm) ?? [];
  return [error.name, ...frames.slice(0, 6)].join(" ");
}
