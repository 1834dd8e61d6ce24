import { SqlExecutionError, UsageError } from "../../errors.js";
import type { Admitted, Gateway } from "../../gateway/gateway.js";
import type { Rows } from "../../gateway/rows.js";
import { streamRows } from "../../gateway/stream.js";
import { numberParameters } from "../../sql/parameters.js";
import type { Session } from "../session.js";
import { disclose, type Report } from "./disclosure.js";
import { findReport, openLibrary, type ReportOptions } from "./library.js";
import { admit, templateOf } from "./statement.js";
import { blameValue, type GivenValues, valuesToBind } from "./values.js";

export interface ReportRun {
  name: string;
  parameters: GivenValues;
}

/** Runs a report with the caller's own rights, and no model. Nothing is added to the session. */
export function runReport(session: Session, run: ReportRun, options: ReportOptions = {}): Promise<Rows> {
  return withStatement(session, run, options, (gateway, statement) => gateway.read(statement));
}

/** The same with no cap on rows, which `consume` gets in batches. */
export function runReportInFull<T>(
  session: Session,
  run: ReportRun,
  options: ReportOptions,
  consume: (batches: AsyncIterable<Rows>) => Promise<T>,
): Promise<T> {
  return withStatement(session, run, options, (gateway, statement) => streamRows(gateway, statement, consume));
}

async function withStatement<T>(
  session: Session,
  { name, parameters }: ReportRun,
  options: ReportOptions,
  work: (gateway: Gateway, statement: Admitted) => Promise<T>,
): Promise<T> {
  const library = await openLibrary(session, options);
  const stored = await findReport(library, name);
  const [report] = (await disclose(library, [stored])) as [Report];
  const values = valuesToBind(report.parameters, parameters);
  const numbered = numberParameters(await templateOf(library.gateway, stored.sql), new Set(stored.untyped));
  const names = numbered.slots.map((slot) => slot.name);
  if (!names.every((each) => values.has(each))) {
    throw new UsageError("invalid_report", `"${report.name}" was changed in the store by hand. Save it again.`);
  }
  try {
    // Whoever can write to the store could have put anything there, so the policy judges it at every run.
    return await work(library.gateway, await admit(library.gateway, numbered, values)).catch(numbered.rethrow);
  } catch (error) {
    throw report.valuesHidden && isAboutLiteral(error) ? withoutLiteral(error) : blameValue(error, names);
  }
}

/** Such a message quotes the literal, as when a column's type has changed: `invalid input syntax for uuid: "…"`. */
function isAboutLiteral(error: unknown): error is SqlExecutionError {
  return error instanceof SqlExecutionError && error.position !== undefined && /^22/.test(error.sqlstate ?? "");
}

function withoutLiteral({ code, sqlstate }: SqlExecutionError): SqlExecutionError {
  return new SqlExecutionError(code, "A value in the report no longer fits its column. Tell its author.", { sqlstate });
}
