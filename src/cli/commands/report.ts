import { databaseLabel } from "../../app/database.js";
import type { Report } from "../../app/reports/disclosure.js";
import { deleteReport, listReports, saveReport, showReport } from "../../app/reports/reports.js";
import { runReport, runReportInFull } from "../../app/reports/run.js";
import type { GivenValues } from "../../app/reports/values.js";
import { Session } from "../../app/session.js";
import { PgtalkError, UsageError } from "../../errors.js";
import { jsonRows } from "../../gateway/rows.js";
import { highlightSql } from "../../render/highlight.js";
import { renderTable } from "../../render/table.js";
import type { Parameter } from "../../store/reports.js";
import { type Context, queryOptions } from "../context.js";
import { withDatabase, withEditSession, withStore } from "../database.js";
import { exportRows, formatOf, holdsRows } from "../export.js";
import { textOf } from "../input.js";
import { print, printJson, say, screenOf, showStatus, tell } from "../screen.js";
import { renderRows } from "../turn.js";
import { clipped, localTime } from "./sessions.js";

interface ValueFlags {
  /** Each as `name=value`. */
  param?: string[];
  /** The names of those that are NULL. */
  null?: string[];
}

interface SaveFlags extends ValueFlags {
  description?: string;
  replace?: boolean;
}

export async function save(context: Context, name: string, words: string[], flags: SaveFlags): Promise<void> {
  const sql = words.length > 0 ? await textOf(words, context.signal) : undefined;
  const open = sql === undefined ? withLastSession : withEditSession;
  await open(context, (session) => saveTurn(context, session, { name, sql }, flags));
}

export function list(context: Context): Promise<void> {
  return withEditSession(context, (session) => listTurn(context, session));
}

export async function show(context: Context, name: string): Promise<void> {
  const report = await withEditSession(context, (session) => showReport(session, name, queryOptions(context)));
  if (context.json) return printJson(report);
  say(report.name, "bold");
  say([report.description, `Saved by ${report.savedBy}, ${localTime(report.savedAt)}.`].filter(Boolean).join("\n"));
  for (const parameter of report.parameters) say(`  ${signature(parameter)}`);
  print(`\n${highlightSql(report.sql, screenOf())}`);
  if (report.valuesHidden) tell("Its literals and defaults are hidden, since they may be from rows you cannot read.");
}

export async function remove(context: Context, name: string): Promise<void> {
  const deleted = await withEditSession(context, (session) => deleteReport(session, name, queryOptions(context)));
  if (context.json) printJson({ deleted });
  else tell(`Deleted the report "${deleted}".`);
}

export async function run(context: Context, name: string, flags: ValueFlags & { output?: string }): Promise<void> {
  const { output } = flags;
  const parameters = valuesOf(flags);
  if (output === undefined) return withEditSession(context, (session) => runTurn(context, session, name, parameters));
  if (!holdsRows(formatOf(output, context))) {
    throw new UsageError("invalid_output", `Cannot write ${output}: a report's rows go in .csv, .json or .xlsx.`);
  }
  const rowCount = await withEditSession(context, (session) => {
    showStatus("Running");
    return runReportInFull(session, { name, parameters }, queryOptions(context), (rows) =>
      exportRows(output, rows, []),
    );
  });
  if (context.json) printJson({ output, rowCount });
}

/** The chat's `/report`, `/report save NAME` and `/report [run] NAME k=v k="two words"`. */
export function reportTurn(context: Context, session: Session, text: string): Promise<void> {
  const unquoted = (part: string): string => part.trim().replace(/^(["'])(.*)\1$/s, "$2");
  const [, verb, rest = ""] = /^(?:(save|run)\s+)?(.*)$/s.exec(text) ?? [];
  if (!text || text === "list") return listTurn(context, session);
  if (verb === "save") return saveTurn(context, session, { name: unquoted(rest), sql: undefined }, {});
  const words: string[] = rest.match(/(?:"[^"]*"|\S)+/g) ?? [];
  const first = words.findIndex((word) => /^[^"=]+=/.test(word));
  const param = words.splice(first < 0 ? words.length : first).map((word) => word.replace(/="(.*)"$/s, "=$1"));
  return runTurn(context, session, unquoted(words.join(" ")), valuesOf({ param }));
}

async function saveTurn(
  context: Context,
  session: Session,
  { name, sql = lastStatement(session) }: { name: string; sql: string | undefined },
  { description, replace, ...flags }: SaveFlags,
): Promise<void> {
  const draft = { name, sql, description, defaults: valuesOf(flags) };
  const report = await saveReport(session, draft, { ...queryOptions(context), replace }).catch((error) => {
    if (!(error instanceof PgtalkError && error.code === "report_exists")) throw error;
    error.message = error.message.replace(/\.$/, " with pgtalk report save --replace.");
    throw error;
  });
  if (context.json) return printJson(report);
  const takes = report.parameters.length > 0 ? ` It takes ${report.parameters.map(signature).join(", ")}.` : "";
  tell(`Saved the report "${report.name}": ${clipped(report.sql)}${takes && `\n${takes.trim()}`}`);
}

async function listTurn(context: Context, session: Session): Promise<void> {
  const { reports, warnings } = await listReports(session, queryOptions(context));
  if (context.json) return printJson({ reports, warnings });
  if (reports.length > 0) printReports(reports);
  else tell("No report is saved on this database. pgtalk report save NAME SQL makes one.");
  for (const warning of warnings) tell(warning, "yellow");
}

async function runTurn(context: Context, session: Session, name: string, parameters: GivenValues): Promise<void> {
  showStatus("Running");
  const rows = await runReport(session, { name, parameters }, queryOptions(context));
  if (context.json) printJson({ columns: rows.columns, rows: jsonRows(rows), truncated: rows.truncated });
  else print(renderRows(rows));
}

function printReports(reports: Report[]): void {
  const columns = ["report", "parameters", "saved by", "saved", "description"];
  const cells = reports.map(({ name, parameters, savedBy, savedAt, description }) => {
    return [name, parameters.map((each) => each.name).join(", "), savedBy, localTime(savedAt), clipped(description)];
  });
  print(renderTable({ columns, kinds: columns.map(() => "text"), cells, truncated: false }, screenOf()));
}

function signature({ name, type, default: value }: Parameter): string {
  return `:${name} (${type}${value === undefined ? "" : `, by default ${value ?? "NULL"}`})`;
}

/** A name that is given more than once has a list. */
function valuesOf({ param = [], null: nulls = [] }: ValueFlags): GivenValues {
  const values = new Map<string, (string | null)[]>();
  const add = (name: string, value: string | null): unknown => values.set(name, [...(values.get(name) ?? []), value]);
  for (const pair of param) {
    const [, name, value = ""] = /^:?([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name) throw new UsageError("wrong_usage", "Give a parameter as NAME=VALUE, such as --param status=paid.");
    add(name, value);
  }
  for (const name of nulls) add(name.replace(/^:/, ""), null);
  return Object.fromEntries([...values].map(([name, all]) => [name, all.length === 1 ? all[0] : all]));
}

/** The session that `--session` names, or else the one that was used last on this database. */
function withLastSession<T>(context: Context, work: (session: Session) => Promise<T>): Promise<T> {
  return withDatabase(context, (source) =>
    withStore(context, async (store) => {
      const database = await databaseLabel(context.settings);
      const session = context.settings.session ?? (await store.list(database))[0]?.name;
      const { role, settings } = context.settings;
      return work(await Session.open(source, { store, database, session, role, settings }));
    }),
  );
}

function lastStatement({ turns }: Session): string {
  const sql = turns.findLast(({ kind }) => kind === "question" || kind === "sql")?.results.at(-1)?.sql;
  if (sql !== undefined) return sql;
  const advice = "Give the statement, or name a chat with --session.";
  throw new UsageError("wrong_usage", `The last answer of the chat has no SQL to save. ${advice}`);
}
