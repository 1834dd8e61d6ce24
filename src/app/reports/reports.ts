import { isSqlError, PgtalkError, StorageError, UsageError } from "../../errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { READ } from "../../gateway/policy.js";
import { type ParameterSuggestion, suggestParameters } from "../../sql/parameter-suggestions.js";
import { type Parameter, reportKey, type StoredReport } from "../../store/reports.js";
import type { Session } from "../session.js";
import { disclose, type Report, resolveRelations } from "./disclosure.js";
import { findReport, type Library, mayChange, openLibrary, type ReportOptions, unknownReport } from "./library.js";
import { describe } from "./statement.js";
import { blameValue, checkValues, type GivenValues, valuesToBind } from "./values.js";

const LONGEST = { name: 120, description: 2000, defaults: 100_000 };
/** On one database. A list reads and sends them all. */
const MOST_REPORTS = 1000;

export interface ReportDraft {
  name: string;
  sql: string;
  description?: string | undefined;
  defaults?: GivenValues | undefined;
}

export async function listReports(
  session: Session,
  options: ReportOptions = {},
): Promise<{ reports: Report[]; warnings: string[] }> {
  const library = await openLibrary(session, options);
  const warnings: string[] = [];
  const reports = await disclose(library, await library.store.list((problem) => warnings.push(problem)));
  const { compare } = new Intl.Collator("en", { numeric: true });
  return { reports: reports.sort((a, b) => compare(a.name, b.name)), warnings };
}

/** With its parameters' types as they are today, since an enum gains labels. */
export async function showReport(session: Session, name: string, options: ReportOptions = {}): Promise<Report> {
  const library = await openLibrary(session, options);
  const stored = await findReport(library, name);
  const today = await describe(library.gateway, stored.sql).catch((error) => {
    // Running it will say what is wrong.
    if (isSqlError(error)) return undefined;
    throw error;
  });
  const parameters = stored.parameters.map((parameter, at) => ({ ...parameter, ...today?.parameters[at] }));
  return shown(library, { ...stored, parameters });
}

/** What a statement would be as a report: its parameters, and the literals that could become some. Nothing is saved. */
export async function examineReport(
  session: Session,
  sql: string,
): Promise<{ parameters: Parameter[]; suggestions: ParameterSuggestion[] }> {
  const { parameters, template } = await describe(await session.attachedGateway(), sql);
  return { parameters, suggestions: suggestParameters(template) };
}

/** Saves a new report. With `replace`, it takes the place of any that has its name. */
export async function saveReport(
  session: Session,
  draft: ReportDraft,
  { replace = false, ...options }: ReportOptions & { replace?: boolean | undefined } = {},
): Promise<Report> {
  const library = await openLibrary(session, options);
  await checkRoom(library, draft.name);
  const report = await prepare(library, draft);
  await library.store.update(report.name, (old) => {
    if (old) replace ? checkChange(library, old) : nameTaken(old);
    return report;
  });
  return shown(library, report);
}

/** Replaces a report, perhaps under a new name. With `savedAt`, only if it is still the one that was saved then. */
export async function replaceReport(
  session: Session,
  { name, savedAt }: { name: string; savedAt?: string | undefined },
  draft: ReportDraft,
  options: ReportOptions = {},
): Promise<Report> {
  const library = await openLibrary(session, options);
  const check = (old: StoredReport | undefined): undefined => {
    checkChange(library, old ?? unknownReport(name));
    if (savedAt === undefined || savedAt === old?.savedAt) return;
    const message = `${old?.savedBy} has changed "${old?.name}" since you opened it. Open it again, or use another name.`;
    throw new StorageError("report_changed", message);
  };
  check(await library.store.get(name));
  const report = await prepare(library, draft);
  if (reportKey(report.name) === reportKey(name)) await library.store.update(name, (old) => check(old) ?? report);
  else {
    // The new name first, so that a failure between the two leaves a copy and loses nothing.
    await library.store.update(report.name, (old) => (old ? nameTaken(old) : report));
    await library.store.update(name, check);
  }
  return shown(library, report);
}

/** Gives its name as it was saved. */
export async function deleteReport(session: Session, name: string, options: ReportOptions = {}): Promise<string> {
  const library = await openLibrary(session, options);
  let deleted = name;
  await library.store.update(name, (old) => {
    const report = old ?? unknownReport(name);
    checkChange(library, report);
    deleted = report.name;
    return undefined;
  });
  return deleted;
}

async function prepare(library: Library, draft: ReportDraft): Promise<StoredReport> {
  const { gateway, person, savedBy, rights, store } = library;
  const { sql, description = "", defaults = {} } = draft;
  const name = checkedName(draft.name);
  if (description.length > LONGEST.description) refuse(`A description has at most ${LONGEST.description} characters.`);
  if (JSON.stringify(defaults).length > LONGEST.defaults)
    refuse(`Defaults have at most ${LONGEST.defaults} characters.`);
  const { template, untyped, ...described } = await describe(gateway, sql);
  const values = checkValues(described.parameters, defaults);
  const parameters = described.parameters.map((parameter) => ({ ...parameter, default: values.get(parameter.name) }));
  await checkDefaults(gateway, parameters);
  return {
    name,
    description: description.trim(),
    sql,
    parameters,
    untyped,
    savedAt: new Date().toISOString(),
    savedBy,
    author: person?.id,
    rights,
    relations: await resolveRelations(gateway, template.tree),
    server: store.server,
  };
}

/** Saves that overlap may each find the last place free. */
async function checkRoom({ store }: Library, name: string): Promise<void> {
  const reports = await store.list(() => {});
  if (reports.length < MOST_REPORTS || reports.some((report) => reportKey(report.name) === reportKey(name))) return;
  throw new StorageError("too_many_reports", `A database has at most ${MOST_REPORTS} reports. Delete one first.`);
}

function checkedName(given: string): string {
  const name = given.normalize().trim().replace(/\s+/g, " ");
  if (name === "" || [...name].length > LONGEST.name) refuse(`A report's name has 1 to ${LONGEST.name} characters.`);
  if (/[\p{Cc}\p{Cs}\p{Bidi_Control}]/u.test(name)) refuse("A report's name cannot hold control characters.");
  // No address could reach "." or "..".
  if (/^[.\p{Cf} ]+$/u.test(name)) refuse("A report's name needs more than dots.");
  return name;
}

/** A default that its type refuses would fail only later, and for someone else. */
async function checkDefaults(gateway: Gateway, parameters: Parameter[]): Promise<void> {
  const defaulted = parameters.filter((parameter) => parameter.default !== undefined);
  if (defaulted.length === 0) return;
  const values = valuesToBind(defaulted, {});
  const sql = `SELECT ${defaulted.map(({ type }, at) => `$${at + 1}::${type} IS NULL`).join(", ")}`;
  await gateway.read(await gateway.admit(sql, READ, [...values.values()])).catch((error) => {
    throw blameValue(error, [...values.keys()]);
  });
}

function checkChange(library: Library, report: StoredReport): void {
  if (mayChange(library, report)) return;
  const who = report.author === undefined ? "was saved with pgtalk report" : `is ${report.savedBy}'s`;
  throw new PgtalkError("not_report_author", `"${report.name}" ${who}, so you cannot change it here. Save a copy.`);
}

function nameTaken({ name, savedBy }: StoredReport): never {
  const message = `There is a report "${name}" already, saved by ${savedBy}. Choose another name, or replace it.`;
  throw new StorageError("report_exists", message);
}

function refuse(message: string): never {
  throw new UsageError("invalid_report", message);
}

async function shown(library: Library, report: StoredReport): Promise<Report> {
  return (await disclose(library, [report]))[0] as Report;
}
