import { existsSync } from "node:fs";
import { isSqlError } from "../../agent/attempt.js";
import { converse } from "../../agent/conversation.js";
import { configPath } from "../../config/file.js";
import { messageOf } from "../../errors.js";
import { type Database, gatewayFor } from "../../gateway/database.js";
import type { Gateway } from "../../gateway/gateway.js";
import { readNotes } from "../../notes/notes.js";
import { paint, type Style } from "../../render/terminal.js";
import { type Context, contextOf, type Invocation, inquiryOptions } from "../context.js";
import { withDatabase, withStore } from "../database.js";
import { probeModel } from "../probe.js";
import { counted, print, printJson, prose, screenOf, showStatus } from "../screen.js";

type Status = "ok" | "warn" | "fail";
type Verdict = [status: Status, detail: string];

const STYLES: Record<Status, Style> = { ok: "green", warn: "yellow", fail: "red" };
const INDENT = 16;

const ROLE_SQL = `
  SELECT current_user, rolsuper, (
    SELECT count(*) FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
      AND (has_table_privilege(c.oid, 'DELETE, TRUNCATE') OR has_any_column_privilege(c.oid, 'INSERT, UPDATE')))
  FROM pg_catalog.pg_roles WHERE rolname = current_user`;

/** Checks each thing that a question needs, and goes on past a failure to whatever does not depend on it. */
export async function doctor(invocation: Invocation): Promise<number> {
  const checks: { name: string; status: Status; detail: string }[] = [];
  const report = (name: string, [status, detail]: Verdict): void => {
    invocation.signal.throwIfAborted();
    checks.push({ name, status, detail });
    if (!invocation.json) printCheck(name, status, detail);
  };
  const failed = (name: string) => (error: unknown) => void report(name, ["fail", messageOf(error)]);
  const check = (name: string, work: () => Promise<Verdict>): Promise<void> => {
    showStatus(`Checking the ${name}`);
    return work().then((verdict) => report(name, verdict), failed(name));
  };

  const context = await contextOf(invocation).catch(failed("settings"));
  if (context) {
    const files = [configPath(), ".env"].filter((path) => existsSync(path));
    report("settings", ["ok", files.length > 0 ? `Read from ${files.join(" and ")}.` : "No config file and no .env."]);
    await withDatabase(context, async (database) => {
      const { notes, ...options } = inquiryOptions(context);
      const gateway = gatewayFor(database, options);
      report("database", ["ok", `Connected to ${gateway.label}.`]);
      await check("version", () => checkVersion(gateway));
      await check("role", () => checkRole(gateway));
      await check("schema", () => checkSchema(context, database));
      if (notes) await check("notes", () => checkNotes(gateway, notes));
    }).catch(failed("database"));
    await check("sessions", () => checkSessions(context));
    await check("model", () => probeModel(context).then(({ ready, text }) => [ready ? "ok" : "warn", text]));
  }
  const ok = checks.every(({ status }) => status !== "fail");
  if (invocation.json) printJson({ ok, checks });
  return ok ? 0 : 1;
}

function printCheck(name: string, status: Status, detail: string): void {
  const screen = screenOf();
  const text = prose(detail, { ...screen, width: Math.max(20, screen.width - INDENT) });
  const heading = `${paint(screen, STYLES[status], status.padEnd(6))}${name.padEnd(INDENT - 6)}`;
  print(heading + text.replaceAll("\n", `\n${" ".repeat(INDENT)}`));
}

async function checkVersion(gateway: Gateway): Promise<Verdict> {
  const { cells } = await gateway.read("SELECT current_setting('server_version'), pg_is_in_recovery()");
  const [version, standby] = cells[0] ?? [];
  return ["ok", `PostgreSQL ${version}${standby === "t" ? ", a standby" : ""}.`];
}

async function checkRole(gateway: Gateway): Promise<Verdict> {
  const [role, superuser, writable] = (await gateway.read(ROLE_SQL)).cells[0] ?? [];
  if (superuser === "t") return ["warn", `${role} is a superuser. A role with few privileges is the real boundary.`];
  return ["ok", `${role} ${writable === "0" ? "can only read" : `can change ${counted(Number(writable), "table")}`}.`];
}

async function checkSchema(context: Context, database: Database): Promise<Verdict> {
  const options = { ...inquiryOptions(context), notes: undefined, onEvent: undefined };
  const { snapshot, knowledge, privacy } = await (await converse(database)).inquire(options);
  if (!snapshot) throw knowledge.failure;
  const { tables } = snapshot;
  if (tables.length === 0) return ["warn", "This role can read no table."];
  const hidden = tables.flatMap((table) => table.columns.filter((column) => privacy.isPrivate(table, column)));
  const kept = context.settings.noRows ? "no stored value reaches the model" : counted(hidden.length, "private column");
  return ["ok", `${counted(tables.length, "table")}; ${kept}.`];
}

/** Saved SQL is planned, and never run. */
async function checkNotes(gateway: Gateway, path: string): Promise<Verdict> {
  const { definitions, examples } = await readNotes(path);
  const problems: string[] = [];
  for (const { question, sql } of examples) {
    try {
      await gateway.plan(await gateway.admit(sql));
    } catch (error) {
      if (!isSqlError(error)) throw error;
      problems.push(`The SQL for "${question}" no longer fits: ${error.message}`);
    }
  }
  const held = `${path} has ${counted(definitions.length, "definition")} and ${counted(examples.length, "example")}.`;
  return [problems.length > 0 ? "fail" : "ok", [held, ...problems].join("\n")];
}

async function checkSessions(context: Context): Promise<Verdict> {
  const sessions = await withStore(context, (store) => store.list());
  const problems = sessions.flatMap(({ problem }) => problem ?? []);
  return [
    problems.length > 0 ? "warn" : "ok",
    [`${counted(sessions.length, "session")} saved.`, ...problems].join("\n"),
  ];
}
